// The operators that join several values.
#pragma once

#include <algorithm>
#include <functional>

#include "engine/cpu/call.h"

namespace cnnbench::cpu {

// Calls `visit(index in the output, in the left input, in the right input)`. An axis of 1 repeats.
template <class Real, class Visit>
void for_each_broadcast(const Call<Real>& call, bool sums_overlap, Visit visit) {
  const Shape& whole = call.output.shape;
  const Shape& left = call.inputs[0]->shape;
  const Shape& right = call.inputs[1]->shape;
  const auto visit_plane = [&](std::int64_t n, int c) {
    for (int y = 0; y < whole.height; ++y) {
      const auto row = [&](const Shape& shape) {
        return ((n * shape.channels + c % shape.channels) * shape.height + y % shape.height) * shape.width;
      };
      const std::int64_t out = row(whole);
      const std::int64_t first = row(left);
      const std::int64_t second = row(right);
      for (int x = 0; x < whole.width; ++x) {
        visit(out + x, first + (left.width == 1 ? 0 : x), second + (right.width == 1 ? 0 : x));
      }
    }
  };
  for_each_plane(call.output, visit_plane, sums_overlap);
}

template <class Real, class Combine>
void broadcast_forward(Call<Real>& call, Combine combine) {
  for_each_broadcast(
      call, /*sums_overlap=*/false, [&](std::int64_t out, std::int64_t left, std::int64_t right) {
        call.output.values[out] = combine(call.inputs[0]->values[left], call.inputs[1]->values[right]);
      });
}

// `slope(side, left, right)` is the partial derivative by the left input, which is side 0, or by the right.
template <class Real, class Slope>
void broadcast_backward(Call<Real>& call, Slope slope) {
  for (const int side : {0, 1}) {
    Planes<Real>* dinput = call.dinputs[side];
    if (dinput == nullptr) continue;
    dinput->clear(call.images(), call.inputs[side]->shape);
    for_each_broadcast(call, /*sums_overlap=*/true,
                       [&](std::int64_t out, std::int64_t left, std::int64_t right) {
                         dinput->values[side == 0 ? left : right] +=
                             call.doutput.values[out] *
                             slope(side, call.inputs[0]->values[left], call.inputs[1]->values[right]);
                       });
  }
}

template <class Real>
void forward(const ops::Add& /*op*/, Call<Real>& call) {
  broadcast_forward(call, std::plus<>());
}

template <class Real>
void backward(const ops::Add& /*op*/, Call<Real>& call) {
  broadcast_backward(call, [](int /*side*/, Real /*left*/, Real /*right*/) { return Real{1}; });
}

template <class Real>
void forward(const ops::Multiply& /*op*/, Call<Real>& call) {
  broadcast_forward(call, std::multiplies<>());
}

template <class Real>
void backward(const ops::Multiply& /*op*/, Call<Real>& call) {
  broadcast_backward(call, [](int side, Real left, Real right) { return side == 0 ? right : left; });
}

template <class Real>
void forward(const ops::Binary& op, Call<Real>& call) {
  // PReLU is a whole network's activation. As a constant it compiles to no branch, which random signs would
  // miss.
  constexpr auto prelu = ops::BinaryOperator::prelu;
  if (op.op == prelu)
    return broadcast_forward(call,
                             [](Real left, Real right) { return kernels::combine(prelu, left, right); });
  broadcast_forward(call, [&](Real left, Real right) { return kernels::combine(op.op, left, right); });
}

template <class Real>
void backward(const ops::Binary& op, Call<Real>& call) {
  broadcast_backward(call, [&](int side, Real left, Real right) -> Real {
    switch (op.op) {
      case ops::BinaryOperator::divide:
        return side == 0 ? 1 / right : -left / right / right;
      case ops::BinaryOperator::maximum:
        return (left >= right) == (side == 0) ? 1 : 0;
      case ops::BinaryOperator::minimum:
        return (left <= right) == (side == 0) ? 1 : 0;
      default:  // PReLU
        if (left > 0) return side == 0 ? 1 : 0;
        return side == 0 ? right : left;
    }
  });
}

// Calls `copy(input, index in it, index in the output, count)` for each run of values that stay neighbours.
template <class Real, class Copy>
void for_each_joined_run(const ops::Concat& op, const Call<Real>& call, Copy copy) {
  const auto run_of = [&](const Shape& shape) {
    if (op.axis == Axis::channels) return shape.values();
    return op.axis == Axis::rows ? shape.area() : shape.width;
  };
  const std::int64_t whole = run_of(call.output.shape);
  const std::int64_t runs = call.output.shape.values() / whole;
  share_out(call.output, call.images(), [&](std::int64_t image) {
    for (std::int64_t run = image * runs; run < (image + 1) * runs; ++run) {
      std::int64_t out = run * whole;
      for (std::size_t input = 0; input < call.inputs.size(); ++input) {
        const std::int64_t count = run_of(call.inputs[input]->shape);
        copy(input, run * count, out, count);
        out += count;
      }
    }
  });
}

template <class Real>
void forward(const ops::Concat& op, Call<Real>& call) {
  for_each_joined_run(op, call,
                      [&](std::size_t input, std::int64_t in, std::int64_t out, std::int64_t count) {
                        std::copy_n(&call.inputs[input]->values[in], count, &call.output.values[out]);
                      });
}

template <class Real>
void backward(const ops::Concat& op, Call<Real>& call) {
  for (std::size_t input = 0; input < call.inputs.size(); ++input) {
    if (call.dinputs[input] != nullptr) call.dinputs[input]->resize(call.images(), call.inputs[input]->shape);
  }
  for_each_joined_run(op, call,
                      [&](std::size_t input, std::int64_t in, std::int64_t out, std::int64_t count) {
                        if (call.dinputs[input] != nullptr)
                          std::copy_n(&call.doutput.values[out], count, &call.dinputs[input]->values[in]);
                      });
}

}  // namespace cnnbench::cpu
