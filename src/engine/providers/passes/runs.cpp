// Regions that have nothing but steps.
#include "engine/providers/passes/passes.h"
#include "kernels/layers/elementwise.h"

namespace cnnbench::providers::passes {

void activate(Match& match) {
  const std::optional<Run> run = match.take_pass();
  if (!run) return;
  layers::Activation task = activation_of(match, *run);
  task.input = match.read_dense(run->source);
  match.require(task.output != nullptr);
  match.may_overwrite(run->result(), run->source);
  match.offer([task](const Call& call) { layers::activate(task, call.stream); });
}

void norm_gradient(Match& match) {
  const std::optional<Run> run = match.take_pass();
  if (!run) return;
  Pattern pattern(match, *run);
  const GradientSteps steps = gradient_steps(match, pattern, run->source);
  const Link* norm = pattern.step(op::Step::Kind::norm_gradient);
  if (norm == nullptr || steps.second != no_tensor ||
      (steps.input != no_tensor && steps.input != norm->other))
    return;
  layers::NormGradient task{batch_matrix(match, run->source), function_gradient(match, steps),
                            match.read_dense(norm->other), match.read<float>(norm->step->affine.scale),
                            match.write_dense(run->result())};
  task.from.doutput = match.read(run->source);
  match.may_overwrite(run->result(), norm->other);
  match.may_overwrite(run->result(), run->source);
  match.offer([task](const Call& call) { layers::norm_gradient(task, call.stream); });
}

void elementwise(Match& match) {
  const std::optional<Run> run = match.take_pass();
  if (!run) return;
  match.takes_quantized_tensors();
  const Shape& shape = match.type(run->result()).shape;
  layers::Elementwise task{match.element(), match.images(), shape.height,
                           shape.width,     shape.channels, read_strided(match, run->source, shape)};
  task.cursor = cursor_for_outputs(match);
  fill(match, task.steps, step_list(match, *run));
  if (match.stores(run->result())) match.may_overwrite(run->result(), run->source);
  match.goes(compile::Direction::either);
  match.offer([task](const Call& call) mutable {
    task.backwards = call.backwards;
    layers::elementwise(task, call.stream);
  });
}

}  // namespace cnnbench::providers::passes
