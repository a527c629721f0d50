#include "network/onnx/functions.h"

#include <fmt/core.h>

#include <functional>
#include <utility>

#include "network/onnx/file_graph.h"

namespace cnnbench::onnx {
namespace {

using Attributes = std::map<std::string_view, Attribute>;

// Wherever the graph or one of its subgraphs names a value.
void rename_values(FileGraph& graph, const std::function<std::string_view(std::string_view)>& renamed) {
  for (FileInput& input : graph.inputs) input.name = renamed(input.name);
  for (std::string_view& name : graph.outputs) name = renamed(name);
  for (const auto& [name, bytes] : std::exchange(graph.initializers, {}))
    graph.initializers[renamed(name)] = bytes;
  for (FileNode& node : graph.nodes) {
    for (std::string_view& name : node.inputs) name = renamed(name);
    for (std::string_view& name : node.outputs) name = renamed(name);
    for_each_subgraph(node, [&](FileGraph& subgraph) { rename_values(subgraph, renamed); });
  }
}

std::size_t entries_of(const FileGraph& graph);

std::size_t entries_of(const Attribute& attribute) {
  return 1 + attribute.integers.size() + attribute.reals.size() +
         (attribute.subgraphs.empty() ? 0 : entries_of(attribute.subgraphs.front()));
}

std::size_t entries_of(const FileGraph& graph) {
  std::size_t entries = 1 + graph.initializers.size() + graph.outputs.size();
  for (const auto* values : {&graph.inputs, &graph.declared_outputs}) {
    for (const FileInput& value : *values) entries += 1 + value.dimensions.size();
  }
  for (const FileNode& node : graph.nodes) {
    entries += 1 + node.inputs.size() + node.outputs.size();
    for (const auto& [name, attribute] : node.attributes) entries += entries_of(attribute);
  }
  return entries;
}

class Inliner {
 public:
  explicit Inliner(ModelFile& file) : file_(file) {
    file.added_names = added_names_;
    rename_values(file, [&](std::string_view name) { return *own_names_.insert(name).first; });
  }

  void inline_calls(FileGraph& graph, int depth) {
    for (FileNode& node : std::exchange(graph.nodes, {})) add(std::move(node), graph.nodes, depth);
  }

 private:
  void add(FileNode node, std::vector<FileNode>& nodes, int depth) {
    if (depth > most_nesting) {
      throw Error(fmt::format(
          "{} lies inside more than {} functions and subgraphs, which is the limit. Export the model without "
          "functions",
          describe(node), most_nesting));
    }
    if (is_call(file_, node)) {
      for (FileNode& inner : nodes_for(node)) add(std::move(inner), nodes, depth + 1);
    } else {
      for_each_subgraph(node, [&](FileGraph& subgraph) { inline_calls(subgraph, depth + 1); });
      nodes.push_back(std::move(node));
    }
  }

  std::vector<FileNode> nodes_for(const FileNode& call) {
    const FileFunction& function = file_.functions.at(call.function);
    FileGraph body = function.body;
    if (call.inputs.size() > body.inputs.size() || call.outputs.size() > body.outputs.size())
      throw Error(describe(call) + " has more inputs or outputs than its function. Export the model again");
    count(call, entries_of(body));
    std::map<std::string_view, std::string_view> names{{"", ""}};
    for (std::size_t i = 0; i < body.inputs.size(); ++i)
      names.emplace(body.inputs[i].name, i < call.inputs.size() ? call.inputs[i] : "");
    rename_values(body, [&](std::string_view name) {
      const auto [found, is_new] = names.try_emplace(name);
      if (is_new) found->second = unused_name(name);
      return found->second;
    });
    resolve_references(body, call, function.defaults);
    // A function may return one of its inputs, or one value twice.
    for (std::size_t i = 0; i < call.outputs.size(); ++i)
      body.nodes.push_back({call.name, "Identity", {body.outputs[i]}, {call.outputs[i]}});
    return std::move(body.nodes);
  }

  // An attribute that neither the call nor the function gives is left out, so the operator's default holds.
  void resolve_references(FileGraph& graph, const FileNode& call, const Attributes& defaults) {
    for (FileNode& node : graph.nodes) {
      for_each_subgraph(node, [&](FileGraph& subgraph) { resolve_references(subgraph, call, defaults); });
      for (auto& [name, attribute] : std::exchange(node.attributes, {})) {
        const Attributes& given = call.attributes.contains(attribute.reference) ? call.attributes : defaults;
        if (attribute.reference.empty()) {
          node.attributes[name] = std::move(attribute);
        } else if (const auto found = given.find(attribute.reference); found != given.end()) {
          count(call, entries_of(found->second));
          node.attributes[name] = found->second;
        }
      }
    }
  }

  std::string_view unused_name(std::string_view stem) {
    std::string name;
    do {
      name = fmt::format("{}#{}", printable(stem), ++serial_);
    } while (own_names_.contains(name));
    return *added_names_->insert(std::move(name)).first;
  }

  void count(const FileNode& call, std::size_t entries) {
    entries_ += entries;
    if (entries_ > most_entries) {
      throw Error(fmt::format(
          "with {}, its calls of functions come to more than {} nodes, names and attributes, which is the "
          "limit. Export a smaller part of the model",
          describe(call), most_entries));
    }
  }

  const ModelFile& file_;
  Names own_names_;
  std::shared_ptr<std::set<std::string>> added_names_ = std::make_shared<std::set<std::string>>();
  std::size_t serial_ = 0;
  std::size_t entries_ = 0;
};

}  // namespace

bool is_call(const ModelFile& file, const FileNode& node) {
  return node.function != FunctionId{} && file.functions.contains(node.function);
}

void inline_functions(ModelFile& file) { Inliner(file).inline_calls(file, 0); }

}  // namespace cnnbench::onnx
