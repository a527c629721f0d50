#include "network/quantization/quantize.h"

#include <algorithm>
#include <limits>
#include <span>

#include "network/graph/builder.h"
#include "network/graph/quantization.h"
#include "network/quantization/filters.h"
#include "network/quantization/placement.h"
#include "support/parallel.h"

namespace cnnbench {
namespace quantization {
namespace {

// What becomes of one node.
struct Change {
  Role role;
  ops::Quantize quantize;  // if the role has one
  std::optional<IntegerFilters> filters;
  bool is_dropped = false;
};

// Integer kernels pad with zero bytes, so the zero point is 0, or 128 for bytes that are read as signed.
ops::Quantize quantize_for(const ValueRange& range) {
  const int zero_point = range.least < 0 ? ops::Quantize::signed_zero_point : 0;
  const float scale =
      std::max(range.most, -range.least) / static_cast<float>(ops::Quantize::highest_level - zero_point);
  return {scale < std::numeric_limits<float>::min() ? 1 : scale, zero_point};
}

class Rewriter {
 public:
  Rewriter(const Network& network, const ModelState& state)
      : network_(network), state_(state), builder_(network.image), copies_(network.size()) {}

  QuantizedModel apply(const std::vector<Change>& changes) {
    for (ValueId value = 0; value < network_.size(); ++value) {
      const Node& node = network_[value];
      const auto& [role, quantize, filters, is_dropped] = changes[value];
      std::vector<ValueId> inputs;
      for (const ValueId input : node.inputs) {
        const bool takes_bytes = role.takes_bytes || changes[input].role.is_replaced;
        inputs.push_back(takes_bytes ? copies_[input].quantized : copies_[input].plain);
      }
      Copy& copy = copies_[value];
      if (filters) {
        add_convolution(value, inputs, *filters);
      } else if (is_dropped) {
        copy.plain = inputs.front();
      } else if (value != network_input && !copy.is_folded) {
        copy.plain = add_copy(node, inputs);
      }
      copy.quantized = role.is_quantized ? builder_.node({}, quantize, {copy.plain}) : copy.plain;
    }
    return finish();
  }

 private:
  struct Copy {
    ValueId plain = network_input;
    ValueId quantized = network_input;
    bool is_folded = false;
  };

  // The variables of one kind, as the new network has them.
  struct Variables {
    std::vector<Variable> described;
    std::vector<float> values;

    void add(Variable variable, std::span<const float> its_values) {
      variable.offset = std::ssize(values);
      variable.size = std::ssize(its_values);
      described.push_back(std::move(variable));
      values.insert(values.end(), its_values.begin(), its_values.end());
    }
    void copy(const Variable& variable, std::span<const float> flat) {
      add(variable, flat.subspan(variable.offset, variable.size));
    }
  };

  ValueId add_copy(const Node& node, const std::vector<ValueId>& inputs) {
    for (const int index : node.parameters) parameters_.copy(network_.parameters[index], state_.parameters);
    for (const int index : node.statistics) statistics_.copy(network_.statistics[index], state_.statistics);
    return builder_.node(node.name, node.op, inputs);
  }

  void add_convolution(ValueId value, const std::vector<ValueId>& inputs, const IntegerFilters& filters) {
    const Node& node = network_[value];
    Operator op = node.op;
    std::visit(
        [](auto& any) {
          if constexpr (requires { any.quantized; }) any.quantized = true;
        },
        op);
    Variable weight = network_.parameters[node.parameters.front()];
    // The check varies the variables that start as constants, which would take weights off their multiples.
    weight.initializer = Initializer::uniform(1);
    parameters_.add(weight, filters.weights);
    parameters_.add({weight.name + "_scale", {node.shape.channels}, weight.initializer}, filters.scales);
    ValueId result = builder_.node(node.name, op, inputs);
    if (!filters.bias.empty()) {
      const Node& last = network_[filters.last];
      Variable bias = network_.parameters[last.parameters.back()];
      if (last.is<ops::Scale>()) bias.name += "_bias";
      parameters_.add({bias.name, {node.shape.channels}}, filters.bias);
      result = builder_.node(last.name, ops::Bias{}, {result});
    }
    for (ValueId folded = value;; folded = network_[folded].readers.front()) {
      copies_[folded] = {.plain = result, .is_folded = true};
      if (folded == filters.last) break;
    }
  }

  QuantizedModel finish() {
    std::vector<ValueId> outputs;
    for (const ValueId output : network_.outputs) outputs.push_back(copies_[output].plain);
    Network network = builder_.finish(outputs);
    network.parameters = std::move(parameters_.described);
    network.statistics = std::move(statistics_.described);
    return {std::move(network), {std::move(parameters_.values), std::move(statistics_.values)}};
  }

  const Network& network_;
  const ModelState& state_;
  NetworkBuilder builder_;
  std::vector<Copy> copies_;
  Variables parameters_;
  Variables statistics_;
};

}  // namespace
}  // namespace quantization

std::vector<ValueId> values_to_calibrate(const Network& network, FloatingSpeed speed) {
  const std::vector<quantization::Role> roles = quantization::choose_roles(network, speed);
  std::vector<ValueId> values;
  for (ValueId value = 0; value < network.size(); ++value) {
    if (roles[value].is_quantized) values.push_back(value);
  }
  return values;
}

QuantizedModel quantize(const Network& network, const ModelState& state, const ValueRanges& ranges,
                        FloatingSpeed speed) {
  const std::vector<quantization::Role> roles = quantization::choose_roles(network, speed);
  std::vector<ValueRange> of_groups(network.size());
  for (const auto& [value, range] : ranges) {
    ValueRange& shared = of_groups[roles[value].group];
    shared = {std::min(shared.least, range.least), std::max(shared.most, range.most)};
  }
  std::vector<quantization::Change> changes(network.size());
  parallel_for(network.size(), [&](std::int64_t index) {
    const auto value = static_cast<ValueId>(index);
    changes[value] = {roles[value], quantization::quantize_for(of_groups[roles[value].group])};
    if (roles[value].takes_bytes && network[value].multiply_adds > 0)
      changes[value].filters = quantization::rounded_filters(network, state, value);
  });
  return quantization::Rewriter(network, state).apply(changes);
}

QuantizedModel with_int8_convolutions(const Network& network, const ModelState& state) {
  std::vector<quantization::Change> changes(network.size());
  parallel_for(network.size(), [&](std::int64_t index) {
    const auto value = static_cast<ValueId>(index);
    const Node& node = network[value];
    if (const auto* quantize = node.as<ops::Quantize>()) {
      changes[value].is_dropped = quantization_of(network, node.inputs.front()) == *quantize;
    } else if (quantization::sums_fit_in_32_bits(network, value) &&
               quantization_of(network, node.inputs.front())) {
      changes[value].filters = quantization::recognised_filters(network, state, value);
    }
  });
  return quantization::Rewriter(network, state).apply(changes);
}

}  // namespace cnnbench
