#include "engine/cudnn/launcher.h"

#include "kernels/layers/activation.h"
#include "kernels/layers/batch.h"

namespace cnnbench::cudnn {

namespace layers = kernels::layers;

std::int64_t Launcher::map_bytes(const NetworkLayout& layout) {
  std::size_t places = 0;
  for (int layer = 0; layer < std::ssize(layout.network().layers); ++layer) {
    for (const Fold fold : layout.possible_folds(layer)) {
      NetworkLayout folded = layout;
      folded.set_fold(layer, fold);
      const FoldMaps maps = fold_maps(folded, layer);
      places += maps.stored_of_folded.size() + maps.folded_of_stored.size();
    }
  }
  return static_cast<std::int64_t>(places * sizeof(int));
}

Launcher::Launcher(const StepPlan& plan, const Model& model, gpu::MemoryLedger& ledger, cudaStream_t stream)
    : plan_(plan), layout_(plan.layout), model_(model), arena_(ledger, plan.arena.bytes) {
  const auto uploaded = [&](const std::vector<int>& places) {
    gpu::DeviceBuffer<int> buffer(ledger, std::ssize(places));
    buffer.upload(places, stream);
    return buffer;
  };
  for (int layer = 0; layer < std::ssize(layout_.network().layers); ++layer) {
    if (!layout_.fold(layer).any()) continue;
    const FoldMaps maps = fold_maps(layout_, layer);
    fold_maps_[layer] = {uploaded(maps.stored_of_folded), uploaded(maps.folded_of_stored), maps.copies};
  }
}

void Launcher::launch(const Operation& operation, const kernels::Step& step, cudaStream_t stream) const {
  const int layer = operation.layer;
  const int images = step.batch;
  switch (operation.action) {
    case Action::load_images:
      return layers::load_images(step, layout_.element(), layout_.output(layer), at(operation.output),
                                 stream);
    case Action::fold_weights:
      return fold_weights(operation, stream);
    case Action::convolve:
      return convolve(operation, images, stream);
    case Action::statistics:
      return statistics(operation, images, stream);
    case Action::activate:
    case Action::recompute:
      return activate(operation, images, stream);
    case Action::max_pool:
      return layers::max_pool(
          {max_pool_shape(layer, images), at(operation.product), affine(layer, operation.factors),
           at(operation.residual), at(operation.output), at<std::uint8_t>(operation.mask),
           at<std::uint8_t>(operation.winners), at(operation.winning_products)},
          stream);
    case Action::average_pool:
      return layers::average_pool(average_pool_shape(layer, images), at(operation.input),
                                  at(operation.output), stream);
    case Action::loss:
      return layers::cross_entropy(step,
                                   {layout_.element(), layout_.output(layer).channels, at(operation.input),
                                    model_.device_loss_scale(), at(operation.output)},
                                   stream);
    case Action::average_pool_gradient:
      return layers::average_pool_gradient(average_pool_shape(layer, images), at(operation.gradient),
                                           at(operation.output), stream);
    case Action::add_gradients:
    case Action::sum_gradient:
      return sum_gradient(operation, images, stream);
    case Action::norm_gradient:
      return layers::norm_gradient(
          {product_matrix(layer, images), at(operation.gradient), at<std::uint8_t>(operation.mask),
           at<float>(operation.slopes), at(operation.product)},
          stream);
    case Action::max_pool_gradient:
      return layers::max_pool_gradient(
          {max_pool_shape(layer, images), at(operation.gradient), at<std::uint8_t>(operation.winners),
           at<float>(operation.slopes), at(operation.product), at(operation.residual)},
          stream);
    case Action::await_weight_gradient:
    case Action::show:
      throw std::logic_error("an operation that launches nothing");
  }
}

void Launcher::fold_weights(const Operation& operation, cudaStream_t stream) const {
  const gpu::DeviceBuffer<int>& places = fold_maps_.at(operation.layer).stored_of_folded;
  layers::indexed_sum({places.data(), 1, static_cast<int>(places.size())},
                      model_.parameter(layer_at(operation.layer).weight), layout_.element(),
                      at(operation.weights), stream);
}

void Launcher::convolve(const Operation& operation, int images, cudaStream_t stream) const {
  const int variable = layer_at(operation.layer).weight;
  const bool folded = operation.weights != no_buffer;
  void* stored =
      operation.is_weight_gradient() ? model_.gradient(variable) : model_.rounded_parameter(variable);
  plan_.convolutions.at(layout_.convolution(operation.layer, operation.pass, images))
      ->run({at(operation.input), folded ? at(operation.weights) : stored, at(operation.product),
             at(operation.scratch)},
            stream);
  if (folded && operation.is_weight_gradient()) {
    const DeviceFoldMaps& maps = fold_maps_.at(operation.layer);
    const auto count = static_cast<int>(maps.folded_of_stored.size() / maps.copies);
    layers::indexed_sum({maps.folded_of_stored.data(), maps.copies, count}, at<float>(operation.weights),
                        kernels::Element::f32, stored, stream);
  }
}

void Launcher::statistics(const Operation& operation, int images, cudaStream_t stream) const {
  const Layer& layer = layer_at(operation.layer);
  const BatchNorm& norm = layer.norm.value();
  layers::batch_statistics({.matrix = product_matrix(operation.layer, images),
                            .product = at(operation.product),
                            .product_bias = layer.bias ? model_.parameter(*layer.bias) : nullptr,
                            .weight = model_.parameter(norm.weight),
                            .bias = model_.parameter(norm.bias),
                            .epsilon = static_cast<float>(BatchNorm::epsilon),
                            .momentum = static_cast<float>(BatchNorm::momentum),
                            .running_mean = model_.statistic(norm.running_mean),
                            .running_variance = model_.statistic(norm.running_variance),
                            .factors = factors(operation.layer, operation.factors),
                            .scratch = at(operation.scratch)},
                           stream);
}

void Launcher::activate(const Operation& operation, int images, cudaStream_t stream) const {
  const layers::NormFactors shortcut = factors(operation.layer, operation.residual_factors);
  layers::activate({.matrix = product_matrix(operation.layer, images),
                    .product = at(operation.product),
                    .affine = affine(operation.layer, operation.factors),
                    .residual = at(operation.residual),
                    .residual_affine = {shortcut.scale, shortcut.shift},
                    .relu = layer_at(operation.layer).relu,
                    .output = at(operation.output),
                    .mask = at<std::uint8_t>(operation.mask)},
                   stream);
}

void Launcher::sum_gradient(const Operation& operation, int images, cudaStream_t stream) const {
  const Layer& layer = layer_at(operation.layer);
  const bool spread = operation.action == Action::sum_gradient && layer.pooling == Pooling::global_average;
  const Layout summed = spread ? layout_.product(operation.layer) : layout_.output(operation.layer);
  layers::GradientSum task{.matrix = matrix_of(summed, layout_.element(), images),
                           .first = at(operation.gradient),
                           .second = at(operation.second),
                           .second_sampling = {operation.second_sampling, summed.height, summed.width},
                           .mask = at<std::uint8_t>(operation.mask),
                           .gradient = at(operation.output),
                           .scratch = at(operation.scratch),
                           .product = at(operation.product),
                           .factors = factors(operation.layer, operation.factors),
                           .norm_rows = product_matrix(operation.layer, images).rows,
                           .slopes = at<float>(operation.slopes)};
  if (task.scratch != nullptr) {
    task.bias_gradient = model_.gradient(layer.norm ? layer.norm->bias : layer.bias.value());
    if (layer.norm) task.weight_gradient = model_.gradient(layer.norm->weight);
  }
  layers::sum_gradient(task, stream);
}

layers::NormFactors Launcher::factors(int layer, Buffer buffer) const {
  auto* first = at<float>(buffer);
  if (first == nullptr) return {};
  const std::int64_t channels = layout_.product(layer).channels;
  return {first, first + channels, first + 2 * channels, first + 3 * channels};
}

layers::Affine Launcher::affine(int layer, Buffer factors_buffer) const {
  const layers::NormFactors norm = factors(layer, factors_buffer);
  if (norm.scale != nullptr) return {norm.scale, norm.shift};
  const std::optional<int>& bias = layer_at(layer).bias;
  return {nullptr, bias ? model_.parameter(*bias) : nullptr};
}

layers::Matrix Launcher::product_matrix(int layer, int images) const {
  return matrix_of(layout_.product(layer), layout_.element(), images);
}

layers::PoolShape Launcher::max_pool_shape(int layer, int images) const {
  const auto [size, stride, padding] = layer_at(layer).pool_window;
  return {layout_.element(), images, layout_.product(layer), layout_.output(layer), size, stride, padding};
}

layers::AveragePool Launcher::average_pool_shape(int layer, int images) const {
  const Layout product = layout_.product(layer);
  return {layout_.element(), images, product.height * product.width, product.channels};
}

}  // namespace cnnbench::cudnn
