// Attention with mma.sync. Each of a block's warps has 16 queries. Its scores come out of the first MMA
// in the registers where the second MMA wants its A operand, so they never leave the warp. The next tiles of
// keys and values are copied to shared memory while this one is multiplied.
#include "kernels/layers/products.cuh"
#include "kernels/tile/dependent_launch.cuh"
#include "kernels/tile/mma.cuh"
#include "kernels/tile/shared.cuh"

namespace cnnbench::kernels::layers {
namespace {

constexpr int warp_queries = 16;
constexpr int few_warps = 4;
constexpr int most_warps = 8;
constexpr int key_steps = token_tile / 16;  // of 16 keys each
constexpr float log2_of_e = 1.44269504F;
// Far enough down to hide a key, and near enough that the exponent's FMA does not round to infinity.
constexpr float lowest_score = -1e5F;

// `Channels` of each of a tile's tokens. An odd number of vectors to a row keeps ldmatrix free of bank
// conflicts.
template <int Channels>
struct TokenTile {
  static constexpr int vectors = Channels / 8;
  static constexpr unsigned row_bytes = (vectors + 1) * vector_bytes;
  static constexpr unsigned bytes = token_tile * row_bytes;

  // With zeros beyond the tensor.
  template <class T>
  __device__ __forceinline__ static void start_copy(SharedAddress to, const StridedTensor& tensor,
                                                    const Pixel& first, unsigned rows, int tokens,
                                                    int channel, int channels) {
    const T* head = address_of<T>(tensor, {first.image, first.y, 0}, 0);
    const unsigned vector = threadIdx.x % vectors;
    const unsigned pitch = tensor.pixel_stride / 8;
#pragma unroll 1
    for (unsigned row = threadIdx.x / vectors; row < rows; row += blockDim.x / vectors) {
      const bool exists =
          static_cast<int>(first.x + row) < tokens && static_cast<int>(channel + 8 * vector) < channels;
      cp_async(to + (row * row_bytes + vector * vector_bytes), head,
               exists ? (first.x + row) * pitch + channel / 8 + vector : 0, exists);
    }
  }
};

// A deep head's keys come in chunks of `Depth` channels, and its queries are then copied again with each. A
// wide head's values are shared among blocks, which each work the scores out.
template <class T, int Depth, int Values, bool Chunked>
class WarpAttention {
 public:
  using KeyTile = TokenTile<Depth>;
  using ValueTile = TokenTile<Values>;
  // The queries follow the stages, but a deep head has them in each.
  static constexpr unsigned stage_bytes = (Chunked ? 2 : 1) * KeyTile::bytes + ValueTile::bytes;
  static constexpr unsigned shared_bytes(int warps, int pipeline) {
    return pipeline * stage_bytes + (Chunked ? 0 : warps * warp_queries * KeyTile::row_bytes);
  }

  __device__ __forceinline__ WarpAttention(const Attention& task, unsigned pipeline)
      : task_(task),
        first_(first_query(task.of, block_queries())),
        chunks_(Chunked ? divide_up(task.of.depth, Depth) : 1),
        pipeline_(pipeline) {}

  __device__ __forceinline__ void run() {
    const int keys = task_.of.keys;
    const bool has_queries = static_cast<int>(first_.x) + warp_index() * warp_queries < task_.of.queries;
    follow_earlier_kernels();
    for (unsigned stage = 0; stage + 1 < pipeline_; ++stage) start_copies(stage);
    unsigned stage = 0;
    for (int key = 0; key < keys; key += token_tile) {
      Scores scores{};
      for (int chunk = 0; chunk < chunks_; ++chunk, stage = stage + 1 == pipeline_ ? 0 : stage + 1) {
        cp_async_wait_for_stage(pipeline_);
        __syncthreads();
        const bool is_last = chunk + 1 == chunks_;
        start_copies((stage == 0 ? pipeline_ : stage) - 1);
        if (!has_queries) continue;
        if (Chunked || key == 0) load_queries(stage);
        if (key + token_tile <= keys) {
          take_tile<true>(stage, key, is_last, scores);
        } else {
          take_tile<false>(stage, key, is_last, scores);
        }
      }
    }
    __syncthreads();
    if (has_queries) store_output();
  }

 private:
  using Scores = Array<Accumulators, 2 * key_steps>;

  __device__ __forceinline__ static SharedAddress keys_of(unsigned stage) {
    return SharedAddress::of_vector(0) + stage * stage_bytes;
  }
  __device__ __forceinline__ static SharedAddress values_of(unsigned stage) {
    return keys_of(stage) + KeyTile::bytes;
  }
  [[nodiscard]] __device__ __forceinline__ SharedAddress queries_of(unsigned stage) const {
    return Chunked ? values_of(stage) + ValueTile::bytes : keys_of(pipeline_);
  }
  __device__ __forceinline__ static int block_queries() { return blockDim.x / warp_size * warp_queries; }

