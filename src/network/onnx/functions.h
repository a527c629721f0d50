// The functions that a model defines for itself, out of other operators.
#pragma once

#include "network/onnx/model_file.h"

namespace cnnbench::onnx {

bool is_call(const ModelFile& file, const FileNode& node);

// Puts each function's nodes in the place of its calls, in subgraphs too. Throws past the limits on nesting
// and on entries.
void inline_functions(ModelFile& file);

}  // namespace cnnbench::onnx
