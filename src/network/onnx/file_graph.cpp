#include "network/onnx/file_graph.h"

#include <fmt/core.h>

#include <algorithm>

#include "network/onnx/functions.h"

namespace cnnbench::onnx {
namespace {

bool is_any_of(const FileNode& node, std::initializer_list<std::string_view> kinds) {
  return std::ranges::count(kinds, node.kind) > 0;
}

bool has_any(const Names& names, const std::vector<std::string_view>& wanted) {
  return std::ranges::any_of(wanted,
                             [&](std::string_view name) { return !name.empty() && names.contains(name); });
}

// Of the names that it reads, those whose shapes are not enough.
std::vector<std::string_view> values_read_by(const FileNode& node) {
  if (is_any_of(node, {"Shape", "Size"})) return {};
  std::vector<std::string_view> names = node.inputs;
  for_each_subgraph(node, [&](const FileGraph& graph) {
    for (const auto& [name, needs_values] : graph.captures) {
      if (needs_values) names.push_back(name);
    }
  });
  return names;
}

void drop_unread_nodes(FileGraph& graph) {
  Names read(graph.outputs.begin(), graph.outputs.end());
  std::vector<FileNode> live;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!has_any(read, node->outputs)) continue;
    for (const std::string_view name : names_read_by(*node)) read.insert(name);
    live.push_back(std::move(*node));
  }
  std::ranges::reverse(live);
  graph.nodes = std::move(live);
}

void find_captures(FileGraph& graph) {
  for (const FileNode& node : graph.nodes) {
    for (const std::string_view name : names_read_by(node)) graph.captures.try_emplace(name);
    for (const std::string_view name : values_read_by(node)) graph.captures[name] = true;
  }
  for (const std::string_view name : graph.outputs) graph.captures[name] = true;
  for (const FileNode& node : graph.nodes) {
    for (const std::string_view name : node.outputs) graph.captures.erase(name);
  }
  for (const FileInput& input : graph.inputs) graph.captures.erase(input.name);
  for (const auto& [name, bytes] : graph.initializers) graph.captures.erase(name);
  graph.captures.erase("");
}

}  // namespace

std::string name_of(const FileNode& node) {
  return printable(node.name.empty() && !node.outputs.empty() ? node.outputs.front() : node.name);
}

std::string describe(const FileNode& node) {
  return fmt::format("the {} node '{}'", node.kind, name_of(node));
}

// Kahn's algorithm. Of the nodes that are ready it takes the file's first, so a sorted file stays as it is.
void sort_nodes(FileGraph& graph) {
  for (FileNode& node : graph.nodes) {
    for_each_subgraph(node, [](FileGraph& subgraph) {
      sort_nodes(subgraph);
      find_captures(subgraph);
    });
  }
  std::map<std::string_view, std::size_t> makers;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string_view name : graph.nodes[i].outputs) {
      if (!name.empty() && !makers.emplace(name, i).second)
        throw Error(fmt::format("two of its nodes make '{}'. Export it again", printable(name)));
    }
  }
  std::vector<std::vector<std::size_t>> readers(graph.nodes.size());
  std::vector<int> waits(graph.nodes.size());
  std::set<std::size_t> ready;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    for (const std::string_view name : names_read_by(graph.nodes[i])) {
      const auto maker = makers.find(name);
      if (maker == makers.end()) continue;
      readers[maker->second].push_back(i);
      ++waits[i];
    }
    if (waits[i] == 0) ready.insert(i);
  }
  std::vector<FileNode> sorted;
  while (!ready.empty()) {
    const std::size_t next = ready.extract(ready.begin()).value();
    sorted.push_back(std::move(graph.nodes[next]));
    for (const std::size_t reader : readers[next]) {
      if (--waits[reader] == 0) ready.insert(reader);
    }
  }
  if (const auto stuck = std::ranges::find_if(waits, [](int count) { return count > 0; });
      stuck != waits.end())
    throw Error("its graph has a cycle, which leads to " + describe(graph.nodes[stuck - waits.begin()]) +
                ". Export it again");
  graph.nodes = std::move(sorted);
  drop_unread_nodes(graph);
}

std::vector<std::string_view> names_read_by(const FileNode& node) {
  std::vector<std::string_view> names = node.inputs;
  for_each_subgraph(node, [&](const FileGraph& graph) {
    for (const auto& [name, needs_values] : graph.captures) names.push_back(name);
  });
  return names;
}

bool has_subgraph(const FileNode& node) {
  return std::ranges::any_of(node.attributes, [](const auto& any) { return !any.second.subgraphs.empty(); });
}

void open_or_drop_nested_graphs(ModelFile& file) {
  const auto nests = [&](const FileNode& node) {
    return is_any_of(node, {"If", "Loop", "Scan", "SequenceMap"}) || is_call(file, node);
  };
  ModelFile flat = file;
  for (FileNode& node : flat.nodes) {
    for (auto& [name, attribute] : node.attributes) attribute.subgraphs.clear();
  }
  ModelFile run = flat;
  sort_nodes(run);
  cut_post_processing(run);
  if (std::ranges::any_of(run.nodes, nests)) {
    inline_functions(file);
  } else {
    file = std::move(flat);
  }
}

Names values_from_images(const ModelFile& file) {
  Names images;
  for (const FileInput& input : file.inputs) images.insert(input.name);
  return values_from(std::move(images), file);
}

Names values_from(Names sources, const FileGraph& graph, bool (*stops)(const FileNode&)) {
  for (const FileNode& node : graph.nodes) {
    if (has_any(sources, values_read_by(node)) && (stops == nullptr || !stops(node)))
      sources.insert(node.outputs.begin(), node.outputs.end());
  }
  sources.erase("");
  return sources;
}

std::string cut_post_processing(ModelFile& file) {
  const Names from_images = values_from_images(file);
  Names cut;
  std::vector<std::string_view> ends;  // that the cut nodes read
  const FileNode* first = nullptr;
  for (const FileNode& node : file.nodes) {
    const bool picks = is_any_of(node, {"ArgMax", "ArgMin", "TopK", "NonMaxSuppression", "NonZero"});
    if (!(picks && has_any(from_images, node.inputs)) && !has_any(cut, names_read_by(node))) continue;
    if (first == nullptr) first = &node;
    const bool has_weights = node.inputs.size() > 1 && file.initializers.contains(node.inputs[1]);
    if (has_weights && is_any_of(node, {"Conv", "ConvTranspose", "Gemm", "MatMul"})) {
      throw Error(fmt::format(
          "cnnbench cannot run {}, and cannot cut it off as post-processing, since {} follows it. Export the "
          "part of the model that comes before it",
          describe(*first), describe(node)));
    }
    for (const std::string_view name : values_read_by(node)) {
      if (from_images.contains(name) && !cut.contains(name)) ends.push_back(name);
    }
    cut.insert(node.outputs.begin(), node.outputs.end());
  }
  if (first == nullptr) return {};
  std::erase_if(file.outputs, [&](std::string_view name) { return cut.contains(name); });
  file.outputs.insert(file.outputs.end(), ends.begin(), ends.end());
  std::string note = fmt::format(
      "The post-processing is left out, from {} on. The run ends with what that reads, and its first output "
      "is '{}'.",
      describe(*first), printable(file.outputs.front()));
  drop_unread_nodes(file);
  return note;
}

}  // namespace cnnbench::onnx