  // Of the next chunk of keys, if there is one.
  __device__ __forceinline__ void start_copies(unsigned stage) {
    const Products& of = task_.of;
    if (next_key_ < of.keys) {
      const Pixel first_key{first_.image, first_.y, static_cast<unsigned>(next_key_)};
      const int channel = next_chunk_ * Depth;
      const unsigned rows = min(int{token_tile}, divide_up(of.keys - next_key_, 16) * 16);
      if (Chunked || next_key_ == 0)
        KeyTile::template start_copy<T>(queries_of(stage), of.query, first_, block_queries(), of.queries,
                                        channel, of.depth);
      KeyTile::template start_copy<T>(keys_of(stage), of.key, first_key, rows, of.keys, channel, of.depth);
      if (!Chunked || ++next_chunk_ == chunks_) {
        ValueTile::template start_copy<T>(values_of(stage), task_.value, first_key, rows, of.keys,
                                          blockIdx.y * Values, of.output.padded_channels);
        next_chunk_ = 0;
        next_key_ += token_tile;
      }
    }
    cp_async_commit();
  }

  __device__ __forceinline__ void load_queries(unsigned stage) {
    const SharedAddress own =
        queries_of(stage) + ((warp_index() * warp_queries + lane_index() % 16) * KeyTile::row_bytes +
                             lane_index() / 16 * vector_bytes);
#pragma unroll
    for (int k = 0; k < Depth / 16; ++k) queries_[k] = ldmatrix(own + 2 * k * vector_bytes);
  }

  // In a last tile that is not full, the steps without keys are skipped.
  template <bool Full>
  __device__ __forceinline__ void take_tile(unsigned stage, int key, bool is_last_chunk, Scores& scores) {
    const int count = Full ? token_tile : task_.of.keys - key;
    const int lane = lane_index();
    const SharedAddress keys =
        keys_of(stage) + ((lane % 8 + lane / 16 * 8) * KeyTile::row_bytes + lane / 8 % 2 * vector_bytes);
#pragma unroll
    for (int step = 0; step < key_steps; ++step) {
      if (16 * step >= count) break;
#pragma unroll
      for (int k = 0; k < Depth / 16; ++k) {
        const uint4 columns = ldmatrix(keys + (16 * step * KeyTile::row_bytes + 2 * k * vector_bytes));
        mma<T>(scores[2 * step], queries_[k], columns.x, columns.y);
        mma<T>(scores[2 * step + 1], queries_[k], columns.z, columns.w);
      }
    }
    if (!is_last_chunk) return;
    exponentiate<Full>(key, scores);

    const SharedAddress values =
        values_of(stage) + (lane % 16 * ValueTile::row_bytes + lane / 16 * vector_bytes);
#pragma unroll
    for (int step = 0; step < key_steps; ++step) {
      if (16 * step >= count) break;
      const uint4 weights =
          pack<T>(bits_as<Floats<T>>(Array<Accumulators, 2>{{scores[2 * step], scores[2 * step + 1]}}));
#pragma unroll
      for (int pair = 0; pair < Values / 16; ++pair) {
        const uint4 columns =
            ldmatrix<true>(values + (16 * step * ValueTile::row_bytes + 2 * pair * vector_bytes));
        mma<T>(sums_[2 * pair], weights, columns.x, columns.y);
        mma<T>(sums_[2 * pair + 1], weights, columns.z, columns.w);
      }
    }
  }

  // Turns the scores into weights against the largest so far. Without a bias, the scale joins the exponent's
  // FMA.
  template <bool Full>
  __device__ __forceinline__ void exponentiate(int key, Scores& scores) {
    const bool scales_first = task_.bias.data != nullptr || task_.scale <= 0;
    const float factor = (scales_first ? 1 : task_.scale) * log2_of_e;
    const auto key_of = [&](int i) { return key + i / 4 * 8 + 2 * group_member() + i % 2; };
    if (scales_first) {
      const int query = warp_index() * warp_queries + lane_group();
      const QueryBias<T> biases[] = {{task_, first_, query}, {task_, first_, query + 8}};
#pragma unroll
      for (int i = 0; i < 8 * key_steps; ++i) {
        const float bias = biases[i % 4 / 2].at(key_of(i));
        scores[i / 4][i % 4] = fmaf(scores[i / 4][i % 4], task_.scale, at_least(bias, lowest_score));
      }
    }
    float most[2] = {largest_[0], largest_[1]};
#pragma unroll
    for (int i = 0; i < 8 * key_steps; ++i) {
      if (!Full && key_of(i) >= task_.of.keys) scores[i / 4][i % 4] = -INFINITY;
      most[i % 4 / 2] = fmaxf(most[i % 4 / 2], scores[i / 4][i % 4]);
    }
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      most[row] = fmaxf(most[row], __shfl_xor_sync(whole_warp, most[row], 1));
      most[row] = fmaxf(most[row], __shfl_xor_sync(whole_warp, most[row], 2));
      const float offset = most[row] * factor;
      const float shrink = fast_exp2(offsets_[row] - offset);
      largest_[row] = most[row];
      offsets_[row] = offset;
      totals_[row] *= shrink;
#pragma unroll
      for (int i = 0; i < Values / 4; ++i) sums_[i / 2][2 * row + i % 2] *= shrink;
#pragma unroll
      for (int i = 0; i < 4 * key_steps; ++i) {
        float& score = scores[i / 2][2 * row + i % 2];
        score = fast_exp2(fmaf(score, factor, -offset));
        totals_[row] += score;
      }
    }
  }

