#include "kernels/conv/toeplitz.h"

#include "engine/providers/native/native.h"

namespace cnnbench::providers::native {
namespace {

using conv::Toeplitz;

bool suits_toeplitz(const Convolution& shape) {
  const auto fits = [](const WindowAxis& axis) {
    return axis.stride == 1 && axis.span() <= Toeplitz::longest_span;
  };
  constexpr int fewest_taps = 10;
  return shape.pass != Pass::weight_gradient && has_16_bits(shape) && shape.groups == shape.channels &&
         shape.groups == shape.filters && fits(shape.window.rows) && fits(shape.window.columns) &&
         shape.window.rows.size <= Toeplitz::most_rows && shape.window.taps() >= fewest_taps;
}

void match_toeplitz(Match& match, const NativeTarget& target) {
  const op::Convolve& convolve = *match.take<op::Convolve>();
  const int channels = convolve.shape.channels;
  const Run before = match.take_run_before(convolve.source());
  const TensorType& source = match.type(before.source);
  match.require(step_list(match, before).empty() && source.shape == match.type(convolve.source()).shape &&
                source.has_pitch() && source.padded_channels == channels &&
                has_channels(match, convolve.result(), channels));
  Toeplitz task{
      .problem = problem_of(convolve.shape),
      .shared_bytes = padded_shared_bytes(Toeplitz::block.shared_bytes, target.card, target.shared_limit),
      .input = match.read(before.source),
      .input_pitch = static_cast<int>(source.pixel_stride),
      .used_channels = source.shape.channels};
  take_fused_epilogue(match, convolve.result(), channels, task.epilogue);
  const void* weights = match.read_to_pack(convolve.weights);
  task.blocks = balanced(task.tiles(), std::max(wave(Toeplitz::block, target) / task.slices(), 1));
  task.problem.images = match.images();
  match.require(fits_32_bits(match));
  match.goes(compile::Direction::either);
  const auto bound = [task](const Call& call) {
    Toeplitz own = task;
    own.packed_weights = call.constants;
    own.backwards = call.backwards;
    return own;
  };
  match.offer_each([=] {
    return std::vector<compile::Candidate>{
        {.run = [=](const Call& call) { conv::toeplitz(bound(call), call.stream); },
         .constant_bytes = task.packed_weight_bytes(),
         .prepare = [=](const Call& call) { conv::pack_toeplitz(bound(call), weights, call.stream); },
         .block = kernels::BlockShape{Toeplitz::block.threads, task.shared_bytes,
                                      Toeplitz::block.budgeted_threads}}};
  });
}

}  // namespace

std::vector<NativeKernel> toeplitz_kernels(const NativeTarget& target) {
  if (target.card.architecture < kernels::ampere) return {};
  return {{"toeplitz", suits_toeplitz, match_toeplitz}};
}

}  // namespace cnnbench::providers::native
