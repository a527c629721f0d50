// The larger or the smaller of two vectors, lane by lane. A NaN wins, so that the check sees it.
#pragma once

#include "kernels/layers/vector.cuh"

namespace cnnbench::kernels::layers {

template <bool Larger>
__device__ __forceinline__ float extreme(float left, float right) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (Larger) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(left) : "f"(right));
  } else {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(left) : "f"(right));
  }
  return left;
#else
  // With `||`, nvcc would branch in every lane.
  const bool is_nan = isnan(right);
  return (Larger ? right > left : right < left) | is_nan ? right : left;
#endif
}

template <class T, bool Larger>
__device__ __forceinline__ uint4 extreme(const uint4& left, const uint4& right) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (sizeof(T) == 2) {
    using Pair = std::conditional_t<std::is_same_v<T, __half>, __half2, __nv_bfloat162>;
    const auto of = [](unsigned first, unsigned second) {
      return bits_as<unsigned>(Larger ? __hmax2_nan(bits_as<Pair>(first), bits_as<Pair>(second))
                                      : __hmin2_nan(bits_as<Pair>(first), bits_as<Pair>(second)));
    };
    return make_uint4(of(left.x, right.x), of(left.y, right.y), of(left.z, right.z), of(left.w, right.w));
  } else
#endif
  {
    Floats<T> values = unpack<T>(left);
    const Floats<T> others = unpack<T>(right);
#pragma unroll
    for (int i = 0; i < lanes<T>; ++i) values.at[i] = extreme<Larger>(values.at[i], others.at[i]);
    return pack<T>(values);
  }
}

template <class T>
__device__ __forceinline__ uint4 larger(const uint4& left, const uint4& right) {
  return extreme<T, true>(left, right);
}

template <class T>
__device__ __forceinline__ uint4 smaller(const uint4& left, const uint4& right) {
  return extreme<T, false>(left, right);
}

}  // namespace cnnbench::kernels::layers
