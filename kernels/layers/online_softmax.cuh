// What a warp of attention on tensor cores does between its two products, and after them. It has 16 queries.
// Its scores come out of the first product in the registers where the second wants its A operand, so they
// never leave the warp.
#pragma once

#include "kernels/layers/products.cuh"
#include "kernels/tile/tma.cuh"

namespace cnnbench::kernels::layers {

inline constexpr int warp_queries = 16;
inline constexpr int step_keys = 16;

// It makes `Values` channels of the output.
template <class T, int Values>
class OnlineSoftmax {
 public:
  Accumulators sums[1][Values / 8] = {};

  // Turns the scores into weights against the largest so far. `first` is the warp's first query. Unless they
  // are `Full`, some of the keys may lie beyond the last.
  template <bool Full, int Products>
  __device__ __forceinline__ void exponentiate(const Attention& task, const Pixel& first, int key,
                                               Accumulators (&scores)[Products]) {
    constexpr float log2_of_e = 1.44269504F;
    // Far enough down to hide a key, and near enough that the exponent's FMA does not round to infinity.
    constexpr float lowest_score = -1e5F;
    // Without a bias, the scale joins the exponent's FMA.
    const bool scales_first = task.bias.data != nullptr || task.scale <= 0;
    const float factor = (scales_first ? 1 : task.scale) * log2_of_e;
    const int own_key = key + 2 * group_member();
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      const auto for_each_score = [&](const auto& use) {
#pragma unroll
        for (int i = 0; i < 2 * Products; ++i)
          use(scores[i / 2][2 * row + i % 2], own_key + i / 2 * 8 + i % 2);
      };
      if (scales_first) {
        const QueryBias<T> bias(task, {not_hoisted(first.image), first.y, first.x},
                                static_cast<int>(not_hoisted(lane_group())) + 8 * row);
        for_each_score([&](float& score, int its_key) {
          score = fmaf(score, task.scale, at_least(bias.at(its_key), lowest_score));
        });
      }
      if (!Full)
        for_each_score(
            [&](float& score, int its_key) { score = its_key < task.of.keys ? score : -INFINITY; });
    }
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      float most = scores[0][2 * row];
#pragma unroll
      for (int i = 1; i < 2 * Products; ++i) most = fmaxf(most, scores[i / 2][2 * row + i % 2]);
      most = fmaxf(most, __shfl_xor_sync(whole_warp, most, 1));
      most = fmaxf(most, __shfl_xor_sync(whole_warp, most, 2));
      const float offset = fmaxf(offsets_[row], most * factor);
      const float shrink = fast_exp2(offsets_[row] - offset);
      offsets_[row] = offset;
      totals_[row] *= shrink;
#pragma unroll
      for (int i = 0; i < Values / 4; ++i) sums[0][i / 2][2 * row + i % 2] *= shrink;
#pragma unroll
      for (int i = 0; i < 2 * Products; ++i) {
        float& score = scores[i / 2][2 * row + i % 2];
        score = fast_exp2(fmaf(score, factor, -offset));
        totals_[row] += score;
      }
    }
  }

  // For one step of keys, from two products' weights.
  __device__ __forceinline__ static uint4 operand_of(const Accumulators& first, const Accumulators& second) {
    return pack<T>(bits_as<Floats<T>>(Array<Accumulators, 2>{{first, second}}));
  }

  // Through the warp's own 16 rows of shared memory, so that each lane stores whole vectors.
  __device__ __forceinline__ void store(const Products& of, const Pixel& first, int first_channel,
                                        SharedAddress own) const {
    constexpr int vectors = Values / 8;
    const auto place = [&](unsigned row, unsigned vector) {
      return own + swizzled({(row * vectors + vector) * vector_bytes}, 2 * Values).address;
    };
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      float total = totals_[row] + __shfl_xor_sync(whole_warp, totals_[row], 1);
      total = fast_reciprocal(total + __shfl_xor_sync(whole_warp, total, 2));
#pragma unroll
      for (int vector = 0; vector < vectors; ++vector) {
        const Floats<T> pair{{sums[0][vector][2 * row] * total, sums[0][vector][2 * row + 1] * total}};
        (place(lane_group() + 8 * row, vector) + 4 * group_member()).template as<unsigned>() =
            pack<T>(pair).x;
      }
    }
    __syncwarp();
    const int vector = lane_index() % vectors;
    const int channel = first_channel + 8 * vector;
#pragma unroll
    for (int round = 0; round < warp_queries * vectors / warp_size; ++round) {
      const int row = (round * warp_size + lane_index()) / vectors;
      const Pixel pixel{first.image, first.y, first.x + row};
      if (static_cast<int>(pixel.x) >= of.queries || channel >= of.output.padded_channels) continue;
      const uint4 result = place(row, vector).load();
      if constexpr (may_have_levels<T>) {
        if (of.output.levels.exist()) {
          kernels::store(address_of<std::uint8_t>(of.output, pixel, channel),
                         quantized(unpack<T>(result), of.output.levels));
          continue;
        }
      }
      kernels::store(address_of<T>(of.output, pixel, channel), result);
    }
  }

 private:
  // For this lane's two rows.
  float offsets_[2] = {-INFINITY, -INFINITY};  // of the exponents
  float totals_[2] = {};
};

}  // namespace cnnbench::kernels::layers
