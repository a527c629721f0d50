#include "network/reference/step_check.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "network/reference/loss.h"
#include "network/reference/tolerance.h"
#include "network/reference/variable_check.h"
#include "support/parallel.h"

namespace cnnbench::check {

StepCheck::StepCheck(const EngineConfig& config, std::int64_t step, int overflows, const ModelState& state,
                     double effort, const std::set<Tensor>& foreseen)
    : step_(config, step, overflows, state, effort, foreseen),
      tensors_(step_.samples.tensors()),
      checks_(tensors_.size()) {
  if (tensors_.empty()) return;
  parallel_for(std::ssize(tensors_), [&](std::int64_t i) { checks_[i].emplace(step_, tensors_[i]); });
  if (step_.infers) {
    for (const ValueId output : step_.network.outputs) {
      if (!step_.samples.has({output}))
        throw Error("the engine did not show the output " + step_.network[output].describe());
    }
    Rehearsal rehearsal;
    Recomputation asking(step_, &rehearsal);
    compare_stored_outputs(asking, {});
    return;
  }
  parallel_for(step_.network.size(), [&](std::int64_t index) {
    const auto value = static_cast<ValueId>(index);
    Rehearsal rehearsal;
    Recomputation asking(step_, &rehearsal);
    if (value == step_.network.logits()) expected_loss(asking);
    expected_gradients(asking, value);
    compare_running_statistics(asking, value, state.statistics, state.statistics);
  });
}

// What the engine keeps for an image must be what it showed.
Comparison StepCheck::compare_stored_outputs(Recomputation& step, std::span<const float> outputs) const {
  const ValueId first = step_.network.outputs.front();
  const Shape& shape = step_.network[first].shape;
  ErrorMeter meter(forward_tolerance(step_.config.precision));
  const std::vector<int> stored_images = step_.sampling.images_with_outputs(shape);
  constexpr std::int64_t most_values = 1 << 20;  // of an image
  std::vector patches{Patch::whole(shape)};
  if (shape.values() > most_values) patches = step_.sampling.patches(shape, most_values / 3 / shape.channels);
  step.for_each_chunk(Cut::few_images, shape.values(), [&](Recomputation& chunk) {
    Plane shown;
    std::vector<double> stored;
    for (int channel = 0; channel < shape.channels; ++channel) {
      for (const Patch& patch : patches) {
        const Plane planes = chunk.within(patch, shape).value(first, channel);
        for (int image = 0; image < chunk.images(); ++image) {
          const auto found = std::ranges::find(stored_images, chunk.place_in_batch(image));
          if (found == stored_images.end()) continue;
          std::copy_n(&planes[image * patch.area()], patch.area(), std::back_inserter(shown));
          append_patch(&outputs[(found - stored_images.begin()) * shape.values() + channel * shape.area()],
                       Patch::whole(shape), patch, stored);
        }
      }
    }
    meter.add(shown, stored);
  });
  return meter.comparison("step", "stored outputs");
}

std::vector<Comparison> StepCheck::compare(const std::vector<float>& statistics, const StepOutcome& outcome,
                                           const CheckOptions& options) {
  const int nodes = step_.network.size();
  const auto tensors = std::ssize(tensors_);
  Comparison ending;
  std::vector<Comparison> of_tensors(tensors);
  std::vector<std::vector<Comparison>> of_statistics(nodes);
  std::vector<std::vector<ExpectedGradient>> gradients(nodes);
  // The nodes come last, when most of their sums over the batch are known.
  parallel_for(1 + tensors + (step_.infers ? 0 : nodes), [&](std::int64_t task) {
    Recomputation step(step_);
    if (task == 0 && step_.infers) {
      ending = compare_stored_outputs(step, outcome.outputs);
    } else if (task == 0) {
      const auto [loss, tolerance] = expected_loss(step);
      ending = {"step", "loss", std::abs(outcome.loss - loss), tolerance};
    } else if (task <= tensors) {
      of_tensors[task - 1] = checks_[task - 1]->compare();
    } else {
      const auto value = static_cast<ValueId>(task - 1 - tensors);
      gradients[value] = expected_gradients(step, value);
      of_statistics[value] = compare_running_statistics(step, value, statistics, outcome.state.statistics);
    }
  });

  std::vector<Comparison> comparisons;
  const auto add_tensors = [&](ValueId value, bool backward) {
    for (std::int64_t i = 0; i < tensors; ++i) {
      if (tensors_[i].value == value && is_backward(tensors_[i].signal) == backward) {
        comparisons.push_back(of_tensors[i]);
      }
    }
  };
  for (ValueId value = 0; value < nodes; ++value) {
    add_tensors(value, false);
    comparisons.insert(comparisons.end(), of_statistics[value].begin(), of_statistics[value].end());
  }
  comparisons.push_back(ending);
  for (ValueId value = nodes - 1; value >= 0; --value) {
    add_tensors(value, true);
    for (const ExpectedGradient& gradient : gradients[value]) {
      comparisons.push_back(compare_gradient(step_.config, gradient, outcome.gradients, options));
    }
  }
  return comparisons;
}

}  // namespace cnnbench::check
