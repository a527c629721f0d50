#pragma once

#include <algorithm>
#include <vector>

namespace cnnbench::check {

// A float64 result that knows how far from it a correct engine may be.
struct Estimate {
  double value = 0;
  // Of the terms that were summed. Rounding errors grow with the terms, however nearly they cancel.
  double squares = 0;
  // The squares of the gradients in it that met a ReLU at its corner, and so may have passed or not. In
  // inference, those of the steps by which its quantised terms may have been rounded the other way. It also
  // has what the rounding of subnormal gradients may add up to.
  double doubt = 0;

  static Estimate term(double value) { return {value, value * value}; }
  // As one term of a further sum.
  [[nodiscard]] Estimate term() const { return {value, std::max(squares, value * value), doubt}; }

  [[nodiscard]] double squared_scale() const { return squares + value * value; }

  Estimate& operator+=(const Estimate& other) {
    value += other.value;
    squares += other.squares;
    doubt += other.doubt;
    return *this;
  }
  friend Estimate operator+(Estimate left, const Estimate& right) { return left += right; }
  friend Estimate operator*(const Estimate& left, double factor) {
    const double square = factor * factor;
    return {left.value * factor, left.squares * square, left.doubt * square};
  }
  // The two factors' relative errors add up.
  friend Estimate operator*(const Estimate& left, const Estimate& right) {
    const double left_square = left.value * left.value;
    const double right_square = right.value * right.value;
    return {left.value * right.value,
            left.term().squares * right_square + (right.term().squares - right_square) * left_square,
            left.doubt * right_square + right.doubt * left_square};
  }
  friend Estimate operator-(const Estimate& left, const Estimate& right) { return left + right * -1.0; }
};

// One channel of a tensor for some images, in N, H, W order.
using Plane = std::vector<Estimate>;

inline Plane operator*(Plane plane, double factor) {
  for (Estimate& value : plane) value = value * factor;
  return plane;
}

inline Plane operator*(Plane plane, const Plane& factors) {
  for (std::size_t i = 0; i < plane.size(); ++i) plane[i] = plane[i] * factors[i];
  return plane;
}

}  // namespace cnnbench::check
