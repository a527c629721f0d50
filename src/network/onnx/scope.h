#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "network/onnx/draft.h"
#include "network/onnx/graph_hash.h"
#include "network/onnx/post_processing.h"

namespace cnnbench::onnx {

// What a file's graph and all of its subgraphs share while they are converted.
struct Reading {
  Draft& draft;
  TensorReader& reader;
  std::int64_t opset;
  Course course;
  PostProcessing post_processing{draft};
  std::int64_t steps = 0;  // the runs of subgraphs, and their nodes
  // By their place in the file: the weights that were read, with their values if that was more than once.
  std::map<const char*, Tensor> weights;
};

// Converts a graph's nodes, and knows what its names stand for. A subgraph has a new one for each run.
class Scope {
 public:
  Scope(Reading& reading, const FileGraph& graph, const std::vector<Tensor>& inputs, Scope* outer = nullptr);

  // Converts the nodes, so it is called once.
  std::vector<Tensor> outputs();

  // The outputs of a subgraph of one of the nodes.
  std::vector<Tensor> run(const FileGraph& subgraph, const std::vector<Tensor>& inputs);

  // Decodes a tensor that the file holds.
  Tensor weight(std::string_view message);

  [[nodiscard]] PostProcessing& post_processing() const { return reading_.post_processing; }

 private:
  const Tensor& value_named(std::string_view name);
  // Null for an initializer that has not been decoded. Post-processing may read one that cannot be, such as
  // the names of the classes.
  [[nodiscard]] const Tensor* known_value(std::string_view name) const;
  [[nodiscard]] std::vector<Tensor> known_values(const std::vector<std::string_view>& names) const;

  void convert(const FileNode& node);
  void leave_out(const FileNode& node);

  Reading& reading_;
  const FileGraph& graph_;
  Scope* outer_;
  std::map<std::string_view, Tensor> values_;
  std::map<std::string_view, int> reads_left_;  // so that a constant is freed after its last use
};

}  // namespace cnnbench::onnx
