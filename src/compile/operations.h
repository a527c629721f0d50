// What a step computes, forward and backward, before anything is fused. An operation says what its results
// are, and not which kernel makes them. Only a Step, a StridedCopy or Products reads or writes views: the
// others' tensors are dense, so a view reaches them through a `copy` step, which a kernel that can follow
// strides takes in. Likewise only steps and int8 convolutions read quantised tensors, and only steps write
// them.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "compile/convolution.h"
#include "kernels/layers/strided_axes.h"
#include "kernels/steps/binary_operators.h"
#include "network/graph/ops/batch_norm.h"

namespace cnnbench::compile {

// An index into StepGraph::tensors.
using TensorId = int;
inline constexpr TensorId no_tensor = -1;

struct Operands {
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
};

namespace op {

using kernels::BinaryOperator;
using kernels::Function;

// An operand, which may be absent.
struct Id {
  TensorId id = no_tensor;

  Id() = default;
  Id(TensorId its_id) : id(its_id) {}
  operator TensorId() const { return id; }
  [[nodiscard]] bool exists() const { return id != no_tensor; }
  explicit operator bool() const = delete;
};

// As layers::Affine.
struct Affine {
  Id scale;
  Id shift;
  bool shift_first = false;

  [[nodiscard]] bool exists() const { return scale.exists() || shift.exists(); }
  bool operator==(const Affine& other) const {
    return scale.id == other.scale.id && shift.id == other.shift.id;
  }
};

// Moves nothing: its output is a view of its parts, which lie in the same buffer.
struct Alias {
  static constexpr std::string_view kind = "view";
  std::vector<TensorId> parts;
  Id output;

  [[nodiscard]] Operands operands() const { return {parts, {output}}; }
};

// One elementwise step. An input or operand with an axis of 1 repeats along it. kernels/steps/steps.h has the
// formulas.
struct Step {
  enum class Kind { copy, affine, activation, binary, mask, slope, norm_gradient };
  static constexpr std::string_view kind = "elementwise";
  Kind does = Kind::copy;
  Id input;
  Id output;
  Id operand;
  Affine affine;  // the scale of a norm gradient has its coefficients
  Function function = Function::identity;
  float alpha = 0;
  float beta = 0;
  BinaryOperator op = BinaryOperator::add;
  float factor = 1;
  int sampling = 1;
  Id mask;  // which an activation writes, and a mask step reads

  [[nodiscard]] Operands operands() const {
    const bool reads_mask = does == Kind::mask;
    return {{input, operand, affine.scale, affine.shift, reads_mask ? mask : Id{}},
            {output, reads_mask ? Id{} : mask}};
  }
};

// In the two backward passes, `output` holds the output's gradient.
struct Convolve {
  static constexpr std::string_view kind = "convolution";
  Convolution shape;
  Id input;
  Id weights;
  Id output;
  Id held_weights;   // the node's own, from which `weights` may have been spread
  Id filter_scales;  // in int8

  // The tensor of pixels that it multiplies by the weights, or for a weight gradient by the input.
  [[nodiscard]] TensorId source() const { return shape.pass == Pass::forward ? input : output; }
  [[nodiscard]] TensorId result() const {
    return std::array{output, input, weights}.at(static_cast<std::size_t>(shape.pass));
  }
  [[nodiscard]] Operands operands() const {
    return {{source(), shape.pass == Pass::weight_gradient ? input : weights, filter_scales}, {result()}};
  }
};

// Spreads a convolution's weights, or gathers their gradient: see passes/weight_maps.h.
struct MapWeights {
  static constexpr std::string_view kind = "copy";
  Id places;
  int terms;
  Id from;
  Id to;

  [[nodiscard]] Operands operands() const { return {{places, from}, {to}}; }
};

struct StridedCopy {
  static constexpr std::string_view kind = "copy";
  kernels::layers::StridedAxes axes;
  std::vector<TensorId> tables;  // one for each axis
  Id input;
  Id output;
  bool only_pads = false;  // a convolution's input, by that convolution's own padding
  Id channel_offsets;      // these stand in for the axes of the output's channels

  [[nodiscard]] Operands operands() const {
    Operands all{tables, {output}};
    all.inputs.insert(all.inputs.end(), {channel_offsets, input});
    return all;
  }
};

// The rest mirror the kernels' arguments, whose headers in kernels/layers explain the fields.
struct LoadImages {
  static constexpr std::string_view kind = "copy";
  Id output;

  [[nodiscard]] Operands operands() const { return {{}, {output}}; }
};

struct Loss {
  static constexpr std::string_view kind = "loss";
  Id logits;
  Id gradient;

  [[nodiscard]] Operands operands() const { return {{logits}, {gradient}}; }
};

// It also moves the running statistics.
struct Statistics {
  static constexpr std::string_view kind = "normalisation";
  ops::BatchNorm norm;
  Id input;
  Id input_bias;
  Id weight;
  Id bias;
  Id running_mean;
  Id running_variance;
  Id mean;
  Id rstd;
  Affine affine;

