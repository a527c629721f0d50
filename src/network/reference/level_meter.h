#pragma once

#include "network/reference/tolerance.h"

namespace cnnbench::check {

// As ErrorMeter, for a quantised tensor. Each of the engine's values must lie on a level. Its error is how
// much further than half a step that level is from the exact, unrounded value: the least error before the
// rounding that could have led there.
class LevelMeter {
 public:
  // `tolerance` is for the values before they are rounded, and `step` is the distance between levels.
  LevelMeter(Tolerance tolerance, double step) : tolerance_(tolerance), step_(step) {}

  void add(std::span<const Estimate> expected, std::span<const double> actual);
  // In steps: the worst value's error or the root mean square, whichever comes nearer to its tolerance.
  [[nodiscard]] Comparison comparison(std::string layer, std::string signal) const;

 private:
  void note(double error, double tolerance);

  Tolerance tolerance_;
  double step_;
  double count_ = 0;
  double squared_errors_ = 0;
  double squared_margins_ = 0;
  Comparison worst_{.tolerance = 1};
};

}  // namespace cnnbench::check
