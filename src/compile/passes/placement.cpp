#include "compile/passes/placement.h"

#include "compile/passes/affine_groups.h"

namespace cnnbench::compile {
namespace {

using Homes = std::vector<std::optional<Home>>;

// How many of the inputs, from this one on, make up the value that the first is a slice of. 0 if they do not.
std::size_t slices_of_a_whole(const Network& network, const std::vector<ValueId>& inputs, std::size_t first,
                              Axis axis) {
  if (!network[inputs[first]].is<ops::View>()) return 0;
  const ValueId source = network[inputs[first]].inputs.front();
  const TensorType whole = TensorType::dense(kernels::Element::f32, network[source].shape);
  int covered = 0;
  for (std::size_t i = first; i < inputs.size(); ++i) {
    const Node& node = network[inputs[i]];
    const auto* view = node.as<ops::View>();
    if (view == nullptr || node.inputs.front() != source ||
        whole.view(*view) != whole.slice(axis, covered, node.shape[axis])) {
      return 0;
    }
    covered += node.shape[axis];
    if (covered == whole.shape[axis]) return i + 1 - first;
  }
  return 0;
}

// DenseNet joins the same values again and again, each time with one more. Once the last concat has placed
// them, each earlier one is a slice of it.
std::optional<Home> home_of_placed_parts(const Network& network, const Homes& homes, ValueId concat,
                                         Axis axis) {
  const std::vector<ValueId> parts = concat_parts(network, concat);
  std::optional<Home> whole = homes[parts.front()];
  if (!whole || !homes[parts.back()] || axis != Axis::channels) return std::nullopt;
  whole->type.shape = network[concat].shape;
  whole->type.padded_channels = whole->type.shape.channels + homes[parts.back()]->type.padded_channels -
                                network[parts.back()].shape.channels;
  int first = 0;
  for (const ValueId part : parts) {
    const int extent = network[part].shape.channels;
    if (!homes[part] || homes[part]->owner != whole->owner ||
        homes[part]->type != whole->type.slice(axis, first, extent)) {
      return std::nullopt;
    }
    first += extent;
  }
  return whole;
}

// Kernels read and write a view slowly unless it is in whole vectors.
void offer(Homes& homes, ValueId value, ValueId owner, const std::optional<TensorType>& type) {
  if (!homes[value] && type && type->is_in_vectors()) homes[value] = {owner, *type};
}

}  // namespace

std::vector<ValueId> concat_parts(const Network& network, ValueId concat) {
  const std::vector<ValueId>& inputs = network[concat].inputs;
  std::vector<ValueId> parts;
  for (std::size_t i = 0; i < inputs.size();) {
    const std::size_t slices = slices_of_a_whole(network, inputs, i, network[concat].as<ops::Concat>()->axis);
    parts.push_back(slices > 0 ? network[inputs[i]].inputs.front() : inputs[i]);
    i += std::max<std::size_t>(slices, 1);
  }
  return parts;
}

// From the last node to the first, so that each knows its own home before it offers its inputs a part of it.
std::vector<std::optional<Home>> find_homes(const NetworkLayout& layout) {
  const Network& network = layout.network();
  Homes homes(network.size());
  for (ValueId value = network.size() - 1; value >= 0; --value) {
    const Node& node = network[value];
    std::optional<Home>& home = homes[value];
    const Home own{value, layout.dense_type(value)};
    if (const auto* concat = node.as<ops::Concat>()) {
      if (!home) home = home_of_placed_parts(network, homes, value, concat->axis).value_or(own);
      int first = 0;
      for (const ValueId part : concat_parts(network, value)) {
        const int extent = network[part].shape[concat->axis];
        offer(homes, part, home->owner, home->type.slice(concat->axis, first, extent));
        first += extent;
      }
    } else if (const auto* view = node.as<ops::View>()) {
      const ValueId input = node.inputs.front();
      const std::optional<ops::View> inverse = inverse_of(*view, network[input].shape);
      const std::optional<TensorType> as_it_comes = layout.dense_type(input).view(*view);
      if (!inverse || (!home && (!sole_reader(network, input) || (as_it_comes && as_it_comes->is_dense()))))
        continue;
      offer(homes, input, home.value_or(own).owner, home.value_or(own).type.view(*inverse));
      if (homes[input] && !home) home = own;
    }
  }
  return homes;
}

}  // namespace cnnbench::compile
