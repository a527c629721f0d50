#pragma once

#include <optional>
#include <set>
#include <vector>

#include "network/reference/outcome.h"
#include "network/reference/tensor_check.h"

namespace cnnbench::check {

// Checks every tensor that an engine shows in one step, the loss, the parameters' gradients and the running
// statistics; or, in inference, the tensors and the stored outputs.
class StepCheck {
 public:
  // Plans for an engine that shows the `foreseen` tensors. With none, it only notes what is shown. Each
  // of the `overflows` before the step halved fp16's loss scale.
  StepCheck(const EngineConfig& config, std::int64_t step, int overflows, const ModelState& state,
            double effort, const std::set<Tensor>& foreseen);

  [[nodiscard]] Samples& probe() { return step_.samples; }

  // In the order that a step computes them. `statistics` are those from before it.
  std::vector<Comparison> compare(const std::vector<float>& statistics, const StepOutcome& outcome,
                                  const CheckOptions& options);

 private:
  Comparison compare_stored_outputs(Recomputation& step, std::span<const float> outputs) const;

  CheckedStep step_;
  std::vector<Tensor> tensors_;
  std::vector<std::optional<TensorCheck>> checks_;
};

}  // namespace cnnbench::check