  [[nodiscard]] Operands operands() const {
    return {{input, input_bias, weight, bias}, {mean, rstd, affine.scale, affine.shift}};
  }
};

// The backward pass of a bias, a scale or a batch norm, whose forward pass was `affine` of `input`. A norm's
// data gradient is a later step, which takes the `coefficients`.
struct ChannelSums {
  static constexpr std::string_view kind = "normalisation";
  Id gradient;
  Id input;
  Affine affine;
  Id mean;
  Id rstd;
  int norm_area = 0;
  Id dbias;
  Id dweight;
  Id coefficients;
  Id dinput;

  [[nodiscard]] Operands operands() const {
    return {{gradient, input, affine.scale, affine.shift, mean, rstd},
            {dbias, dweight, coefficients, dinput}};
  }
};

struct MaxPool {
  static constexpr std::string_view kind = "pooling";
  Window window;
  Id input;
  Affine affine;
  bool relu = false;
  Id output;
  Id mask;
  Id argmax;
  Id argmax_inputs;

  [[nodiscard]] Operands operands() const {
    return {{input, affine.scale, affine.shift}, {output, mask, argmax, argmax_inputs}};
  }
};

struct MaxPoolGradient {
  static constexpr std::string_view kind = "pooling";
  Window window;
  Id doutput;
  Id argmax;
  Id coefficients;
  Id input;
  Id dinput;

  [[nodiscard]] Operands operands() const { return {{doutput, argmax, coefficients, input}, {dinput}}; }
};

struct ImageSums {
  static constexpr std::string_view kind = "pooling";
  Id input;
  Id weights;
  float factor = 1;
  Id sums;

  [[nodiscard]] Operands operands() const { return {{input, weights}, {sums}}; }
};

struct Resample {
  static constexpr std::string_view kind = "pooling";
  struct Matrix {
    Id starts;
    Id columns;
    Id weights;
  };
  Matrix of_rows;
  Matrix of_columns;
  Id input;
  Id output;
  // Two simple kinds, which a convolution can do as it stores.
  int repeats = 0;      // each pixel becomes a square with this side
  bool halves = false;  // each 2x2 square becomes its mean

  [[nodiscard]] Operands operands() const {
    return {{input, of_rows.starts, of_rows.columns, of_rows.weights, of_columns.starts, of_columns.columns,
             of_columns.weights},
            {output}};
  }
};

struct LayerNorm {
  static constexpr std::string_view kind = "normalisation";
  Id input;
  Id input_bias;
  Id weight;
  Id bias;
  float epsilon = 0;
  Id output;
  Id moments;
  bool centres = true;

  [[nodiscard]] Operands operands() const { return {{input, input_bias, weight, bias}, {output, moments}}; }
};

struct LayerNormGradient {
  static constexpr std::string_view kind = "normalisation";
  LayerNorm forward;
  Id doutput;
  Id dinput;
  Id dweight;
  Id dbias;
  Id dinput_bias;

  [[nodiscard]] Operands operands() const {
    return {{forward.input, forward.input_bias, forward.weight, forward.moments, doutput},
            {dinput, dweight, dbias, dinput_bias}};
  }
};

struct Softmax {
  static constexpr std::string_view kind = "softmax";
  Id values;
  Id doutput;
  Id result;

  [[nodiscard]] Operands operands() const { return {{values, doutput}, {result}}; }
};

struct GroupStatistics {
  static constexpr std::string_view kind = "normalisation";
  int groups = 1;
  float epsilon = 0;
  Id input;
  Id weight;
  Id shift;
  Id scale;

  [[nodiscard]] Operands operands() const { return {{input, weight}, {shift, scale}}; }
};

struct ChannelPool {
  static constexpr std::string_view kind = "pooling";
  bool largest = false;
  Id input;
  Id output;

  [[nodiscard]] Operands operands() const { return {{input}, {output}}; }
};

// A matrix product or, with `values`, attention. Its tensors may be views whose channels are in vectors.
struct Products {
  static constexpr std::string_view kind = "attention";
  Id queries;
  Id keys;
  Id values;
  Id bias;
  float scale = 1;
  Id output;
  // Each row has the tokens of so many windows, which attend apart. The bias has a row for each window's
  // head.
  int windows = 1;

  [[nodiscard]] Operands operands() const { return {{queries, keys, values, bias}, {output}}; }
};

using Any = std::variant<Alias, Step, Convolve, MapWeights, StridedCopy, LoadImages, Loss, Statistics,
                         ChannelSums, MaxPool, MaxPoolGradient, ImageSums, Resample, LayerNorm,
                         LayerNormGradient, Softmax, GroupStatistics, ChannelPool, Products>;

}  // namespace op
}  // namespace cnnbench::compile
