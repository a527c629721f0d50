#pragma once

#include <filesystem>
#include <string_view>

#include "network/onnx/onnx_workload.h"
#include "network/onnx/tensor.h"

namespace cnnbench::onnx {

struct ConvertedModel {
  Network network;
  ModelState weights;
  Dims output_dimensions;      // of one image's first output
  bool has_one_logit = false;  // in training, where the network then gives it a second class
  std::vector<ModelInput> inputs;
  std::uint32_t hash = 0;
  std::vector<std::string> notes;  // for the user
};

// Turns a file's bytes into a graph. `folder` is where weights in other files may lie. Throws an Error, whose
// message follows the file's name.
ConvertedModel convert_model(std::string_view bytes, const std::filesystem::path& folder,
                             const OnnxOptions& options);

}  // namespace cnnbench::onnx
