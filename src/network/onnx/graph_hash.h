// The hash in the name of a file's workload. Stored results are ranked by it, so what goes in must not
// change.
#pragma once

#include "network/onnx/file_graph.h"
#include "network/onnx/tensor_reader.h"

namespace cnnbench::onnx {

// What the conversion finds out. Floating-point constants count only through this: where they decide a shape,
// as a Resize's scales do, or a branch, or the length of a loop.
class Course {
 public:
  void add_run(const FileGraph& subgraph) { subgraphs_.insert(subgraph.place); }
  void add_output(const FileNode& node, const Tensor& output);

  [[nodiscard]] bool ran(const FileGraph& subgraph) const { return subgraphs_.contains(subgraph.place); }
  [[nodiscard]] std::uint64_t sum_of_shapes() const { return sum_of_shapes_; }

 private:
  std::set<const char*> subgraphs_;
  std::uint64_t sum_of_shapes_ = 0;
};

// Of the operators, attributes, shapes and integer constants, with `sizes` as each input's size for one
// image. Names, the nodes' order, floating-point weights and subgraphs that did not run do not count.
std::uint32_t graph_hash(const ModelFile& file, const std::vector<Dims>& sizes, const Course& course,
                         TensorReader& reader);

}  // namespace cnnbench::onnx
