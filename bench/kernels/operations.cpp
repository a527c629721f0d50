#include "bench/kernels/operations.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

namespace cnnbench::bench {
namespace {

using cudnn::Action;
using cudnn::Operation;

struct OwnKernel {
  const char* name;
  int flops_per_value;  // nominal: memory bounds all of them
};

const OwnKernel* own_kernel(Action action) {
  static const std::map<Action, OwnKernel> kernels{
      {Action::load_images, {"load", 0}},
      {Action::statistics, {"statistics", 3}},
      {Action::activate, {"activate", 3}},
      {Action::recompute, {"recompute", 3}},
      {Action::max_pool, {"max_pool", 4}},
      {Action::average_pool, {"average_pool", 1}},
      {Action::loss, {"loss", 5}},
      {Action::add_gradients, {"add_gradients", 1}},
      {Action::average_pool_gradient, {"average_pool_gradient", 1}},
      {Action::sum_gradient, {"sum_gradient", 4}},
      {Action::norm_gradient, {"norm_gradient", 4}},
      {Action::max_pool_gradient, {"max_pool_gradient", 1}}};
  const auto found = kernels.find(action);
  return found != kernels.end() ? &found->second : nullptr;
}

Shape swept_shape(const Operation& operation, const Network& network) {
  if (operation.layer == network_input) return network.image;
  const Layer& layer = network.layers.at(operation.layer);
  const bool pooled = operation.action == Action::sum_gradient && layer.pooling == Pooling::max;
  return pooled ? layer.output_shape : layer.product_shape;
}

std::string shape_text(const Shape& shape) {
  return fmt::format("{}x{}x{}", shape.channels, shape.height, shape.width);
}

}  // namespace

std::string operation_name(const Operation& operation) {
  constexpr std::array passes{"forward", "data_gradient", "weight_gradient"};
  if (operation.action == Action::convolve) return passes.at(static_cast<std::size_t>(operation.pass));
  const OwnKernel* kernel = own_kernel(operation.action);
  return kernel != nullptr && !operation.only_for_probe ? kernel->name : "";
}

std::string operation_shape(const Operation& operation, const Network& network) {
  if (operation.action != Action::convolve) return shape_text(swept_shape(operation, network));
  const Layer& layer = network.layers.at(operation.layer);
  if (layer.linear) return fmt::format("{} -> {}", layer.input_shape.values(), layer.product_shape.channels);
  return fmt::format("{0} -> {1}, {2}x{2} stride {3}", shape_text(layer.input_shape),
                     shape_text(layer.product_shape), layer.window.size, layer.window.stride);
}

std::vector<Operation> distinct_operations(const Network& network, Precision precision, int images) {
  const cudnn::Program program = cudnn::build_program({network, precision}, images, {});
  std::vector<Operation> distinct;
  std::set<std::string> seen;
  for (const Operation& operation : program.operations) {
    std::string kind = operation_name(operation);
    if (kind.empty()) continue;
    kind += operation_shape(operation, network);
    for (const cudnn::Buffer buffer : operation.buffers()) kind += buffer == cudnn::no_buffer ? '-' : '+';
    if (seen.insert(kind).second) distinct.push_back(operation);
  }
  return distinct;
}

Cost operation_cost(const Operation& operation, const cudnn::Program& program,
                    const cudnn::NetworkLayout& layout, int images) {
  const Network& network = layout.network();
  const double batch = images;
  if (operation.action == Action::convolve) {
    const Layer& layer = network.layers.at(operation.layer);
    const double element = kernels::layers::element_bytes(layout.element());
    // A stride wider than the window leaves some of the input unread.
    const std::int64_t windows = layer.multiply_adds() / layer.product_shape.channels;
    const auto activations =
        static_cast<double>(std::min(layer.input_shape.values(), windows) + layer.product_shape.values());
    const auto weights = static_cast<double>(network.parameters.at(layer.weight).size);
    return {
        2 * batch * static_cast<double>(layer.multiply_adds()),
        batch * activations * element + weights * (operation.is_weight_gradient() ? sizeof(float) : element)};
  }

  const double values = batch * static_cast<double>(swept_shape(operation, network).values());
  Cost cost{.flops = values * own_kernel(operation.action)->flops_per_value};
  const auto add_pass_over = [&](cudnn::Buffer buffer) {
    if (buffer != cudnn::no_buffer && buffer != operation.scratch) {
      cost.bytes += static_cast<double>(program.buffer_bytes.at(buffer));
    }
  };
  for (const cudnn::Buffer buffer : operation.buffers()) add_pass_over(buffer);
  if (operation.action == Action::load_images) cost.bytes += values * sizeof(float);
  // A norm's gradient is written over the product that it reads.
  const bool overwrites =
      operation.action == Action::norm_gradient || operation.action == Action::max_pool_gradient;
  if (overwrites && operation.slopes != cudnn::no_buffer) add_pass_over(operation.product);
  return cost;
}

}  // namespace cnnbench::bench
