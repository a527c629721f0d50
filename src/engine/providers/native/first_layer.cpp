// In inference, the conversion of the images, the first convolution, its steps and any max pool.
#include "kernels/conv/first_layer.h"

#include <fmt/core.h>

#include <cmath>

#include "engine/providers/native/implicit_gemm_tilings.h"
#include "engine/providers/native/native.h"

namespace cnnbench::providers::native {
namespace {

using conv::FirstLayer;
using kernels::ElementwiseStep;
using kernels::StepKind;

// What never makes a larger value smaller may follow a max pool, where it has fewer values to change.
bool keeps_order(const ElementwiseStep& step) {
  return step.kind == StepKind::activation &&
         (has_mask(step.function) || step.function == Function::quantize);
}

// A last store of bytes rounds to its levels, and if those are unsigned it is a ReLU too.
void leave_rounding_to_the_store(std::vector<ElementwiseStep>& steps) {
  if (steps.empty() || !steps.back().operand.levels.exist()) return;
  const layers::Levels levels = steps.back().operand.levels;
  const auto erase_if_before_it = [&](Function function) {
    if (steps.size() < 2) return;
    const ElementwiseStep& step = steps.end()[-2];
    const bool has_other_levels = function == Function::quantize &&
                                  (step.alpha != levels.scale ||
                                   step.beta != (levels.is_signed ? ops::Quantize::signed_zero_point : 0));
    if (step.kind == StepKind::activation && step.function == function && !has_other_levels)
      steps.erase(steps.end() - 2);
  };
  erase_if_before_it(Function::quantize);
  if (!levels.is_signed) erase_if_before_it(Function::relu);
}

TensorId take_pool(Match& match, const op::MaxPool& pool, FirstLayer& task, kernels::Repertoire kinds) {
  const auto axis = [&](const WindowAxis& of) {
    match.require(of.dilation == 1);
    return layers::PoolAxis{of.size, of.stride, of.pad_before, 1};
  };
  task.pools = true;
  task.pool_rows = axis(pool.window.rows);
  task.pool_columns = axis(pool.window.columns);
  kernels::FusedSteps later{};
  const TensorId result = take_fused_epilogue(match, pool.output, task.problem.filters, later, kinds);
  std::vector<ElementwiseStep> steps(later.begin(), later.end());
  for (int& count = task.epilogue.count; count > 0 && keeps_order(task.epilogue.at[count - 1]); --count)
    steps.insert(steps.begin(), task.epilogue.at[count - 1]);
  leave_rounding_to_the_store(steps);
  fill(match, task.after_pool, steps);
  match.require(std::ranges::none_of(task.epilogue, [](const auto& step) { return step.operand.data; }));
  return result;
}

// For a few sizes of tile, the rectangle that wastes least on its edges and on its patch's halo.
std::vector<FirstLayer::Tiling> tilings_of(FirstLayer task, const NativeTarget& target) {
  std::vector<FirstLayer::Tiling> tilings;
  for (const auto& [threads, most_positions] :
       {std::pair(128, 64), {128, 128}, {128, 256}, {256, 256}, {256, 512}}) {
    FirstLayer::Tiling& tiling = task.tiling = {.threads = threads};
    std::optional<FirstLayer::Tiling> best;
    double least = INFINITY;
    for (tiling.width = 1; tiling.width <= std::min(task.output_width, most_positions); ++tiling.width) {
      for (tiling.height = 1; tiling.height <= task.output_height; ++tiling.height) {
        const conv::FirstLayerLayout layout(task);
        const kernels::BlockShape block{threads, parts_of(layout.shared_bytes, 128) * 128,
                                        FirstLayer::budgeted_threads(target.card.architecture)};
        // A tap's offset in the patch has 16 bits.
        if (layout.positions() > most_positions || layout.results - layout.patch > 1 << 16 ||
            wave(block, target) == 0)
          break;
        const int pieces = parts_of(layout.positions(), FirstLayer::warp_positions) * layout.groups;
        const double cost = layout.image_tiles() * (parts_of(pieces, threads / warp_threads) * threads +
                                                    0.3 * layout.patch_rows * (layout.patch_quads + 4));
        if (cost >= least) continue;
        least = cost;
        best = tiling;
        const int tiles = task.problem.images * layout.image_tiles();
        best->blocks = parts_of(tiles, parts_of(tiles, wave(block, target)));
        best->shared_bytes = padded_shared_bytes(block.shared_bytes, target.card, target.shared_limit);
      }
    }
    if (best) tilings.push_back(*best);
  }
  return tilings;
}

void match_first_layer(Match& match, const NativeTarget& target) {
  const compile::StepGraph& graph = match.graph();
  const op::Convolve& convolve = *match.take<op::Convolve>();
  const Run before = match.take_run_before(convolve.input);
  if (match.take_producer<op::LoadImages>(before.source) == nullptr || !graph.layout.infers()) return;
  const Convolution shape = as_defined(graph, convolve);
  const bool is_int8 = shape.precision == Precision::int8;
  const kernels::Repertoire kinds = is_int8 ? kernels::Repertoire::int8 : kernels::Repertoire::common;
  if (is_int8) match.takes_quantized_tensors();
  FirstLayer task{.problem = problem_of(shape),
                  .used_channels = graph.layout.network().image.channels,
                  .used_filters = graph.shape(convolve.output).channels,
                  .levels = match.type(convolve.input).levels(),
                  .filter_scales = match.read<float>(convolve.filter_scales)};
  task.problem.element = match.type(convolve.input).element;
  match.require(has_mma(shape.precision, target) && shape.groups == 1 &&
                task.used_channels <= FirstLayer::most_channels && shape.window.rows.dilation == 1 &&
                shape.window.columns.dilation == 1 && has_few_enough_pixels(shape));
  match.require(before.links.size() == (is_int8 ? 1 : 0) &&
                (!is_int8 || before.links.front().step->function == Function::quantize));
  if (const kernels::Step* step = match.binding().step) {
    task.pixels = step->data.pixels;
    task.cursor = step->cursor;
  }
  TensorId result = take_fused_epilogue(match, convolve.output, shape.filters, task.epilogue, kinds);
  task.bias = take_bias(task.epilogue);
  if (const auto* pool = match.take<op::MaxPool>([&](const op::MaxPool& any) { return any.input == result; }))
    result = take_pool(match, *pool, task, kinds);
  task.output_height = graph.shape(result).height;
  task.output_width = graph.shape(result).width;
  const void* weights = match.read_to_pack(convolve.held_weights);
  const auto is_in_cells = [&](TensorId tensor) { return graph[tensor].cells.has_value(); };
  match.require(fits_32_bits(match) && std::ranges::none_of(match.needs().writes, is_in_cells) &&
                std::ranges::none_of(match.needs().reads, is_in_cells));
  match.offer_each([=, images = match.images()] {
    std::vector<compile::Candidate> candidates;
    for (const FirstLayer::Tiling& tiling : tilings_of(task, target)) {
      const auto bound = [=](const Call& call) {
        FirstLayer own = task;
        own.tiling = tiling;
        own.problem.images = images;
        own.packed_weights = call.constants;
        return own;
      };
      candidates.push_back(
          {.run = [=](const Call& call) { conv::first_layer(bound(call), call.stream); },
           .variant = fmt::format("{}x{}{}", tiling.height, tiling.width, is_int8 ? ", int8" : ""),
           .constant_bytes = conv::FirstLayerLayout(bound({})).patch,
           .prepare = [=](const Call& call) { conv::pack_first_layer(bound(call), weights, call.stream); },
           .block = kernels::BlockShape{tiling.threads, tiling.shared_bytes,
                                        FirstLayer::budgeted_threads(target.card.architecture)}});
    }
    return candidates;
  });
}

bool suits_first_layer(const Convolution& shape) {
  return shape.pass == Pass::forward && floating_part(shape.precision) > Precision::tf32 &&
         shape.channels <= 64;
}

}  // namespace

std::vector<NativeKernel> first_layer_kernels(const NativeTarget& /*target*/) {
  return {{"first_layer", suits_first_layer, match_first_layer}};
}

}  // namespace cnnbench::providers::native
