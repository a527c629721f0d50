#include "network/reference/rules/curves.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace cnnbench::check {
namespace {

Curve sigmoid_curve(double x) {
  const double y = 1 / (1 + std::exp(-x));
  return {y, y * (1 - y), y * (1 - y) * (1 - 2 * y)};
}

Curve clip_curve(double x, double low, double high) {
  return {std::min(std::max(x, low), high), x > low && x < high ? 1.0 : 0.0, 0,
          std::min(std::abs(x - low), std::abs(x - high))};
}

Curve normal_cdf_curve(double x) {
  const double density = std::exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  return {std::erfc(-x / std::numbers::sqrt2) / 2, density, -x * density};
}

Curve softplus_curve(double x) {
  const Curve slope = sigmoid_curve(x);
  return {std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))), slope.value, slope.slope};
}

// By the chain rule.
Curve tanh_of(const Curve& inner) {
  const double y = std::tanh(inner.value);
  const double slope = 1 - y * y;
  return {y, slope * inner.slope, slope * (inner.bend - 2 * y * inner.slope * inner.slope)};
}

// x times a gate.
Curve gated(double x, const Curve& gate) {
  return {x * gate.value, gate.value + x * gate.slope, 2 * gate.slope + x * gate.bend, gate.to_corner};
}

}  // namespace

Curve curve_at(const ops::Activation& op, double x) {
  const double alpha = op.alpha;
  switch (op.function) {
    case ops::Function::relu:
      return clip_curve(x, 0, HUGE_VAL);
    case ops::Function::relu6:
      return clip_curve(x, 0, 6);
    case ops::Function::sigmoid:
      return sigmoid_curve(x);
    case ops::Function::silu:
      return gated(x, sigmoid_curve(x));
    case ops::Function::gelu:
      return gated(x, normal_cdf_curve(x));
    case ops::Function::affine:
      return {.value = alpha * x + op.beta, .slope = alpha, .offset = op.beta};
    case ops::Function::clip:
      return clip_curve(x, alpha, op.beta);
    case ops::Function::leaky_relu:
      return {x > 0 ? x : alpha * x, x > 0 ? 1 : alpha, 0, std::abs(x)};
    case ops::Function::elu:
      if (x > 0) return {x, 1, 0, x};
      return {alpha * std::expm1(x), alpha * std::exp(x), alpha * std::exp(x), -x, alpha};
    case ops::Function::hard_swish: {
      const Curve ramp = clip_curve(x, -3, 3);
      return gated(x, {ramp.value / 6 + 0.5, ramp.slope / 6, 0, ramp.to_corner});
    }
    case ops::Function::tanh:
      return tanh_of({x, 1});
    case ops::Function::erf: {
      const double slope = 2 * std::numbers::inv_sqrtpi * std::exp(-x * x);
      return {std::erf(x), slope, -2 * x * slope};
    }
    case ops::Function::exp:
      return {std::exp(x), std::exp(x), std::exp(x)};
    case ops::Function::softplus:
      return softplus_curve(x);
    case ops::Function::mish:
      return gated(x, tanh_of(softplus_curve(x)));
    case ops::Function::gelu_tanh: {
      const double root = std::sqrt(2 / std::numbers::pi);
      const double cubic = 0.044715 * root;
      const Curve odd = tanh_of({root * x + cubic * x * x * x, root + 3 * cubic * x * x, 6 * cubic * x});
      return gated(x, {(1 + odd.value) / 2, odd.slope / 2, odd.bend / 2});
    }
    case ops::Function::log:
      return {std::log(x), 1 / x, -1 / (x * x)};
    case ops::Function::sin:
      return {std::sin(x), std::cos(x), -std::sin(x)};
    case ops::Function::cos:
      return {std::cos(x), -std::sin(x), -std::cos(x)};
    case ops::Function::quantize:  // only kernels have it: in a network it is an operator of its own
      break;
    case ops::Function::identity:
    case ops::Function::count:
      return {x, 1};
    case ops::Function::power:
      if (x == 0 && alpha > 0 && alpha < 1) return {0, 0};
      return {std::pow(x, alpha), alpha * std::pow(x, alpha - 1),
              x == 0 ? 0 : alpha * (alpha - 1) * std::pow(x, alpha - 2)};
  }
  return {std::nan("")};
}

}  // namespace cnnbench::check
