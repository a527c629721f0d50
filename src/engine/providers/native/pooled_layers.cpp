#include "kernels/layers/pooled_layers.h"

#include "engine/providers/native/native.h"

namespace cnnbench::providers::native {
namespace {

bool is_small_layer(const Convolution& shape) {
  const int most_channels = layers::pooled_threads * layers::vector_lanes(shape.element());
  // Every block reads all the weights.
  constexpr int most_weights = 1 << 19;
  return shape.pass == Pass::forward && shape.is_gemm() && shape.height * shape.width == 1 &&
         std::max(shape.channels, shape.filters) <= most_channels &&
         shape.channels * shape.filters <= most_weights;
}

void match_pooled_layers(Match& match, const NativeTarget& /*target*/) {
  const auto* convolve = match.take<op::Convolve>();
  const auto* sums = match.take_producer<op::ImageSums>(convolve->input);
  if (sums == nullptr || sums->weights != no_tensor) return;
  layers::PooledLayers task{.image = {match.element(), static_cast<int>(match.type(sums->input).shape.area()),
                                      convolve->shape.channels},
                            .images = match.images(),
                            .input = match.read_dense(sums->input),
                            .factor = sums->factor,
                            .cursor = cursor_for_outputs(match)};
  while (convolve != nullptr) {
    const Convolution& shape = convolve->shape;
    match.require(has_channels(match, convolve->input, shape.channels) &&
                  has_channels(match, convolve->output, shape.filters));
    layers::PooledLayer& layer = task.at[task.count++];
    layer = {match.read(convolve->weights), shape.filters, match.type(convolve->output).shape.channels};
    const TensorId result = take_fused_epilogue(match, convolve->output, shape.filters, layer.steps);
    const auto is_next = [&](const op::Convolve& any) {
      return any.input == result && is_small_layer(any.shape);
    };
    convolve = task.count < layers::PooledLayers::most ? match.take<op::Convolve>(is_next) : nullptr;
  }
  match.require(fits_32_bits(match));
  match.offer([task](const Call& call) { layers::pooled_layers(task, call.stream); });
}

}  // namespace

std::vector<NativeKernel> pooled_kernels(const NativeTarget& /*target*/) {
  return {{"pooled_layers", is_small_layer, match_pooled_layers}};
}

}  // namespace cnnbench::providers::native
