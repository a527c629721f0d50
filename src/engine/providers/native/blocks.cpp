// Kernels that run several layers of inference, and never store the tensors between them.
#include "engine/providers/native/native.h"

namespace cnnbench::providers::native {
namespace {

// A convolution with a bias, a residual and a clamp after it.
struct Layer {
  const op::Convolve* convolve = nullptr;
  conv::Stage stage{};
  TensorId residual = no_tensor;
  TensorId result = no_tensor;

  [[nodiscard]] const Convolution& shape() const { return convolve->shape; }
  [[nodiscard]] bool only_rectifies() const { return has_mask(stage.function) && residual == no_tensor; }
};

Layer take_epilogue(Match& match, const op::Convolve& convolve, TensorId weights) {
  const Run after = match.take_run_after(convolve.output);
  Pattern pattern(match, after);
  Layer layer{&convolve, {match.read(weights), pattern.bias()}, pattern.residual(), after.result()};
  layer.stage.function = pattern.clamp();
  return layer;
}

// The region's first convolution, or the one that reads this tensor.
std::optional<Layer> take_layer(Match& match, TensorId input = no_tensor) {
  const auto* convolve = match.take<op::Convolve>([&](const op::Convolve& any) {
    return any.shape.pass == Pass::forward && (input == no_tensor || any.input == input) &&
           has_channels(match, any.input, any.shape.channels) &&
           has_channels(match, any.output, any.shape.filters);
  });
  if (convolve == nullptr) return std::nullopt;
  return take_epilogue(match, *convolve, convolve->weights);
}

// A 3x3 depthwise convolution and a 1x1 one, after a layer that ends in ReLU or ReLU6.
std::optional<std::pair<Layer, Layer>> take_separable(Match& match, const Layer& first) {
  const std::optional<Layer> depthwise =
      first.only_rectifies() ? take_layer(match, first.result) : std::nullopt;
  if (!depthwise || !depthwise->only_rectifies() || !is_depthwise(depthwise->shape()) ||
      depthwise->shape().window.rows.size != 3)
    return std::nullopt;
  const std::optional<Layer> project = take_layer(match, depthwise->result);
  if (!project || !project->shape().is_gemm()) return std::nullopt;
  return std::pair(*depthwise, *project);
}

// Each of these kernels has one tiling, if the card has room for it.
std::function<std::vector<Tiling>()> one_tiling(const kernels::BlockShape& block,
                                                const NativeTarget& target) {
  return [=] {
    return wave(block, target) > 0 ? std::vector{Tiling{block, wave(block, target)}} : std::vector<Tiling>{};
  };
}

bool is_forward_gemm(const Convolution& shape) {
  return shape.pass == Pass::forward && has_16_bits(shape) && shape.is_gemm();
}

void inverted_residual(Match& match, const NativeTarget& target) {
  const std::optional<Layer> expand = take_layer(match);
  const auto rest = expand ? take_separable(match, *expand) : std::nullopt;
  if (!expand || !rest) return;
  const auto& [depthwise, project] = *rest;
  conv::Geometry whole = geometry_of(match, depthwise.shape());
  whole.channels = expand->shape().channels;
  whole.filters = project.shape().filters;
  const int groups = conv::bottleneck_groups(whole.channels, whole.filters);
  if (groups > conv::most_bottleneck_groups) return;
  const conv::InvertedResidual task{whole,
                                    {},
                                    depthwise.shape().channels,
                                    match.read(expand->convolve->input),
                                    expand->stage,
                                    depthwise.stage,
                                    project.stage,
                                    match.read_dense(project.residual),
                                    match.write_dense(project.result)};
  offer_tilings(
      match, target, task,
      one_tiling(conv::bottleneck_block(whole.rows.stride, groups, target.card.architecture), target),
      conv::inverted_residual);
}

std::vector<Tiling> stem_tilings(int images, const conv::Stem& task, const NativeTarget& target) {
  Tiling tiling{
      {conv::stem_threads, conv::stem_shared_bytes, conv::stem_resident_blocks * conv::stem_threads}};
  const int strips =
      images * parts_of(task.output_width, conv::stem_strip_width(task.depthwise.weights == nullptr));
  const int at_once = wave(tiling.block, target) / parts_of(task.geometry.filters, conv::gemm_width);
  std::vector<Tiling> tilings;
  for (tiling.segments = 1; tiling.segments <= task.output_height; tiling.segments *= 2) {
    const int pieces = parts_of(strips * tiling.segments, conv::stem_threads / warp_threads);
    tiling.blocks = balanced(pieces, at_once);
    tilings.push_back(tiling);
    if (pieces >= enough_rounds * at_once) break;
  }
  return tilings;
}

// A 3x3 max pool at stride 2, or what ends an inverted residual at stride 1. Returns the block's result.
TensorId take_end_of_stem(Match& match, const Layer& first, conv::Stem& task) {
  if (const auto* pool =
          match.take<op::MaxPool>([&](const op::MaxPool& any) { return any.input == first.result; })) {
    task.pool_pad = pool->window.rows.pad_before;
    for (const WindowAxis& axis : {pool->window.rows, pool->window.columns})
      match.require(axis.size == 3 && axis.stride == 2 && axis.dilation == 1 &&
                    axis.pad_before == task.pool_pad);
    match.require(first.only_rectifies() && !match.graph()[pool->output].cells);
    return pool->output;
  }
  const auto rest = take_separable(match, first);
  if (!rest) return no_tensor;
  const auto& [depthwise, project] = *rest;
  match.require(depthwise.shape().window.rows.stride == 1 && project.residual == no_tensor &&
                std::max(project.shape().channels, project.shape().filters) <= conv::gemm_width);
  task.depthwise = depthwise.stage;
  task.project = project.stage;
  return project.result;
}

void stem(Match& match, const NativeTarget& target) {
  const compile::NetworkLayout& layout = match.graph().layout;
  const op::Convolve& convolve = *match.take<op::Convolve>();
  if (match.take_producer<op::LoadImages>(convolve.input) == nullptr || !layout.infers()) return;
  const Shape& image = layout.network().image;
  const Convolution shape = as_defined(match.graph(), convolve);
  const Layer first = take_epilogue(match, convolve, convolve.held_weights);
  conv::Stem task{.geometry = geometry_of(match, shape), .first = first.stage};
  if (const kernels::Step* step = match.binding().step) {
    task.data = step->data;
    task.cursor = step->cursor;
  }
  const TensorId result = take_end_of_stem(match, first, task);
  if (result == no_tensor) return;
  const int cells = task.depthwise.weights == nullptr ? conv::most_stem_cells : conv::few_stem_cells;
  for (const WindowAxis& axis : {shape.window.rows, shape.window.columns})
    match.require(axis.stride == 2 && axis.dilation == 1 &&
                  conv::stem_cells(axis.size, axis.pad_before) <= cells);
  match.require(image.channels == conv::stem_channels && image.width % 4 == 0 && shape.groups == 1);
  task.output_height = match.type(result).shape.height;
  task.output_width = match.type(result).shape.width;
  task.output_channels = match.type(result).padded_channels;
  task.output = match.write_dense(result);
  offer_tilings(
      match, target, task, [=] { return stem_tilings(shape.images, task, target); }, conv::stem);
}

}  // namespace

std::vector<NativeKernel> block_kernels(const NativeTarget& target) {
  if (target.card.architecture < kernels::ampere) return {};
  return {{"inverted_residual", is_forward_gemm, inverted_residual},
          {"stem",
           [](const Convolution& shape) {
             return shape.pass == Pass::forward && has_16_bits(shape) && shape.channels <= 64;
           },
           stem}};
}

}  // namespace cnnbench::providers::native
