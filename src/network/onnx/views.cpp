#include "network/onnx/views.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "network/graph/view_runs.h"

namespace cnnbench::onnx {
namespace {

int count_as_int(const Dims& dims) { return static_cast<int>(count_of(dims)); }

ops::View flat_view(const Layout& layout, std::int64_t from, const Dims& to) {
  return layout.as_view({1, 1, static_cast<int>(from)}, {1, 1, count_as_int(to)});
}

template <class T>
std::vector<T> gathered(const std::vector<T>& values, const ops::View& view) {
  std::vector<T> result(values.empty() ? 0 : view.output.values());
  for_each_run(view, 0, std::ssize(result), [&](const ViewRun& run) {
    for (std::int64_t i = 0; i < run.count; ++i) result[run.place + i] = values[run.source + i * run.step];
  });
  return result;
}

Shape natural_shape(Dims dims) {
  if (!dims.empty() && dims.front() == 1) dims.erase(dims.begin());
  const auto channels = static_cast<int>(dims.empty() ? 1 : dims[0]);
  const auto height = static_cast<int>(dims.size() > 2 ? dims[1] : 1);
  return {channels, height, count_as_int(dims) / std::max(channels * height, 1)};
}

// How far apart neighbours along each axis lie in the node. It is measured at the centre, away from padding.
Dims strides_in_node(const Draft& draft, const Tensor& tensor) {
  const std::int64_t values = tensor.constant ? count_of(tensor.dims) : draft[tensor.node].shape.values();
  const ops::View view = flat_view(tensor.layout, values, tensor.dims);
  std::int64_t centre = 0;
  for (const std::int64_t extent : tensor.dims) centre = centre * extent + (extent - 1) / 2;
  Dims strides(tensor.rank());
  std::int64_t inside = 1;
  for (int axis = tensor.rank() - 1; axis >= 0; inside *= tensor.dims[axis--]) {
    if (tensor.dims[axis] > 1)
      strides[axis] = std::abs(view.source_of(centre + inside) - view.source_of(centre));
  }
  return strides;
}

// For a tensor whose last axis is its node's channels: the same, as a view of a node that has its pixels in
// its own order. Taken in N, C, H, W order, it would be transposed on the card, and then back again.
std::optional<Tensor> stored_with_channels_last(Draft& draft, const Tensor& tensor) {
  const int last = tensor.rank() - 1;
  if (last < 2 || channel_axis(draft, tensor) != last) return std::nullopt;
  const Dims flat{count_of(tensor.dims) / tensor.dims[last], tensor.dims[last]};
  const Layout swap(flat, {{1, static_cast<int>(flat[1])}, {0, static_cast<int>(flat[0])}});
  const std::optional<Layout> swapped = tensor.layout.then(swap);
  if (!swapped) return std::nullopt;
  const auto width = static_cast<int>(tensor.dims[last - 1]);
  Tensor stored = tensor;
  stored.layout = *swapped;
  stored.node = node_of(draft, stored, {static_cast<int>(flat[1]), static_cast<int>(flat[0]) / width, width});
  stored.layout = swap.inverse();
  return stored;
}

Tensor concatenated_constants(Draft& draft, const std::vector<Tensor>& parts, int axis, const Dims& dims) {
  draft.spend(2 * count_of(dims));
  Numbers whole{parts.front().integral};
  const std::int64_t runs = count_of(dims) == 0 ? 0 : count_of({dims.begin(), dims.begin() + axis});
  for (std::int64_t run = 0; run < runs; ++run) {
    for (const Tensor& part : parts) {
      const std::size_t length = part.constant->size() / runs;
      for (std::size_t i = 0; i < length; ++i) whole.push_back((*part.constant)[run * length + i]);
    }
  }
  return constant_of(dims, std::move(whole));
}

}  // namespace

Axes axes_between(int first, int end) {
  Axes axes(std::max(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Axes other_axes(const Tensor& tensor, const Axes& axes) {
  Axes others = axes_between(0, tensor.rank());
  std::erase_if(others, [&](int axis) { return std::ranges::count(axes, axis) > 0; });
  return others;
}

Dims dims_along(const Dims& dims, const Axes& axes) {
  Dims along;
  for (const int axis : axes) along.push_back(dims[axis]);
  return along;
}

std::vector<Pick> all_axes(const Dims& dims) {
  std::vector<Pick> picks;
  for (int axis = 0; axis < std::ssize(dims); ++axis) picks.push_back({axis, static_cast<int>(dims[axis])});
  return picks;
}

Tensor picked(Draft& draft, const Tensor& tensor, const std::vector<Pick>& picks) {
  Dims dims;
  for (const Pick& pick : picks) {
    dims.push_back(pick.extent);
    draft.spend(std::ssize(pick.positions));
  }
  if (count_of(dims) == 0) return constant_of(dims, {tensor.integral});
  require(count_of(tensor.dims) > 0, "its input has no values");
  return moved(draft, tensor, {tensor.dims, picks}, dims);
}

Tensor picked_along(Draft& draft, const Tensor& tensor, const Pick& pick) {
  std::vector<Pick> picks = all_axes(tensor.dims);
  picks[pick.axis] = pick;
  return picked(draft, tensor, picks);
}

Tensor moved(Draft& draft, const Tensor& tensor, const Layout& layout, Dims dims) {
  Tensor result = tensor;
  result.dims = std::move(dims);
  if (layout.is_identity()) return result;
  if (const Numbers* numbers = tensor.constant.get()) {
    draft.spend((numbers->integral ? 2 : 1) * count_of(result.dims));
    const ops::View view = flat_view(layout, count_of(tensor.dims), result.dims);
    result.constant = std::make_shared<const Numbers>(
        Numbers{numbers->integral, gathered(numbers->reals, view), gathered(numbers->integers, view)});
    return result;
  }
  std::optional<Layout> both = tensor.layout.then(layout);
  if (!both) {
    if (const std::optional<Tensor> stored = stored_with_channels_last(draft, tensor)) {
      result.node = stored->node;
      both = stored->layout.then(layout);
    }
  }
  if (!both) result.node = node_of(draft, tensor);
  result.layout = both.value_or(layout);
  return result;
}

Tensor reshaped(Tensor tensor, Dims dims) {
  require(count_of(dims) == count_of(tensor.dims),
          fmt::format("{} cannot be reshaped to {}", describe(tensor.dims), describe(dims)));
  tensor.dims = std::move(dims);
  return tensor;
}

Tensor transposed(Draft& draft, const Tensor& tensor, const Axes& order) {
  std::vector<Pick> picks;
  for (const int axis : order) picks.push_back({axis, static_cast<int>(tensor.dims[axis])});
  return picked(draft, tensor, picks);
}

Tensor transposed_back(Draft& draft, const Tensor& tensor, const Axes& order) {
  Axes inverse(order.size());
  for (int place = 0; place < std::ssize(order); ++place) inverse[order[place]] = place;
  return transposed(draft, tensor, inverse);
}

// The largest part keeps its arrangement, and the others are brought into line with it.
Tensor concatenated(Draft& draft, std::vector<Tensor> parts, int axis) {
  Dims dims = parts.front().dims;
  dims[axis] = 0;
  for (const Tensor& part : parts) {
    Dims expected = dims;
    if (part.rank() == std::ssize(dims)) expected[axis] = part.dims[axis];
    require(part.dims == expected, fmt::format("it cannot join {} and {} along axis {}",
                                               describe(parts.front().dims), describe(part.dims), axis));
    dims[axis] += part.dims[axis];
    count_of(dims);
  }
  if (std::ranges::all_of(parts, &Tensor::is_constant))
    return concatenated_constants(draft, parts, axis, dims);
  std::erase_if(parts, [](const Tensor& part) { return count_of(part.dims) == 0; });
  if (parts.size() == 1) return parts.front();

  const Tensor& largest = *std::ranges::max_element(
      parts, {}, [](const Tensor& part) { return part.constant ? 0 : count_of(part.dims); });
  const int channels = channel_axis(draft, largest);
  Axes order = in_stored_order(draft, largest, other_axes(largest, {channels}));
  order.insert(order.begin(), channels);
  const auto joined = std::ranges::find(order, axis);
  const auto shape_of = [&](const Dims& of, Axes::iterator columns) {
    return Shape{static_cast<int>(of[channels]), count_as_int(dims_along(of, {order.begin() + 1, columns})),
                 count_as_int(dims_along(of, {columns, order.end()}))};
  };
  ops::Concat op{Axis::columns};
  auto columns = joined;
  if (axis == channels) {
    op.axis = Axis::channels;
    columns = std::max(order.begin() + 1, order.end() - 1);
  } else if (shape_of(dims, joined).height == 1 && joined + 1 != order.end()) {
    op.axis = Axis::rows;
    columns = joined + 1;
  }
  std::vector<ValueId> nodes;
  for (const Tensor& part : parts) {
    Shape shape = shape_of(part.dims, columns);
    const Shape& stored = draft[largest.node].shape;
    if (axis == channels && stored.area() == shape.area())
      shape = {shape.channels, stored.height, stored.width};
    nodes.push_back(node_of(draft, transposed(draft, part, order), shape));
  }
  Tensor whole = transposed_back(draft, view_of(draft.add(op, nodes), dims_along(dims, order)), order);
  whole.integral = largest.integral;
  return whole;
}

Dims broadcast_dims(const Dims& left, const Dims& right) {
  Dims dims = left.size() >= right.size() ? left : right;
  const Dims& shorter = left.size() >= right.size() ? right : left;
  for (std::size_t i = 0; i < shorter.size(); ++i) {
    std::int64_t& extent = dims[dims.size() - shorter.size() + i];
    require(extent == shorter[i] || extent == 1 || shorter[i] == 1,
            fmt::format("{} and {} do not broadcast", describe(left), describe(right)));
    if (extent == 1) extent = shorter[i];
  }
  count_of(dims);
  return dims;
}

Tensor with_rank(const Tensor& tensor, int rank) {
  Tensor result = tensor;
  result.dims.insert(result.dims.begin(), std::max(rank - tensor.rank(), 0), 1);
  return result;
}

Layout broadcast_layout(const Dims& from, const Dims& to) {
  require(broadcast_dims(from, to) == to,
          fmt::format("{} does not broadcast to {}", describe(from), describe(to)));
  if (count_of(to) == 0) return {};
  Dims source = from;
  source.insert(source.begin(), to.size() - from.size(), 1);
  std::vector<Pick> picks = all_axes(to);
  for (Pick& pick : picks) pick.step = source[pick.axis] == 1 ? 0 : 1;
  return {source, picks};
}

Tensor expanded(Draft& draft, const Tensor& tensor, const Dims& dims) {
  const Layout layout = broadcast_layout(tensor.dims, dims);
  return count_of(dims) == 0 ? constant_of(dims, {tensor.integral}) : moved(draft, tensor, layout, dims);
}

Tensor view_of(ValueId node, Dims dims) { return {.dims = std::move(dims), .node = node}; }

Tensor with_node(Tensor view, ValueId node) {
  view.node = node;
  return view;
}

ValueId node_of(Draft& draft, const Tensor& tensor, const Shape& shape) {
  require(count_of(tensor.dims) > 0, "a tensor of " + describe(tensor.dims) + " has no values");
  if (tensor.constant) return draft.add(ops::Constant{shape}, {}, {tensor});
  const Shape from = draft[tensor.node].shape;
  if (tensor.layout.is_identity() && from == shape) return tensor.node;
  return draft.add(tensor.layout.as_view(from, shape), {tensor.node});
}

ValueId node_of(Draft& draft, const Tensor& tensor) {
  return node_of(draft, tensor, natural_shape(tensor.dims));
}

int channel_axis(const Draft& draft, const Tensor& tensor) {
  const int usual = std::min(tensor.rank() - 1, 1);
  if (tensor.constant) return usual;
  const Shape& stored = draft[tensor.node].shape;
  const Dims strides = strides_in_node(draft, tensor);
  int found = -1;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const bool crosses_channels = strides[axis] > 0 && strides[axis] % stored.area() == 0;
    if (crosses_channels && (found < 0 || strides[axis] < strides[found])) found = axis;
  }
  if (found >= 0) return found;
  return tensor.dims.back() == 1 && tensor.dims[usual] > 1 ? tensor.rank() - 1 : usual;
}

// An axis of one value or of repeats lies nowhere, so it keeps its place among the others.
Axes in_stored_order(const Draft& draft, const Tensor& tensor, Axes axes) {
  if (count_of(tensor.dims) == 0) return axes;
  const Dims strides = strides_in_node(draft, tensor);
  Axes placed = axes;
  std::erase_if(placed, [&](int axis) { return strides[axis] == 0; });
  std::ranges::stable_sort(placed, std::greater<>(), [&](int axis) { return strides[axis]; });
  auto next = placed.begin();
  for (int& axis : axes) axis = strides[axis] == 0 ? axis : *next++;
  return axes;
}

Arrangement::Arrangement(Draft& draft, const Tensor& tensor, const Axes& channels) : order(channels) {
  require(count_of(tensor.dims) > 0, "its input has no values");
  const Axes pixels = in_stored_order(draft, tensor, other_axes(tensor, channels));
  order.insert(order.end(), pixels.begin(), pixels.end());
  dims = dims_along(tensor.dims, order);
  const int area = count_as_int(dims_along(tensor.dims, pixels));
  int width = pixels.empty() ? 1 : static_cast<int>(dims.back());
  if (!tensor.constant && draft[tensor.node].shape.area() == area) width = draft[tensor.node].shape.width;
  node = node_of(draft, transposed(draft, tensor, order), {count_as_int(dims) / area, area / width, width});
}

Tensor Arrangement::restored(Draft& draft, ValueId result) const {
  Dims own = dims;
  if (draft[result].shape.channels != draft[node].shape.channels) own.front() = draft[result].shape.channels;
  return transposed_back(draft, view_of(result, own), order);
}

}  // namespace cnnbench::onnx
