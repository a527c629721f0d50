// Networks for what the cudnn engine does specially, beside those of tests/faults.
#pragma once

#include <string>

#include "engine/runtime/graph_engine.h"
#include "network/models/parts.h"

namespace cnnbench::runtime {

// As the ResNets: a pooled stem, then a projected, a plain and a strided block.
inline Workload bottleneck_resnet(int width = 4) {
  using models::convolution_norm;
  using models::padded;
  NetworkBuilder net({3, 24, 24});
  ValueId x = net.relu(convolution_norm(net, "stem", network_input, {2 * width, padded(7, 2)}));
  x = net.max_pool(x, padded(3, 2));
  for (int block = 0; block < 3; ++block) {
    const std::string name = "block" + std::to_string(block);
    const int stride = block == 2 ? 2 : 1;
    const ValueId shortcut =
        block == 1 ? x : convolution_norm(net, name + ".down", x, {4 * width, padded(1, stride)});
    x = net.relu(convolution_norm(net, name + ".first", x, {width}));
    x = net.relu(convolution_norm(net, name + ".second", x, {width, padded(3, stride)}));
    x = net.relu(net.add(convolution_norm(net, name + ".third", x, {4 * width}, 0.1), shortcut));
  }
  return {.name = "bottlenecks",
          .network = net.finish({net.bias(net.linear("fc", net.global_average_pool(x), 10))})};
}

// What random networks seldom meet: sums over several blocks of pixels, groups of whole vectors, a gate
// written into a concat, two gradients that are both slices, and a slice of channels.
inline Workload rare_fusions() {
  using models::padded;
  NetworkBuilder net({1, 17, 18});
  const ValueId wide = net.relu(net.batch_norm("norm", net.convolution("wide", network_input, {256})));
  const ValueId pooled = net.convolution("excite", net.global_average_pool(wide), {256, {}, 256});
  const ValueId narrow = net.convolution(
      "narrow", net.multiply(wide, net.activation(pooled, ops::Function::sigmoid)), {16, {}, 2});
  const ValueId scaled = net.relu(net.scale("scale", net.bias(narrow), 0.5));
  const ValueId gated = net.multiply(scaled, net.global_average_pool(narrow));
  const ValueId joined = net.concat({scaled, gated, scaled, net.max_pool(gated, padded(3))});
  const ValueId sliced = net.node({}, ops::View::slice(net.shape(joined), Axis::channels, 8, 11), {joined});
  return {.name = "rare fusions",
          .network = net.finish({net.add(net.convolution("head", joined, {11}), sliced)})};
}

// Three launches: a stem, and two 3x3 layers that each have a 1x1 one after them. The first of those adds a
// residual, and the second writes the outputs.
inline Workload chained_layers(int narrow, int wide, bool stores_between) {
  using models::convolution_norm;
  NetworkBuilder net({3, 11, 13});
  const ValueId x = net.relu(convolution_norm(net, "stem", network_input, {wide, models::padded(3)}));
  const ValueId between = net.relu(convolution_norm(net, "narrow", x, {narrow, models::padded(3)}));
  ValueId y = net.relu(net.add(convolution_norm(net, "widen", between, {wide}), x));
  y = net.activation(convolution_norm(net, "down", y, {narrow, models::padded(3, 2)}), ops::Function::silu);
  std::vector outputs{net.bias(net.convolution("head", y, {12}))};
  if (stores_between) outputs.push_back(between);
  return for_inference({.name = "chained layers", .network = net.finish(outputs)});
}

inline EngineConfig config_for(const Workload& workload, Precision precision, Schedule schedule) {
  return {
      .workload = &workload, .precision = precision, .schedule = schedule, .seed = 5, .learning_rate = 0.05};
}

inline std::int64_t least_memory(const EngineConfig& config) {
  return GraphEngine::working_bytes(config) +
         config.schedule.local_images() * config.workload->network.bytes_per_image();
}

}  // namespace cnnbench::runtime
