#include "network/onnx/algebra.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>

#include "network/onnx/activations.h"

namespace cnnbench::onnx {
namespace {

// How a result lies in the node that will hold it.
struct Frame {
  Shape shape;
  Tensor view;
};

// An operand's own arrangement, if it has all of the result's values. Otherwise its channels stay channels.
Frame frame_for(Draft& draft, const Tensor& operand, const Dims& dims) {
  if (count_of(operand.dims) == count_of(dims)) {
    const Tensor view = whole_view(draft, reshaped(operand, dims));
    return {draft[view.node].shape, view};
  }
  const Tensor ranked = with_rank(operand, static_cast<int>(dims.size()));
  const int channels = channel_axis(draft, ranked);
  Axes order = in_stored_order(draft, ranked, other_axes(ranked, {channels}));
  order.insert(order.begin(), channels);
  const Dims ordered = dims_along(dims, order);
  const auto width = static_cast<int>(ordered.size() > 1 ? ordered.back() : 1);
  return {{static_cast<int>(ordered[0]), static_cast<int>(count_of(dims) / ordered[0] / width), width},
          transposed_back(draft, view_of(network_input, ordered), order)};
}

// An operand in the order of the frame's node. It has one value along each axis on which it only repeats.
std::pair<Tensor, Shape> in_frame(Draft& draft, Tensor operand, const Frame& frame) {
  const Layout spread = broadcast_layout(operand.dims, frame.view.dims);
  const Layout back = frame.view.layout.inverse();
  std::optional<Layout> layout = spread.then(back);
  if (!layout) {
    operand = moved(draft, operand, spread, frame.view.dims);
    layout = back;
  }
  if (const std::optional<Layout> direct = operand.constant ? std::nullopt : operand.layout.then(*layout)) {
    operand = view_of(operand.node, {draft[operand.node].shape.values()});
    layout = direct;
  }
  Dims dims{frame.shape.channels, frame.shape.height, frame.shape.width};
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<Pick> picks = all_axes(dims);
    picks[axis].step = 0;
    if (layout->then({dims, picks}) != layout) continue;
    picks[axis].extent = 1;
    if (const std::optional<Layout> first = layout->then({dims, picks})) {
      layout = first;
      dims[axis] = 1;
    }
  }
  return {moved(draft, operand, *layout, dims),
          {static_cast<int>(dims[0]), static_cast<int>(dims[1]), static_cast<int>(dims[2])}};
}

// Where an activation does what the operator would with one number on its right.
std::optional<Tensor> with_number(Draft& draft, BinaryOperator op, const Tensor& x, float number) {
  if (!std::isfinite(number) && op != BinaryOperator::maximum && op != BinaryOperator::minimum)
    return std::nullopt;
  switch (op) {
    case BinaryOperator::add:
      return affine(draft, x, 1, number);
    case BinaryOperator::multiply:
      return affine(draft, x, number, 0);
    case BinaryOperator::maximum:
      return clipped(draft, x, number, HUGE_VALF);
    case BinaryOperator::minimum:
      return clipped(draft, x, -HUGE_VALF, number);
    case BinaryOperator::prelu:
      return activated(draft, x, {Function::leaky_relu, number});
    case BinaryOperator::power:
      return power(draft, x, number);
    default:
      return std::nullopt;
  }
}

Operator operator_for(BinaryOperator op) {
  if (op == BinaryOperator::add) return ops::Add{};
  return op == BinaryOperator::multiply ? Operator(ops::Multiply{}) : ops::Binary{op};
}

}  // namespace

Tensor folded(Draft& draft, const Tensor& left, const Tensor& right, bool integral, const Fold& fold) {
  const Dims dims = broadcast_dims(left.dims, right.dims);
  const std::int64_t count = count_of(dims);
  draft.spend(integral ? 2 * count : count);
  const auto spread = [&](const Tensor& tensor) {
    return tensor.constant->size() == 1 ? tensor.constant : expanded(draft, tensor, dims).constant;
  };
  const auto first = spread(left);
  const auto second = spread(right);
  Numbers result{integral};
  for (std::int64_t i = 0; i < count; ++i)
    result.push_back(fold((*first)[first->size() == 1 ? 0 : i], (*second)[second->size() == 1 ? 0 : i]));
  return constant_of(dims, std::move(result), left.name);
}

Tensor folded(Draft& draft, const Tensor& constant, bool integral,
              const std::function<double(double)>& fold) {
  return folded(draft, constant, scalar_of(0), integral,
                [&](double x, double /*unused*/) { return fold(x); });
}

Tensor whole_view(Draft& draft, const Tensor& x) {
  if (x.layout.is_permutation()) return x;
  const Tensor ranked = with_rank(x, 1);
  const Arrangement arranged(draft, ranked, {channel_axis(draft, ranked)});
  return reshaped(arranged.restored(draft, arranged.node), x.dims);
}

Tensor activated(Draft& draft, const Tensor& x, const ops::Activation& op) {
  if (x.constant) return folded(draft, x, x.integral, [&](double value) { return value_at(op, value); });
  const Tensor view = whole_view(draft, x);
  return with_node(view, as_one_activation(draft, draft.add(op, {view.node})));
}

