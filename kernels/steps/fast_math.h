// The arithmetic that activations are written in. In a kernel each is a few instructions, good to fp32's
// rounding. On the host they are the standard library's, in float or double.
#pragma once

#include <cmath>

#include "kernels/host_device.h"

namespace cnnbench::kernels {

// The intrinsics spend several more instructions on subnormal results, which no activation needs.
template <class Real>
CNNBENCH_INLINE Real fast_exp2(Real x) {
#ifdef __CUDA_ARCH__
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return std::exp2(x);
#endif
}

template <class Real>
CNNBENCH_INLINE Real fast_exp(Real x) {
#ifdef __CUDA_ARCH__
  return fast_exp2(x * 1.44269504F);
#else
  return std::exp(x);
#endif
}

template <class Real>
CNNBENCH_INLINE Real fast_reciprocal(Real x) {
#ifdef __CUDA_ARCH__
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return 1 / x;
#endif
}

// sinf and cosf would give each kernel a stack frame, to reduce huge angles exactly. Counting in half turns
// needs none, and costs only one more rounding of the angle.
inline constexpr float half_turns_per_radian = 0.318309886F;

template <class Real>
CNNBENCH_INLINE Real fast_sin(Real x) {
#ifdef __CUDA_ARCH__
  return sinpif(x * half_turns_per_radian);
#else
  return std::sin(x);
#endif
}

template <class Real>
CNNBENCH_INLINE Real fast_cos(Real x) {
#ifdef __CUDA_ARCH__
  return cospif(x * half_turns_per_radian);
#else
  return std::cos(x);
#endif
}

// Within fp16's rounding. From Turing on it takes one special-function instruction, where a sigmoid takes
// two, and those bound a convolution of few channels that ends in SiLU.
template <class Real>
CNNBENCH_INLINE Real coarse_tanh(Real x) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 750
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return 2 * fast_reciprocal(1 + fast_exp(-2 * x)) - 1;
#endif
}

// These two pass a NaN in `x` on, so that the check and the loss show it.
template <class Real>
CNNBENCH_INLINE Real at_least(Real x, Real least) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(least));
  return x;
#else
  return x < least ? least : x;
#endif
}

template <class Real>
CNNBENCH_INLINE Real at_most(Real x, Real most) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(most));
  return x;
#else
  return x > most ? most : x;
#endif
}

// The standard normal distribution's share below x, given its density there. A kernel's is within 7.5e-8
// (Abramowitz and Stegun, 26.2.17), and takes a third of the instructions of erff.
template <class Real>
CNNBENCH_INLINE Real normal_cdf(Real x, [[maybe_unused]] Real density) {
#ifdef __CUDA_ARCH__
  const float t = fast_reciprocal(fmaf(0.2316419F, fabsf(x), 1.0F));
  float series = fmaf(t, 1.330274429F, -1.821255978F);
  series = fmaf(t, fmaf(t, fmaf(t, series, 1.781477937F), -0.356563782F), 0.319381530F);
  const float tail = density * t * series;
  return x < 0 ? tail : 1.0F - tail;
#else
  return std::erfc(x * Real(-0.70710678118654752)) / 2;
#endif
}

}  // namespace cnnbench::kernels
