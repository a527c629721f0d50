#include "kernels/conv/toeplitz.h"

#include "engine/providers/native/native.h"

namespace cnnbench::providers::native {
namespace {

using conv::Toeplitz;

bool has_a_large_depthwise_window(const Convolution& shape) {
  const auto fits = [](const WindowAxis& axis) {
    return axis.stride == 1 && axis.span() <= Toeplitz::longest_span;
  };
  constexpr int fewest_taps = 10;
  return has_16_bits(shape) && shape.groups == shape.channels && shape.groups == shape.filters &&
         fits(shape.window.rows) && fits(shape.window.columns) &&
         shape.window.rows.size <= Toeplitz::most_rows && shape.window.taps() >= fewest_taps;
}

Toeplitz task_of(const Match& match, const Convolution& shape, const kernels::BlockShape& block,
                 const NativeTarget& target) {
  Toeplitz task{.problem = problem_of(shape),
                .shared_bytes = padded_shared_bytes(block.shared_bytes, target.card, target.shared_limit)};
  task.blocks = balanced(task.tiles(), std::max(wave(block, target) / task.slices(), 1));
  task.problem.images = match.images();
  return task;
}

void match_toeplitz(Match& match, const NativeTarget& target) {
  const op::Convolve& convolve = *match.take<op::Convolve>();
  const int channels = convolve.shape.channels;
  const Run before = match.take_run_before(convolve.source());
  const TensorType& source = match.type(before.source);
  match.require(step_list(match, before).empty() && source.shape == match.type(convolve.source()).shape &&
                source.has_pitch() && source.padded_channels == channels &&
                has_channels(match, convolve.result(), channels));
  Toeplitz task = task_of(match, convolve.shape, Toeplitz::block, target);
  task.input = match.read(before.source);
  task.input_pitch = static_cast<int>(source.pixel_stride);
  task.used_channels = source.shape.channels;
  take_fused_epilogue(match, convolve.result(), channels, task.epilogue);
  const void* weights = match.read_to_pack(convolve.weights);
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

void match_gradient(Match& match, const NativeTarget& target) {
  const op::Convolve& convolve = *match.take<op::Convolve>();
  const Convolution& shape = convolve.shape;
  kernels::BlockShape block = conv::ToeplitzGradient::block;
  conv::ToeplitzGradient task{.of = task_of(match, shape, block, target),
                              .dweights = match.write<float>(convolve.weights)};
  std::tie(task.of.input, task.of.input_pitch) = take_operand(match, convolve.input, shape.channels);
  std::tie(task.doutput, task.doutput_pitch) = take_operand(match, convolve.output, shape.filters);
  match.require(fits_32_bits(match) && wave(block, target) > 0);
  block.shared_bytes = task.of.shared_bytes;
  match.offer_each([=] {
    return std::vector<compile::Candidate>{{.run =
                                                [own = task](const Call& call) mutable {
                                                  own.partial_dweights = static_cast<float*>(call.workspace);
                                                  conv::toeplitz_gradient(own, call.stream);
                                                },
                                            .workspace_bytes = 4 * task.of.blocks * shape.weight_values(),
                                            .block = block}};
  });
}

}  // namespace

std::vector<NativeKernel> toeplitz_kernels(const NativeTarget& target) {
  if (target.card.architecture < kernels::ampere) return {};
  return {{"toeplitz",
           [](const Convolution& shape) {
             return shape.pass != Pass::weight_gradient && has_a_large_depthwise_window(shape);
           },
           match_toeplitz},
          {"toeplitz_wgrad",
           [](const Convolution& shape) {
             return shape.pass == Pass::weight_gradient && has_a_large_depthwise_window(shape);
           },
           match_gradient}};
}

}  // namespace cnnbench::providers::native
