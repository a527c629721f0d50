#include "network/onnx/post_processing.h"

#include <fmt/core.h>

#include <algorithm>

namespace cnnbench::onnx {
namespace {

bool picks(const FileNode& node) {
  return is_any_of(node, {"ArgMax", "ArgMin", "TopK", "NonMaxSuppression", "NonZero"});
}

bool may_pick(const FileNode& node) {
  bool found = picks(node);
  for_each_subgraph(
      node, [&](const FileGraph& graph) { found = found || std::ranges::any_of(graph.nodes, may_pick); });
  return found;
}

}  // namespace

Names values_after_picks(const FileGraph& graph, const Names& from_images) {
  Names after;
  for (const FileNode& node : graph.nodes) {
    if ((may_pick(node) && has_any(from_images, node.outputs)) || has_any(after, names_read_by(node)))
      after.insert(node.outputs.begin(), node.outputs.end());
  }
  return after;
}

bool is_post_processing(const FileNode& node, const std::vector<Tensor>& inputs) {
  return std::ranges::any_of(inputs, [&](const Tensor& input) {
    return input.form == Tensor::left_out || (picks(node) && input.is_computed());
  });
}

const FileNode* layer_in(const FileNode& node, const Names& varying) {
  const bool has_weights = node.inputs.size() > 1 && !varying.contains(node.inputs[1]);
  const FileNode* layer =
      has_weights && is_any_of(node, {"Conv", "ConvTranspose", "Gemm", "MatMul"}) ? &node : nullptr;
  for_each_subgraph(node, [&](const FileGraph& graph) {
    Names sources = varying;
    for (const FileInput& input : graph.inputs) sources.insert(input.name);
    const Names varying_inside = values_from(std::move(sources), graph);
    for (const FileNode& inner : graph.nodes)
      layer = layer != nullptr ? layer : layer_in(inner, varying_inside);
  });
  return layer;
}

Tensor PostProcessing::leave_out(const FileNode& node, const std::vector<Tensor>& values_read) {
  if (first_node_.empty()) first_node_ = describe(node);
  for (const Tensor& value : values_read) {
    for (Tensor& tensor : tensors_of(value)) {
      // A loop could otherwise make this list of any length.
      constexpr std::int64_t for_a_tensor = 256;
      draft_.spend(for_a_tensor);
      tensor.name = value.name;
      if (tensor.is_computed()) ends_.push_back(std::move(tensor));
    }
  }
  return {.form = Tensor::left_out};
}

void PostProcessing::refuse(const FileNode& layer) const {
  throw Error(fmt::format(
      "cnnbench cannot run {}, and cannot cut it off as post-processing, since {} follows it. Export the "
      "part of the model that comes before it",
      first_node_, describe(layer)));
}

std::string PostProcessing::note(const Tensor& first_output) const {
  if (first_node_.empty()) return {};
  return fmt::format(
      "The post-processing is left out, from {} on. The run ends with what that reads, and its first output "
      "is '{}'.",
      first_node_, first_output.name);
}

}  // namespace cnnbench::onnx
