#include "network/reference/tolerance.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

namespace cnnbench::check {
namespace {

constexpr double fp32_roundoff = 0x1p-24;
constexpr double least_loss_scale = 128;
constexpr double outlier_allowance = 6;

}  // namespace

Tolerance forward_tolerance(Precision precision, std::int64_t terms) {
  // fp32 lies well under TF32's error, which is above 1e-4. The others are 6 to 8 roundings.
  constexpr std::array by_precision{4e-5, 4e-3, 4e-3, 2.5e-2};
  const auto count = static_cast<double>(terms);
  // An fp32 sum's errors add up as a random walk; but tensor cores truncate, so theirs all lean one way.
  const double summing = fp32_roundoff * (std::sqrt(count) + (precision == Precision::fp32 ? 0 : count / 32));
  return {
      by_precision.at(static_cast<std::size_t>(floating_part(precision))) + summing,
      floating_part(precision) == Precision::fp16 ? fp16_subnormal_step : std::numeric_limits<float>::min()};
}

Tolerance gradient_tolerance(const EngineConfig& config, std::int64_t terms) {
  Tolerance tolerance = forward_tolerance(config.precision, terms);
  // A loss that is a mean over many pixels has smaller gradients, and must be scaled more.
  const auto labels = static_cast<double>(config.workload->network.labels_per_image());
  if (config.precision == Precision::fp16)
    tolerance.absolute /= std::clamp(labels, least_loss_scale, 16 * least_loss_scale);
  return tolerance;
}

void ErrorMeter::add(std::span<const Estimate> expected, std::span<const double> actual) {
  if (expected.empty()) return;
  const auto count = static_cast<double>(expected.size());
  double scales = count * std::pow(tolerance_.absolute / tolerance_.relative, 2);
  for (const Estimate& estimate : expected) scales += estimate.squared_scale();
  squared_scales_ += scales;
  // Winograd and FFT spread their errors over a tile, onto values whose own terms are all zero.
  const double typical = scales / count;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    double error = std::abs(actual[i] - expected[i].value);
    if (expected[i].doubt > 0) error = std::max(error - doubt_allowance * std::sqrt(expected[i].doubt), 0.0);
    squared_errors_ += error * error;
    worst_ = std::max(worst_, error * error / (expected[i].squared_scale() + typical));
  }
}

Comparison ErrorMeter::comparison(std::string layer, std::string signal) const {
  const double mean = squared_errors_ == 0 ? 0 : squared_errors_ / squared_scales_;
  const double error = std::max(std::sqrt(mean), std::sqrt(worst_) / outlier_allowance);
  const bool finite = std::isfinite(squared_errors_ + squared_scales_);
  return {std::move(layer), std::move(signal), finite ? error : std::nan(""), tolerance_.relative};
}

Comparison compare(std::string layer, std::string signal, std::span<const Estimate> expected,
                   std::span<const double> actual, Tolerance tolerance) {
  ErrorMeter meter(tolerance);
  meter.add(expected, actual);
  return meter.comparison(std::move(layer), std::move(signal));
}

}  // namespace cnnbench::check
