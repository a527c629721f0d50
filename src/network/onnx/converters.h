// Finds each operator's converter and applies it, or says what to do about one that cnnbench lacks.
#pragma once

#include "network/onnx/file_graph.h"
#include "network/onnx/use.h"

namespace cnnbench::onnx {

// Lists them all at once. Those that lie in a subgraph, or maybe in post-processing, are refused only if they
// run.
void refuse_unsupported_operators(const ModelFile& file);

// The `wanted` outputs of the node. Each is a constant, or knows where it has its images.
std::map<std::string_view, Tensor> converted(Use& use, const Names& wanted);

// The first output of another operator, for a converter that is made of simpler ones. An input must be one of
// the converter's own, a constant, or a result of this.
Tensor applied(const Use& use, std::string kind, const std::vector<Tensor>& inputs,
               std::map<std::string_view, Attribute> attributes = {});

// Joins such values along a new axis.
Tensor stacked(const Use& use, std::vector<Tensor> parts, std::int64_t axis);

}  // namespace cnnbench::onnx
