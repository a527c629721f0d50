#include "engine/providers/fused_steps.h"
#include "engine/providers/passes/passes.h"
#include "kernels/layers/channel_pool.h"
#include "kernels/layers/image_sums.h"
#include "kernels/layers/max_pool.h"
#include "kernels/layers/resample.h"
#include "kernels/layers/sweep_shape.h"

namespace cnnbench::providers::passes {
namespace {

layers::PoolShape pool_shape(const Match& match, const Window& window, TensorId input, TensorId output) {
  const auto axis = [](const WindowAxis& of) {
    return layers::PoolAxis{of.size, of.stride, of.pad_before, of.dilation};
  };
  return {
      match.element(),   match.images(),      match.graph()[input].layout(), match.graph()[output].layout(),
      axis(window.rows), axis(window.columns)};
}

// All but its output.
layers::Resample resample_of(Match& match, const op::Resample& found) {
  const TensorId input = pitched_source(match, found.input);
  const TensorType& from = match.type(input);
  const auto matrix = [&](const op::Resample::Matrix& of, Axis axis) {
    return layers::SparseMatrix{match.type(found.output).shape[axis], from.shape[axis],
                                match.read<int>(of.starts), match.read<int>(of.columns),
                                match.read<float>(of.weights)};
  };
  return {.element = match.element(),
          .images = match.images(),
          .channels = match.type(found.input).padded_channels,
          .of_rows = matrix(found.of_rows, Axis::rows),
          .of_columns = matrix(found.of_columns, Axis::columns),
          .input = match.read(input),
          .input_pitch = static_cast<int>(from.pixel_stride),
          .input_levels = from.levels()};
}

}  // namespace

void max_pool(Match& match) {
  const auto* pool = match.take<op::MaxPool>();
  if (pool == nullptr) return;
  // A pool that is trained has its own affine map and ReLU, and its other results are laid out as its output.
  const bool trains = pool->argmax.exists();
  const Run before = match.take_run_before(pool->input);
  Pattern pattern(match, before);
  const op::Affine affine = trains ? pool->affine : pattern.affine();
  const Function function = trains ? Function::identity : pattern.clamp();
  if (!trains && !affine.scale.exists()) match.takes_quantized_tensors();
  const TensorId output = trains ? pool->output.id : pitched_result(match, pool->output);
  match.require(match.type(before.source).has_pitch() && function != Function::relu6);
  const layers::MaxPool task{pool_shape(match, pool->window, before.source, output),
                             match.read(before.source),
                             read_affine(match, affine),
                             pool->relu || function == Function::relu,
                             match.write(output),
                             match.write_if_stored<std::uint8_t>(pool->mask),
                             match.write<std::uint8_t>(pool->argmax),
                             match.write_if_stored(pool->argmax_inputs),
                             match.type(before.source).levels(),
                             match.type(output).levels()};
  match.offer([task](const Call& call) { layers::max_pool(task, call.stream); });
}

void max_pool_gradient(Match& match) {
  const auto* back = match.take<op::MaxPoolGradient>();
  if (back == nullptr) return;
  const layers::MaxPoolGradient task{pool_shape(match, back->window, back->dinput, back->doutput),
                                     match.read(back->doutput),
                                     match.read<std::uint8_t>(back->argmax),
                                     match.read<float>(back->coefficients),
                                     match.read(back->input),
                                     match.write(back->dinput)};
  match.may_overwrite(back->dinput, back->input);
  match.offer([task](const Call& call) { layers::max_pool_gradient(task, call.stream); });
}

void sum_images(Match& match) {
  const auto* sums = match.take<op::ImageSums>();
  if (sums == nullptr) return;
  const Run before = match.take_run_before(sums->input);
  layers::Matrix image = batch_matrix(match, sums->input);
  image.rows = static_cast<int>(match.type(sums->input).shape.area());
  const layers::ImageSums task{image,
                               match.images(),
                               match.read_dense(before.source),
                               read_pointwise(match, before),
                               match.read(sums->weights),
                               sums->factor,
                               match.write(sums->sums),
                               match.scratch(layers::image_sum_bytes(image, match.graph().images))};
  match.offer([task](const Call& call) { layers::sum_images(task, call.stream); });
}

void channel_pool(Match& match) {
  const auto* pool = match.take<op::ChannelPool>();
  if (pool == nullptr) return;
  const layers::ChannelPool task{batch_matrix(match, pool->input), match.type(pool->input).shape.channels,
                                 pool->largest, match.read(pool->input), match.write(pool->output)};
  match.offer([task](const Call& call) { layers::channel_pool(task, call.stream); });
}

void resample(Match& match) {
  const auto* found = match.take<op::Resample>();
  if (found == nullptr) return;
  match.takes_quantized_tensors();
  const kernels::StepCursor* cursor = cursor_for_outputs(match);
  layers::Resample task = resample_of(match, *found);
  const TensorId output = pitched_result(match, found->output);
  task.output = match.write(output);
  task.output_pitch = static_cast<int>(match.type(output).pixel_stride);
  task.output_levels = match.type(output).levels();
  if (match.graph().is_in_outputs(output)) task.cursor = cursor;
  match.offer([task](const Call& call) { layers::resample(task, call.stream); });
}

void resample_with_steps(Match& match) {
  const auto* found = match.take<op::Resample>();
  if (found == nullptr) return;
  const layers::Resample task = resample_of(match, *found);
  kernels::FusedSteps steps{};
  const TensorId result = take_fused_epilogue(match, found->output, task.channels, steps);
  const Shape& shape = match.type(found->output).shape;
  match.require(match.type(result).shape == shape && fits_32_bits(match));
  // If the pool's own result has to be stored, a convolution may take the pool, and another the steps.
  match.require(std::ranges::count(steps, kernels::StepKind::store, &kernels::ElementwiseStep::kind) == 1);
  const kernels::PixelGrid grid(shape.height, shape.width, task.channels / layers::vector_lanes(task.element),
                                shape.channels);
  match.offer([=](const Call& call) { layers::resample(task, grid, steps, call.stream); });
}

}  // namespace cnnbench::providers::passes
