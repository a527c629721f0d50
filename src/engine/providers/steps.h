// From a run of the graph's steps to a kernel's arguments: a list that the kernel reads as it runs, or one of
// the fixed patterns that the kernels of the commonest runs are compiled for.
#pragma once

#include <span>

#include "compile/plan/match.h"
#include "kernels/layers/activation.h"
#include "kernels/layers/gradient.h"
#include "kernels/layers/layer_norm.h"
#include "kernels/layers/statistics.h"
#include "kernels/step.h"
#include "kernels/steps/steps.h"

namespace cnnbench::providers {

namespace layers = kernels::layers;
namespace op = compile::op;
using compile::Call;
using compile::Link;
using compile::Match;
using compile::no_tensor;
using compile::Run;
using compile::TensorId;
using compile::TensorType;
using kernels::Function;

// A tensor as a kernel that makes this shape reads it, repeated along any axis of 1.
kernels::StridedTensor read_strided(Match& match, TensorId tensor, const Shape& shape);
kernels::StridedTensor write_strided(Match& match, TensorId tensor);
// Lets the kernel write inference's outputs, and gives it what it needs to find the step's place among them.
const kernels::StepCursor* cursor_for_outputs(Match& match);

// Any run, with a `store` after each result that the region has to store. Its source is the caller's to load.
std::vector<kernels::ElementwiseStep> step_list(Match& match, const Run& run);

template <int Most>
void fill(Match& match, kernels::StepList<Most>& list, std::span<const kernels::ElementwiseStep> steps) {
  if (!match.require(std::ssize(steps) <= Most)) return;
  list.count = static_cast<int>(steps.size());
  std::ranges::copy(steps, list.at);
}

// Goes through a run's steps in order, past its copies. If it ends before they do, the kernel is refused.
class Pattern {
 public:
  Pattern(Match& match, const Run& run);
  Pattern(const Pattern&) = delete;
  Pattern& operator=(const Pattern&) = delete;
  ~Pattern() { match_.require(next_ == links_.size()); }

  // Each takes the next step if it is of that kind. Otherwise it gives null, or what does nothing.
  const Link* step(op::Step::Kind kind);
  op::Affine affine();
  const float* bias();
  // The operand of a sum with a tensor of the same shape, or of a product with a value for each channel.
  TensorId residual();
  TensorId gate();
  const op::Step* activation();
  // The identity, ReLU or ReLU6, without a mask.
  Function clamp();

  template <class Test>
  const Link* step_if(const Test& passes) {
    return next_ < links_.size() && passes(links_[next_]) ? &links_[next_++] : nullptr;
  }

 private:
  Match& match_;
  std::vector<Link> links_;
  std::size_t next_ = 0;
};

// For a kernel that follows a pitch: the tensor behind the copy that makes this one, or that this one is
// copied to.
TensorId pitched_source(Match& match, TensorId input);
TensorId pitched_result(Match& match, TensorId output);

// Where a dense result goes, with the step that quantises it if the region has that.
layers::Destination take_destination(Match& match, TensorId output);

// This launch's pixels of a tensor, and the most pixels of any launch.
layers::Matrix batch_matrix(const Match& match, TensorId tensor);
layers::Matrix largest_matrix(const Match& match, TensorId tensor);

layers::Affine read_affine(Match& match, const op::Affine& affine);
// An affine map and a common activation, each optional, without a mask to store.
layers::Pointwise read_pointwise(Match& match, const Run& run);
// All but its input. It stores what the region has to.
layers::Activation activation_of(Match& match, const Run& run);
layers::RowNorm row_norm_of(Match& match, const op::LayerNorm& norm);
// All but its `doutput` and its `row_sums`.
layers::LayerNormGradient layer_norm_gradient_of(Match& match, const op::LayerNormGradient& back);
// All but its input and its scratch.
layers::BatchStatistics statistics_of(Match& match, const op::Statistics& statistics);

// The steps that take a gradient back through a gate, a sum of two shares and an activation.
struct GradientSteps {
  TensorId source = no_tensor;
  TensorId second = no_tensor;  // another share
  int sampling = 1;
  TensorId gate = no_tensor;
  TensorId dpooled = no_tensor;
  const op::Step* slope = nullptr;  // a mask or a slope
  // What the activation read, where the slope has to be worked out from that.
  TensorId input = no_tensor;
  op::Affine affine;
};
GradientSteps gradient_steps(Match& match, Pattern& pattern, TensorId source);
// All but its `doutput`.
layers::FunctionGradient function_gradient(Match& match, const GradientSteps& steps);
// All but its `doutput`, its `gradient` and its scratch. `sums` may be null.
layers::GradientSum gradient_sum(Match& match, const GradientSteps& steps, const op::ChannelSums* sums);

}  // namespace cnnbench::providers
