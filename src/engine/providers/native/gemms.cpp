// Products that memory bounds, with the passes of training on either side of them.
#include <set>

#include "engine/providers/native/native.h"
#include "kernels/layers/sweep_shape.h"

namespace cnnbench::providers::native {
namespace {

struct Gemm {
  int k;
  int n;
  int tensors;  // that the prologue reads
  bool has_spare_registers = false;
  bool one_tile_across = false;  // since its prologue may write over what it reads
};

std::vector<Tiling> gemm_tilings(const Convolution& shape, const Gemm& gemm, const NativeTarget& target) {
  const int rows = shape.images * shape.output_height() * shape.output_width();
  const int warps_across = parts_of(gemm.n, conv::gemm_width);
  const auto at_once = [&](const Tiling& tiling) { return wave(tiling.block, target); };
  std::set<std::array<int, 3>> tried;
  std::vector<Tiling> tilings;
  const auto offer = [&](int column_warps, int warps, int fragments) {
    const int row_warps = std::max(warps / column_warps, 1);
    Tiling tiling{
        {warp_threads * row_warps * column_warps, 0, conv::gemm_most_threads}, 0, column_warps, fragments};
    const auto holding = [&](int weight_stages) {
      Tiling changed = tiling;
      changed.weight_stages = weight_stages;
      changed.block.shared_bytes = conv::gemm_shared_bytes(changed, gemm.tensors);
      return changed;
    };
    // It keeps all its weights, unless that leaves room for fewer blocks.
    tiling = std::ranges::max(holding(parts_of(gemm.k, conv::gemm_width)), holding(conv::gemm_stages), {},
                              at_once);
    if (at_once(tiling) == 0 || !tried.insert({column_warps, row_warps, fragments}).second) return;
    tiling.blocks = balanced(parts_of(rows, conv::gemm_tile_rows(tiling)),
                             at_once(tiling) / parts_of(warps_across, column_warps));
    tilings.push_back(tiling);
  };
  for (const int widest : {8, 4, 2}) {
    const int tiles = parts_of(warps_across, widest);
    if (gemm.one_tile_across && tiles > 1) continue;
    for (const int warps : {2 * widest, 4 * widest, 8}) {
      if (warps * warp_threads > conv::gemm_most_threads) continue;
      offer(parts_of(warps_across, tiles), warps, conv::few_fragments);
      if (gemm.has_spare_registers) offer(parts_of(warps_across, tiles), warps, conv::many_fragments);
    }
  }
  return tilings;
}

// A window's patches are gathered one vector at a time, which only a first layer's few channels repay.
bool suits_gemm_forward(const Convolution& shape) {
  constexpr int deepest_patch = 512;
  return shape.pass == Pass::forward && has_16_bits(shape) && shape.groups == 1 &&
         (shape.window.taps() == 1 || shape.window.taps() * shape.channels <= deepest_patch);
}

void gemm_forward(Match& match, const NativeTarget& target) {
  const op::Convolve& convolve = *match.take<op::Convolve>();
  const Convolution& shape = convolve.shape;
  const Run before = match.take_run_before(convolve.input);
  const Run after = match.take_run_after(convolve.output);
  conv::Forward task{
      .geometry = geometry_of(match, shape),
      .input = match.read_dense(before.source),
      .weights = match.read(convolve.weights),
      .output = after.links.empty() ? match.write(convolve.output) : match.write_if_stored(convolve.output),
      .statistics = take_statistics(match, convolve.output, convolve.shape.filters)};
  if (!before.links.empty()) {
    match.require(shape.is_gemm() && has_channels(match, convolve.input, shape.channels));
    task.before = activation_of(match, before);
    task.before.input = task.input;
  }
  if (!after.links.empty()) {
    task.after = activation_of(match, after);
    match.require(has_channels(match, convolve.output, shape.filters) && task.after.output != nullptr &&
                  task.after.gate == nullptr);
  }
  const Gemm gemm{.k = shape.window.taps() * shape.channels,
                  .n = shape.filters,
                  .tensors = task.before.residual != nullptr ? 2 : 1,
                  .has_spare_registers = shape.is_gemm() && before.links.empty()};
  offer_tilings(
      match, target, task, [=] { return gemm_tilings(shape, gemm, target); }, conv::gemm_forward);
}

bool suits_gemm_backward(const Convolution& shape) {
  return shape.pass != Pass::forward && has_16_bits(shape) && shape.is_gemm();
}

const op::Convolve* take_pass(Match& match, Pass wanted) {
  return match.take<op::Convolve>([&](const op::Convolve& any) { return any.shape.pass == wanted; });
}

// A data gradient, with the norm's last step before it, and the first steps of the layer before after it.
conv::Backward take_data_gradient(Match& match, const op::Convolve& convolve) {
  conv::Backward task{.geometry = geometry_of(match, convolve.shape),
                      .weights = match.read(convolve.weights)};
  take_norm_gradient(match, convolve, task);
  const Run after = match.take_run_after(convolve.input);
  Pattern pattern(match, after);
  const GradientSteps steps = gradient_steps(match, pattern, after.source);
  const auto* sums =
      match.take<op::ChannelSums>([&](const op::ChannelSums& any) { return any.gradient == after.result(); });
  task.dinput = match.write_dense(after.result());
  if (after.links.empty() && sums == nullptr) return task;
  task.after = gradient_sum(match, steps, sums);
  if (sums != nullptr) task.after.scratch = partial_sums(match, convolve.shape.channels);
  match.require(has_channels(match, convolve.input, convolve.shape.channels) && steps.gate == no_tensor &&
                task.after.dinput == nullptr);
  // Another block may still be loading the second share as the output's gradient.
  if (const Run before = run_before(match.graph(), convolve.output, [](int) { return true; });
      steps.second != convolve.output && std::ranges::count(before.links, steps.second, &Link::from) == 0) {
    match.may_overwrite(after.result(), steps.second);
  }
  return task;
}

void gemm_backward(Match& match, const NativeTarget& target) {
  const op::Convolve* convolve = take_pass(match, Pass::data_gradient);
  if (convolve == nullptr) return;
  const Convolution& shape = convolve->shape;
  conv::Backward task = take_data_gradient(match, *convolve);
  const bool has_prologue = task.before.input != nullptr;
  if (has_prologue) {
    task.before.dinput = match.write(convolve->output);
    match.may_overwrite(convolve->output, match.graph().producer<op::Step>(convolve->output)->operand);
  }
  const Gemm gemm{.k = shape.filters,
                  .n = shape.channels,
                  .tensors = has_prologue ? 2 : 1,
                  .one_tile_across = has_prologue};
  offer_tilings(
      match, target, task, [=] { return gemm_tilings(shape, gemm, target); }, conv::gemm_backward);
}

bool suits_both_gradients(const Convolution& shape) {
  return suits_gemm_backward(shape) && shape.channels <= conv::both_gradients_channels &&
         shape.filters <= conv::both_gradients_filters;
}

std::vector<Tiling> both_gradients_tilings(const Convolution& shape, const NativeTarget& target) {
  const conv::BothGradientsLayout layout(shape.channels, shape.filters);
  Tiling tiling{{conv::both_gradients_threads, static_cast<int>(layout.end) * layers::vector_bytes,
                 conv::both_gradients_threads}};
  if (wave(tiling.block, target) == 0) return {};
  const int rows = shape.images * shape.height * shape.width;
  tiling.blocks = balanced(parts_of(rows, static_cast<int>(layout.tile_rows)), wave(tiling.block, target));
  return {tiling};
}

void both_gradients(Match& match, const NativeTarget& target) {
  const op::Convolve* convolve = take_pass(match, Pass::data_gradient);
  const op::Convolve* of_weights = take_pass(match, Pass::weight_gradient);
  if (convolve == nullptr || of_weights == nullptr || !of_weights->shape.is_gemm()) return;
  const Convolution& shape = convolve->shape;
  const Run before = match.take_run_before(of_weights->input);
  const void* input = match.read_dense(before.source);
  const layers::Pointwise pointwise = read_pointwise(match, before);
  conv::Backward task = take_data_gradient(match, *convolve);
  task.input = input;
  task.pointwise = pointwise;
  match.require(task.before.input != nullptr && layers::is_clamp(pointwise.function) &&
                task.after.from.pointwise.function == Function::identity &&
                (before.links.empty() || has_channels(match, before.source, shape.channels)));
  task.partial_dweights =
      static_cast<float*>(match.scratch(layers::summing_blocks * shape.weight_values() * 4));
  offer_tilings<conv::Backward>(
      match, target, task, [=] { return both_gradients_tilings(shape, target); }, conv::both_gradients,
      [shape, dweights = match.write_at_finish(of_weights->weights)](const conv::Backward& done,
                                                                     cudaStream_t stream) {
        conv::add_weight_chunks(done.partial_dweights, done.tiling.blocks, 1,
                                static_cast<int>(shape.weight_values()), dweights, stream);
      });
}

}  // namespace

std::vector<NativeKernel> gemm_kernels(const NativeTarget& target) {
  if (target.card.architecture < kernels::ampere) return {};
  return {{"gemm_forward", suits_gemm_forward, gemm_forward},
          {"gemm_backward", suits_gemm_backward, gemm_backward},
          {"both_gradients", suits_both_gradients, both_gradients}};
}

}  // namespace cnnbench::providers::native
