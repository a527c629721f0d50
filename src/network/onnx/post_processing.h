// Post-processing starts at an operator that picks results out of a computed value, such as TopK, and takes
// in all that follows from it. It is found during the conversion, since only that shows which values are
// computed and which branches run.
#pragma once

#include <string>
#include <vector>

#include "network/onnx/draft.h"
#include "network/onnx/file_graph.h"

namespace cnnbench::onnx {

// The names of the values that post-processing may make, as far as the graph alone shows.
Names values_after_picks(const FileGraph& graph, const Names& from_images);

bool is_post_processing(const FileNode& node, const std::vector<Tensor>& inputs);

// The node, or one in its subgraphs, that is a convolution or a product with constant weights. `varying` has
// the names that it reads and that are not constants. Null if there is none.
const FileNode* layer_in(const FileNode& node, const Names& varying);

class PostProcessing {
 public:
  explicit PostProcessing(Draft& draft) : draft_(draft) {}

  // Returns what stands for each of the node's outputs.
  Tensor leave_out(const FileNode& node, const std::vector<Tensor>& values_read);

  // Leaving a layer out would give a score for less than the network.
  [[noreturn]] void refuse(const FileNode& layer) const;

  // The computed values that it reads. They become outputs.
  [[nodiscard]] const std::vector<Tensor>& ends() const { return ends_; }

  // Says where the model was cut. It is empty if the model is whole.
  [[nodiscard]] std::string note(const Tensor& first_output) const;

 private:
  Draft& draft_;
  std::string first_node_;
  std::vector<Tensor> ends_;
};

}  // namespace cnnbench::onnx
