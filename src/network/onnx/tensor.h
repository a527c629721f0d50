// What a name in an ONNX graph stands for while the graph is converted.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "network/graph/network.h"
#include "network/onnx/layout.h"

namespace cnnbench::onnx {

using ops::require;

inline constexpr std::int64_t most_values = std::int64_t{1} << 28;  // in a weight, or in one image of a value

// Throws when it is over `most_values`.
std::int64_t count_of(const Dims& dims);
// "[1, 3, 224, 224]"
std::string describe(const Dims& dims);

// Of the value at `place`, along each axis.
Dims position_of(std::int64_t place, const Dims& dims);
// A position for only the first axes names the start of all that lies inside them.
std::int64_t place_of(std::span<const std::int64_t> position, const Dims& dims);

// All of ONNX's floating-point types are held as fp32, and its integers and booleans as int64.
struct Numbers {
  bool integral = false;
  std::vector<float> reals;
  std::vector<std::int64_t> integers;

  [[nodiscard]] std::size_t size() const { return integral ? integers.size() : reals.size(); }
  [[nodiscard]] double operator[](std::size_t i) const {
    return integral ? static_cast<double>(integers[i]) : reals[i];
  }
  // An integer is rounded towards zero, and into its range.
  void set(std::size_t i, double value);
  void push_back(double value);
  bool operator==(const Numbers&) const = default;
};

// Where the file's own tensor has the images of its batch: on which axis, and with how many positions of that
// axis inside each image's index. That is 1 unless the axis is merged with another, as in batch * heads.
struct BatchPlace {
  int axis = -1;  // none: a constant, or any tensor of a file whose batch is fixed at 1
  std::int64_t inside = 1;

  [[nodiscard]] bool is_known() const { return axis >= 0; }
  bool operator==(const BatchPlace&) const = default;
};

// Either a constant, or a view of a node's value. The graph is converted for a batch of one image. Reshapes,
// transposes and slices only change the view, and cost nothing when they cancel. ONNX's other kinds of value
// are a sequence of such tensors, and an optional, which is the value that it holds or else nothing.
struct Tensor {
  enum Form { tensor, sequence, nothing, left_out };  // post-processing makes the last

  Dims dims;
  std::shared_ptr<const Numbers> constant;
  std::string name;          // in the file. A constant gives it to the variable that it may become
  bool integral = false;     // it has integers or truth values, which a node holds as floating point
  std::int64_t element = 0;  // ONNX's number for its type, or 0 where arithmetic has lost track of that

  ValueId node = network_input;
  Layout layout;
  BatchPlace batch;  // it holds only for an operator's own inputs, and not for what is made from them

  Form form = tensor;
  std::shared_ptr<const std::vector<Tensor>> elements;  // of a sequence

  [[nodiscard]] int rank() const { return static_cast<int>(dims.size()); }
  [[nodiscard]] bool is_constant() const { return constant != nullptr; }
  [[nodiscard]] bool is_computed() const { return form == tensor && !constant; }
};

Tensor constant_of(Dims dims, Numbers numbers, std::string name = {});
Tensor integers_of(std::vector<std::int64_t> values);
Tensor integer_of(std::int64_t value);
Tensor scalar_of(float value);

// Those of a sequence, or else just the value.
std::vector<Tensor> tensors_of(const Tensor& value);

// These two throw when a sequence is over the limit.
Tensor sequence_of(std::vector<Tensor> elements);
void require_sequence_length(std::int64_t length);

}  // namespace cnnbench::onnx
