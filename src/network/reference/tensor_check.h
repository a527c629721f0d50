#pragma once

#include <vector>

#include "network/reference/check.h"
#include "network/reference/recomputation.h"
#include "network/reference/tolerance.h"

namespace cnnbench::check {

// Compares a sample of one tensor that the engine shows with what the rules make of the tensors before it.
class TensorCheck {
 public:
  // Picks the sample, and asks the step's Samples for all that it will read.
  TensorCheck(CheckedStep& step, Tensor tensor);

  // Once the engine has shown the step.
  [[nodiscard]] Comparison compare() const;

 private:
  void add_channel(Recomputation chunk, int channel, Plane& expected, std::vector<double>& actual) const;
  template <class Meter>
  void add_batch_signals(Recomputation step, Meter& meter) const;
  template <class Meter>
  [[nodiscard]] Comparison measured_by(Meter meter) const;
  void rehearse(Recomputation& chunk, int channel) const;
  [[nodiscard]] Rehearsal cost_of(std::span<const int> channels) const;
  // Returns the cost that is left.
  double shrink_patches(double cost, double budget, std::span<const int> channels);

  CheckedStep& step_;
  Tensor tensor_;
  Shape shape_;
  std::vector<Patch> patches_;
  Cut cut_ = Cut::few_images;
  std::vector<int> channels_;
  std::int64_t largest_area_ = 1;
  std::int64_t terms_ = 1;
};

}  // namespace cnnbench::check
