#include "network/quantization/placement.h"

#include <algorithm>
#include <optional>
#include <set>

#include "network/graph/quantization.h"
#include "network/quantization/filters.h"

namespace cnnbench::quantization {
namespace {

int groups_of(const Node& node) {
  if (const auto* plain = node.as<ops::Convolution>()) return plain->groups;
  const auto* transposed = node.as<ops::TransposedConvolution>();
  return transposed != nullptr ? transposed->groups : 1;
}

bool has_narrow_groups(const Network& network, ValueId value) {
  constexpr int narrowest_group = 16;
  const Node& node = network[value];
  const int groups = groups_of(node);
  return groups > 1 && std::min(node.shape.channels, network[node.inputs.front()].shape.channels) / groups <
                           narrowest_group;
}

bool is_elementwise(const Node& node) {
  return node.is<ops::Bias>() || node.is<ops::Scale>() || node.is<ops::BatchNorm>() ||
         node.is<ops::Activation>() || node.is<ops::Add>() || node.is<ops::Multiply>() ||
         node.is<ops::Binary>();
}

// Whether elementwise nodes alone lie between this one and a convolution of narrow groups, in this direction.
bool adjoins_narrow_groups(const Network& network, ValueId value, std::vector<ValueId> Node::*neighbours) {
  std::vector<ValueId> pending = network[value].*neighbours;
  for (std::set<ValueId> seen; !pending.empty();) {
    const ValueId next = pending.back();
    pending.pop_back();
    if (has_narrow_groups(network, next)) return true;
    if (is_elementwise(network[next]) && seen.insert(next).second)
      std::ranges::copy(network[next].*neighbours, std::back_inserter(pending));
  }
  return false;
}

// Narrow groups and layers on one pixel wait for memory, not for multipliers, and lose the most accuracy.
// With tensor cores so does a layer that does little with each of the fp16 values that it shares with narrow
// groups, and one kernel may run both.
bool is_worth_int8(const Network& network, ValueId value, FloatingSpeed speed) {
  constexpr int few_multiply_adds = 256;
  const Node& node = network[value];
  if (!sums_fit_in_32_bits(network, value) || node.shape.area() == 1 || has_narrow_groups(network, value))
    return false;
  const auto waits_for = [&](const Shape& shared, std::vector<ValueId> Node::*neighbours) {
    return node.multiply_adds < few_multiply_adds * shared.values() &&
           adjoins_narrow_groups(network, value, neighbours);
  };
  return speed == FloatingSpeed::ordinary || !(waits_for(network[node.inputs.front()].shape, &Node::inputs) ||
                                               waits_for(node.shape, &Node::readers));
}

class Placement {
 public:
  Placement(const Network& network, FloatingSpeed speed)
      : network_(network),
        roles_(network.size()),
        in_epilogue_(network.size()),
        from_epilogues_(network.size()),
        wanted_(network.size()),
        ends_in_bytes_(network.size()) {
    for (ValueId value = 0; value < network.size(); ++value) trace_origin(value, speed);
    for (ValueId value = network.size() - 1; value >= 0; --value) decide(value);
    for (ValueId value = 0; value < network.size(); ++value) roles_[value].group = group_of(value);
  }

  [[nodiscard]] const std::vector<Role>& roles() const { return roles_; }

 private:
  void trace_origin(ValueId value, FloatingSpeed speed) {
    const Node& node = network_[value];
    const auto is_continued = [&](ValueId input) {
      return in_epilogue_[input] && network_[input].shape == node.shape;
    };
    roles_[value] = {.takes_bytes = is_worth_int8(network_, value, speed), .group = value};
    in_epilogue_[value] =
        roles_[value].takes_bytes || (is_elementwise(node) && std::ranges::any_of(node.inputs, is_continued));
    from_epilogues_[value] =
        in_epilogue_[value] ||
        (only_moves_values(node.op) &&
         std::ranges::all_of(node.inputs, [&](ValueId input) -> bool { return from_epilogues_[input]; }));
  }

  // Its readers have been decided.
  void decide(ValueId value) {
    const Node& node = network_[value];
    Role& role = roles_[value];
    if (wanted_[value] && can_move_bytes(value)) {
      role.takes_bytes = true;
      for (const ValueId input : node.inputs) roles_[group_of(input)].group = group_of(value);
    } else if (wanted_[value]) {
      role.is_quantized = true;
      role.is_replaced = from_epilogues_[value];
    }
    for (const ValueId input : node.inputs) wanted_[input] = wanted_[input] || role.takes_bytes;

    ends_in_bytes_[value] = ends_in_bytes_[value] || wanted_[value];
    if (!ends_in_bytes_[value] || !in_epilogue_[value] || !is_elementwise(node)) return;
    for (const ValueId input : node.inputs) ends_in_bytes_[input] = has_one_reader(input);
    if (const std::optional<ValueId> shortcut = shortcut_of(node)) wanted_[*shortcut] = true;
  }

  // What a floating-point operator makes is quantised only for the convolutions that read it. A slice of it
  // is quantised after the slicing, since the rest may have another range.
  [[nodiscard]] bool can_move_bytes(ValueId value) const {
    const Node& node = network_[value];
    const auto is_constant = [&](ValueId input) { return network_[input].is<ops::Constant>(); };
    if (!only_moves_values(node.op) || is_output(value) || std::ranges::any_of(node.inputs, is_constant))
      return false;
    const bool is_slice =
        node.is<ops::View>() && node.shape.values() < network_[node.inputs.front()].shape.values();
    const auto takes_bytes = [&](ValueId reader) { return roles_[reader].takes_bytes; };
    return from_epilogues_[value] || (!is_slice && std::ranges::all_of(node.readers, takes_bytes));
  }

  // A sum lies in the epilogue of its later convolution. The other input is stored, so it is quantised even
  // if no convolution reads it, as a ResNet's projected shortcut is.
  [[nodiscard]] std::optional<ValueId> shortcut_of(const Node& node) const {
    if (!node.is<ops::Add>()) return std::nullopt;
    const ValueId stored = std::ranges::min(
        node.inputs, {}, [&](ValueId input) { return std::pair<bool, ValueId>(in_epilogue_[input], input); });
    if (!from_epilogues_[stored] || !has_one_reader(stored)) return std::nullopt;
    return stored;
  }

  [[nodiscard]] bool is_output(ValueId value) const {
    return std::ranges::count(network_.outputs, value) > 0;
  }
  [[nodiscard]] bool has_one_reader(ValueId value) const {
    return network_[value].readers.size() == 1 && !is_output(value);
  }
  [[nodiscard]] ValueId group_of(ValueId value) const {
    while (roles_[value].group != value) value = roles_[value].group;
    return value;
  }

  const Network& network_;
  std::vector<Role> roles_;
  std::vector<bool> in_epilogue_;     // an int8 convolution, or one of the elementwise nodes after it
  std::vector<bool> from_epilogues_;  // the same, or moved from such values alone
  std::vector<bool> wanted_;          // in 8 bits, by some reader
  std::vector<bool> ends_in_bytes_;   // it is wanted, or its elementwise run ends in a value that is
};

}  // namespace

std::vector<Role> choose_roles(const Network& network, FloatingSpeed speed) {
  return Placement(network, speed).roles();
}

}  // namespace cnnbench::quantization
