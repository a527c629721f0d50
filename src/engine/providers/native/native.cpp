#include "engine/providers/native/native.h"

#include "kernels/implicit_gemm/implicit_gemm.h"
#include "kernels/layers/sweep_shape.h"

namespace cnnbench::providers::native {

bool has_hoppers_instructions(const NativeTarget& target) {
  return target.card.architecture == kernels::hopper && kernels::implicit_gemm::has_wgmma() &&
         target.may_use_wgmma;
}

int wave(const kernels::BlockShape& block, const NativeTarget& target) {
  const int resident = resident_blocks(block, target.card, target.shared_limit);
  return resident * block.threads < least_warps * warp_threads ? 0 : resident * target.card.count;
}

int balanced(int pieces, int most) {
  return parts_of(pieces, parts_of(pieces, std::clamp(most, 1, layers::summing_blocks)));
}

bool suits_winograd(const Convolution& shape) {
  constexpr int fewest_channels = 16;
  const auto suits = [](const WindowAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1 && axis.pad_before <= 2;
  };
  // The transformed tensors have vectors that are counted in 32 bits too.
  const std::int64_t padded_pixels = std::int64_t{shape.images} * (shape.height + 5) * (shape.width + 5);
  return shape.precision == Precision::fp32 && shape.groups == 1 && suits(shape.window.rows) &&
         suits(shape.window.columns) && std::min(shape.channels, shape.filters) >= fewest_channels &&
         padded_pixels * std::max(shape.channels, shape.filters) < (1U << 31U) &&
         shape.weight_values() < (1 << 28);
}

bool has_few_enough_pixels(const Convolution& shape) {
  const std::int64_t rows = shape.height + 2 * shape.window.rows.pad_before + shape.window.rows.span();
  return shape.images * rows * shape.width < (1 << 30);
}

bool is_depthwise(const Convolution& shape) {
  const int size = shape.window.rows.size;
  const int stride = shape.window.rows.stride;
  return shape.groups > 1 && shape.groups == shape.channels && shape.groups == shape.filters &&
         shape.window == Window::square(size, stride, size / 2) &&
         (((size == 3 || size == 5) && stride <= 2) || (size == 7 && stride == 1));
}

Convolution as_defined(const compile::StepGraph& graph, const op::Convolve& first) {
  const compile::NetworkLayout& layout = graph.layout;
  const ValueId node = graph.operations[graph[first.output].producer].node;
  const Shape& image = layout.network().image;
  return {Pass::forward,
          first.shape.precision,
          first.shape.images,
          image.height,
          image.width,
          layout.padded(image.channels),
          layout.weight_shape(node).filters,
          layout.filtering(node).window,
          layout.filtering(node).groups};
}

conv::Geometry geometry_of(const Match& match, const Convolution& shape) {
  const auto axis = [](const WindowAxis& of, int extent) {
    return conv::Axis{extent, of.positions(extent), of.size, of.stride, of.pad_before, of.dilation};
  };
  return {match.element(),
          match.images(),
          shape.channels,
          shape.filters,
          axis(shape.window.rows, shape.height),
          axis(shape.window.columns, shape.width)};
}

std::pair<const void*, int> take_operand(Match& match, TensorId tensor, int channels) {
  const TensorId source = pitched_source(match, tensor);
  const TensorType& type = match.type(source);
  match.require(type.is_dense() || type.padded_channels == channels);
  return {match.read(source), type.is_dense() ? channels : static_cast<int>(type.pixel_stride)};
}

void* partial_sums(Match& match, int channels) {
  return match.scratch(std::int64_t{layers::summing_blocks} * channels * 8);
}

layers::BatchStatistics take_statistics(Match& match, TensorId result, int channels) {
  const auto* statistics =
      match.take<op::Statistics>([&](const op::Statistics& any) { return any.input == result; });
  if (statistics == nullptr) return {};
  match.require(has_channels(match, result, channels));
  layers::BatchStatistics task = statistics_of(match, *statistics);
  task.input = match.write(result);
  task.scratch = partial_sums(match, channels);
  return task;
}

void take_norm_gradient(Match& match, const op::Convolve& convolve, conv::Backward& task) {
  const Run run = match.take_run_before(convolve.output);
  Pattern pattern(match, run);
  task.doutput = match.read_dense(run.source);
  const Link* norm = pattern.step(op::Step::Kind::norm_gradient);
  if (norm == nullptr) return;
  match.require(has_channels(match, convolve.output, convolve.shape.filters));
  task.before = {batch_matrix(match, run.source),
                 {task.doutput, convolve.shape.filters},
                 match.read_dense(norm->other),
                 match.read<float>(norm->step->affine.scale)};
}

}  // namespace cnnbench::providers::native
