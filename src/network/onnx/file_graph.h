// What is done with a file's graph before any of its operators is converted.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "network/onnx/model_file.h"
#include "network/onnx/tensor_reader.h"

namespace cnnbench::onnx {

using Names = std::set<std::string_view>;
// How often each subgraph was converted, by its place in the file.
using SubgraphRuns = std::map<const char*, std::int64_t>;

// Puts every node after those that it reads, and drops those that lead to no output, in subgraphs too. Throws
// on a cycle.
void sort_nodes(FileGraph& graph);

// A node's inputs, and what its subgraphs capture.
std::vector<std::string_view> names_read_by(const FileNode& node);
bool has_subgraph(const FileNode& node);

// Control flow and calls of functions are not looked into where only post-processing has them, so that they
// count neither towards the run nor towards the hash. Otherwise this inlines the functions.
void open_or_drop_nested_graphs(ModelFile& file);

// The names of the values that may depend on the inputs' values, and not just on their shapes. These
// functions need sorted nodes.
Names values_from_images(const ModelFile& file);
// The same, from any `sources`, and not through the nodes at which it `stops`.
Names values_from(Names sources, const FileGraph& graph, bool (*stops)(const FileNode&) = nullptr);

// Removes the operators that pick results out, such as TopK, with all that follows them. What they read
// becomes an output. Returns a sentence that says where it cut, or nothing.
std::string cut_post_processing(ModelFile& file);

// Of the operators, attributes, shapes and integer constants, with `sizes` as each input's size for one
// image. A subgraph counts with its number of runs, if it has any. Names, the nodes' order and floating-point
// weights do not count. Stored results are ranked by it, so what goes in must not change.
std::uint32_t graph_hash(const ModelFile& file, const std::vector<Dims>& sizes, const SubgraphRuns& runs,
                         TensorReader& reader);

// "the Conv node 'stem'"
std::string describe(const FileNode& node);
std::string name_of(const FileNode& node);

}  // namespace cnnbench::onnx
