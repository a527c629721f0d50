#include "kernels/layers/pooled_layers.h"

#include <fmt/core.h>

#include "engine/providers/native/native.h"

namespace cnnbench::providers::native {
namespace {

using layers::PooledLayers;

bool is_small_layer(const Convolution& shape) {
  const int most_channels = PooledLayers::most_threads * layers::vector_lanes(shape.element());
  // All the weights are read once for each image.
  constexpr int most_weights = 1 << 19;
  return shape.pass == Pass::forward && shape.is_gemm() && shape.height * shape.width == 1 &&
         std::max(shape.channels, shape.filters) <= most_channels &&
         shape.channels * shape.filters <= most_weights;
}

std::vector<PooledLayers::Tiling> tilings_of(PooledLayers task, const NativeTarget& target) {
  int widest = task.image.channels;
  for (const layers::PooledLayer& layer : std::span(task.at, task.count))
    widest = std::max(widest, layer.filters);
  std::vector<PooledLayers::Tiling> tilings;
  for (const int parts : {1, 2, 4, 8}) {
    // Clusters serve to fill a card that the images alone would not.
    if (parts > 1 && (!has_hoppers_instructions(target) || parts * task.images > 2 * target.card.count))
      break;
    for (int threads = 256; threads <= PooledLayers::most_threads; threads *= 2) {
      for (const bool keeps_weights : {true, false}) {
        task.tiling = {threads, parts, keeps_weights};
        const kernels::BlockShape block{threads, layers::PooledLayout(task).shared_bytes,
                                        PooledLayers::most_threads};
        if (widest <= threads * layers::vector_lanes(task.image.element) && wave(block, target) > 0)
          tilings.push_back(task.tiling);
      }
    }
  }
  return tilings;
}

// The product of the pool's input and the gate, with the steps after it, if the region has that.
void take_gated(Match& match, TensorId image, TensorId gate, PooledLayers& task) {
  const auto* product = match.take<op::Step>([&](const op::Step& any) {
    return any.does == op::Step::Kind::binary && any.op == op::BinaryOperator::multiply &&
           any.input == image && any.operand == gate;
  });
  if (product == nullptr) return;
  match.takes_quantized_tensors();
  const TensorId result = take_fused_epilogue(
      match, product->output, task.image.channels, task.gated,
      match.element() == kernels::Element::f16 ? kernels::Repertoire::int8 : kernels::Repertoire::common);
  match.require(match.type(gate).shape.channels == match.type(image).shape.channels &&
                std::ranges::none_of(task.gated, [](const auto& step) { return step.operand.is_outputs; }));
  if (match.stores(result)) match.may_overwrite(result, image);
}

void match_pooled_layers(Match& match, const NativeTarget& target) {
  const auto* convolve = match.take<op::Convolve>();
  const auto* sums = match.take_producer<op::ImageSums>(convolve->input);
  if (sums == nullptr || sums->weights != no_tensor) return;
  PooledLayers task{.image = {match.element(), static_cast<int>(match.type(sums->input).shape.area()),
                              convolve->shape.channels},
                    .images = match.graph().images,
                    .input = match.read_dense(sums->input),
                    .factor = sums->factor,
                    .cursor = cursor_for_outputs(match)};
  TensorId result = no_tensor;
  while (convolve != nullptr) {
    const Convolution& shape = convolve->shape;
    match.require(has_channels(match, convolve->input, shape.channels) &&
                  has_channels(match, convolve->output, shape.filters));
    layers::PooledLayer& layer = task.at[task.count++];
    layer = {match.read(convolve->weights), nullptr, shape.filters,
             match.type(convolve->output).shape.channels};
    result = take_fused_epilogue(match, convolve->output, shape.filters, layer.steps);
    layer.bias = take_bias(layer.steps);
    const auto is_next = [&](const op::Convolve& any) {
      return any.input == result && is_small_layer(any.shape);
    };
    convolve = task.count < PooledLayers::most ? match.take<op::Convolve>(is_next) : nullptr;
  }
  take_gated(match, sums->input, result, task);
  match.require(fits_32_bits(match));
  match.offer_each([=, images = match.images()] {
    std::vector<compile::Candidate> candidates;
    for (const PooledLayers::Tiling& tiling : tilings_of(task, target)) {
      PooledLayers own = task;
      own.tiling = tiling;
      own.images = images;
      candidates.push_back({.run = [own](const Call& call) { layers::pooled_layers(own, call.stream); },
                            .variant = fmt::format("{}x{} threads", tiling.parts, tiling.threads)});
    }
    return candidates;
  });
}

}  // namespace

std::vector<NativeKernel> pooled_kernels(const NativeTarget& /*target*/) {
  return {{"pooled_layers", is_small_layer, match_pooled_layers}};
}

}  // namespace cnnbench::providers::native
