#pragma once

#include <filesystem>
#include <string_view>

#include "network/onnx/model_file.h"
#include "network/onnx/tensor.h"

namespace cnnbench::onnx {

// Of a file with the weights that lie beside it. It is protobuf's own limit on a file.
inline constexpr std::uint64_t most_model_bytes = (std::uint64_t{1} << 31U) - 1;

// ONNX's numbers for its element types.
enum ElementType {
  f32 = 1,
  u8,
  i8,
  u16,
  i16,
  i32,
  i64,
  string_type,
  bool_type,
  f16,
  f64,
  u32,
  u64,
  bf16 = 16
};
bool is_real_type(std::int64_t type);
// Throws for a type that cnnbench does not read.
std::size_t element_bytes(std::int64_t type);

// What a Constant node holds in any attribute but a tensor.
Tensor listed_constant(std::string_view name, const Attribute& attribute);

// Decodes a model's tensors. Those in other files are read only from within the model's folder.
class TensorReader {
 public:
  explicit TensorReader(std::filesystem::path folder) : folder_(std::move(folder)) {}

  Tensor read(std::string_view message) { return read(message, true); }
  // The same, but a tensor of floating-point numbers or of text comes without its values.
  Tensor read_outline(std::string_view message) { return read(message, false); }

 private:
  Tensor read(std::string_view message, bool weights_too);
  std::string read_external(const std::vector<std::string_view>& entries, std::uint64_t size);

  std::filesystem::path folder_;
  std::uint64_t external_bytes_ = 0;
};

}  // namespace cnnbench::onnx
