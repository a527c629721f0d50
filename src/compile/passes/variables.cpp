#include "compile/passes/variables.h"

#include <stdexcept>

#include "support/parallel.h"

namespace cnnbench::compile {

FlatLayout FlatLayout::of_parameters(const NetworkLayout& layout) {
  return {layout, layout.network().parameters, &Node::parameters};
}

FlatLayout FlatLayout::of_statistics(const NetworkLayout& layout) {
  return {layout, layout.network().statistics, &Node::statistics};
}

// Variables are in the order of their nodes. Most have a value for each channel, and a constant is laid out
// as one image.
FlatLayout::FlatLayout(const NetworkLayout& layout, const std::vector<Variable>& variables,
                       std::vector<int> Node::*owned)
    : variables_(&variables) {
  for (ValueId value = 0; value < layout.network().size(); ++value) {
    const Node& node = layout.network()[value];
    const int channels = layout.padded(node.shape.channels);
    WeightShape shape{channels, 1, 1, 1};
    if (node.is<ops::Constant>())
      shape = {1, static_cast<int>(node.shape.area()), node.shape.channels, channels};
    for (std::size_t i = 0; i < (node.*owned).size(); ++i) {
      if (layout.is_convolution(value))
        shape = i == 0 ? layout.weight_shape(value) : WeightShape{channels, 1, 1, 1};
      shapes_.push_back(shape);
      // Aligned in the 16-bit copy too.
      offsets_.push_back(size() + round_up(std::int64_t{shape.filters} * shape.taps * shape.padded_channels,
                                           buffer_alignment / 2));
    }
  }
}

// Calls `visit(index on the host, index on the device)`.
template <class Visit>
void FlatLayout::for_each_value(const Visit& visit) const {
  parallel_for(std::ssize(shapes_), [&](std::int64_t i) {
    const Variable& variable = (*variables_)[i];
    const WeightShape& shape = shapes_[i];
    for (std::int64_t filter = 0; filter < variable.size / shape.taps / shape.channels; ++filter) {
      for (int tap = 0; tap < shape.taps; ++tap) {
        const std::int64_t host = variable.offset + filter * shape.channels * shape.taps + tap;
        const std::int64_t device = offsets_[i] + (filter * shape.taps + tap) * shape.padded_channels;
        for (std::int64_t channel = 0; channel < shape.channels; ++channel)
          visit(host + channel * shape.taps, device + channel);
      }
    }
  });
}

std::vector<float> FlatLayout::to_device(std::span<const float> values) const {
  if (std::ssize(values) != total_values(*variables_)) throw std::invalid_argument("another network's state");
  std::vector<float> result(size());
  for_each_value([&](std::int64_t host, std::int64_t device) { result[device] = values[host]; });
  return result;
}

std::vector<float> FlatLayout::from_device(std::span<const float> values) const {
  std::vector<float> result(total_values(*variables_));
  for_each_value([&](std::int64_t host, std::int64_t device) { result[host] = values[device]; });
  return result;
}

}  // namespace cnnbench::compile
