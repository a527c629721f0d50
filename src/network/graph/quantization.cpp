#include "network/graph/quantization.h"

#include <algorithm>
#include <set>

namespace cnnbench {
namespace {

bool copies_pixels(const ops::Resample::Axis& axis) {
  return std::ranges::all_of(axis, [](const std::vector<ops::Resample::Tap>& taps) {
    return taps.empty() || (taps.size() == 1 && taps.front().weight == 1);
  });
}

}  // namespace

bool only_moves_values(const Operator& op) {
  if (const auto* resample = std::get_if<ops::Resample>(&op))
    return copies_pixels(resample->rows) && copies_pixels(resample->columns);
  return std::holds_alternative<ops::MaxPool>(op) || std::holds_alternative<ops::View>(op) ||
         std::holds_alternative<ops::Concat>(op);
}

// It takes the latest value first, and so meets each only once, however many ways lead to it.
std::optional<ops::Quantize> quantization_of(const Network& network, ValueId value) {
  std::optional<ops::Quantize> found;
  for (std::set<ValueId> sources{value}; !sources.empty();) {
    const Node& node = network[sources.extract(std::prev(sources.end())).value()];
    if (const auto* quantize = node.as<ops::Quantize>()) {
      if (found && *found != *quantize) return std::nullopt;
      found = *quantize;
    } else if (only_moves_values(node.op)) {
      sources.insert(node.inputs.begin(), node.inputs.end());
    } else {
      return std::nullopt;
    }
  }
  return found;
}

bool is_quantized(const Network& network) {
  return std::ranges::any_of(network.nodes, &Node::is<ops::Quantize>);
}

bool is_int8_convolution(const Node& node) {
  const auto* plain = node.as<ops::Convolution>();
  const auto* transposed = node.as<ops::TransposedConvolution>();
  return (plain != nullptr && plain->quantized) || (transposed != nullptr && transposed->quantized);
}

FilterRuns::FilterRuns(const Network& network, ValueId convolution) {
  const Node& node = network[convolution];
  const std::int64_t weights = network.parameters[node.parameters.front()].size;
  const auto* transposed = node.as<ops::TransposedConvolution>();
  const int groups = transposed != nullptr ? transposed->groups : 1;
  length_ = transposed != nullptr ? transposed->window.taps() : weights / node.shape.channels;
  runs_ = weights / length_;
  runs_in_group_ = runs_ / groups;
  filters_in_group_ = node.shape.channels / groups;
}

}  // namespace cnnbench
