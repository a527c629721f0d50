#pragma once

#include <algorithm>
#include <cmath>

#include "network/graph/ops/signature.h"

namespace cnnbench::ops {

// Rounds each value to the nearest of 256 levels, as ONNX's QuantizeLinear and DequantizeLinear do together.
// The result is still a real number, so floating-point kernels can compute with it, but it fits in a byte.
struct Quantize {
  static constexpr std::string_view kind = "quantisation";
  static constexpr int highest_level = 255;
  static constexpr int signed_zero_point = 128;
  float scale = 1;
  int zero_point = 0;  // the level that stands for zero

  // The level less the zero point. Ties go to the even number, and a NaN stays one.
  template <class Real>
  [[nodiscard]] Real integer_of(Real x) const {
    return std::clamp<Real>(std::rint(x / scale), -zero_point, highest_level - zero_point);
  }

  [[nodiscard]] static bool trains() { return false; }
  [[nodiscard]] Signature signature(Inputs inputs) const {
    require(std::isnormal(scale) && scale > 0, "its scale must be a finite number above zero");
    require(zero_point >= 0 && zero_point <= highest_level, "its zero point must fit in 8 bits");
    return {only_input(inputs)};
  }
  bool operator==(const Quantize&) const = default;
};

}  // namespace cnnbench::ops
