// Each value's hash is made from its operator and its inputs' hashes, so no name or position goes into it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "network/onnx/file_graph.h"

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

// Floating-point constants count only where they decide a shape, as a Resize's scales do.
struct ValueHash {
  std::uint64_t plain = 0;
  std::uint64_t with_reals = 0;
};

ValueHash constant_hash(const Tensor& tensor) {
  const std::uint64_t plain =
      hash_of(fmt::format("{} {}", fmt::join(tensor.dims, "x"), hash_of(tensor.constant->integers)));
  return {plain, plain ^ hash_of(tensor.constant->reals)};
}

bool decides_shape(const FileNode& node, std::size_t input) {
  if (node.kind == "Cast") {
    const auto to = node.attributes.find("to");
    return to != node.attributes.end() && !to->second.integers.empty() &&
           !is_real_type(to->second.integers.front());
  }
  return node.kind == "Range" || (input > 0 && (node.kind == "Resize" || node.kind == "Upsample"));
}

// Each call of a function has its weights again, so they are decoded only the first time.
class WeightHashes {
 public:
  explicit WeightHashes(TensorReader& reader) : reader_(reader) {}

  ValueHash of(std::string_view message) {
    const auto [found, is_new] = known_.try_emplace(message.data());
    if (is_new) found->second = constant_hash(reader_.read_outline(message));
    return found->second;
  }

 private:
  TensorReader& reader_;
  std::map<const char*, ValueHash> known_;
};

class GraphHash {
 public:
  GraphHash(const FileGraph& graph, Names from_images, const SubgraphRuns& runs, WeightHashes& weights)
      : graph_(graph), runs_(runs), weights_(weights), from_images_(std::move(from_images)) {}

  std::uint32_t of(const std::vector<Dims>& sizes) {
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const std::uint64_t hash = hash_of(fmt::format("input {} {}", i, fmt::join(sizes[i], "x")));
      values_[graph_.inputs[i].name] = {hash, hash};
    }
    return static_cast<std::uint32_t>(of_nodes_and_outputs().plain >> 32U);
  }

 private:
  ValueHash of_nodes_and_outputs() {
    for (const FileNode& node : graph_.nodes) add(node);
    std::vector<std::uint64_t> plain{sum_of_nodes_};
    std::vector<std::uint64_t> with_reals = plain;
    for (const std::string_view name : graph_.outputs) {
      plain.push_back(value(name).plain);
      with_reals.push_back(value(name).with_reals);
    }
    return {hash_of(plain), hash_of(with_reals)};
  }

  // `given` stands for the inputs of its node. The runs tell which branch was taken, and how long a loop was,
  // even where floating-point constants decided that.
  ValueHash subgraph_hash(const FileGraph& graph, ValueHash given, bool reads_images) {
    const auto runs = runs_.find(graph.place);
    if (runs == runs_.end()) return {};
    Names sources;
    for (const auto& [name, needs_values] : graph.captures) {
      if (from_images_.contains(name)) sources.insert(name);
    }
    for (const FileInput& input : graph.inputs) {
      if (reads_images) sources.insert(input.name);
    }
    GraphHash inner(graph, values_from(std::move(sources), graph), runs_, weights_);
    inner.sum_of_nodes_ = runs->second;
    for (const auto& [name, needs_values] : graph.captures) inner.values_[name] = value(name);
    for (std::size_t i = 0; i < graph.inputs.size(); ++i)
      inner.values_[graph.inputs[i].name] = {given.plain + i,
                                             (reads_images ? given.plain : given.with_reals) + i};
    return inner.of_nodes_and_outputs();
  }

  ValueHash value(std::string_view name) {
    const auto [found, is_new] = values_.try_emplace(name);
    const auto initializer = graph_.initializers.find(name);
    if (is_new && initializer != graph_.initializers.end()) found->second = weights_.of(initializer->second);
    return found->second;
  }

  ValueHash attribute_hash(const FileNode& node, std::string_view name, const Attribute& attribute) {
    if (!attribute.tensor.empty()) return weights_.of(attribute.tensor);
    if (node.kind == "Constant") return constant_hash(listed_constant(name, attribute));
    const std::uint64_t hash = hash_of(fmt::format("{} {} {} {}", name, hash_of(attribute.integers),
                                                   hash_of(attribute.reals), attribute.text));
    return {hash, hash};
  }

  void add(const FileNode& node) {
    // An exporter stores a weight either way, and puts an Identity where two weights happen to be equal.
    if (node.kind == "Constant" && node.attributes.size() == 1) {
      values_[node.outputs.front()] =
          attribute_hash(node, node.attributes.begin()->first, node.attributes.begin()->second);
      return;
    }
    if (node.kind == "Identity" && node.inputs.size() == 1) {
      const ValueHash same = value(node.inputs.front());
      values_[node.outputs.front()] = same;
      return;
    }
    std::vector<std::uint64_t> plain{hash_of(node.kind)};
    std::vector<std::uint64_t> with_reals = plain;
    const auto append = [&](ValueHash part, bool reals_count) {
      plain.push_back(reals_count ? part.with_reals : part.plain);
      with_reals.push_back(part.with_reals);
    };
    for (const auto& [name, attribute] : node.attributes)
      append(attribute_hash(node, name, attribute), false);
    for (std::size_t i = 0; i < node.inputs.size(); ++i)
      append(value(node.inputs[i]), decides_shape(node, i));
    const bool reads_images =
        std::ranges::any_of(node.outputs, [&](std::string_view name) { return from_images_.contains(name); });
    for_each_subgraph(node, [&](const FileGraph& graph) {
      append(subgraph_hash(graph, {hash_of(plain), hash_of(with_reals)}, reads_images), false);
    });
    sum_of_nodes_ += hash_of(plain);
    for (const std::string_view name : node.outputs) {
      append({}, false);
      if (!name.empty()) values_[name] = {hash_of(plain), hash_of(reads_images ? plain : with_reals)};
    }
  }

  const FileGraph& graph_;
  const SubgraphRuns& runs_;
  WeightHashes& weights_;
  Names from_images_;
  std::map<std::string_view, ValueHash> values_;
  std::uint64_t sum_of_nodes_ = 0;  // tells two like layers from one that is read twice
};

}  // namespace

std::uint32_t graph_hash(const ModelFile& file, const std::vector<Dims>& sizes, const SubgraphRuns& runs,
                         TensorReader& reader) {
  WeightHashes weights(reader);
  return GraphHash(file, values_from_images(file), runs, weights).of(sizes);
}

}  // namespace cnnbench::onnx
