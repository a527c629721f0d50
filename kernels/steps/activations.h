// Every function of one value, with its slope. The graph, the `cpu` engine and all kernels take them from
// here, so a function that is added to this file runs, and fuses, everywhere. Plain C++.
#pragma once

#include <string_view>

#include "kernels/steps/fast_math.h"

namespace cnnbench::kernels {

// Kernels compile the common ones into their unrolled loops. The rare ones share one compact loop.
#define CNNBENCH_COMMON_ACTIVATIONS(X) \
  X(relu, "ReLU")                      \
  X(relu6, "ReLU6")                    \
  X(sigmoid, "sigmoid")                \
  X(silu, "SiLU")                      \
  X(gelu, "GELU")                      \
  X(hard_swish, "hard swish")          \
  X(affine, "affine map")              \
  X(clip, "clip")                      \
  X(leaky_relu, "leaky ReLU")
#define CNNBENCH_RARE_ACTIVATIONS(X) \
  X(elu, "ELU")                      \
  X(tanh, "tanh")                    \
  X(erf, "erf")                      \
  X(exp, "exp")                      \
  X(softplus, "softplus")            \
  X(power, "power")                  \
  X(mish, "Mish")                    \
  X(gelu_tanh, "GELU by tanh")       \
  X(log, "log")                      \
  X(sin, "sine")                     \
  X(cos, "cosine")                   \
  X(quantize, "quantisation")
#define CNNBENCH_ACTIVATIONS(X) CNNBENCH_COMMON_ACTIVATIONS(X) CNNBENCH_RARE_ACTIVATIONS(X)

#define CNNBENCH_ENUMERATOR(name, title) name,
enum class Function { identity, CNNBENCH_ACTIVATIONS(CNNBENCH_ENUMERATOR) count };
#undef CNNBENCH_ENUMERATOR

constexpr std::string_view function_name(Function function) {
#define CNNBENCH_TITLE(name, title) \
  if (function == Function::name) return title;
  CNNBENCH_ACTIVATIONS(CNNBENCH_TITLE)
#undef CNNBENCH_TITLE
  return "identity";
}

// Whether its slope is 0 or 1 and follows from its output, so that its backward pass needs a bit for each
// value and nothing more.
CNNBENCH_HOST_DEVICE constexpr bool has_mask(Function function) {
  return function == Function::relu || function == Function::relu6;
}

template <class Real>
struct ValueAndSlope {
  Real value;
  Real slope;
};

// What `alpha` and `beta` mean is said where a function uses them. At a corner the slope is the flatter one.
// `ForSixteenBits` lets a kernel be less exact, where the result is rounded to 16 bits anyway.
template <Function F, class Real, bool ForSixteenBits = false>
CNNBENCH_INLINE ValueAndSlope<Real> evaluate(Real x, [[maybe_unused]] Real alpha = 0,
                                             [[maybe_unused]] Real beta = 0) {
  if constexpr (F == Function::relu) {
    return {at_least<Real>(x, 0), Real(x > 0)};
  } else if constexpr (F == Function::relu6) {
    return evaluate<Function::clip, Real>(x, 0, 6);
  } else if constexpr (F == Function::clip) {  // to between alpha and beta
    return {at_most(at_least(x, alpha), beta), Real(x > alpha && x < beta)};
  } else if constexpr (F == Function::sigmoid) {
    const Real y = fast_reciprocal(1 + fast_exp(-x));
    return {y, y * (1 - y)};
  } else if constexpr (F == Function::silu) {
    if constexpr (ForSixteenBits) {
      const Real half = x / 2;
      return {half * coarse_tanh(half) + half, evaluate<F>(x).slope};
    }
    const ValueAndSlope<Real> gate = evaluate<Function::sigmoid>(x);
    return {x * gate.value, x * gate.slope + gate.value};
  } else if constexpr (F == Function::gelu) {
    if constexpr (ForSixteenBits) {
      // A minimax fit, within 2.6e-5. Beyond 7 the tanh is 1, and the polynomial would turn round.
      const Real square = std::fmin(x * x, Real(49));
      const Real half = x / 2;
      const Real inner =
          x * (Real(0.797507882) + square * (Real(0.0370056476) - square * Real(0.000351517025)));
      const Real tanh = coarse_tanh(inner);
      // The density's factor is in its exponent.
      const Real density = fast_exp2(square * Real(-0.721347520) - Real(1.325748065));
      return {half * tanh + half, x * density + (tanh / 2 + Real(0.5))};
    }
    const Real density = Real(0.39894228040143268) * fast_exp(Real(-0.5) * x * x);
    const Real gate = normal_cdf(x, density);
    return {x * gate, x * density + gate};
  } else if constexpr (F == Function::hard_swish) {
    const Real gate = std::fmin(std::fmax(x * Real(1.0 / 6) + Real(0.5), Real(0)), Real(1));
    return {x * gate, std::fabs(x) < 3 ? x * Real(1.0 / 6) + gate : gate};
  } else if constexpr (F == Function::affine) {
    return {alpha * x + beta, alpha};
  } else if constexpr (F == Function::leaky_relu) {  // alpha * x below zero
    return {x > 0 ? x : alpha * x, x > 0 ? 1 : alpha};
  } else if constexpr (F == Function::elu) {  // alpha * (exp(x) - 1) below zero
    return {x > 0 ? x : alpha * std::expm1(x), x > 0 ? 1 : alpha * std::exp(x)};
  } else if constexpr (F == Function::tanh) {
    const Real y = std::tanh(x);
    return {y, 1 - y * y};
  } else if constexpr (F == Function::erf) {
    return {std::erf(x), Real(1.1283791670955126) * std::exp(-x * x)};
  } else if constexpr (F == Function::exp) {
    return {std::exp(x), std::exp(x)};
  } else if constexpr (F == Function::softplus) {
    return {at_least<Real>(x, 0) + std::log1p(std::exp(-std::fabs(x))), evaluate<Function::sigmoid>(x).value};
  } else if constexpr (F == Function::power) {  // x to the alpha
    // A root's slope at zero is infinite. As in PyTorch's norms it counts as 0, so that a norm of zeros
    // trains.
    return {std::pow(x, alpha), x == 0 && alpha > 0 && alpha < 1 ? 0 : alpha * std::pow(x, alpha - 1)};
  } else if constexpr (F == Function::mish) {
    // tanh(softplus(x)) is n / (n + 2). Above 20 it is 1, and n would overflow.
    const Real e = fast_exp(at_most<Real>(x, 20));
    const Real n = e * (e + 2);
    const Real inverse = fast_reciprocal(n + 2);
    return {x * (n * inverse), n * inverse + (x < 20 ? 4 * x * e * inverse * (e + 1) * inverse : 0)};
  } else if constexpr (F == Function::gelu_tanh) {
    const Real factor = 1.5957691216057308;  // the square root of 8 / pi
    const ValueAndSlope<Real> gate = evaluate<Function::sigmoid>(factor * x * (1 + Real(0.044715) * x * x));
    return {x * gate.value, gate.value + x * gate.slope * factor * (1 + Real(3 * 0.044715) * x * x)};
  } else if constexpr (F == Function::log) {
    return {std::log(x), 1 / x};
  } else if constexpr (F == Function::sin) {
    return {fast_sin(x), fast_cos(x)};
  } else if constexpr (F == Function::cos) {
    return {fast_cos(x), -fast_sin(x)};
  } else if constexpr (F == Function::quantize) {  // ops::Quantize: alpha is its scale, beta its zero point
    return {at_most(at_least(std::rint(x * fast_reciprocal(alpha)), -beta), 255 - beta) * alpha, 0};
  } else {
    static_assert(F == Function::identity, "each function on the list needs its formula");
    return {x, 1};
  }
}

// Stands for a function at compile time.
template <Function F>
struct FunctionTag {
  static constexpr Function value = F;
};

#define CNNBENCH_CASE(name, title)      \
  case Function::name:                  \
    use(FunctionTag<Function::name>{}); \
    return true;

// These call `use(FunctionTag)`, and return false for a function that is not on their list.
template <class Use>
CNNBENCH_INLINE bool with_common_function(Function function, const Use& use) {
  switch (function) {
    CNNBENCH_COMMON_ACTIVATIONS(CNNBENCH_CASE)
    default:
      return false;
  }
}

template <class Use>
CNNBENCH_INLINE bool with_rare_function(Function function, const Use& use) {
  switch (function) {
    CNNBENCH_RARE_ACTIVATIONS(CNNBENCH_CASE)
    default:
      return false;
  }
}

#undef CNNBENCH_CASE

template <class Use>
CNNBENCH_INLINE bool with_function(Function function, const Use& use) {
  return with_common_function(function, use) || with_rare_function(function, use);
}

}  // namespace cnnbench::kernels
