// Activations, and operators of two values.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "compile/lower/nodes.h"

namespace cnnbench::compile {
namespace {

using op::BinaryOperator;
using op::Function;
using StepKind = op::Step::Kind;

TensorId activated(GraphBuilder& builder, TensorId input, Function function, float alpha, float beta = 0) {
  return builder.step(
      {.does = StepKind::activation, .input = input, .function = function, .alpha = alpha, .beta = beta});
}

// Sums a gradient over the axes along which a value of this shape was repeated.
TensorId summed_to(GraphBuilder& builder, TensorId gradient, const Shape& shape) {
  const Shape whole = builder.graph().shape(gradient);
  if (whole == shape) return gradient;
  if (shape == Shape{whole.channels, 1, 1}) {
    const TensorId sums = builder.tensor(shape);
    builder.emit(op::ImageSums{.input = builder.dense(gradient), .sums = sums});
    return sums;
  }
  ops::View repeat{whole, {shape.channels, shape.height, shape.width}};
  for (const Axis axis : {Axis::channels, Axis::rows, Axis::columns})
    repeat.picks.push_back({static_cast<int>(axis), whole[axis], 0, shape[axis] == whole[axis] ? 1 : 0});
  return view_gradient(builder, gradient, repeat, shape);
}

// `share(doutput, side)` gives the gradient for one input, which may still have to be summed.
template <class ShareOf>
Backward lower_binary(GraphBuilder& builder, ValueId node, BinaryOperator does, ShareOf share) {
  const std::vector<ValueId>& inputs = builder.network()[node].inputs;
  builder.define(node, builder.binary(does, builder.value(inputs[0]), builder.value(inputs[1])));
  return [=, &builder](Gradients& gradients) {
    const TensorId doutput = gradients.total(node);
    for (const int side : {0, 1}) {
      if (!gradients.wanted(inputs[side])) continue;
      gradients.add(inputs[side],
                    {summed_to(builder, share(doutput, side), builder.network()[inputs[side]].shape)});
    }
  };
}

TensorId input_of(const GraphBuilder& builder, ValueId node, int side) {
  return builder.value(builder.network()[node].inputs.at(side));
}

TensorId prelu_gradient(GraphBuilder& builder, ValueId node, TensorId doutput, int side) {
  const TensorId input = input_of(builder, node, 0);
  if (side == 1)
    return builder.binary(BinaryOperator::multiply, activated(builder, input, Function::clip, -INFINITY),
                          doutput);
  const TensorId passed =
      builder.step({.does = StepKind::slope, .input = doutput, .operand = input, .function = Function::relu});
  const TensorId stopped =
      builder.step({.does = StepKind::binary, .input = doutput, .operand = passed, .factor = -1});
  return builder.binary(BinaryOperator::add, passed,
                        builder.binary(BinaryOperator::multiply, stopped, input_of(builder, node, 1)));
}

}  // namespace

Backward lower(GraphBuilder& builder, ValueId node, const ops::Activation& op) {
  const Network& network = builder.network();
  const ValueId input = network[node].inputs.front();
  op::Step step{.does = StepKind::activation,
                .input = builder.value(input),
                .function = op.function,
                .alpha = op.alpha,
                .beta = op.beta};
  // A value that is gated need never be stored, unless it has a mask to store.
  const bool is_gated = std::ranges::any_of(
      network[node].readers, [&](ValueId reader) { return network[reader].is<ops::Multiply>(); });
  if (builder.trains() && has_mask(op.function) && !is_gated) step.mask = builder.mask_of(step.input);
  builder.define(node, builder.step(step));
  return [=, &builder](Gradients& gradients) {
    op::Step back = step;
    back.does = step.mask.exists() ? StepKind::mask : StepKind::slope;
    back.input = gradients.total(node);
    if (!step.mask.exists()) back.operand = step.input;
    gradients.add(input, {builder.step(back)});
  };
}

Backward lower(GraphBuilder& builder, ValueId node, const ops::Quantize& op) {
  const TensorId input = input_of(builder, node, 0);
  builder.define(node, builder.step({.does = StepKind::activation,
                                     .input = input,
                                     .output = builder.tensor_like(input, node),
                                     .function = Function::quantize,
                                     .alpha = op.scale,
                                     .beta = static_cast<float>(op.zero_point)}));
  return {};
}

Backward lower(GraphBuilder& builder, ValueId node, const ops::Add& /*op*/) {
  return lower_binary(builder, node, BinaryOperator::add,
                      [](TensorId doutput, int /*side*/) { return doutput; });
}

Backward lower(GraphBuilder& builder, ValueId node, const ops::Multiply& /*op*/) {
  return lower_binary(builder, node, BinaryOperator::multiply, [node, &builder](TensorId doutput, int side) {
    const Shape own = builder.graph().shape(input_of(builder, node, side));
    const Shape& whole = builder.network()[node].shape;
    const TensorId other = input_of(builder, node, 1 - side);
    if (own == whole || own != Shape{whole.channels, 1, 1} || builder.graph().shape(other) != whole)
      return builder.binary(BinaryOperator::multiply, doutput, other);
    // A gate's gradient is a sum of products, which need not be stored.
    const TensorId sums = builder.tensor(own);
    builder.emit(
        op::ImageSums{.input = builder.dense(other), .weights = builder.dense(doutput), .sums = sums});
    return sums;
  });
}

Backward lower(GraphBuilder& builder, ValueId node, const ops::Binary& op) {
  return lower_binary(builder, node, op.op, [=, &builder](TensorId doutput, int side) {
    if (!op.trains()) throw Error(fmt::format("{} cannot be trained", builder.network()[node].describe()));
    if (op.op == BinaryOperator::prelu) return prelu_gradient(builder, node, doutput, side);
    TensorId left = input_of(builder, node, 0);
    TensorId right = input_of(builder, node, 1);
    if (op.op == BinaryOperator::divide) {
      const TensorId quotient = builder.binary(op.op, doutput, right);
      if (side == 0) return quotient;
      return activated(builder, builder.binary(BinaryOperator::multiply, quotient, builder.value(node)),
                       Function::affine, -1);
    }
    if (op.op == BinaryOperator::maximum) std::swap(left, right);
    const TensorId left_wins = builder.binary(BinaryOperator::less_or_equal, left, right);
    return builder.binary(side == 0 ? BinaryOperator::where : BinaryOperator::unless, doutput, left_wins);
  });
}

}  // namespace cnnbench::compile
