#include "network/reference/level_meter.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cnnbench::check {
namespace {

constexpr double least_margin = 1.0 / 32;  // in steps

}  // namespace

void LevelMeter::note(double error, double tolerance) {
  if (std::isnan(error) || error * worst_.tolerance > worst_.error * tolerance)
    worst_ = {.error = error, .tolerance = tolerance};
}

void LevelMeter::add(std::span<const Estimate> expected, std::span<const double> actual) {
  double typical = 0;
  for (const Estimate& exact : expected)
    typical += exact.squared_scale() / static_cast<double>(expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const Estimate& exact = expected[i];
    // A level may have been stored in floating point, which is one of the tolerance's roundings.
    const double level = std::rint(actual[i] / step_);
    const double storing = (tolerance_.absolute + tolerance_.relative / 4 * std::abs(actual[i])) / step_;
    note(std::abs(actual[i] / step_ - level), least_margin + storing);

    const double allowed = 0.5 + std::floor(2 * storing) + 2 * std::sqrt(exact.doubt) / step_;
    const double error = std::max(std::abs(level - exact.value / step_) - allowed, 0.0);
    const double margin =
        (tolerance_.absolute + tolerance_.relative * std::sqrt(exact.squared_scale() + typical)) / step_;
    note(error, least_margin + 2 * margin);
    squared_errors_ += error * error;
    squared_margins_ += margin * margin;
    ++count_;
  }
}

// The root mean square finds what is off by less than a step, such as truncation. A correct engine's errors
// are about a tenth of the margin, and one of `e` steps reaches another level only with a chance of `e`.
Comparison LevelMeter::comparison(std::string layer, std::string signal) const {
  LevelMeter all = *this;
  if (count_ > 0) {
    const double error = std::sqrt(squared_margins_ / count_) / 4;
    all.note(std::sqrt(squared_errors_ / count_), least_margin + error * std::sqrt(std::min(error, 1.0)));
  }
  return {std::move(layer), std::move(signal), all.worst_.error, all.worst_.tolerance};
}

}  // namespace cnnbench::check
