#include "compile/passes/commuting.h"

#include <map>

namespace cnnbench::compile {
namespace {

// To recompute one channel of a global pool that went first, the check reads all of the convolution's input.
constexpr std::int64_t most_checked_values = 1 << 21;

bool is_pointwise_in_floats(const NetworkLayout& layout, ValueId node) {
  const auto* convolution = layout.network()[node].as<ops::Convolution>();
  return convolution != nullptr && convolution->window == Window{} && convolution->groups == 1 &&
         layout.network()[node].shape.area() > 1 && !layout.multiplies_integers(node);
}

// The convolution with which this node may change places, if it is such a pool.
std::optional<ValueId> commuting_convolution(const NetworkLayout& layout, ValueId pool) {
  const Network& network = layout.network();
  const auto input_shape = [&](ValueId node) { return network[network[node].inputs.front()].shape; };
  if (!layout.infers()) return std::nullopt;
  if (network[pool].is<ops::Resample>()) {
    const std::optional<ValueId> reader = sole_reader(network, pool);
    const bool gains = reader && is_pointwise_in_floats(layout, *reader) &&
                       input_shape(pool) == network[pool].shape &&
                       network[*reader].shape.channels < network[pool].shape.channels;
    return gains ? reader : std::nullopt;
  }
  if (!network[pool].is<ops::GlobalAveragePool>()) return std::nullopt;
  const ValueId pooled = network[pool].inputs.front();
  const std::optional<AffineGroup> group = group_ending_at(network, pooled);
  const ValueId source = group ? group->input : pooled;
  const bool gains = is_pointwise_in_floats(layout, source) && network[pooled].readers.size() > 1 &&
                     (!group || sole_reader(network, source)) && !is_output(network, pooled) &&
                     input_shape(source).channels <= network[pool].shape.channels &&
                     input_shape(source).values() <= most_checked_values;
  return gains ? std::optional(source) : std::nullopt;
}

}  // namespace

std::vector<std::vector<CommutingPool>> commuting_pools(const NetworkLayout& layout) {
  const Network& network = layout.network();
  std::map<std::pair<Shape, Shape>, std::size_t> known;
  std::vector<std::vector<CommutingPool>> lists;
  for (ValueId pool = 0; pool < network.size(); ++pool) {
    const std::optional<ValueId> convolution = commuting_convolution(layout, pool);
    if (!convolution) continue;
    const auto [list, is_new] =
        known.try_emplace({network[pool].shape, network[*convolution].shape}, lists.size());
    if (is_new) lists.emplace_back();
    lists[list->second].push_back({pool, *convolution});
  }
  return lists;
}

}  // namespace cnnbench::compile
