// 16-byte loads and stores of float, __half and __nv_bfloat16. All arithmetic is in fp32.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "kernels/launch.cuh"
#include "kernels/layers/sweep_shape.h"
#include "kernels/tile/bits.cuh"

namespace cnnbench::kernels::layers {

template <class T>
inline constexpr int lanes = vector_bytes / static_cast<int>(sizeof(T));

template <class T>
struct alignas(vector_bytes) Floats {
  float at[lanes<T>];
};

// Calls `function` with a value of the element's type.
template <class Function>
void with_type(Element element, const Function& function) {
  if (element == Element::f16) {
    function(__half{});
  } else if (element == Element::bf16) {
    function(__nv_bfloat16{});
  } else {
    function(float{});
  }
}

template <class T>
__device__ __forceinline__ Floats<T> unpack(const uint4& vector) {
  const unsigned words[4] = {vector.x, vector.y, vector.z, vector.w};
  Floats<T> values;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if constexpr (std::is_same_v<T, float>) {
      values.at[i] = __uint_as_float(words[i]);
    } else if constexpr (std::is_same_v<T, __half>) {
      const float2 pair = __half22float2(bits_as<__half2>(words[i]));
      values.at[2 * i] = pair.x;
      values.at[2 * i + 1] = pair.y;
    } else {
      values.at[2 * i] = __uint_as_float(words[i] << 16U);
      values.at[2 * i + 1] = __uint_as_float(words[i] & 0xFFFF0000U);
    }
  }
  return values;
}

template <class T>
__device__ __forceinline__ uint4 pack(const Floats<T>& values) {
  unsigned words[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if constexpr (std::is_same_v<T, float>) {
      words[i] = __float_as_uint(values.at[i]);
    } else if constexpr (std::is_same_v<T, __half>) {
      words[i] = bits_as<unsigned>(__floats2half2_rn(values.at[2 * i], values.at[2 * i + 1]));
    } else {
      words[i] = bits_as<unsigned>(__floats2bfloat162_rn(values.at[2 * i], values.at[2 * i + 1]));
    }
  }
  return make_uint4(words[0], words[1], words[2], words[3]);
}

// Indices count vectors.
__device__ __forceinline__ uint4 load(const void* tensor, std::int64_t index) {
  return static_cast<const uint4*>(tensor)[index];
}

// For a value that is not needed again soon, so that it leaves the cache first.
__device__ __forceinline__ uint4 load_once(const void* tensor, std::int64_t index) {
#if defined(__CUDA_ARCH__)
  return __ldcs(static_cast<const uint4*>(tensor) + index);
#else
  return load(tensor, index);
#endif
}

template <class T>
__device__ __forceinline__ void store(void* tensor, std::int64_t index, const Floats<T>& values) {
  static_cast<uint4*>(tensor)[index] = pack<T>(values);
}

// The fp32 values that go with vector `index`, or `absent` where there is no array.
template <class T>
__device__ __forceinline__ Floats<T> load_floats(const float* array, std::int64_t index, float absent = 0) {
  if (array != nullptr) return reinterpret_cast<const Floats<T>*>(array)[index];
  Floats<T> values;
#pragma unroll
  for (int i = 0; i < lanes<T>; ++i) values.at[i] = absent;
  return values;
}

template <class T>
__device__ __forceinline__ void add_to(Floats<T>& sums, const Floats<T>& values) {
#pragma unroll
  for (int i = 0; i < lanes<T>; ++i) sums.at[i] += values.at[i];
}

template <class T>
__device__ __forceinline__ void add_scaled(Floats<T>& sums, const Floats<T>& values, float factor) {
#pragma unroll
  for (int i = 0; i < lanes<T>; ++i) sums.at[i] = fmaf(values.at[i], factor, sums.at[i]);
}

template <class T>
__device__ __forceinline__ void multiply_by(Floats<T>& values, const Floats<T>& factors) {
#pragma unroll
  for (int i = 0; i < lanes<T>; ++i) values.at[i] *= factors.at[i];
}

// Zeroes the lanes from `count` on, which are padding.
template <class T>
__device__ __forceinline__ void keep_lanes(Floats<T>& values, int count) {
  if (count >= lanes<T>) return;
#pragma unroll
  for (int i = 0; i < lanes<T>; ++i) values.at[i] = i < count ? values.at[i] : 0.0F;
}

template <class T>
struct AffineLanes {
  Floats<T> scale;
  Floats<T> shift;

  __device__ __forceinline__ AffineLanes(const Affine& affine, int column)
      : scale(load_floats<T>(affine.scale, column, 1)), shift(load_floats<T>(affine.shift, column)) {
    if (affine.shift_first) multiply_by(shift, scale);
  }

  __device__ __forceinline__ Floats<T> operator()(Floats<T> values) const {
#pragma unroll
    for (int i = 0; i < lanes<T>; ++i) values.at[i] = fmaf(values.at[i], scale.at[i], shift.at[i]);
    return values;
  }
};

}  // namespace cnnbench::kernels::layers
