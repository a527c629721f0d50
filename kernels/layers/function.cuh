// The activations of kernels/steps, applied to a vector.
#pragma once

#include "kernels/layers/vector.cuh"

namespace cnnbench::kernels::layers {

// Whether ReLU, or ReLU6, holds this value at a bound. It goes by what will be stored, so that the backward
// pass agrees with the output. NaN passes, so that the loss shows it.
template <class T>
__device__ __forceinline__ bool rounds_to_zero_or_less(float x) {
  return x <= (std::is_same_v<T, __half> ? 0x1p-25F : 0.0F);
}

template <class T>
__device__ __forceinline__ bool rounds_to_six_or_more(float x) {
  constexpr float half_step = std::is_same_v<T, __half> ? 0x1p-9F : 0x1p-6F;
  return x >= 6.0F - (std::is_same_v<T, float> ? 0.0F : half_step);
}

// As `kernels::evaluate`, for a result that will be stored as a T.
template <class T, Function F>
__device__ __forceinline__ ValueAndSlope<float> evaluate(float x, float alpha = 0, float beta = 0) {
  using Result = ValueAndSlope<float>;
  if constexpr (F == Function::relu) {
    return rounds_to_zero_or_less<T>(x) ? Result{0, 0} : Result{x, 1};
  } else if constexpr (F == Function::relu6) {
    return rounds_to_six_or_more<T>(x) ? Result{6, 0} : evaluate<T, Function::relu>(x);
  } else {
    // GELU's exact slope would bound the kernel that applies it.
    constexpr bool is_coarse = sizeof(T) == 2 && F == Function::gelu;
    return kernels::evaluate<F, float, is_coarse>(x, alpha, beta);
  }
}

// Applies ReLU or ReLU6, and returns a bit for each lane that passed.
template <class T, Function F>
__device__ __forceinline__ std::uint8_t clamp_lanes(Floats<T>& values) {
  unsigned passed = 0;
#pragma unroll
  for (int i = 0; i < lanes<T>; ++i) {
    const ValueAndSlope<float> result = evaluate<T, F>(values.at[i]);
    values.at[i] = result.value;
    passed |= result.slope != 0 ? 1U << i : 0U;
  }
  return static_cast<std::uint8_t>(passed);
}

// One column of a Pointwise.
template <class T>
struct PointwiseLanes {
  AffineLanes<T> affine;
  Function function;
  int used_lanes;
  float alpha;
  float beta;

  __device__ __forceinline__ PointwiseLanes(const Pointwise& pointwise, int column)
      : affine(pointwise.affine, column),
        function(pointwise.function),
        used_lanes(pointwise.used_channels - column * lanes<T>),
        alpha(pointwise.alpha),
        beta(pointwise.beta) {}

  __device__ __forceinline__ Floats<T> operator()(const Floats<T>& input) const {
    Floats<T> values = affine(input);
    with_common_function(function, [&](auto tag) {
#pragma unroll
      for (float& value : values.at) value = evaluate<T, decltype(tag)::value>(value, alpha, beta).value;
      if constexpr (!is_zero_at_zero(decltype(tag)::value)) keep_lanes(values, used_lanes);
    });
    return values;
  }

  // Takes a gradient back through the function, but not through the affine map.
  __device__ __forceinline__ Floats<T> backward(Floats<T> gradient, const Floats<T>& input) const {
    const Floats<T> values = affine(input);
    with_common_function(function, [&](auto tag) {
#pragma unroll
      for (int i = 0; i < lanes<T>; ++i)
        gradient.at[i] *= evaluate<T, decltype(tag)::value>(values.at[i], alpha, beta).slope;
    });
    return gradient;
  }
};

}  // namespace cnnbench::kernels::layers
