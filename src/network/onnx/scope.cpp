#include "network/onnx/scope.h"

#include <fmt/core.h>

#include "network/onnx/converters.h"

namespace cnnbench::onnx {
namespace {

// An operator pays for the constants that it makes. A loop can also have it read a long list again and again.
std::int64_t cost_of_reading(const Use& use) {
  constexpr std::int64_t reads_for_a_value = 8;
  constexpr std::int64_t for_a_name = 16;
  std::int64_t reads = 0;
  for (const std::optional<Tensor>& input : use.inputs)
    reads += input && input->constant ? std::ssize(*input->constant) : 0;
  for (const auto& [name, attribute] : use.node.attributes)
    reads += std::ssize(attribute.integers) + std::ssize(attribute.reals);
  return reads / reads_for_a_value +
         for_a_name * (std::ssize(names_read_by(use.node)) + std::ssize(use.node.outputs));
}

}  // namespace

Scope::Scope(Reading& reading, const FileGraph& graph, const std::vector<Tensor>& inputs, Scope* outer)
    : reading_(reading), graph_(graph), outer_(outer) {
  for (std::size_t i = 0; i < inputs.size(); ++i) values_[graph.inputs[i].name] = inputs[i];
  for (const FileNode& node : graph.nodes) {
    for (const std::string_view name : names_read_by(node)) ++reads_left_[name];
  }
  for (const std::string_view name : graph.outputs) ++reads_left_[name];
}

std::vector<Tensor> Scope::outputs() {
  for (const FileNode& node : graph_.nodes) {
    try {
      is_post_processing(node, known_values(node.inputs)) ? leave_out(node) : convert(node);
    } catch (const ops::InvalidNode& error) {
      throw Error(fmt::format("{} cannot run: {}", describe(node), error.what()));
    }
    for (const std::string_view name : names_read_by(node)) {
      if (--reads_left_[name] == 0) values_.erase(name);
    }
  }
  std::vector<Tensor> values;
  for (const std::string_view name : graph_.outputs)
    values.push_back(name.empty() ? Tensor{.form = Tensor::nothing} : value_named(name));
  return values;
}

std::vector<Tensor> Scope::run(const FileGraph& subgraph, const std::vector<Tensor>& inputs) {
  require(
      inputs.size() == subgraph.inputs.size(),
      fmt::format("its subgraph takes {} inputs, and is given {}", subgraph.inputs.size(), inputs.size()));
  constexpr std::int64_t most_steps = 100'000;
  constexpr std::int64_t for_a_value = 64;
  reading_.course.add_run(subgraph);
  reading_.steps += 1 + std::ssize(subgraph.nodes);
  require(
      reading_.steps <= most_steps,
      "with it, the model's branches and loops unroll to more than 100,000 nodes and iterations, which is "
      "the limit. Export the model with fewer iterations, or with their result as a constant");
  reading_.draft.spend(for_a_value * (std::ssize(inputs) + std::ssize(subgraph.outputs)));
  return Scope(reading_, subgraph, inputs, this).outputs();
}

// A loop or a function comes back to its weights. They add to the budget only once, and are then kept.
Tensor Scope::weight(std::string_view message) {
  const auto [kept, is_new] = reading_.weights.try_emplace(message.data());
  if (kept->second.constant) return kept->second;
  Tensor tensor = reading_.reader.read(message);
  if (is_new) {
    reading_.draft.earn(count_of(tensor.dims));
  } else {
    kept->second = tensor;
  }
  return tensor;
}

const Tensor& Scope::value_named(std::string_view name) {
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  if (const auto found = graph_.initializers.find(name); found != graph_.initializers.end())
    return values_[name] = weight(found->second);
  require(outer_ != nullptr,
          fmt::format("'{}' is neither an input, a weight nor a node's output. Export the model again",
                      printable(name)));
  return outer_->value_named(name);
}

const Tensor* Scope::known_value(std::string_view name) const {
  if (const auto found = values_.find(name); found != values_.end()) return &found->second;
  return outer_ == nullptr || graph_.initializers.contains(name) ? nullptr : outer_->known_value(name);
}

std::vector<Tensor> Scope::known_values(const std::vector<std::string_view>& names) const {
  std::vector<Tensor> values;
  for (const std::string_view name : names) {
    if (const Tensor* value = name.empty() ? nullptr : known_value(name)) values.push_back(*value);
  }
  return values;
}

void Scope::convert(const FileNode& node) {
  Use use{reading_.draft, reading_.reader, node, reading_.opset, *this};
  for (const std::string_view name : node.inputs)
    use.inputs.push_back(name.empty() ? std::nullopt : std::optional(value_named(name)));
  if (outer_ != nullptr) reading_.draft.spend(cost_of_reading(use));
  Names wanted;
  for (const std::string_view name : node.outputs) {
    if (!name.empty() && reads_left_.contains(name)) wanted.insert(name);
  }
  reading_.draft.set_name(name_of(node));
  for (auto& [name, output] : converted(use, wanted)) {
    reading_.course.add_output(node, output);
    output.name = printable(name);
    values_[name] = std::move(output);
  }
}

void Scope::leave_out(const FileNode& node) {
  Names varying;
  for (const std::string_view name : names_read_by(node)) {
    const Tensor* value = known_value(name);
    if (value != nullptr && !value->constant) varying.insert(name);
  }
  const Tensor output = post_processing().leave_out(node, known_values(values_read_by(node)));
  // So few weights only convert a box's four coordinates, or smooth a mask.
  constexpr std::int64_t most_weights = 16;
  const FileNode* layer = layer_in(node, varying);
  if (layer != nullptr && (layer != &node || count_of(value_named(node.inputs[1]).dims) > most_weights))
    post_processing().refuse(*layer);
  for (const std::string_view name : node.outputs) values_[name] = output;
}

}  // namespace cnnbench::onnx