  // Through shared memory, so that each lane stores whole vectors.
  __device__ __forceinline__ void store_output() {
    const SharedAddress own = keys_of(0) + warp_index() * warp_queries * ValueTile::row_bytes;
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      float total = totals_[row] + __shfl_xor_sync(whole_warp, totals_[row], 1);
      total = fast_reciprocal(total + __shfl_xor_sync(whole_warp, total, 2));
#pragma unroll
      for (int vector = 0; vector < ValueTile::vectors; ++vector) {
        const Floats<T> pair{{sums_[vector][2 * row] * total, sums_[vector][2 * row + 1] * total}};
        (own + ((lane_group() + 8 * row) * ValueTile::row_bytes + vector * vector_bytes + 4 * group_member()))
            .template as<unsigned>() = pack<T>(pair).x;
      }
    }
    __syncwarp();
    const int vector = lane_index() % ValueTile::vectors;
    const int channel = static_cast<int>(blockIdx.y) * Values + 8 * vector;
#pragma unroll
    for (int round = 0; round < warp_queries * ValueTile::vectors / warp_size; ++round) {
      const int row = (round * warp_size + lane_index()) / ValueTile::vectors;
      const Pixel pixel{first_.image, first_.y, first_.x + warp_index() * warp_queries + row};
      if (static_cast<int>(pixel.x) < task_.of.queries && channel < task_.of.output.padded_channels)
        kernels::store(address_of<T>(task_.of.output, pixel, channel),
                       (own + (row * ValueTile::row_bytes + vector * vector_bytes)).load());
    }
  }

  const Attention& task_;
  const Pixel first_;
  const int chunks_;
  const unsigned pipeline_;
  int next_key_ = 0;  // these two are of the copies
  int next_chunk_ = 0;
  uint4 queries_[Depth / 16] = {};
  Array<Accumulators, Values / 8> sums_{};
  // For this lane's two rows.
  float largest_[2] = {-INFINITY, -INFINITY};
  float offsets_[2] = {-INFINITY, -INFINITY};  // of the exponents
  float totals_[2] = {};
};

template <class T, int Depth, int Values, bool Chunked>
__global__ void __launch_bounds__(most_warps* warp_size, Chunked ? 1 : 2)
    attention_mma_kernel([[maybe_unused]] const CNNBENCH_GRID_CONSTANT Attention task,
                         [[maybe_unused]] int pipeline) {
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
  WarpAttention<T, Depth, Values, Chunked>(task, pipeline).run();
#endif
}

template <int Depth, int Values, bool Chunked = false>
void launch_attention(const Attention& task, cudaStream_t stream) {
  // A large block reads the keys for more queries, if that leaves enough blocks to fill a card.
  constexpr int enough_blocks = 256;
  const int all_warps = divide_up(task.of.queries, warp_queries);
  const bool is_large =
      !Chunked && product_grid(task.of, Values, most_warps * warp_queries).x >= enough_blocks;
  const int warps =
      is_large ? std::max(divide_up(all_warps, divide_up(all_warps, most_warps)), few_warps) : few_warps;
  const int pipeline = warps > few_warps ? 4 : 2;
  const auto launch_for = [&](auto type) {
    using T = decltype(type);
    launch_early(attention_mma_kernel<T, Depth, Values, Chunked>,
                 product_grid(task.of, Values, warps * warp_queries), warps * warp_size,
                 WarpAttention<T, Depth, Values, Chunked>::shared_bytes(warps, pipeline), stream, task,
                 pipeline);
  };
  task.of.element == Element::f16 ? launch_for(__half{}) : launch_for(__nv_bfloat16{});
}

}  // namespace

void attention_on_tensor_cores(const Attention& task, cudaStream_t stream) {
  const int depth = task.of.depth;
  const int values = task.of.output.padded_channels;
  if (depth > 64 || values > 64) return launch_attention<64, 128, true>(task, stream);
  if (depth > 32) return launch_attention<64, 64>(task, stream);
  if (values > 32) return launch_attention<32, 64>(task, stream);
  launch_attention<32, 32>(task, stream);
}

}  // namespace cnnbench::kernels::layers
