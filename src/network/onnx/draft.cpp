#include "network/onnx/draft.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "engine/cpu/model.h"
#include "network/graph/builder.h"

namespace cnnbench::onnx {
namespace {

// Gives a variable the file's name and values. Two nodes that share a weight each get a copy.
void adopt(const Tensor& weight, Variable& variable, std::vector<float>& flat,
           std::map<std::string, int>& uses) {
  if (!weight.name.empty()) variable.name = weight.name;
  for (const std::string stem = variable.name; uses[variable.name]++ > 0;) {
    variable.name = fmt::format("{}#{}", stem, uses[stem]++);
  }
  if (weight.rank() > 0) variable.dimensions = weight.dims;
  for (std::int64_t i = 0; i < variable.size; ++i)
    flat[variable.offset + i] = static_cast<float>((*weight.constant)[i]);
}

void require_finite(const std::vector<Variable>& variables, std::span<const float> flat) {
  for (const Variable& variable : variables) {
    if (!std::ranges::all_of(flat.subspan(variable.offset, variable.size),
                             [](float x) { return std::isfinite(x); }))
      throw Error(fmt::format("the weight '{}' holds a value that is not finite", variable.name));
  }
}

}  // namespace

Draft::Draft(Shape image, std::int64_t file_batch, Task task)
    : file_batch_(file_batch), task_(task), entries_{{.op = ops::Input{image}, .shape = image}} {}

ValueId Draft::add(Operator op, std::vector<ValueId> inputs, std::vector<Tensor> weights) {
  constexpr std::size_t most_nodes = 10'000;
  const auto twin = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return weights.empty() && entry.weights.empty() && entry.inputs == inputs && entry.op == op;
  });
  if (twin != entries_.end()) return static_cast<ValueId>(twin - entries_.begin());
  require(entries_.size() < most_nodes, "the network is over the limit of 10,000 operators");

  std::vector<Shape> shapes;
  for (const ValueId input : inputs) shapes.push_back(entries_[input].shape);
  ops::Signature signature = std::visit([&](const auto& any) { return any.signature(shapes); }, op);
  const Shape shape = signature.output;
  require(count_of({shape.channels, shape.height, shape.width}) > 0,
          "its output would be " + shape.describe());
  std::ranges::copy(signature.statistics, std::back_inserter(signature.parameters));
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const Dims& wanted = signature.parameters.at(i).dimensions;
    require(
        count_of(weights[i].dims) == count_of(wanted),
        fmt::format("a weight is {}, where its input needs {}", describe(weights[i].dims), describe(wanted)));
    weights_budget_ -= count_of(wanted);
    require(
        weights_budget_ >= 0,
        "each layer takes a copy of its weights, even of shared ones, and with this one they are over the "
        "limit. Export the model with fewer layers or iterations");
  }
  const bool from_constants =
      std::ranges::all_of(inputs, [&](ValueId input) { return entries_[input].from_constants; });
  entries_.push_back({name_, std::move(op), std::move(inputs), std::move(weights), shape, from_constants});
  return static_cast<ValueId>(entries_.size()) - 1;
}

void Draft::spend(std::int64_t values) {
  budget_ -= values;
  require(budget_ >= 0,
          "the constants that the model computes are over the limit of what cnnbench works out. Fold them "
          "into the file first, with a tool such as onnxslim");
}

// Enough to standardise a weight, quantise it and transpose it, and for many layers to share it.
void Draft::earn(std::int64_t file_values) {
  budget_ += 32 * file_values;
  weights_budget_ += 32 * file_values;
}

// No image leads to the node, so one of a single value will do.
Tensor Draft::evaluate(ValueId value, bool integral) {
  Numbers image{integral};
  image.push_back(0);
  return evaluate_for_each(value, network_input, image);
}

Tensor Draft::evaluate_for_each(ValueId value, ValueId source, const Numbers& images) {
  const auto [network, state] = network_between(source, {value});
  const std::int64_t count = std::ssize(images) / network.image.values();
  const std::int64_t results = count_of({count, entries_[value].shape.values()});
  constexpr int multiply_adds_for_a_value = 64;
  for (const Node& node : network.nodes)
    spend(count * (node.shape.values() / 2 + node.multiply_adds / multiply_adds_for_a_value));
  std::vector<float> pixels(images.size());
  for (std::size_t i = 0; i < pixels.size(); ++i) pixels[i] = static_cast<float>(images[i]);
  cpu::Model<double> model(network);
  model.load(state);
  Numbers numbers{images.integral};
  for (const double each : model.evaluate(pixels, Task::infer)) numbers.push_back(each);
  return constant_of({results}, std::move(numbers));
}

void Draft::forget_from(ValueId first) {
  entries_.erase(entries_.begin() + first, entries_.end());
  for (auto* derived : {&means, &centred}) derived->erase(derived->lower_bound(first), derived->end());
}

std::pair<Network, ModelState> Draft::finish(const std::vector<ValueId>& outputs) const {
  auto [network, state] = network_between(network_input, outputs);
  require_finite(network.parameters, state.parameters);
  require_finite(network.statistics, state.statistics);
  return {std::move(network), std::move(state)};
}

std::pair<Network, ModelState> Draft::network_between(ValueId source,
                                                      const std::vector<ValueId>& outputs) const {
  std::vector<bool> live(entries_.size());
  for (const ValueId output : outputs) live[output] = true;
  for (ValueId value = next_value() - 1; value > source; --value) {
    for (const ValueId input : entries_[value].inputs) live[input] = live[input] || live[value];
  }
  const bool reads_source = live[source];
  live[source] = false;  // since the network has its input already
  NetworkBuilder builder(reads_source ? entries_[source].shape : Shape{1, 1, 1});
  std::vector<ValueId> numbers(entries_.size());  // in the network
  const auto renumbered = [&](std::vector<ValueId> values) {
    for (ValueId& value : values) value = numbers[value];
    return values;
  };
  for (std::size_t value = 1; value < entries_.size(); ++value) {
    const Entry& entry = entries_[value];
    if (live[value]) numbers[value] = builder.node(entry.name, entry.op, renumbered(entry.inputs));
  }
  std::vector<ValueId> ends = renumbered(outputs);
  if (!reads_source) ends.push_back(network_input);
  Network network = builder.finish(ends);

  ModelState state{std::vector<float>(network.parameter_values()),
                   std::vector<float>(total_values(network.statistics))};
  std::map<std::string, int> uses;
  for (std::size_t value = 1; value < entries_.size(); ++value) {
    if (!live[value]) continue;
    auto weight = entries_[value].weights.begin();
    const Node& node = network[numbers[value]];
    for (const int index : node.parameters)
      adopt(*weight++, network.parameters[index], state.parameters, uses);
    for (const int index : node.statistics)
      adopt(*weight++, network.statistics[index], state.statistics, uses);
  }
  return {std::move(network), std::move(state)};
}

}  // namespace cnnbench::onnx
