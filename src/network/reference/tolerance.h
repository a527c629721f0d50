#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "network/reference/check.h"
#include "network/reference/estimate.h"

namespace cnnbench::check {

inline constexpr double fp16_subnormal_step = 0x1p-24;
// Enough for four doubtful gradients in one sum to all go the other way. Of many, most do not.
inline constexpr double doubt_allowance = 2;

// A value may be off by `relative` times the size of its terms, plus `absolute`.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

// For values that each sum `terms` products.
Tolerance forward_tolerance(Precision precision, std::int64_t terms = 1);
Tolerance gradient_tolerance(const EngineConfig& config, std::int64_t terms = 1);

// Measures how far an engine's values are from the reference's, a chunk at a time.
class ErrorMeter {
 public:
  explicit ErrorMeter(Tolerance tolerance) : tolerance_(tolerance) {}

  void add(std::span<const Estimate> expected, std::span<const double> actual);
  // The error is the root mean square over the sample, or a sixth of the worst value's if that is more.
  [[nodiscard]] Comparison comparison(std::string layer, std::string signal) const;

 private:
  Tolerance tolerance_;
  double squared_errors_ = 0;
  double squared_scales_ = 0;
  double worst_ = 0;
};

// The same in one go.
Comparison compare(std::string layer, std::string signal, std::span<const Estimate> expected,
                   std::span<const double> actual, Tolerance tolerance);

}  // namespace cnnbench::check
