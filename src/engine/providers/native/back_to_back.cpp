// Two 1x1 convolutions as one kernel, with a layer norm before them, a shortcut, and any steps after them.
// In training, also their two data gradients, with the norm's after them.
#include "kernels/implicit_gemm/back_to_back.h"

#include <fmt/core.h>

#include <utility>

#include "engine/providers/native/implicit_gemm_tilings.h"
#include "engine/providers/native/native.h"
#include "kernels/layers/sweep_shape.h"

namespace cnnbench::providers::native {
namespace {

using gemm::BackToBack;

// A 1x1 convolution, with or without a stride, or the data gradient of one without.
bool has_one_tap(const Convolution& shape) {
  const int stride = shape.pass == Pass::forward ? shape.window.rows.stride : 1;
  return shape.pass != Pass::weight_gradient && has_16_bits(shape) && shape.groups == 1 &&
         shape.window == Window::square(1, stride) && has_few_enough_pixels(shape);
}

// Such a data gradient is a convolution from the filters to the channels.
op::Convolve with_roles_of_forward(op::Convolve layer) {
  if (layer.shape.pass == Pass::data_gradient) {
    std::swap(layer.input, layer.output);
    std::swap(layer.shape.channels, layer.shape.filters);
  }
  return layer;
}

// The kernel and the steps must see the same pixels.
bool is_plain(const Match& match, const op::Convolve& layer) {
  const Shape& input = match.type(layer.input).shape;
  return has_one_tap(layer.shape) && !match.graph()[layer.input].cells &&
         !match.graph()[layer.output].cells && input.area() == layer.shape.height * layer.shape.width &&
         has_channels(match, layer.output, layer.shape.filters);
}

BackToBack::Weights weights_of(Match& match, const op::Convolve& layer, const float* bias) {
  return {match.read_to_pack(layer.weights), layer.shape.channels, bias};
}

void add_source(Match& match, const op::Convolve& layer, TensorId input, const float* bias,
                BackToBack& task) {
  const TensorId source = pitched_source(match, input);
  const TensorType& type = match.type(source);
  const Convolution& shape = layer.shape;
  match.require(is_plain(match, layer) && type.levels() == match.type(input).levels() &&
                (type.is_quantized() || type.padded_channels == shape.channels));
  task.sources[task.source_count++] = {
      match.read(source),
      type.is_dense() ? type.padded_channels : static_cast<int>(type.pixel_stride),
      shape.height,
      shape.width,
      shape.window.rows.stride,
      weights_of(match, layer, bias)};
}

// Takes the sum with another of the region's convolutions out of the run, and returns that convolution's own
// steps.
std::optional<Run> take_shortcut(Match& match, Run& run) {
  const auto sum = std::ranges::find_if(run.links, [&](const Link& link) { return match.makes(link.other); });
  if (sum == run.links.end()) return std::nullopt;
  {
    Pattern pattern(match, {run.source, {run.links.begin(), sum + 1}});
    match.require(!pattern.affine().scale.exists() && pattern.residual() != no_tensor);
  }
  const Run shortcut = match.take_run_before(sum->other);
  run.links.erase(sum);
  return shortcut;
}

// Fills in the layer and the steps after it, and returns the layer's bias, which is left out of those steps.
const float* fill_layer(Match& match, const op::Convolve& layer, const Run& after, BackToBack::Layer& made,
                        kernels::FusedSteps& steps, kernels::Repertoire kinds) {
  made = {layer.shape.filters, match.type(layer.output).shape.channels, match.type(layer.input).levels(),
          match.read<float>(layer.filter_scales)};
  fill_epilogue(match, after, layer.shape.filters, steps,
                made.input.exist() ? kernels::Repertoire::int8 : kinds);
  return take_bias(steps);
}

void fill_between(Match& match, const kernels::FusedSteps& steps, BackToBack& task) {
  using kernels::StepKind;
  const auto* next = steps.begin();
  const auto step_if = [&](StepKind kind) {
    return next != steps.end() && next->kind == kind ? next++ : nullptr;
  };
  const auto tensor_of = [&](const kernels::ElementwiseStep* step) {
    if (step == nullptr) return kernels::StridedTensor{};
    const kernels::StridedTensor& tensor = step->operand;
    match.require(tensor.levels.exist() == task.is_int8() && tensor.pixel_stride > 0 &&
                  tensor.image_stride == std::int64_t{task.height} * task.width * tensor.pixel_stride);
    return tensor;
  };
  const auto take_shift = [&](const kernels::ElementwiseStep* step) {
    if (step != nullptr && match.require(step->affine.scale == nullptr))
      task.training.shift = step->affine.shift;
  };
  BackToBack::Between& between = task.between;
  if (!task.trains) {
    const auto* sum = step_if(StepKind::binary);
    between.operand = tensor_of(sum);
    match.require(sum == nullptr || sum->op == op::BinaryOperator::add);
  } else if (!task.is_data_gradient) {
    task.training.before_function = tensor_of(step_if(StepKind::store));
    take_shift(step_if(StepKind::affine));
  }
  const auto* function = step_if(task.is_data_gradient ? StepKind::slope : StepKind::activation);
  if (function != nullptr &&
      match.require(kernels::is_common(function->function) && function->mask == nullptr))
    between = {between.operand, {}, function->function, function->alpha, function->beta};
  if (task.is_data_gradient) {
    between.operand = tensor_of(function);
    take_shift(function);
  }
  between.stored = tensor_of(step_if(StepKind::store));
  match.require(next == steps.end() && (function != nullptr || !task.trains) &&
                (between.stored.data == nullptr || between.stored.levels == task.layers[1].input));
}

// The region's layer norm, if it makes this tensor. Returns what the kernel loads.
TensorId take_norm(Match& match, TensorId input, BackToBack& task) {
  const auto* norm = match.take_producer<op::LayerNorm>(input);
  if (norm == nullptr) return input;
  task.norm = row_norm_of(match, *norm);
  if (task.trains) {
    task.training.normalized = match.write(norm->output);
    task.training.moments = match.write<float>(norm->moments);
  }
  return norm->input;
}

struct Block {
  BackToBack task;
  layers::GradientSum wide_sums;  // if it has a scratch

