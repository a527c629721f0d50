// Between eight values and their bytes in a quantised tensor. Only fp16 kernels meet such tensors.
#pragma once

#include "kernels/layers/vector.cuh"

namespace cnnbench::kernels::layers {

template <class T>
inline constexpr bool may_have_levels = std::is_same_v<T, __half>;

// The number of steps. A byte in the low bits of 2^23 is converted by a subtraction, which is four times as
// fast as a conversion.
__device__ __forceinline__ Floats<__half> integers_of(const uint2& bytes, bool is_signed) {
  const unsigned flipped = is_signed ? 0x80808080U : 0;
  const float zero = is_signed ? 0x1p23F + 128 : 0x1p23F;
  Floats<__half> values;
#pragma unroll
  for (int i = 0; i < 8; ++i)
    values.at[i] =
        __uint_as_float(__byte_perm((i < 4 ? bytes.x : bytes.y) ^ flipped, 0x4B000000U, 0x7440 + i % 4)) -
        zero;
  return values;
}

__device__ __forceinline__ Floats<__half> scaled(Floats<__half> values, float factor) {
#pragma unroll
  for (float& value : values.at) value *= factor;
  return values;
}

__device__ __forceinline__ Floats<__half> dequantized(const uint2& bytes, const Levels& levels) {
  return scaled(integers_of(bytes, levels.is_signed), levels.scale);
}

// Rounds four values to the nearest that a byte holds.
template <bool Signed>
__device__ __forceinline__ unsigned rounded_to_bytes(const float* values) {
  unsigned word = 0;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 750
#pragma unroll
  for (int i = 2; i >= 0; i -= 2) {
    const int low = __float2int_rn(values[i]);
    const int high = __float2int_rn(values[i + 1]);
    if constexpr (Signed) {
      asm("cvt.pack.sat.s8.s32.b32 %0, %1, %2, %0;" : "+r"(word) : "r"(high), "r"(low));
    } else {
      asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;" : "+r"(word) : "r"(high), "r"(low));
    }
  }
#else
#pragma unroll
  for (int i = 3; i >= 0; --i) {
    // The sum has no bits below the integer's.
    const float sum = fminf(fmaxf(values[i], Signed ? -128 : 0), Signed ? 127 : 255) + 0x1.8p23F;
    word = __byte_perm(__float_as_uint(sum), word, 0x6540);
  }
#endif
  return word;
}

template <bool Signed>
__device__ __forceinline__ uint2 rounded_to_bytes(const Floats<__half>& steps) {
  return make_uint2(rounded_to_bytes<Signed>(steps.at), rounded_to_bytes<Signed>(steps.at + 4));
}

__device__ __forceinline__ uint2 quantized(const Floats<__half>& values, const Levels& levels) {
  const Floats<__half> steps = scaled(values, fast_reciprocal(levels.scale));
  return levels.is_signed ? rounded_to_bytes<true>(steps) : rounded_to_bytes<false>(steps);
}

// A held weight as a kernel's T, or zero. For bytes it is a multiple of its filter's scale. A filter of the
// padding is zeros, and has no scale.
template <class T, class Held>
__device__ __forceinline__ T packed_weight(const Held* weights, std::int64_t index, bool exists,
                                           [[maybe_unused]] const float* scales,
                                           [[maybe_unused]] int filter) {
  const Held weight = exists ? weights[index] : static_cast<Held>(0.0F);
  if constexpr (sizeof(T) == 1) {
    return static_cast<T>(weight == 0 ? 0 : fminf(fmaxf(rintf(weight / scales[filter]), -128), 127));
  } else {
    return weight;
  }
}

// To a tensor of either kind. The index counts vectors of T.
template <class T>
__device__ __forceinline__ void store(void* tensor, std::int64_t index, const Floats<T>& values,
                                      const Levels& levels) {
  if constexpr (may_have_levels<T>) {
    if (levels.exist()) {
      static_cast<uint2*>(tensor)[index] = quantized(values, levels);
      return;
    }
  }
  store<T>(tensor, index, values);
}

template <class T>
__device__ __forceinline__ void store(const Destination& to, std::int64_t row, int column,
                                      const Floats<T>& values) {
  store<T>(to.data, row * (static_cast<unsigned>(to.pitch) / lanes<T>)+column, values, to.levels);
}

}  // namespace cnnbench::kernels::layers
