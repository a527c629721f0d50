// One step of a task as a graph of operations, backward pass included. Each tensor is written by one
// operation. Whether it is ever stored is the planner's choice.
#pragma once

#include <optional>

#include "compile/operations.h"
#include "compile/passes/layout.h"
#include "compile/tensor_type.h"
#include "network/graph/signal.h"

namespace cnnbench::compile {

// What the check knows a tensor as.
struct Label {
  ValueId value;
  Signal signal;

  auto operator<=>(const Label&) const = default;
};

struct Tensor {
  TensorType type;
  int buffer = -1;
  // With space to depth its pixels lie in this order, which matters to no elementwise step.
  std::optional<Layout> cells;
  int producer = -1;         // none for a variable or a table
  std::vector<int> readers;  // in order
  std::vector<Label> labels;
  bool constant = false;  // the same in every step
  bool kept = false;      // it must be stored, whether or not an operation reads it

  // For a tensor that has a pitch.
  [[nodiscard]] Layout layout() const {
    const Shape& shape = type.shape;
    return cells.value_or(Layout{shape.height, shape.width, type.padded_channels, 0, 0, shape.height,
                                 shape.width, static_cast<int>(type.pixel_stride)});
  }
};

struct Operation {
  op::Any does;
  ValueId node = 0;          // of the network
  Operands operands;         // without those that are absent
  bool on_the_side = false;  // no later operation but the update waits for it, so it may overlap them
  bool constant = false;     // it runs once for each set of weights

  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&does);
  }
};

struct StepGraph {
  NetworkLayout layout;
  int images = 0;  // the most in a batch
  std::vector<Buffer> buffers;
  std::vector<Tensor> tensors;
  std::vector<Operation> operations;  // each after those that it reads from
  // In inference, the network's outputs after the first. They are dense, and outlast the step in the arena.
  std::vector<TensorId> other_outputs;

  [[nodiscard]] const Tensor& operator[](TensorId tensor) const { return tensors.at(tensor); }
  [[nodiscard]] const TensorType& type(TensorId tensor) const { return tensors.at(tensor).type; }
  [[nodiscard]] const Shape& shape(TensorId tensor) const { return tensors.at(tensor).type.shape; }
  [[nodiscard]] bool is_in_outputs(TensorId tensor) const {
    return buffers.at(tensors.at(tensor).buffer).space == Space::outputs;
  }
  // Null unless there is such an operation, and it is of this kind.
  template <class Kind>
  [[nodiscard]] const Kind* as(int operation) const {
    return operation >= 0 ? operations.at(operation).as<Kind>() : nullptr;
  }
  template <class Kind>
  [[nodiscard]] const Kind* producer(TensorId tensor) const {
    return tensor != no_tensor ? as<Kind>(tensors.at(tensor).producer) : nullptr;
  }
};

}  // namespace cnnbench::compile
