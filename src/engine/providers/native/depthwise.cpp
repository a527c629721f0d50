#include <set>

#include "engine/providers/native/native.h"
#include "kernels/layers/sweep_shape.h"

namespace cnnbench::providers::native {
namespace {

std::vector<Tiling> depthwise_tilings(const Convolution& shape, bool backward, const NativeTarget& target) {
  const int size = shape.window.rows.size;
  const int stride = shape.window.rows.stride;
  const int bytes = layers::element_bytes(shape.element());
  Tiling tiling{{conv::depthwise_threads, conv::depthwise_shared_bytes(bytes, size, backward),
                 conv::depthwise_resident_blocks(size, stride, backward, target.card.architecture) *
                     conv::depthwise_threads}};
  if (wave(tiling.block, target) == 0) return {};
  const int columns = shape.channels / conv::thread_channels(bytes, size);
  const int width = conv::depthwise_block_width(columns);
  const int at_once = wave(tiling.block, target) / parts_of(columns, width);
  std::vector<Tiling> tilings;
  // More segments fill the card more evenly, but each loads a halo of rows.
  for (tiling.segments = 1; tiling.segments <= shape.output_height(); tiling.segments *= 2) {
    const int strips =
        shape.images * tiling.segments * parts_of(shape.output_width(), conv::strip_width(stride));
    const int pieces = parts_of(strips, conv::depthwise_threads / width);
    for (const int blocks : std::set{balanced(pieces, at_once), balanced(pieces, layers::summing_blocks)}) {
      tiling.blocks = blocks;
      tilings.push_back(tiling);
    }
    if (pieces >= enough_rounds * at_once) break;
  }
  return tilings;
}

// The largest window has no registers for anything but a bias after it.
layers::Pointwise depthwise_pointwise(Match& match, const Run& run, const Convolution& shape,
                                      bool is_epilogue) {
  const layers::Pointwise pointwise = read_pointwise(match, run);
  const Function function = pointwise.function;
  match.require(layers::is_clamp(function) || function == Function::silu || function == Function::hard_swish);
  match.require(is_epilogue ? pointwise.affine.scale == nullptr : !pointwise.affine.shift_first);
  match.require(conv::takes_neighbours(shape.window.rows.size) ||
                (is_epilogue ? function == Function::identity : run.links.empty()));
  return pointwise;
}

void depthwise_forward(Match& match, const NativeTarget& target) {
  const op::Convolve& convolve = *match.take<op::Convolve>();
  const Convolution& shape = convolve.shape;
  const Run before = match.take_run_before(convolve.input);
  const Run after = match.take_run_after(convolve.output);
  conv::Forward task{.geometry = geometry_of(match, shape),
                     .input = match.read_dense(before.source),
                     .weights = match.read(convolve.weights),
                     .output = match.write_dense(after.result()),
                     .statistics = take_statistics(match, convolve.output, convolve.shape.filters)};
  task.before.input = before.links.empty() ? nullptr : task.input;
  task.before.pointwise = depthwise_pointwise(match, before, shape, false);
  task.after.pointwise = depthwise_pointwise(match, after, shape, true);
  match.require(task.statistics.scratch == nullptr ||
                (after.links.empty() && conv::takes_neighbours(shape.window.rows.size)));
  offer_tilings(
      match, target, task, [=] { return depthwise_tilings(shape, false, target); }, conv::depthwise_forward);
}

// The kernel activates its input again, and takes the gradient back through that very activation.
void take_input_side(Match& match, const op::Convolve& convolve, const Run& before, conv::Backward& task) {
  const compile::StepGraph& graph = match.graph();
  const Run after = match.take_run_after(convolve.input);
  Pattern pattern(match, after);
  const GradientSteps steps = gradient_steps(match, pattern, after.source);
  const auto* sums =
      match.take<op::ChannelSums>([&](const op::ChannelSums& any) { return any.gradient == after.result(); });
  task.dinput = match.write_dense(after.result());
  match.require(steps.second == no_tensor && steps.gate == no_tensor);
  if (!match.require((steps.slope != nullptr) == (task.pointwise.function != Function::identity))) return;

  const op::Affine affine = before.links.empty() ? op::Affine{} : before.links.front().step->affine;
  if (steps.slope != nullptr) {
    match.require(graph.operations[after.links.back().operation].node ==
                  graph.operations[before.links.back().operation].node);
    match.require(steps.input == no_tensor || (steps.input == before.source && steps.affine == affine));
  }
  if (sums == nullptr) return;
  match.require(conv::takes_neighbours(convolve.shape.window.rows.size) && sums->affine == affine &&
                !sums->dinput.exists() && (!sums->input.exists() || sums->input == before.source));
  task.after = gradient_sum(match, {.source = after.source}, sums);
  task.after.scratch = partial_sums(match, convolve.shape.channels);
}

void depthwise_backward(Match& match, const NativeTarget& target) {
  const auto pass = [&](Pass wanted) {
    return match.take<op::Convolve>([&](const op::Convolve& any) { return any.shape.pass == wanted; });
  };
  const op::Convolve* convolve = pass(Pass::data_gradient);
  const op::Convolve* of_weights = pass(Pass::weight_gradient);
  if (convolve == nullptr || of_weights == nullptr) return;
  const Convolution& shape = convolve->shape;
  const Run before = match.take_run_before(of_weights->input);
  conv::Backward task{.geometry = geometry_of(match, shape),
                      .weights = match.read(convolve->weights),
                      .input = match.read_dense(before.source),
                      .pointwise = depthwise_pointwise(match, before, shape, false)};
  take_norm_gradient(match, *convolve, task);
  match.require(task.before.input == nullptr || conv::takes_neighbours(shape.window.rows.size));
  take_input_side(match, *convolve, before, task);
  task.partial_dweights =
      static_cast<float*>(match.scratch(layers::summing_blocks * shape.weight_values() * 4));
  offer_tilings<conv::Backward>(
      match, target, task, [=] { return depthwise_tilings(shape, true, target); }, conv::depthwise_backward,
      [dweights = match.write_at_finish(of_weights->weights)](const conv::Backward& done,
                                                              cudaStream_t stream) {
        conv::finish_depthwise_gradient(done.geometry, done.tiling, done.partial_dweights, dweights, stream);
      });
}

}  // namespace

std::vector<NativeKernel> depthwise_kernels(const NativeTarget& /*target*/) {
  return {{"depthwise_forward",
           [](const Convolution& shape) { return shape.pass == Pass::forward && is_depthwise(shape); },
           depthwise_forward},
          {"depthwise_backward",
           [](const Convolution& shape) { return shape.pass != Pass::forward && is_depthwise(shape); },
           depthwise_backward}};
}

}  // namespace cnnbench::providers::native
