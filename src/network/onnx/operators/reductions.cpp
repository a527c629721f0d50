#include "network/onnx/reductions.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "network/onnx/algebra.h"
#include "network/onnx/batch.h"

namespace cnnbench::onnx {
namespace {

using Reduction = std::function<Tensor(Draft&, const Tensor&, const Axes&)>;

Dims with_ones_along(Dims dims, const Axes& axes) {
  for (const int axis : axes) dims[axis] = 1;
  return dims;
}

// With the axes merged into a last one, after one of all the others.
Tensor in_rows(Draft& draft, const Tensor& x, const Axes& axes) {
  Axes order = other_axes(x, axes);
  const std::int64_t rows = count_of(dims_along(x.dims, order));
  order.insert(order.end(), axes.begin(), axes.end());
  return reshaped(transposed(draft, x, order), {rows, count_of(dims_along(x.dims, axes))});
}

Tensor folded_along(Draft& draft, const Tensor& x, const Axes& axes, BinaryOperator op, double start) {
  const Tensor rows = in_rows(draft, x, axes);
  require(rows.dims[1] > 0 || !x.integral || std::isfinite(start), "it takes the extreme of no integers");
  draft.spend(rows.dims[0]);
  Numbers results{x.integral};
  for (std::int64_t row = 0; row < rows.dims[0]; ++row) {
    double total = start;
    for (std::int64_t i = 0; i < rows.dims[1]; ++i)
      total = kernels::combine(op, total, (*rows.constant)[row * rows.dims[1] + i]);
    results.push_back(total);
  }
  return constant_of(with_ones_along(x.dims, axes), std::move(results));
}

// The axes become a node's columns, or all of its pixels. Its channels stay as they are, unless they are
// among the axes. ChannelPool then saves a transpose, but has no backward pass.
Tensor pooled_along(Draft& draft, const Tensor& x, const Axes& axes, bool largest) {
  const auto terms = static_cast<int>(count_of(dims_along(x.dims, axes)));
  if (terms == 1) return x;
  const int channels = channel_axis(draft, x);
  if (x.dims[channels] > 1 && std::ranges::count(axes, channels) > 0 && !draft.trains()) {
    Axes others = axes;
    std::erase(others, channels);
    const Arrangement arranged(draft, pooled_along(draft, x, others, largest), {channels});
    return arranged.restored(draft, draft.add(ops::ChannelPool{largest}, {arranged.node}));
  }
  Axes order = in_stored_order(draft, x, other_axes(x, axes));
  const auto results = static_cast<int>(count_of(dims_along(x.dims, order)));
  const auto kept = std::ranges::find(order, channels);
  const int rows = kept == order.end() ? 1 : results / static_cast<int>(x.dims[channels]);
  if (kept != order.end()) std::rotate(order.begin(), kept, kept + 1);

  ValueId node = network_input;
  if (rows == 1) {
    const ValueId input = Arrangement(draft, x, order).node;
    node = draft.add(
        largest ? Operator(ops::MaxPool{Window::covering(draft[input].shape)}) : ops::GlobalAveragePool{},
        {input});
  }
  const Axes columns = in_stored_order(draft, x, axes);
  order.insert(order.end(), columns.begin(), columns.end());
  if (rows > 1) {
    draft.spend(16 * (std::int64_t{rows} + terms));
    ops::Resample mean{{}, {{}}};
    for (int row = 0; row < rows; ++row) mean.rows.push_back({{row, 1}});
    for (int column = 0; column < terms; ++column)
      mean.columns.front().push_back({column, 1 / static_cast<float>(terms)});
    node = draft.add(largest ? Operator(ops::MaxPool{{{}, {.size = terms}}}) : mean,
                     {node_of(draft, transposed(draft, x, order), {results / rows, rows, terms})});
  }
  return transposed_back(draft, view_of(node, dims_along(with_ones_along(x.dims, axes), order)), order);
}

// Multiplies one half by the other until one value is left.
Tensor product_along(Draft& draft, const Tensor& x, const Axes& axes) {
  if (x.constant) return folded_along(draft, x, axes, BinaryOperator::multiply, 1);
  Tensor result = x;
  for (const int axis : axes) {
    while (result.dims[axis] > 1) {
      const auto extent = static_cast<int>(result.dims[axis]);
      const auto part = [&](int first, int count) {
        return picked_along(draft, result, {axis, count, first});
      };
      const Tensor front = part(0, extent / 2);
      const Tensor pairs = product(draft, front, part(extent / 2, extent / 2));
      result = concatenated(draft, {pairs, part(extent - 1, extent % 2)}, axis);
    }
  }
  return result;
}

Tensor smallest_along(Draft& draft, const Tensor& x, const Axes& axes) {
  return affine(draft, largest_along(draft, affine(draft, x, -1, 0), axes), -1, 0);
}

// The sum of a function of each value, and then a function of that sum.
Reduction sum_between(ops::Activation before, ops::Activation after) {
  const auto apply = [](Draft& draft, const Tensor& x, const ops::Activation& op) {
    if (op.function == Function::power) return power(draft, x, op.alpha);
    return op.function == Function::identity ? x : activated(draft, x, op);
  };
  return [=](Draft& draft, const Tensor& x, const Axes& axes) {
    return apply(draft, sum_along(draft, apply(draft, x, before), axes), after);
  };
}

Converter reduction_of(const Reduction& reduce) {
  return {[=](Use& use) {
    const Tensor& x = use.input();
    std::set<int> named;
    for (const std::int64_t axis : use.integers(1, "axes")) named.insert(working_axis(x, axis));
    Axes axes(named.begin(), named.end());
    if (!use.flag("noop_with_empty_axes") && axes.empty() && x.rank() > 0) axes = working_axes_from(x, 0);
    const Tensor result = reduce(use.draft, x, axes);
    if (use.flag("keepdims", true)) return result;
    const auto earlier = std::ranges::count_if(axes, [&](int axis) { return axis < x.batch.axis; });
    use.batch = {x.batch.axis - static_cast<int>(earlier), x.batch.inside};
    return reshaped(result, dims_along(x.dims, other_axes(x, axes)));
  }};
}

Converter global_pool_of(const Reduction& reduce) {
  return {[=](Use& use) { return reduce(use.draft, use.input(), working_axes_from(use.input(), 2)); }};
}

std::int64_t axis_from_input(const Use& use) {
  const Dims named = use.integers(1);
  require(named.size() == 1, "it needs one axis");
  return named.front();
}

// Adds ever more distant neighbours, so that n values take log n steps.
Tensor convert_cumulative_sum(Use& use) {
  Tensor sums = use.input();
  const int axis = working_axis(sums, axis_from_input(use));
  const int direction = use.flag("reverse") ? -1 : 1;
  if (use.flag("exclusive")) sums = shifted(use.draft, sums, axis, direction);
  for (int distance = 1; distance < sums.dims[axis]; distance *= 2)
    sums = sum(use.draft, sums, shifted(use.draft, sums, axis, direction * distance));
  return sums;
}

// Of a constant: `start`, joined with each value up to that place.
Tensor running_totals(Use& use, std::int64_t named_axis, double start, const Fold& join,
                      bool exclusive = false, bool reverse = false) {
  const Tensor& x = use.constant(0);
  const int axis = axis_in(named_axis, x.rank());
  const std::int64_t extent = x.dims[axis];
  const std::int64_t inside = count_of({x.dims.begin() + axis + 1, x.dims.end()});
  use.draft.spend(2 * count_of(x.dims));
  Numbers totals = *x.constant;
  for (std::int64_t line = 0; line * extent < std::ssize(totals) && extent > 0; ++line) {
    double total = start;
    for (std::int64_t i = 0; i < extent; ++i) {
      const std::int64_t place =
          (line / inside * extent + (reverse ? extent - 1 - i : i)) * inside + line % inside;
      const double next = join(total, totals[place]);
      totals.set(place, exclusive ? total : next);
      total = next;
    }
  }
  return constant_of(x.dims, std::move(totals));
}

Tensor convert_cumulative_product(Use& use) {
  return running_totals(use, axis_from_input(use), 1, std::multiplies<>(), use.flag("exclusive"),
                        use.flag("reverse"));
}

Tensor convert_log_cumulative_sum_exp(Use& use) {
  return running_totals(use, use.integer("axis", 0), -HUGE_VAL, [](double a, double b) {
    // The difference of two like infinities has no value.
    return a == b ? a + std::numbers::ln2 : std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
  });
}

}  // namespace

Tensor mean_along(Draft& draft, const Tensor& x, const Axes& axes) {
  const auto terms = static_cast<double>(count_of(dims_along(x.dims, axes)));
  if (x.constant)
    return folded(draft, sum_along(draft, x, axes), x.integral, [=](double total) { return total / terms; });
  Tensor mean = pooled_along(draft, x, axes, false);
  if (terms > 1) draft.means[mean.node] = {mean, x, axes};
  return mean;
}

Tensor sum_along(Draft& draft, const Tensor& x, const Axes& axes) {
  if (x.constant) return folded_along(draft, x, axes, BinaryOperator::add, 0);
  return affine(draft, mean_along(draft, x, axes), static_cast<float>(count_of(dims_along(x.dims, axes))), 0);
}

Tensor largest_along(Draft& draft, const Tensor& x, const Axes& axes) {
  return x.constant ? folded_along(draft, x, axes, BinaryOperator::maximum, -HUGE_VAL)
                    : pooled_along(draft, x, axes, true);
}

Tensor log_sum_exp_along(Draft& draft, const Tensor& x, const Axes& axes) {
  const Tensor largest = largest_along(draft, x, axes);
  return sum(draft, largest,
             sum_between({Function::exp}, {Function::log})(draft, difference(draft, x, largest), axes));
}

Tensor shifted(Draft& draft, const Tensor& x, int axis, int by) {
  Pick pick{axis, static_cast<int>(x.dims[axis])};
  for (int from = -by; from < pick.extent - by; ++from)
    pick.positions.push_back(from >= 0 && from < pick.extent ? from : ops::View::zero);
  return picked_along(draft, x, pick);
}

void add_reductions(Converters& all) {
  constexpr ops::Activation same{Function::identity};
  constexpr ops::Activation square{Function::power, 2};
  const Reduction l1 = sum_between({Function::leaky_relu, -1}, same);
  const Reduction l2 = sum_between(square, {Function::power, 0.5F});
  all["GlobalAveragePool"] = global_pool_of(mean_along);
  all["GlobalMaxPool"] = global_pool_of(largest_along);
  all["ReduceMean"] = reduction_of(mean_along);
  all["ReduceSum"] = reduction_of(sum_along);
  all["ReduceMax"] = reduction_of(largest_along);
  all["ReduceMin"] = reduction_of(smallest_along);
  all["ReduceProd"] = reduction_of(product_along);
  all["ReduceL1"] = reduction_of(l1);
  all["ReduceL2"] = reduction_of(l2);
  all["ReduceSumSquare"] = reduction_of(sum_between(square, same));
  all["ReduceLogSum"] = reduction_of(sum_between(same, {Function::log}));
  all["ReduceLogSumExp"] = reduction_of(log_sum_exp_along);
  all["CumSum"] = {convert_cumulative_sum};
  all["CumProd"] = {convert_cumulative_product, Converter::only_constants};
  all["LogCumSumExp"] = {convert_log_cumulative_sum_exp, Converter::only_constants};
  all["LpNormalization"] = {[=](Use& use) {
    const std::int64_t p = use.integer("p", 2);
    require(p == 1 || p == 2, "its p must be 1 or 2");
    const Tensor norms =
        (p == 1 ? l1 : l2)(use.draft, use.input(), {working_axis(use.input(), use.integer("axis", -1))});
    // A vector of zeros stays zeros.
    return quotient(use.draft, use.input(),
                    sum(use.draft, norms, combined(use.draft, BinaryOperator::equal, norms, scalar_of(0))));
  }};
}

}  // namespace cnnbench::onnx
