// Each value's hash is made from its operator and its inputs' hashes, so no name or position goes into it.
#include "network/onnx/graph_hash.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace cnnbench::onnx {
namespace {

// FNV-1a
std::uint64_t hash_of(std::string_view bytes) {
  std::uint64_t hash = 0xCBF29CE484222325U;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3U;
  return hash;
}

template <class T>
std::uint64_t hash_of(const std::vector<T>& values) {
  return hash_of({reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
}

std::uint64_t constant_hash(const Tensor& tensor) {
  return hash_of(fmt::format("{} {}", fmt::join(tensor.dims, "x"), hash_of(tensor.constant->integers)));
}

// Each call of a function has its weights again, so they are decoded only the first time.
class WeightHashes {
 public:
  explicit WeightHashes(TensorReader& reader) : reader_(reader) {}

  std::uint64_t of(std::string_view message) {
    const auto [found, is_new] = known_.try_emplace(message.data());
    if (is_new) found->second = constant_hash(reader_.read_outline(message));
    return found->second;
  }

 private:
  TensorReader& reader_;
  std::map<const char*, std::uint64_t> known_;
};

class GraphHash {
 public:
  GraphHash(const FileGraph& graph, const Course& course, WeightHashes& weights)
      : graph_(graph), course_(course), weights_(weights) {}

  std::uint32_t of(const std::vector<Dims>& sizes) {
    for (std::size_t i = 0; i < sizes.size(); ++i)
      values_[graph_.inputs[i].name] = hash_of(fmt::format("input {} {}", i, fmt::join(sizes[i], "x")));
    sum_of_nodes_ = course_.sum_of_shapes();
    return static_cast<std::uint32_t>(of_nodes_and_outputs() >> 32U);
  }

 private:
  std::uint64_t of_nodes_and_outputs() {
    for (const FileNode& node : graph_.nodes) add(node);
    std::vector<std::uint64_t> parts{sum_of_nodes_};
    for (const std::string_view name : graph_.outputs) parts.push_back(value(name));
    return hash_of(parts);
  }

  // `given` stands for the inputs of its node.
  std::uint64_t subgraph_hash(const FileGraph& graph, std::uint64_t given) {
    if (!course_.ran(graph)) return 0;
    GraphHash inner(graph, course_, weights_);
    for (const auto& [name, needs_values] : graph.captures) inner.values_[name] = value(name);
    for (std::size_t i = 0; i < graph.inputs.size(); ++i) inner.values_[graph.inputs[i].name] = given + i;
    return inner.of_nodes_and_outputs();
  }

  std::uint64_t value(std::string_view name) {
    const auto [found, is_new] = values_.try_emplace(name);
    const auto initializer = graph_.initializers.find(name);
    if (is_new && initializer != graph_.initializers.end()) found->second = weights_.of(initializer->second);
    return found->second;
  }

  std::uint64_t attribute_hash(const FileNode& node, std::string_view name, const Attribute& attribute) {
    if (!attribute.tensor.empty()) return weights_.of(attribute.tensor);
    if (node.kind == "Constant") return constant_hash(listed_constant(name, attribute));
    return hash_of(fmt::format("{} {} {} {}", name, hash_of(attribute.integers), hash_of(attribute.reals),
                               attribute.text));
  }

  void add(const FileNode& node) {
    // An exporter stores a weight either way, and puts an Identity where two weights happen to be equal.
    if (node.kind == "Constant" && node.attributes.size() == 1) {
      values_[node.outputs.front()] =
          attribute_hash(node, node.attributes.begin()->first, node.attributes.begin()->second);
      return;
    }
    if (node.kind == "Identity" && node.inputs.size() == 1) {
      const std::uint64_t same = value(node.inputs.front());
      values_[node.outputs.front()] = same;
      return;
    }
    std::vector<std::uint64_t> parts{hash_of(node.kind)};
    for (const auto& [name, attribute] : node.attributes)
      parts.push_back(attribute_hash(node, name, attribute));
    for (const std::string_view name : node.inputs) parts.push_back(value(name));
    for_each_subgraph(node,
                      [&](const FileGraph& graph) { parts.push_back(subgraph_hash(graph, hash_of(parts))); });
    sum_of_nodes_ += hash_of(parts);
    for (const std::string_view name : node.outputs) {
      parts.push_back(0);
      if (!name.empty()) values_[name] = hash_of(parts);
    }
  }

  const FileGraph& graph_;
  const Course& course_;
  WeightHashes& weights_;
  std::map<std::string_view, std::uint64_t> values_;
  std::uint64_t sum_of_nodes_ = 0;  // tells two like layers from one that is read twice
};

}  // namespace

// The shapes are those of the file's own tensors, so they do not change with how cnnbench converts a node.
void Course::add_output(const FileNode& node, const Tensor& output) {
  if (output.is_computed() && node.kind != "Identity")
    sum_of_shapes_ += hash_of(fmt::format("{} {}", node.kind, fmt::join(output.dims, "x")));
}

std::uint32_t graph_hash(const ModelFile& file, const std::vector<Dims>& sizes, const Course& course,
                         TensorReader& reader) {
  WeightHashes weights(reader);
  return GraphHash(file, course, weights).of(sizes);
}

}  // namespace cnnbench::onnx
