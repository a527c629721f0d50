#include "network/onnx/file_graph.h"

#include <fmt/core.h>

#include <algorithm>

namespace cnnbench::onnx {
namespace {

void find_captures(FileGraph& graph) {
  graph.captures.clear();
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

// How many of a node's first outputs are a loop's state, which the next iteration reads.
std::int64_t states_of(const FileNode& node) {
  if (node.kind == "Loop") return std::ssize(node.inputs) - 2;
  const auto scanned = node.attributes.find("num_scan_inputs");
  if (scanned == node.attributes.end() || scanned->second.integers.empty()) return 0;
  return std::ssize(node.inputs) - std::max<std::int64_t>(scanned->second.integers.front(), 0);
}

// A subgraph's output loses its name if it is only handed on to one that nothing reads.
void blank_unread_outputs(FileGraph& subgraph, const FileNode& owner, const Names& read) {
  const std::size_t conditions = owner.kind == "Loop" ? 1 : 0;
  for (std::size_t i = std::max<std::int64_t>(states_of(owner), 0); i + conditions < subgraph.outputs.size();
       ++i) {
    if (i >= owner.outputs.size() || !has_any(read, {owner.outputs[i]}))
      subgraph.outputs[i + conditions] = "";
  }
}

void drop_unread_nodes(FileGraph& graph) {
  Names read(graph.outputs.begin(), graph.outputs.end());
  std::vector<FileNode> live;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!has_any(read, node->outputs)) continue;
    for_each_subgraph(*node, [&](FileGraph& subgraph) {
      blank_unread_outputs(subgraph, *node, read);
      drop_unread_nodes(subgraph);
      find_captures(subgraph);
    });
    for (const std::string_view name : names_read_by(*node)) read.insert(name);
    live.push_back(std::move(*node));
  }
  std::ranges::reverse(live);
  graph.nodes = std::move(live);
}

}  // namespace

bool is_any_of(const FileNode& node, std::initializer_list<std::string_view> kinds) {
  return std::ranges::count(kinds, node.kind) > 0;
}

bool has_any(const Names& names, const std::vector<std::string_view>& wanted) {
  return std::ranges::any_of(wanted,
                             [&](std::string_view name) { return !name.empty() && names.contains(name); });
}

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

Names values_from(Names sources, const FileGraph& graph, bool (*stops)(const FileNode&)) {
  for (const FileNode& node : graph.nodes) {
    if (has_any(sources, values_read_by(node)) && (stops == nullptr || !stops(node)))
      sources.insert(node.outputs.begin(), node.outputs.end());
  }
  sources.erase("");
  return sources;
}

}  // namespace cnnbench::onnx