  void run(cudaStream_t stream) const {
    const int chunks = gemm::back_to_back(task, stream);
    layers::finish_gradient_sum(wide_sums, chunks, stream);
    if (task.training.norm_gradient.scratch != nullptr)
      layers::finish_layer_norm_gradient(task.training.norm_gradient, chunks, stream);
  }
};

// The gradients of the first layer's bias and of the layer norm, if the region has them.
void take_gradients(Match& match, TensorId wide, TensorId result, Block& block) {
  BackToBack::Training& training = block.task.training;
  if (const auto* sums = match.take<op::ChannelSums>([&](const auto& any) { return any.gradient == wide; })) {
    match.require(!sums->input.exists() && !sums->dinput.exists());
    block.wide_sums = gradient_sum(match, {.source = wide}, sums);
    training.wide_sums = block.wide_sums.scratch = partial_sums(match, block.task.layers[0].filters);
  }
  if (const auto* back =
          match.take<op::LayerNormGradient>([&](const auto& any) { return any.doutput == result; })) {
    training.norm_gradient = layer_norm_gradient_of(match, *back);
    match.may_overwrite(back->dinput, back->forward.input);
  }
}

std::optional<Block> take_both(Match& match) {
  const op::Convolve widen = with_roles_of_forward(*match.take<op::Convolve>());
  Block block{{.element = match.type(widen.input).element,
               .trains = !match.graph().layout.infers(),
               .is_data_gradient = widen.shape.pass == Pass::data_gradient,
               .images = match.images(),
               .height = widen.shape.output_height(),
               .width = widen.shape.output_width()}};
  BackToBack& task = block.task;
  // In inference that is a transposed convolution.
  if (task.is_data_gradient && !task.trains) return std::nullopt;
  if (task.is_int8()) match.takes_quantized_tensors();
  Run between = match.take_run_after(widen.output);
  const TensorId wide = between.result();
  const auto* second = match.take<op::Convolve>(
      [&](const op::Convolve& any) { return any.shape.pass == widen.shape.pass && any.source() == wide; });
  if (second == nullptr) return std::nullopt;
  const op::Convolve narrow = with_roles_of_forward(*second);
  const std::optional<Run> shortcut = task.trains ? std::nullopt : take_shortcut(match, between);
  kernels::FusedSteps steps{};
  const float* bias = fill_layer(match, widen, between, task.layers[0], steps,
                                 task.trains ? kernels::Repertoire::epilogue : kernels::Repertoire::common);
  add_source(match, widen, take_norm(match, widen.input, task), bias, task);
  if (shortcut) {
    // Integer sums of two scales cannot be added as they are.
    const auto* other = match.take_producer<op::Convolve>(shortcut->source);
    if (other == nullptr || task.is_int8() || other->shape.precision != widen.shape.precision ||
        other->shape.output_width() != task.width)
      return std::nullopt;
    add_source(match, *other, other->input, Pattern(match, *shortcut).bias(), task);
  }
  const Run after = match.take_run_after(narrow.output);
  task.narrowing = weights_of(
      match, narrow,
      fill_layer(match, narrow, after, task.layers[1], task.epilogue, kernels::Repertoire::common));
  fill_between(match, steps, task);
  if (task.is_data_gradient) take_gradients(match, wide, after.result(), block);
  match.require(is_plain(match, narrow) && narrow.shape.is_gemm() &&
                (widen.shape.is_gemm() || !task.trains) && narrow.shape.precision == widen.shape.precision &&
                !match.graph()[widen.output].constant && fits_32_bits(match));
  overwrite_residual(match, widen.output, wide);
  overwrite_residual(match, narrow.output, after.result());
  return block;
}

// For each size of block, the deepest ring that there is room for.
std::vector<BackToBack::Tiling> tilings_of(BackToBack task, const NativeTarget& target) {
  constexpr int deepest_ring = 6;
  using Tiles = std::span<const gemm::WarpTile>;
  const Tiles tiles = has_hoppers_instructions(target) ? Tiles(gemm::wgmma_narrowing_tiles)
                                                       : Tiles(gemm::mma_narrowing_tiles);
  const auto warp = std::ranges::find_if(tiles, [&](const gemm::WarpTile& any) {
    return 8 * any.products >= task.layers[1].filters &&
           gemm::has_narrowing_tile(any.products, task.is_int8());
  });
  // With one chunk, the general convolution can chain the second layer.
  const int chunks = parts_of(task.layers[0].filters, BackToBack::chunk_filters);
  if (warp == tiles.end() || chunks < 2) return {};
  std::vector<BackToBack::Tiling> tilings;
  BackToBack::Tiling& tiling = task.tiling = {*warp};
  const int budget = BackToBack::budgeted_threads(warp->products);
  for (tiling.teams = 2; tiling.teams * BackToBack::team_threads <= budget; ++tiling.teams) {
    int most_blocks = 0;
    for (tiling.pipeline = chunks + 1; tiling.pipeline >= 2;
         tiling.pipeline = std::min(tiling.pipeline - 1, deepest_ring)) {
      tiling.shared_bytes = gemm::BackToBackLayout(task).shared_bytes;
      tiling.blocks = wave({tiling.teams * BackToBack::team_threads, tiling.shared_bytes, budget}, target);
      if (task.is_data_gradient) tiling.blocks = std::min(tiling.blocks, layers::summing_blocks);
      if (tiling.blocks > std::exchange(most_blocks, tiling.blocks)) tilings.push_back(tiling);
    }
  }
  return tilings;
}

compile::Candidate candidate_of(Block block, const BackToBack::Tiling& tiling, const NativeTarget& target) {
  BackToBack& task = block.task;
  task.tiling = tiling;
  task.tiling.shared_bytes = padded_shared_bytes(tiling.shared_bytes, target.card, target.shared_limit);
  const auto bound = [block](const Call& call) {
    Block own = block;
    own.task.packed_weights = call.constants;
    own.task.backwards = call.backwards;
    return own;
  };
  return {.run = [bound](const Call& call) { bound(call).run(call.stream); },
          .variant = fmt::format("{} {} pixels{}", name_of(tiling.warp.loop),
                                 tiling.teams * BackToBack::team_pixels, task.is_int8() ? ", int8" : ""),
          .constant_bytes = gemm::BackToBackLayout(task).weight_bytes(),
          .prepare = [bound](const Call& call) { gemm::pack_back_to_back(bound(call).task, call.stream); },
          .block = kernels::BlockShape{tiling.teams * BackToBack::team_threads, task.tiling.shared_bytes,
                                       BackToBack::budgeted_threads(tiling.warp.products)}};
}

void back_to_back(Match& match, const NativeTarget& target) {
  const std::optional<Block> block = take_both(match);
  if (!block) return;
  match.goes(compile::Direction::either);
  match.offer_each([block = *block, &target] {
    std::vector<compile::Candidate> candidates;
    for (const BackToBack::Tiling& tiling : tilings_of(block.task, target))
      candidates.push_back(candidate_of(block, tiling, target));
    return candidates;
  });
}

}  // namespace

std::vector<NativeKernel> back_to_back_kernels(const NativeTarget& target) {
  if (target.card.architecture < kernels::ampere) return {};
  return {{"back_to_back", has_one_tap, back_to_back}};
}

}  // namespace cnnbench::providers::native
