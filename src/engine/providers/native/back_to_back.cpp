// Two 1x1 convolutions as one kernel, with a layer norm before them, a shortcut, and any steps after them.
#include "kernels/implicit_gemm/back_to_back.h"

#include <fmt/core.h>

#include <utility>

#include "engine/providers/native/implicit_gemm_tilings.h"
#include "engine/providers/native/native.h"

namespace cnnbench::providers::native {
namespace {

using gemm::BackToBack;

// A 1x1 convolution, with or without a stride.
bool has_one_tap(const Convolution& shape) {
  return shape.pass == Pass::forward && has_16_bits(shape) && shape.groups == 1 &&
         shape.window == Window::square(1, shape.window.rows.stride) && has_few_enough_pixels(shape);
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
                        kernels::FusedSteps& steps) {
  made = {layer.shape.filters, match.type(layer.output).shape.channels, match.type(layer.input).levels(),
          match.read<float>(layer.filter_scales)};
  fill_epilogue(match, after, layer.shape.filters, steps,
                made.input.exist() ? kernels::Repertoire::int8 : kernels::Repertoire::common);
  return take_bias(steps);
}

BackToBack::Between between_of(Match& match, const kernels::FusedSteps& steps, const BackToBack& task) {
  using kernels::StepKind;
  const auto* step = steps.begin();
  const auto tensor_if = [&](StepKind kind) {
    if (step == steps.end() || step->kind != kind) return kernels::StridedTensor{};
    const kernels::StridedTensor& tensor = step->operand;
    match.require(tensor.levels.exist() == task.is_int8() && tensor.pixel_stride > 0 &&
                  tensor.image_stride == std::int64_t{task.height} * task.width * tensor.pixel_stride &&
                  (kind == StepKind::store ? tensor.levels == task.layers[1].input
                                           : step->op == op::BinaryOperator::add));
    return (step++)->operand;
  };
  BackToBack::Between between{.residual = tensor_if(StepKind::binary)};
  if (step != steps.end() && step->kind == StepKind::activation && kernels::is_common(step->function)) {
    between = {between.residual, {}, step->function, step->alpha, step->beta};
    ++step;
  }
  between.stored = tensor_if(StepKind::store);
  match.require(step == steps.end());
  return between;
}

std::optional<BackToBack> take_both(Match& match) {
  const op::Convolve& widen = *match.take<op::Convolve>();
  BackToBack task{.element = match.type(widen.input).element,
                  .images = match.images(),
                  .height = widen.shape.output_height(),
                  .width = widen.shape.output_width()};
  if (task.is_int8()) match.takes_quantized_tensors();
  Run between = match.take_run_after(widen.output);
  const TensorId wide = between.result();
  const auto* narrow = match.take<op::Convolve>([&](const op::Convolve& any) { return any.input == wide; });
  if (narrow == nullptr) return std::nullopt;
  const std::optional<Run> shortcut = take_shortcut(match, between);
  TensorId input = widen.input;
  if (const auto* norm = match.take_producer<op::LayerNorm>(input)) {
    task.norm = row_norm_of(match, *norm);
    input = norm->input;
  }
  kernels::FusedSteps steps{};
  add_source(match, widen, input, fill_layer(match, widen, between, task.layers[0], steps), task);
  if (shortcut) {
    // Integer sums of two scales cannot be added as they are.
    const auto* other = match.take_producer<op::Convolve>(shortcut->source);
    if (other == nullptr || task.is_int8() || other->shape.precision != widen.shape.precision ||
        other->shape.output_width() != task.width)
      return std::nullopt;
    add_source(match, *other, other->input, Pattern(match, *shortcut).bias(), task);
  }
  const Run after = match.take_run_after(narrow->output);
  task.narrowing =
      weights_of(match, *narrow, fill_layer(match, *narrow, after, task.layers[1], task.epilogue));
  task.between = between_of(match, steps, task);
  match.require(is_plain(match, *narrow) && narrow->shape.is_gemm() &&
                narrow->shape.precision == widen.shape.precision && match.graph().layout.infers() &&
                !match.graph()[widen.output].constant && fits_32_bits(match));
  overwrite_residual(match, widen.output, wide);
  overwrite_residual(match, narrow->output, after.result());
  return task;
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
      if (tiling.blocks > std::exchange(most_blocks, tiling.blocks)) tilings.push_back(tiling);
    }
  }
  return tilings;
}

compile::Candidate candidate_of(BackToBack task, const BackToBack::Tiling& tiling,
                                const NativeTarget& target) {
  task.tiling = tiling;
  task.tiling.shared_bytes = padded_shared_bytes(tiling.shared_bytes, target.card, target.shared_limit);
  const gemm::BackToBackLayout layout(task);
  const auto calling = [task](void (*function)(const BackToBack&, cudaStream_t)) {
    return [task = task, function](const Call& call) mutable {
      task.packed_weights = call.constants;
      task.backwards = call.backwards;
      function(task, call.stream);
    };
  };
  return {.run = calling(gemm::back_to_back),
          .variant = fmt::format("{} {} pixels{}", name_of(tiling.warp.loop),
                                 tiling.teams * BackToBack::team_pixels, task.is_int8() ? ", int8" : ""),
          .constant_bytes = layout.weight_bytes() + layout.table_bytes,
          .prepare = calling(gemm::pack_back_to_back),
          .block = kernels::BlockShape{tiling.teams * BackToBack::team_threads, task.tiling.shared_bytes,
                                       BackToBack::budgeted_threads(tiling.warp.products)}};
}

void back_to_back(Match& match, const NativeTarget& target) {
  const std::optional<BackToBack> task = take_both(match);
  if (!task) return;
  match.goes(compile::Direction::either);
  match.offer_each([task = *task, &target] {
    std::vector<compile::Candidate> candidates;
    for (const BackToBack::Tiling& tiling : tilings_of(task, target))
      candidates.push_back(candidate_of(task, tiling, target));
    return candidates;
  });
}

}  // namespace

std::vector<NativeKernel> back_to_back_kernels(const NativeTarget& target) {
  if (target.card.architecture < kernels::ampere) return {};
  return {{"back_to_back", has_one_tap, back_to_back}};
}

}  // namespace cnnbench::providers::native
