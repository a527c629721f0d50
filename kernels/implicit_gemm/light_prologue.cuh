// The commonest prologues of a 1x1 convolution in inference: an affine map, ReLU and a gate. As a fixed
// pattern they take a third of the instructions of a list of steps.
#pragma once

#include "kernels/implicit_gemm/implicit_gemm.h"
#include "kernels/layers/extremes.cuh"
#include "kernels/steps/pixel_places.cuh"

namespace cnnbench::kernels::implicit_gemm {

template <class T>
__device__ __forceinline__ layers::Floats<T> add_products(layers::Floats<T> sums, const uint4& vector,
                                                          const layers::Floats<T>& factors) {
  const layers::Floats<T> terms = layers::unpack<T>(vector);
#pragma unroll
  for (int i = 0; i < layers::lanes<T>; ++i) sums.at[i] = fmaf(terms.at[i], factors.at[i], sums.at[i]);
  return sums;
}

template <class T, int Rows>
__device__ __forceinline__ void apply_gate(const StridedTensor& gate, uint4 (&values)[Rows],
                                           const PixelPlaces<T, Rows, 1>& places) {
  if (gate.data == nullptr) return;
  using Part = std::conditional_t<sizeof(T) == 4, float,
                                  std::conditional_t<std::is_same_v<T, __half>, __half2, __nv_bfloat162>>;
  uint4 gates[Rows];
#pragma unroll
  for (int row = 0; row < Rows; ++row) gates[row] = load_if(places.address(gate, row, 0), places.has(row, 0));
#pragma unroll
  for (int row = 0; row < Rows; ++row) {
    auto own = bits_as<Array<Part, 4>>(values[row]);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Part factor = bits_as<Array<Part, 4>>(gates[row])[i];
      if constexpr (sizeof(T) == 4) {
        own[i] *= factor;
      } else {
        own[i] = __hmul2(own[i], factor);
      }
    }
    values[row] = bits_as<uint4>(own);
  }
}

// The shift must be zero in the channels' padding.
template <class T, int Rows>
__device__ __forceinline__ void apply_light_prologue(const SimplePrologue& steps, uint4 (&values)[Rows],
                                                     const layers::Floats<T>& scale,
                                                     const layers::Floats<T>& shift,
                                                     const PixelPlaces<T, Rows, 1>& places) {
  if (steps.affine.exists()) {
#pragma unroll
    for (uint4& value : values) value = layers::pack<T>(add_products(shift, value, scale));
  }
  if (steps.function == Function::relu) {
#pragma unroll
    for (uint4& value : values) value = layers::larger<T>(value, {});
  }
  apply_gate(steps.gate, values, places);
}

}  // namespace cnnbench::kernels::implicit_gemm
