#include "compile/passes/recomputation.h"

#include <algorithm>

namespace cnnbench::compile {
namespace {

// Goes back through a gate, an activation and an affine group. A norm, a gate and an activation without a
// mask each keep their input for their own backward pass.
std::optional<ValueId> kept_source(const Network& network, const std::vector<std::optional<Home>>& homes,
                                   ValueId value) {
  std::optional<ValueId> source;
  if (const Node& node = network[value]; node.is<ops::Multiply>() && !homes[value]) {
    const auto is_gate = [&](int side) {
      return network[node.inputs[side]].shape == Shape{node.shape.channels, 1, 1} &&
             network[node.inputs[1 - side]].shape == node.shape;
    };
    if (!is_gate(0) && !is_gate(1)) return std::nullopt;
    source = value = node.inputs[is_gate(0) ? 1 : 0];
  }
  if (homes[value]) return source;
  if (const auto* activation = network[value].as<ops::Activation>()) {
    value = network[value].inputs.front();
    if (source || !has_mask(activation->function)) source = value;
  }
  const std::optional<AffineGroup> group = group_ending_at(network, value);
  // An activation's backward pass may keep the result of a bias. Starting before it would keep two tensors.
  return group && !homes[value] && (group->norm || (source && group->scale)) ? group->input : source;
}

}  // namespace

// Recomputing the first third, by size, makes up for the masks and the gradients, which PyTorch does not hold
// at its peak. The first values are the largest, so they take the fewest launches.
std::vector<std::optional<ValueId>> choose_recomputations(const NetworkLayout& layout,
                                                          const std::vector<std::optional<Home>>& homes,
                                                          bool all) {
  const Network& network = layout.network();
  std::vector<std::optional<ValueId>> sources(network.size());
  std::int64_t total = 0;
  for (ValueId value = 0; value < network.size(); ++value) {
    const auto is_convolution = [&](ValueId reader) { return layout.is_convolution(reader); };
    if (network[value].shape.area() == 1 || std::ranges::none_of(network[value].readers, is_convolution))
      continue;
    sources[value] = kept_source(network, homes, value);
    if (sources[value]) total += layout.of(value).image_values();
  }
  std::int64_t so_far = 0;
  for (ValueId value = 0; value < network.size() && !all; ++value) {
    if (sources[value]) so_far += layout.of(value).image_values();
    if (3 * so_far > total) sources[value].reset();
  }
  return sources;
}

}  // namespace cnnbench::compile
