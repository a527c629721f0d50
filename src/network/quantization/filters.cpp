#include "network/quantization/filters.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "network/graph/quantization.h"

namespace cnnbench::quantization {
namespace {

constexpr int largest_weight = 127;
constexpr int least_weight = -128;

// What the nodes after a convolution make of one channel: factor * x + term.
struct ChannelMap {
  double factor = 1;
  double term = 0;
};

bool is_channel_map(const Node& node) {
  return node.is<ops::Bias>() || node.is<ops::Scale>() || node.is<ops::BatchNorm>();
}

ChannelMap map_of(const Network& network, const ModelState& state, const Node& node, int channel) {
  const auto parameter = [&](int place) -> double {
    return state.parameters[network.parameters[node.parameters[place]].offset + channel];
  };
  const auto statistic = [&](int place) -> double {
    return state.statistics[network.statistics[node.statistics[place]].offset + channel];
  };
  if (node.is<ops::Bias>()) return {1, parameter(0)};
  if (node.is<ops::Scale>()) return {parameter(0), 0};
  const double factor = parameter(0) / std::sqrt(statistic(1) + std::get<ops::BatchNorm>(node.op).epsilon);
  return {factor, parameter(1) - factor * statistic(0)};
}

// All but the scales.
IntegerFilters folded_filters(const Network& network, const ModelState& state, ValueId convolution) {
  std::vector<ChannelMap> maps(network[convolution].shape.channels);
  ValueId last = convolution;
  while (network[last].readers.size() == 1 && std::ranges::count(network.outputs, last) == 0 &&
         is_channel_map(network[network[last].readers.front()])) {
    last = network[last].readers.front();
    for (int channel = 0; channel < std::ssize(maps); ++channel) {
      const auto [factor, term] = map_of(network, state, network[last], channel);
      maps[channel] = {factor * maps[channel].factor, factor * maps[channel].term + term};
    }
  }
  const Variable& weight = network.parameters[network[convolution].parameters.front()];
  IntegerFilters filters{.last = last, .weights = std::vector<float>(weight.size)};
  FilterRuns(network, convolution).for_each([&](int filter, std::int64_t first, std::int64_t count) {
    for (std::int64_t i = first; i < first + count; ++i)
      filters.weights[i] = static_cast<float>(state.parameters[weight.offset + i] * maps[filter].factor);
  });
  for (const ChannelMap& map : maps) {
    if (last != convolution) filters.bias.push_back(static_cast<float>(map.term));
  }
  return filters;
}

// Gives each filter the scale that `choose(its weights, the one of them that is furthest from zero)` returns,
// and rounds its weights to multiples of that.
template <class Choose>
std::optional<IntegerFilters> with_scales(const Network& network, const ModelState& state,
                                          ValueId convolution, Choose choose) {
  IntegerFilters filters = folded_filters(network, state, convolution);
  const FilterRuns runs(network, convolution);
  std::vector<std::vector<float>> apart(network[convolution].shape.channels);
  runs.for_each([&](int filter, std::int64_t first, std::int64_t count) {
    const std::span<const float> run = std::span(filters.weights).subspan(first, count);
    apart[filter].insert(apart[filter].end(), run.begin(), run.end());
  });
  for (const std::vector<float>& weights : apart) {
    const auto [least, most] = std::ranges::minmax(weights);
    const float furthest = -least > most ? least : most;
    // Any scale will do for a filter of zeros.
    const bool is_zero = std::abs(furthest) < -least_weight * std::numeric_limits<float>::min();
    const std::optional<float> scale = is_zero ? std::optional(1.0F) : choose(weights, furthest);
    if (!scale) return std::nullopt;
    filters.scales.push_back(*scale);
  }
  runs.for_each([&](int filter, std::int64_t first, std::int64_t count) {
    const float scale = filters.scales[filter];
    for (float& weight : std::span(filters.weights).subspan(first, count))
      weight = std::rint(weight / scale) * scale;
  });
  return filters;
}

// Allows for the few roundings to fp32 that a weight has been through.
bool are_multiples(const std::vector<float>& weights, float scale) {
  return std::ranges::all_of(weights, [=](float weight) {
    const double multiple = double{weight} / scale;
    const double whole = std::rint(multiple);
    return whole >= least_weight && whole <= largest_weight && std::abs(multiple - whole) <= 1e-4;
  });
}

// The furthest weight is one of only 128 multiples, and a wrong guess fails within a few weights. So a scale
// is found wherever a file keeps it, and however the file transposes or rescales the weights afterwards.
std::optional<float> scale_of(const std::vector<float>& weights, float furthest) {
  for (int multiple = largest_weight; multiple > 0; --multiple) {
    const float scale = std::abs(furthest) / static_cast<float>(multiple);
    if (are_multiples(weights, scale)) return scale;
  }
  // A batch norm with a negative weight turns -128 into 128, which only a negative scale can reach.
  for (const float scale : {furthest / least_weight, -furthest / least_weight}) {
    if (are_multiples(weights, scale)) return scale;
  }
  return std::nullopt;
}

}  // namespace

bool sums_fit_in_32_bits(const Network& network, ValueId value) {
  constexpr int most_terms =
      std::numeric_limits<std::int32_t>::max() / (ops::Quantize::highest_level * -least_weight);
  const Node& node = network[value];
  return (node.is<ops::Convolution>() || node.is<ops::TransposedConvolution>()) &&
         network.parameters[node.parameters.front()].size / node.shape.channels <= most_terms;
}

IntegerFilters rounded_filters(const Network& network, const ModelState& state, ValueId convolution) {
  const auto widest = [](const std::vector<float>& /*weights*/, float furthest) {
    return std::optional(std::abs(furthest) / largest_weight);
  };
  return with_scales(network, state, convolution, widest).value();
}

std::optional<IntegerFilters> recognised_filters(const Network& network, const ModelState& state,
                                                 ValueId convolution) {
  return with_scales(network, state, convolution, scale_of);
}

}  // namespace cnnbench::quantization
