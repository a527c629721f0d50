#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "network/onnx/model_file.h"
#include "network/onnx/tensor_reader.h"
#include "network/onnx/views.h"

namespace cnnbench::onnx {

class Scope;

// One use of an operator in a file. Asking for what it lacks throws ops::InvalidNode. It notes which inputs
// and attributes were asked for, so that one which the converter does not know is refused and never ignored.
struct Use {
  Draft& draft;
  TensorReader& reader;
  const FileNode& node;
  std::int64_t opset;
  Scope& scope;
  std::vector<std::optional<Tensor>> inputs;
  std::vector<Tensor> later_outputs;  // after the one that the converter returns
  // Where the outputs have the images. If unset, it is as far from the last axis as in the inputs.
  std::optional<BatchPlace> batch;

  [[nodiscard]] bool has(std::size_t i) const { return i < inputs.size() && inputs[i]; }
  [[nodiscard]] const Tensor& input(std::size_t i = 0) const;
  // The same, but it may be a sequence or an empty optional too.
  [[nodiscard]] const Tensor& value(std::size_t i = 0) const;
  [[nodiscard]] const std::vector<Tensor>& sequence(std::size_t i = 0) const;
  [[nodiscard]] const Tensor& constant(std::size_t i) const;
  [[nodiscard]] double number(std::size_t i) const;
  // Input `i` or, as earlier opsets have it, the attribute.
  [[nodiscard]] float scalar(std::size_t i, std::string_view name, float otherwise) const;
  // The same. It is empty when neither is given.
  [[nodiscard]] Dims integers(std::size_t i, std::string_view name = {}) const;

  // Attributes.
  [[nodiscard]] const Attribute* find(std::string_view name) const;
  [[nodiscard]] std::int64_t integer(std::string_view name, std::int64_t otherwise) const;
  [[nodiscard]] bool flag(std::string_view name, bool otherwise = false) const;
  [[nodiscard]] Dims list(std::string_view name, const Dims& otherwise = {}) const;
  [[nodiscard]] float real(std::string_view name, float otherwise) const;
  // The place among `choices`, of which the first is the default.
  [[nodiscard]] int choice(std::string_view name, const std::vector<std::string_view>& choices) const;

  // Returns the first output for a converter that has them all in a list.
  Tensor give(std::vector<Tensor> outputs);

  // For those that cannot change the outputs that cnnbench computes.
  void allow(std::initializer_list<std::string_view> names) const { asked_attributes.insert(names); }
  void allow_input(std::size_t i) const { asked_inputs.insert(i); }
  void refuse_what_was_not_asked_for() const;

  mutable std::set<std::string_view> asked_attributes;
  mutable std::set<std::size_t> asked_inputs;
};

// From 0 up. ONNX counts a negative axis from the end.
int axis_in(std::int64_t axis, int rank);
// The same, for an operator that works along an axis of one of its inputs, which must not be the images'.
int working_axis(const Tensor& input, std::int64_t axis);
// All of them, from `first` to the last.
Axes working_axes_from(const Tensor& input, std::int64_t first);

struct Converter {
  enum Takes {
    reals,           // of the values that depend on the image. Constants may be of any type
    any_type,        // it also takes integers and truth values, and says what its result is
    own_type,        // it also takes integers, and its result has the type of its first input
    only_constants,  // it serves arithmetic on shapes and weights
    finished,        // its outputs are inputs, or come from other operators, so nothing is left to settle
  };
  std::function<Tensor(Use&)> convert;
  Takes takes = reals;
};
using Converters = std::map<std::string, Converter>;

// The files in operators/, by the ONNX specification.
void add_arithmetic(Converters& all);
void add_attention(Converters& all);
void add_bits(Converters& all);
void add_composites(Converters& all);
void add_constants(Converters& all);
void add_control_flow(Converters& all);
void add_grids(Converters& all);
void add_indexing(Converters& all);
void add_layouts(Converters& all);
void add_norms(Converters& all);
void add_products(Converters& all);
void add_quantization(Converters& all);
void add_reductions(Converters& all);
void add_sequences(Converters& all);
void add_signals(Converters& all);
void add_windows(Converters& all);
void add_resize(Converters& all);

}  // namespace cnnbench::onnx
