#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "engine/cpu/call.h"
#include "engine/cpu/ops/int8.h"
#include "engine/probe.h"
#include "network/workload/precision.h"
#include "network/workload/workload.h"

namespace cnnbench::cpu {

// Any network's forward and backward passes, a node at a time, in float or double.
template <class Real>
class Model {
 public:
  // In int8 the quantised convolutions multiply integers. Otherwise all is in `Real`.
  explicit Model(const Network& network, Precision precision = Precision::fp32);
  Model(const Model&) = delete;

  // About the most that it holds for a batch.
  static std::int64_t bytes(const Network& network, Task task, int images);

  void load(const ModelState& state);

  // Returns these images' share of the mean cross-entropy of `global_batch` images. Sets the gradients, and
  // moves the running statistics.
  double differentiate(std::span<const float> pixels, std::span<const std::int64_t> labels,
                       std::int64_t global_batch, Probe* probe = nullptr);
  void descend(double learning_rate);

  // The forward pass alone, which keeps no value longer than it is needed. Returns the first output. `mode`
  // says what a batch norm does.
  std::span<const Real> evaluate(std::span<const float> pixels, Task mode, Probe* probe = nullptr);

  // What a probe is shown by `differentiate` in training, and by `evaluate` in inference.
  [[nodiscard]] std::vector<std::pair<ValueId, Signal>> tensors_to_show(Task task) const;

  // Flat, as in ModelState.
  [[nodiscard]] std::span<Real> parameters() { return parameters_; }
  [[nodiscard]] std::span<Real> statistics() { return statistics_; }
  [[nodiscard]] std::span<Real> gradients() { return gradients_; }

 private:
  int load_images(std::span<const float> pixels);
  void forward_node(ValueId value, int images, Task mode, Probe* probe);
  double cross_entropy(std::span<const std::int64_t> labels, std::int64_t global_batch);
  void backward_node(ValueId value, Probe* probe);
  void add_gradient(ValueId value, Planes<Real>& share);
  Planes<Real> spare_for(std::size_t values);
  void release(Planes<Real>& planes);

  const Network& network_;
  Precision precision_;
  std::map<ValueId, IntegerConvolution> integer_convolutions_;
  std::vector<Real> parameters_;
  std::vector<Real> statistics_;
  std::vector<Real> gradients_;
  std::vector<Call<Real>> calls_;
  std::vector<std::vector<Real>> spares_;  // memory to use again, since fresh pages are slow
  int spare_images_ = 0;                   // the batch that they were made for
};

}  // namespace cnnbench::cpu
