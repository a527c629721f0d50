// An operator is a struct of attributes, with a `kind` and one function:
//
//   Signature signature(Inputs inputs) const;
//
// It validates the attributes against the inputs' shapes, and says what follows from them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "network/graph/shape.h"
#include "network/graph/variable.h"
#include "support/error.h"

namespace cnnbench::ops {

using Inputs = std::span<const Shape>;

struct Signature {
  Shape output;
  // Each name is a suffix to the node's, and each initializer is PyTorch's default.
  std::vector<Variable> parameters;
  std::vector<Variable> statistics;
  // For one image's forward pass. The weight gradient and the data gradient each cost as many again.
  std::int64_t multiply_adds = 0;
};

// Attributes or shapes that an operator cannot take.
class InvalidNode : public Error {
 public:
  using Error::Error;
};

inline void require(bool holds, const std::string& complaint) {
  if (!holds) throw InvalidNode(complaint);
}

inline const Shape& only_input(Inputs inputs) {
  require(inputs.size() == 1, "it takes one input");
  return inputs.front();
}

inline Variable per_channel(const char* suffix, const Shape& shape, double initial_value) {
  return {suffix, {shape.channels}, Initializer::constant(initial_value)};
}

// A convolution's parameters. If it is quantised, each weight is a whole number from -128 to 127 times its
// filter's scale, and those scales are a second parameter. A file's may be negative, but never zero.
inline std::vector<Variable> with_filter_scales(const Variable& weight, bool quantized, const Shape& output) {
  if (!quantized) return {weight};
  return {weight, per_channel(".weight_scale", output, 1)};
}

}  // namespace cnnbench::ops