Tensor affine(Draft& draft, const Tensor& x, float factor, float term) {
  require(std::isfinite(factor) && std::isfinite(term), "one of its constants is not finite");
  return factor == 1 && term == 0 ? x : activated(draft, x, {Function::affine, factor, term});
}

Tensor clipped(Draft& draft, const Tensor& x, float low, float high) {
  if (low == 0 && high == 6) return activated(draft, x, {Function::relu6});
  return activated(draft, x,
                   low == 0 && high == HUGE_VALF ? ops::Activation{Function::relu}
                                                 : ops::Activation{Function::clip, low, high});
}

Tensor power(Draft& draft, const Tensor& x, float exponent) {
  if (exponent == 1) return x;
  return exponent == 2 ? product(draft, x, x) : activated(draft, x, {Function::power, exponent});
}

ValueId by_channel(Draft& draft, BinaryOperator op, ValueId x, const Tensor& constant) {
  const bool adds = op == BinaryOperator::add;
  const bool is_norm = draft.as<ops::LayerNorm>(x) != nullptr || draft.as<ops::GroupNorm>(x) != nullptr;
  if (!is_norm || draft.trains())
    return draft.add(adds ? Operator(ops::Bias{}) : ops::Scale{}, {x}, {constant});
  const Tensor weight = reshaped(draft[x].weights[0], constant.dims);
  const Tensor bias = reshaped(draft[x].weights[1], constant.dims);
  return draft.add(draft[x].op, draft[x].inputs,
                   adds ? std::vector{weight, sum(draft, constant, bias)}
                        : std::vector{product(draft, constant, weight), product(draft, bias, constant)});
}

Tensor combined(Draft& draft, BinaryOperator op, const Tensor& left, const Tensor& right) {
  if (left.constant && right.constant) {
    return folded(draft, left, right, left.integral && (right.integral || op > BinaryOperator::prelu),
                  [=](double a, double b) { return kernels::combine(op, a, b); });
  }
  const bool is_linear = op == BinaryOperator::add || op == BinaryOperator::multiply;
  const bool commutes = is_linear || op == BinaryOperator::maximum || op == BinaryOperator::minimum;
  if (left.constant && commutes) return combined(draft, op, right, left);
  const Dims dims = broadcast_dims(left.dims, right.dims);
  require(count_of(dims) > 0, "one of its inputs has no values");
  if (right.constant && right.constant->size() == 1) {
    const auto number = static_cast<float>((*right.constant)[0]);
    if (std::optional<Tensor> result = with_number(draft, op, reshaped(left, dims), number)) return *result;
  }

  // The larger operand keeps its arrangement, or else the one that is the simpler view. Between equals it is
  // the later one, since in a residual sum that is how the next layers will want it too.
  const auto merit = [](const Tensor& x) {
    return std::tuple(!x.constant, count_of(x.dims), x.layout.is_permutation(), x.layout.is_identity(),
                      x.node);
  };
  const Frame frame = frame_for(draft, merit(right) > merit(left) ? right : left, dims);
  auto [first, first_shape] = in_frame(draft, left, frame);
  const auto [second, second_shape] = in_frame(draft, right, frame);
  // Both may repeat along one axis, which the result must still have.
  if (ops::broadcast(std::array{first_shape, second_shape}) != frame.shape) {
    first_shape = frame.shape;
    first = expanded(draft, first, {first_shape.channels, first_shape.height, first_shape.width});
  }
  const ValueId x = node_of(draft, first, first_shape);
  if (is_linear && second.constant && first_shape == frame.shape &&
      second_shape == Shape{frame.shape.channels, 1, 1}) {
    return with_node(frame.view, by_channel(draft, op, x, reshaped(second, {frame.shape.channels})));
  }
  const ValueId y = node_of(draft, second, second_shape);
  return with_node(frame.view, as_one_activation(draft, draft.add(operator_for(op), {x, y})));
}

Tensor sum(Draft& draft, const Tensor& left, const Tensor& right) {
  return combined(draft, BinaryOperator::add, left, right);
}

Tensor difference(Draft& draft, const Tensor& left, const Tensor& right) {
  return sum(draft, left, affine(draft, right, -1, 0));
}

Tensor product(Draft& draft, const Tensor& left, const Tensor& right) {
  return combined(draft, BinaryOperator::multiply, left, right);
}

// Multiplying by a constant's reciprocal rounds once more, unless the reciprocal is out of range.
Tensor quotient(Draft& draft, const Tensor& left, const Tensor& right) {
  if (left.constant && left.constant->size() == 1 && (*left.constant)[0] == 1 && !right.constant)
    return power(draft, with_rank(right, left.rank()), -1);
  const auto is_moderate = [](float x) { return std::abs(x) > 1e-30F && std::abs(x) < 1e30F; };
  if (!left.constant && right.constant && !right.integral &&
      std::ranges::all_of(right.constant->reals, is_moderate))
    return product(draft, left, power(draft, right, -1));
  return combined(draft, BinaryOperator::divide, left, right);
}

}  // namespace cnnbench::onnx
