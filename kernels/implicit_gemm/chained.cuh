// The products of a chained layer. A lane's results are, as they lie in its registers, its part of the next
// layer's A, if the weights are packed with their channels in that order.
#pragma once

#include "kernels/implicit_gemm/arguments.h"
#include "kernels/steps/apply.cuh"
#include "kernels/tile/mma.cuh"
#include "kernels/tile/shared.cuh"

namespace cnnbench::kernels::implicit_gemm {

// Starts the copies of the weights, the bias and the scales. The block's first `threads` take part.
__device__ __forceinline__ void fetch_chained_layer(const Common& arguments, SharedAddress memory,
                                                    unsigned threads) {
#pragma unroll 1
  for (unsigned vector = threadIdx.x; vector * layers::vector_bytes < arguments.chained.bytes;
       vector += threads)
    cp_async(memory + vector * layers::vector_bytes, arguments.chained_weights, vector, true);
}

// `T` is the type of the values, which are quantised first if `IsInt8`.
template <class T, bool IsInt8, int Fragments, int Columns>
class ChainedInput {
  static constexpr int slices = IsInt8 ? Columns : 2 * Columns;  // of K, each for one product

 public:
  __device__ __forceinline__ ChainedInput(const Values<T, 2 * Fragments, Columns>& values,
                                          const layers::Levels& levels)
      : is_signed_(levels.is_signed) {
    with_sign([&](auto is_signed) {
#pragma unroll
      for (int i = 0; i < Fragments * Columns; ++i) {
        const layers::Floats<T>& upper = values.at[i / Columns * 2][i % Columns];
        const layers::Floats<T>& lower = values.at[i / Columns * 2 + 1][i % Columns];
        if constexpr (IsInt8) {
          const float factor = fast_reciprocal(levels.scale);
          const uint2 above =
              layers::rounded_to_bytes<decltype(is_signed)::value>(layers::scaled(upper, factor));
          const uint2 below =
              layers::rounded_to_bytes<decltype(is_signed)::value>(layers::scaled(lower, factor));
          a_[i] = make_uint4(above.x, below.x, above.y, below.y);
        } else {
          const uint4 above = layers::pack<T>(upper);
          const uint4 below = layers::pack<T>(lower);
          a_[2 * i] = make_uint4(above.x, below.x, above.y, below.y);
          a_[2 * i + 1] = make_uint4(above.z, below.z, above.w, below.w);
        }
      }
    });
  }

  // For one chunk of filters. It leaves `weights`, which are the lane's own, at the next chunk's.
  template <class Sums, int Products>
  __device__ __forceinline__ void multiply(Sums (&sums)[Fragments][Products], SharedAddress& weights) const {
    constexpr unsigned warp_bytes = warp_size * layers::vector_bytes;
    with_sign([&](auto is_signed) {
      using Byte = std::conditional_t<decltype(is_signed)::value, std::int8_t, std::uint8_t>;
      using Input = std::conditional_t<IsInt8, Byte, T>;
#pragma unroll
      for (int i = 0; i < slices * Products / 2; ++i) {
        const int slice = i / (Products / 2);
        const int product = i % (Products / 2) * 2;
        const uint4 b = (weights + i * warp_bytes).load();
#pragma unroll
        for (int fragment = 0; fragment < Fragments; ++fragment) {
          mma<Input>(sums[fragment][product], a_[fragment * slices + slice], b.x, b.y);
          mma<Input>(sums[fragment][product + 1], a_[fragment * slices + slice], b.z, b.w);
        }
      }
    });
    weights = weights + slices * Products / 2 * warp_bytes;
  }

 private:
  template <class Use>
  __device__ __forceinline__ void with_sign(const Use& use) const {
    if constexpr (IsInt8) {
      if (is_signed_) return use(std::true_type{});
    }
    use(std::false_type{});
  }

  bool is_signed_;
  uint4 a_[Fragments * slices];
};

}  // namespace cnnbench::kernels::implicit_gemm
