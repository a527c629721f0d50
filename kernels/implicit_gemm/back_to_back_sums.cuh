// The parameters' gradients that `back_to_back` sums on its way back through an MLP, and the layer norm's own
// backward pass. Each warp adds to sums of its own in shared memory, so the order is the same in every
// launch.
#pragma once

#include "kernels/implicit_gemm/back_to_back.h"
#include "kernels/implicit_gemm/channel_sums.cuh"
#include "kernels/layers/row_norm.cuh"
#include "kernels/steps/pixel_places.cuh"

namespace cnnbench::kernels::implicit_gemm {

template <class T>
class BackToBackSums {
  static constexpr unsigned row_lanes = 0b11100;

 public:
  __device__ __forceinline__ BackToBackSums(const BackToBack& task, const BackToBackLayout& layout)
      : task_(task), layout_(layout) {}

  __device__ __forceinline__ void start() const {
#pragma unroll 1
    for (unsigned byte = 16 * lane_index(); byte < layout_.warp_sum_bytes; byte += 16 * warp_size)
      *(own() + byte) = uint4{};
    __syncwarp();
  }

  // A lane's two rows of one of the wide tensor's vectors.
  __device__ __forceinline__ void add_wide(unsigned vector, const uint4& upper, const uint4& lower) const {
    layers::Floats<T> sums = layers::unpack<T>(upper);
    layers::add_to(sums, layers::unpack<T>(lower));
    add_over_lanes<row_lanes>(bits_as<Array<float, 8>>(sums), own() + vector * sizeof(sums));
  }

  // Takes the gradient of the norm's output, of which four lanes have two whole rows, and stores that of its
  // input.
  template <int Columns>
  __device__ __forceinline__ void pass_through_norm(Values<T, 2, Columns>& gradient,
                                                    const PixelPlaces<T, 2, Columns>& places) const {
    const layers::LayerNormGradient& task = task_.training.norm_gradient;
    const auto index = [&](int row, int column) {
      return places.pixels[row] * places.grid.vectors + places.first_vector + places.offset(column);
    };
    layers::VectorPair held[2][Columns];
    gradient.for_each([&](int row, int column, const layers::Floats<T>& own) {
      const bool exists = places.has(row, column);
      held[row][column] = {load_if(static_cast<const uint4*>(task.input) + index(row, column), exists),
                           exists ? layers::pack<T>(own) : uint4{}};
    });
    float2 moments[2];
    float2 sums[2] = {};
#pragma unroll
    for (int row = 0; row < 2; ++row)
      moments[row] =
          bits_as<float2>(load_pair_if(reinterpret_cast<const uint2*>(task.moments) + places.pixels[row],
                                       places.pixels[row] != places.nowhere));
    // Calls `use(row, the normalised input, the gradient, the weight)`.
    const auto for_both_rows = [&](int column, const auto& use) {
      const int vector = static_cast<int>(not_hoisted(places.vector(column)));
      const layers::Floats<T> bias = layers::load_floats<T>(task.norm.input_bias, vector);
      const layers::Floats<T> weight = layers::load_floats<T>(task.norm.weight, vector);
#pragma unroll
      for (int row = 0; row < 2; ++row)
        use(row, layers::normalized(not_hoisted(held[row][column].values), bias, moments[row]),
            not_hoisted(held[row][column].doutput), weight);
    };
#pragma unroll
    for (int column = 0; column < Columns; ++column) {
      layers::Floats<T> dweight{};
      layers::Floats<T> dbias{};
      for_both_rows(column, [&](int row, const auto& x, const uint4& doutput, const auto& weight) {
        layers::add_row_terms(sums[row], x, doutput, weight);
        layers::add_parameter_terms(dweight, dbias, x, doutput);
      });
      add_over_lanes<row_lanes>(
          dweight, dbias,
          own() + (layout_.norm_sums + (places.first_vector + 4 * column) * 2 * sizeof(dbias)));
    }
#pragma unroll
    for (float2& sum : sums) sum = make_float2(layers::team_sum(sum.x, 4), layers::team_sum(sum.y, 4));
#pragma unroll
    for (int column = 0; column < Columns; ++column) {
      const unsigned vector = places.first_vector + 4 * column;
      layers::Floats<T> total{};
      for_both_rows(column, [&](int row, const auto& x, const uint4& doutput, const auto& weight) {
        const layers::Floats<T> dinput =
            layers::norm_dinput(task.norm, vector, x, doutput, weight, moments[row].y, sums[row]);
        layers::add_to(total, dinput);
        store_if(static_cast<uint4*>(task.dinput) + index(row, column), layers::pack<T>(dinput),
                 places.has(row, column));
      });
      if (task.dinput_bias != nullptr)
        add_over_lanes<row_lanes>(bits_as<Array<float, 8>>(total),
                                  own() + (layout_.input_bias_sums + vector * sizeof(total)));
    }
  }

  // Leaves the block's sums as pairs, where the kernels that finish those gradients look for them.
  __device__ __forceinline__ void finish() const {
    __syncthreads();
    const auto total = [&](unsigned byte) {
      float sum = 0;
#pragma unroll 4
      for (unsigned warp = 0; warp < blockDim.x / warp_size; ++warp)
        sum += (of_warp(warp) + byte).template as<float>();
      return sum;
    };
    if (auto* sums = static_cast<float2*>(task_.training.wide_sums)) {
      const unsigned channels = task_.layers[0].filters;
#pragma unroll 1
      for (unsigned channel = threadIdx.x; channel < channels; channel += blockDim.x)
        sums[blockIdx.x * channels + channel] = make_float2(total(4 * channel), 0);
    }
    if (auto* sums = static_cast<float2*>(task_.training.norm_gradient.scratch)) {
      const unsigned channels = task_.layers[1].filters;
#pragma unroll 1
      for (unsigned channel = threadIdx.x; channel < channels; channel += blockDim.x) {
        const unsigned pair = layout_.norm_sums + 8 * channel;
        sums[blockIdx.x * channels + channel] = make_float2(total(pair), total(pair + 4));
        sums[(gridDim.x + blockIdx.x) * channels + channel] =
            make_float2(total(layout_.input_bias_sums + 4 * channel), 0);
      }
    }
  }

 private:
  [[nodiscard]] __device__ __forceinline__ SharedAddress of_warp(unsigned warp) const {
    return SharedAddress::of_vector(0) + (layout_.sums + warp * layout_.warp_sum_bytes);
  }
  [[nodiscard]] __device__ __forceinline__ SharedAddress own() const {
    return of_warp(not_hoisted(threadIdx.x) / warp_size);
  }

  const BackToBack& task_;
  const BackToBackLayout& layout_;
};

}  // namespace cnnbench::kernels::implicit_gemm
