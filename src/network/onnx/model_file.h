// The parts of an ONNX file that cnnbench uses. They point into its bytes, and tensors stay encoded until
// used.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace cnnbench::onnx {

// Two bytes of a file can ask for a hundred of memory, so its nodes, names and attributes are counted.
inline constexpr std::size_t most_entries = 1'000'000;
inline constexpr int most_nesting = 32;  // of subgraphs and calls of functions

struct FileGraph;
using FunctionId = std::array<std::string_view, 3>;  // its domain, name and overload

// A single number is a list of one.
struct Attribute {
  std::vector<std::int64_t> integers;
  std::vector<float> reals;
  std::string_view text;
  std::string_view tensor;
  std::vector<FileGraph> subgraphs;  // one at most
  std::string_view reference;        // in a function: the attribute of the call that gives the value
};

struct FileNode {
  std::string_view name;
  std::string kind;                      // with its domain, unless that is ONNX's own
  std::vector<std::string_view> inputs;  // an empty name is an input that is left out
  std::vector<std::string_view> outputs;
  std::map<std::string_view, Attribute> attributes;
  FunctionId function;  // that it calls, if the file defines one
};

struct FileInput {
  std::string_view name;
  std::int64_t element = 0;
  std::vector<std::int64_t> dimensions;  // 0 or less where symbolic
};

struct FileGraph {
  std::vector<FileNode> nodes;
  std::map<std::string_view, std::string_view> initializers;
  std::vector<FileInput> inputs;            // but for those that are initializers too
  std::vector<std::string_view> outputs;    // a subgraph's has an empty name if nothing reads it
  std::vector<FileInput> declared_outputs;  // their types and shapes
  const char* place = nullptr;              // in the file. Copies of a graph share it

  // The values of enclosing graphs that it reads, each with whether it reads more than the shape. They are
  // found as the nodes are sorted.
  std::map<std::string_view, bool> captures;
};

struct FileFunction {
  FileGraph body;
  std::map<std::string_view, Attribute> defaults;
};

struct ModelFile : FileGraph {
  std::int64_t opset = 0;
  std::map<FunctionId, FileFunction> functions;
  std::shared_ptr<const std::set<std::string>> added_names;  // which are not in the file's bytes
};

// `Node` is a FileNode, constant or not.
template <class Node, class Visit>
void for_each_subgraph(Node& node, Visit visit) {
  for (auto& named : node.attributes) {
    for (auto& graph : named.second.subgraphs) visit(graph);
  }
}

ModelFile parse_model(std::string_view bytes);

// A name from the file, cut short and with nothing in it that a terminal or a JSON reader would act on.
std::string printable(std::string_view name);

}  // namespace cnnbench::onnx
