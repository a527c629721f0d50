// Views, concats and constants, which move values only where they have to.
#include <algorithm>
#include <numeric>

#include "compile/lower/nodes.h"

namespace cnnbench::compile {
namespace {

// As layers::StridedAxes::Axis, with each index's positions spelled out unless `first` and `step` give them.
struct CopiedAxis {
  int extent;
  int stride;
  int source_extent;
  int first = 0;
  int step = 1;
  std::vector<std::vector<int>> positions;

  [[nodiscard]] std::vector<int> at(int index) const {
    return positions.empty() ? std::vector{first + index * step} : positions[index];
  }
};

// Whether each vector of this axis's indices stands for whole vectors of positions.
bool keeps_vectors(const CopiedAxis& axis, int lanes) {
  for (int index = 0; index < axis.extent; ++index) {
    std::vector<int> expected = axis.at(index / lanes * lanes);
    if (std::ranges::any_of(expected, [&](int position) { return position % lanes != 0; })) return false;
    for (int& position : expected) position += index % lanes;
    if (axis.at(index) != expected) return false;
  }
  return true;
}

// The output's channels must end in an axis of the input's channels, which no other axis moves by less than a
// vector.
bool moves_vectors(const std::vector<CopiedAxis>& axes, const Shape& input, const Shape& output, int lanes) {
  std::int64_t channels = 1;
  auto inner = axes.begin();
  while (inner != axes.end() && (channels *= inner->extent) < output.channels) ++inner;
  if (inner == axes.end() || channels != output.channels || inner->stride != input.area() ||
      (inner->extent % lanes != 0 && inner->extent != channels)) {
    return false;
  }
  return keeps_vectors(*inner, lanes) && std::ranges::all_of(axes, [&](const CopiedAxis& axis) {
           return &axis == &*inner || std::int64_t{axis.stride} * axis.source_extent <= input.area() ||
                  axis.source_extent == 1 || axis.stride % (lanes * input.area()) == 0;
         });
}

// Takes the axes of the output's channels away, and returns how far on in memory they put each channel. That
// takes no axes, and returns nothing, if the distances would differ between pixels.
std::vector<int> take_channel_offsets(std::vector<CopiedAxis>& axes, const TensorType& input, int channels) {
  constexpr int most_channels = 1 << 16;
  const auto nests = [&](std::int64_t span) {
    return std::ranges::all_of(std::array<std::int64_t, 2>{input.shape.width, input.shape.area()},
                               [&](std::int64_t other) { return span % other == 0 || other % span == 0; });
  };
  const auto is_nested = [&](const CopiedAxis& axis) {
    return nests(axis.stride) && nests(std::int64_t{axis.stride} * axis.source_extent);
  };
  if (channels > most_channels || !std::ranges::all_of(axes, is_nested)) return {};
  std::vector<int> places{0};
  auto axis = axes.begin();
  for (; std::ssize(places) < channels; ++axis) {
    if (std::ssize(places) * axis->extent > channels) return {};
    std::vector<int> finer;
    for (const int place : places) {
      for (int index = 0; index < axis->extent; ++index) {
        const std::vector<int> positions = axis->at(index);
        if (positions.size() > 1) return {};
        finer.push_back(place < 0 || positions.empty() ? -1 : place + positions.front() * axis->stride);
      }
    }
    places = std::move(finer);
  }
  axes.erase(axes.begin(), axis);
  const Shape& shape = input.shape;
  places.resize(round_up(channels, input.lanes()), -1);
  for (int& place : places) {
    place = place < 0 ? kernels::layers::StridedAxes::nowhere
                      : static_cast<int>(place / shape.area() * input.channel_stride +
                                         place % shape.area() / shape.width * input.row_stride +
                                         place % shape.width * input.pixel_stride);
  }
  return places;
}

std::vector<int> table_of(const std::vector<std::vector<int>>& positions) {
  std::vector<int> table{static_cast<int>(positions.size()) + 1};
  for (const std::vector<int>& some : positions)
    table.push_back(table.back() + static_cast<int>(some.size()));
  for (const std::vector<int>& some : positions) table.insert(table.end(), some.begin(), some.end());
  return table;
}

TensorId copied(GraphBuilder& builder, TensorId input, std::vector<CopiedAxis> axes, const Shape& output,
                bool only_pads = false) {
  input = builder.floats(input);
  const TensorType from = builder.graph().type(input);
  op::StridedCopy copy{.input = input, .output = builder.tensor(output), .only_pads = only_pads};
  copy.axes.move_vectors = moves_vectors(axes, from.shape, output, from.lanes());
  if (!copy.axes.move_vectors) {
    const std::vector<int> offsets = take_channel_offsets(axes, from, output.channels);
    if (!offsets.empty()) copy.channel_offsets = builder.table(offsets);
  }
  for (const CopiedAxis& axis : axes) {
    copy.axes.at[copy.axes.count++] = {axis.extent, axis.stride, axis.first, axis.step};
    copy.tables.push_back(axis.positions.empty() ? no_tensor : builder.table(table_of(axis.positions)));
  }
  builder.emit(copy);
  return copy.output;
}

std::vector<CopiedAxis> axes_of(const ops::View& op) {
  std::vector<CopiedAxis> axes;
  for (const ops::View::Pick& pick : op.picks) {
    CopiedAxis& axis =
        axes.emplace_back(CopiedAxis{pick.extent, static_cast<int>(op.source_stride(pick.axis)),
                                     op.source[pick.axis], pick.first, pick.step});
    for (const int position : pick.positions)
      axis.positions.push_back(position == ops::View::zero ? std::vector<int>{} : std::vector{position});
  }
  return axes;
}

}  // namespace

TensorId view_of(GraphBuilder& builder, TensorId input, const ops::View& op) {
  if (const auto viewed = builder.strided_view(input, op)) return builder.alias(viewed->source, viewed->type);
  const TensorId copy = copied(builder, input, axes_of(op), op.output);
  if (!builder.graph().type(input).is_quantized()) builder.note_copied_view(copy, input, op);
  return copy;
}

TensorId view_gradient(GraphBuilder& builder, TensorId doutput, const ops::View& op, const Shape& input) {
  if (const std::optional<ops::View> inverse = inverse_of(op, input))
    return view_of(builder, doutput, *inverse);
  std::vector<CopiedAxis> axes(op.picks.size());
  auto stride = static_cast<int>(op.output.values());
  for (const ops::View::Pick& pick : op.picks) {
    CopiedAxis& axis = axes[pick.axis] = {op.source[pick.axis], stride /= pick.extent, pick.extent};
    if (pick.positions.empty() && pick.extent == axis.extent && pick.step == 1) continue;
    axis.positions.resize(axis.extent);
    for (int index = 0; index < pick.extent; ++index) {
      if (pick.position(index) != ops::View::zero) axis.positions[pick.position(index)].push_back(index);
    }
  }
  return copied(builder, doutput, axes, input);
}

TensorId padded_copy(GraphBuilder& builder, TensorId input, const Window& window) {
  const Shape shape = builder.graph().shape(input);
  ops::View view = ops::View::slice(shape, Axis::channels, 0, shape.channels);
  for (const auto& [axis, padding] :
       {std::pair(Axis::rows, window.rows), std::pair(Axis::columns, window.columns)}) {
    ops::View::Pick& pick = view.picks[static_cast<int>(axis)];
    pick.extent = view.output[axis] += padding.pad_before + padding.pad_after;
    pick.positions.assign(pick.extent, ops::View::zero);
    const auto inside = pick.positions.begin() + padding.pad_before;
    std::iota(inside, inside + shape[axis], 0);
  }
  return copied(builder, input, axes_of(view), view.output, /*only_pads=*/true);
}

Backward lower(GraphBuilder& builder, ValueId node, const ops::View& op) {
  const ValueId input = builder.network()[node].inputs.front();
  const std::optional<Home>& home = builder.home(node);
  const std::optional<Home>& input_home = builder.home(input);
  const std::optional<ops::View> inverse = inverse_of(op, builder.network()[input].shape);
  const bool is_in_place = home && input_home && inverse && home->owner == input_home->owner &&
                           home->type.view(*inverse) == input_home->type;
  builder.define(node, is_in_place ? builder.alias(builder.value(input), home->type)
                                   : view_of(builder, builder.value(input), op));
  return [=, &builder](Gradients& gradients) {
    gradients.add(input, {view_gradient(builder, gradients.total(node), op, builder.network()[input].shape)});
  };
}

Backward lower(GraphBuilder& builder, ValueId node, const ops::Concat& op) {
  const Network& network = builder.network();
  const Home home = builder.home(node).value();
  op::Alias join;
  int first = 0;
  for (const ValueId part : concat_parts(network, node)) {
    const int extent = network[part].shape[op.axis];
    join.parts.push_back(
        builder.move_to({home.owner, home.type.slice(op.axis, first, extent)}, builder.value(part)));
    first += extent;
  }
  join.output = builder.tensor_at(home);
  builder.emit(join);
  builder.define(node, join.output);

  return [=, &builder, &network](Gradients& gradients) {
    const TensorId doutput = gradients.total(node);
    int start = 0;
    for (const ValueId input : network[node].inputs) {
      const int extent = network[input].shape[op.axis];
      if (gradients.wanted(input))
        gradients.add(input,
                      {builder.alias(doutput, builder.graph().type(doutput).slice(op.axis, start, extent))});
      start += extent;
    }
  };
}

Backward lower(GraphBuilder& builder, ValueId node, const ops::Constant& op) {
  const kernels::Element element = builder.layout().element();
  TensorType type = TensorType::dense(element, op.shape);
  const auto values = static_cast<int>(std::exchange(type.image_stride, 0));
  builder.define(node, builder.alias(builder.parameter(node, 0, builder.rounded_space()), type));
  // Taken as one pixel with an image's values for its channels, it is a bias that is added to nothing.
  return [=, &builder](Gradients& gradients) {
    const TensorId row =
        builder.alias(builder.dense(gradients.total(node)), TensorType::dense(element, {values, 1, 1}));
    builder.emit(op::ChannelSums{.gradient = row, .dbias = builder.parameter_gradient(node)});
  };
}

}  // namespace cnnbench::compile
