// What is done with a file's graph before any of its operators is converted.
#pragma once

#include <set>
#include <string>

#include "network/onnx/model_file.h"
#include "network/onnx/tensor.h"

namespace cnnbench::onnx {

using Names = std::set<std::string_view>;

// Puts every node after those that it reads, and drops those that lead to no output, in subgraphs too. Throws
// on a cycle.
void sort_nodes(FileGraph& graph);

// A node's inputs, and what its subgraphs capture.
std::vector<std::string_view> names_read_by(const FileNode& node);
// Those of them whose shapes are not enough.
std::vector<std::string_view> values_read_by(const FileNode& node);
bool has_subgraph(const FileNode& node);
bool is_any_of(const FileNode& node, std::initializer_list<std::string_view> kinds);
bool has_any(const Names& names, const std::vector<std::string_view>& wanted);

// The names of the values that may depend on the values of the `sources`, and not just on their shapes. It
// does not follow them through the nodes at which it `stops`. The nodes must be sorted.
Names values_from(Names sources, const FileGraph& graph, bool (*stops)(const FileNode&) = nullptr);

// "the Conv node 'stem'"
std::string describe(const FileNode& node);
std::string name_of(const FileNode& node);

}  // namespace cnnbench::onnx
