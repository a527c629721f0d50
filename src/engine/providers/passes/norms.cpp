// Sums over the batch, and over each pixel's channels.
#include "engine/providers/passes/passes.h"
#include "kernels/layers/batch.h"
#include "kernels/layers/group_statistics.h"
#include "kernels/layers/layer_norm.h"
#include "kernels/layers/softmax.h"
#include "kernels/layers/sweep_shape.h"

namespace cnnbench::providers::passes {

void statistics(Match& match) {
  const auto* found = match.take<op::Statistics>();
  if (found == nullptr) return;
  layers::BatchStatistics task = statistics_of(match, *found);
  task.input = match.read(found->input);
  task.scratch = match.scratch(layers::partial_sum_bytes(largest_matrix(match, found->input)));
  match.goes(compile::Direction::backwards);
  match.offer([task](const Call& call) { layers::batch_statistics(task, call.stream); });
}

void sum_gradient(Match& match) {
  const auto* sums = match.take<op::ChannelSums>();
  if (sums == nullptr) return;
  const Run run = match.take_run_before(sums->gradient);
  Pattern pattern(match, run);
  const GradientSteps steps = gradient_steps(match, pattern, run.source);
  // The kernel is compiled for a second share, or a scale, only with a mask.
  const bool evaluates = steps.input != no_tensor || steps.gate != no_tensor;
  match.require(!evaluates || (steps.second == no_tensor && !sums->dinput.exists()));
  layers::GradientSum task = gradient_sum(match, steps, sums);
  task.from.doutput = match.read(run.source);
  task.gradient = match.write_if_stored(sums->gradient);
  task.scratch = match.scratch(layers::partial_sum_bytes(largest_matrix(match, sums->gradient)));
  if (task.gradient != nullptr) {
    match.may_overwrite(sums->gradient, run.source);
    match.may_overwrite(sums->gradient, steps.second);
  }
  if (sums->dinput.exists()) match.may_overwrite(sums->dinput, sums->input);
  match.goes(compile::Direction::backwards);
  match.offer([task](const Call& call) { layers::sum_gradient(task, call.stream); });
}

void layer_norm(Match& match) {
  const auto* norm = match.take<op::LayerNorm>();
  if (norm == nullptr) return;
  const layers::LayerNorm task{batch_matrix(match, norm->input), row_norm_of(match, *norm),
                               match.read(norm->input), take_destination(match, norm->output),
                               match.write_if_stored<float>(norm->moments)};
  match.offer([task](const Call& call) { layers::layer_norm(task, call.stream); });
}

void layer_norm_gradient(Match& match) {
  const auto* back = match.take<op::LayerNormGradient>();
  if (back == nullptr) return;
  layers::LayerNormGradient task = layer_norm_gradient_of(match, *back);
  task.doutput = match.read(back->doutput);
  task.row_sums = match.scratch(match.type(back->forward.moments).bytes(match.graph().images));
  match.may_overwrite(back->dinput, back->forward.input);
  match.offer([task](const Call& call) { layers::layer_norm_gradient(task, call.stream); });
}

void group_statistics(Match& match) {
  const auto* sums = match.take<op::GroupStatistics>();
  if (sums == nullptr) return;
  const TensorType& input = match.type(sums->input);
  const layers::Matrix image{match.element(), static_cast<int>(input.shape.area()), input.padded_channels};
  const layers::GroupStatistics task{image,
                                     match.images(),
                                     sums->groups,
                                     input.shape.channels / sums->groups,
                                     sums->epsilon,
                                     match.read(sums->input),
                                     match.read<float>(sums->weight),
                                     match.write(sums->shift),
                                     match.write(sums->scale),
                                     match.scratch(2 * layers::image_sum_bytes(image, match.graph().images))};
  match.offer([task](const Call& call) { layers::group_statistics(task, call.stream); });
}

void softmax(Match& match) {
  const auto* found = match.take<op::Softmax>();
  if (found == nullptr) return;
  const Run before = match.take_run_before(found->values);
  const Pattern only_copies(match, before);
  const TensorType& source = match.type(before.source);
  match.require(found->doutput.exists() ? source.is_dense() : source.is_in_vectors());
  const layers::Softmax task{batch_matrix(match, found->values),
                             source.shape.channels,
                             source.shape.height,
                             source.shape.width,
                             read_strided(match, before.source, source.shape),
                             match.read(found->doutput),
                             match.write(found->result)};
  match.offer([task](const Call& call) { layers::softmax(task, call.stream); });
}

void loss(Match& match) {
  const auto* found = match.take<op::Loss>();
  if (found == nullptr) return;
  const TensorType& logits = match.type(found->logits);
  const layers::CrossEntropy task{
      match.element(),
      logits.padded_channels,
      match.read(found->logits),
      match.binding().loss_scale,
      match.write(found->gradient),
      logits.shape.area() > 1 ? match.scratch(layers::pixel_loss_bytes(match.graph().images)) : nullptr};
  match.offer([task, step = match.binding().step](const Call& call) {
    layers::cross_entropy(*step, task, call.stream);
  });
}

}  // namespace cnnbench::providers::passes
