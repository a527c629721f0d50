#include "compile/passes/layout.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "network/graph/quantization.h"

namespace cnnbench::compile {
namespace {

Layout layout_in_cells(const Shape& shape, int channels, int cell_bits) {
  return {.height = shape.height,
          .width = shape.width,
          .channels = channels,
          .cell_bits = cell_bits,
          .border = 0,
          .cell_rows = shape.height >> cell_bits,
          .cell_columns = shape.width >> cell_bits,
          .cell_channels = channels << 2 * cell_bits};
}

bool divides_into_cells(const Shape& shape, int cell_bits) {
  return shape.height % (1 << cell_bits) == 0 && shape.width % (1 << cell_bits) == 0;
}

bool reaches_end(const WindowAxis& axis, int extent) {
  return axis.source(axis.positions(extent) - 1, axis.size - 1) >= extent - 1;
}

WindowAxis evenly_padded(WindowAxis axis) {
  axis.pad_after = axis.pad_before;
  return axis;
}

}  // namespace

NetworkLayout::NetworkLayout(const Network& network, Precision precision, Task task)
    : network_(&network),
      precision_(precision),
      task_(task),
      space_to_depth_(network.size()),
      commutes_with_(network.size()) {
  const std::optional<ValueId> reader = sole_reader(network, network_input);
  if (reader && network[*reader].is<ops::Quantize>()) images_ = *reader;
}

TensorType NetworkLayout::dense_type(ValueId value, const Shape& shape) const {
  const std::optional<ops::Quantize> levels =
      precision_ == Precision::int8 ? quantization_of(network(), value) : std::nullopt;
  if (!levels || levels->zero_point % ops::Quantize::signed_zero_point != 0)
    return TensorType::dense(element(), shape);
  TensorType type =
      TensorType::dense(levels->zero_point == 0 ? kernels::Element::u8 : kernels::Element::s8, shape);
  type.scale = levels->scale;
  return type;
}

int NetworkLayout::padded(int channels) const {
  return static_cast<int>(round_up(channels, kernels::layers::vector_lanes(element())));
}

Layout NetworkLayout::of(ValueId value) const {
  if (value == network_input) value = images_;
  const Shape& shape = network()[value].shape;
  const std::optional<ValueId> reader = sole_reader(network(), value);
  const int cell_bits =
      reader && space_to_depth(*reader).any() ? space_to_depth(*reader).input : space_to_depth(value).output;
  if (!is_images(value) || cell_bits == 0) return layout_in_cells(shape, padded(shape.channels), cell_bits);

  // The images' cells hold the convolution's padding, and only whole cells are padded to a vector.
  Layout images = layout_in_cells(shape, shape.channels, cell_bits);
  images.cell_channels = padded(images.cell_channels);
  images.border = filtering(*reader).window.rows.pad_before;
  images.cell_rows = of(*reader).cell_rows + window_in_cells(*reader) - 1;
  images.cell_columns = of(*reader).cell_columns + window_in_cells(*reader) - 1;
  return images;
}

std::vector<ValueId> NetworkLayout::convolutions() const {
  std::vector<ValueId> nodes;
  for (ValueId node = 0; node < network().size(); ++node) {
    if (is_convolution(node)) nodes.push_back(node);
  }
  return nodes;
}

Filtering NetworkLayout::filtering(ValueId node) const {
  const ValueId input = network()[node].inputs.front();
  if (const auto* plain = network()[node].as<ops::Convolution>())
    return {input, node, plain->window, plain->groups};
  const auto& transposed = std::get<ops::TransposedConvolution>(network()[node].op);
  return {node, input, transposed.window, transposed.groups};
}

// The padding of a depthwise convolution is more groups. Padding would shift other groups' bounds, so those
// run as one group, with zeros for the weights between them.
int NetworkLayout::library_groups(ValueId node) const {
  const Filtering plain = filtering(node);
  const int channels = network()[plain.from].shape.channels;
  const int filters = network()[plain.to].shape.channels;
  if (plain.groups > 1 && channels == plain.groups && filters == plain.groups) return padded(channels);
  return channels == padded(channels) && filters == padded(filters) ? plain.groups : 1;
}

bool NetworkLayout::covers_input(ValueId node) const {
  const Filtering plain = filtering(node);
  return library_groups(node) == 1 && plain.window == Window::covering(network()[plain.from].shape);
}

bool NetworkLayout::multiplies_integers(ValueId node) const {
  const Filtering plain = filtering(node);
  const Node& own = network()[node];
  return is_int8_convolution(own) && dense_type(own.inputs.front()).is_quantized() && !covers_input(node) &&
         (plain.to == node || splits_into_phases(plain.window));
}

bool NetworkLayout::pads_a_copy(ValueId node) const {
  if (multiplies_integers(node)) return false;
  const Filtering plain = filtering(node);
  const Window even{evenly_padded(plain.window.rows), evenly_padded(plain.window.columns)};
  const Shape& to = network()[plain.to].shape;
  return even.output(to.channels, network()[plain.from].shape) != to;
}

bool NetworkLayout::maps_weights(ValueId node) const {
  return space_to_depth(node).any() || library_groups(node) < filtering(node).groups;
}

WeightShape NetworkLayout::weight_shape(ValueId node) const {
  const Filtering plain = filtering(node);
  const int channels = network()[plain.from].shape.channels / plain.groups;
  return {padded(network()[plain.to].shape.channels), plain.window.taps(), channels,
          plain.groups == 1 ? padded(channels) : channels};
}

Convolution NetworkLayout::convolution(ValueId node, Pass pass, int images) const {
  const Filtering plain = filtering(node);
  const Layout from = of(plain.from);
  Convolution result{pass,
                     multiplies_integers(node) ? Precision::int8 : floating_part(precision_),
                     images,
                     from.cell_rows,
                     from.cell_columns,
                     from.cell_channels,
                     of(plain.to).cell_channels};
  if (space_to_depth(node).any()) {
    result.window = Window::square(window_in_cells(node));
  } else if (covers_input(node)) {
    result.height = result.width = 1;
    result.channels = static_cast<int>(from.image_values());
  } else {
    const bool copied = pads_a_copy(node);
    const auto library_axis = [&](WindowAxis axis, int& extent) {
      if (copied) extent += std::exchange(axis.pad_before, 0) + axis.pad_after;
      return result.precision == Precision::int8 ? axis : evenly_padded(axis);
    };
    result.window = {library_axis(plain.window.rows, result.height),
                     library_axis(plain.window.columns, result.width)};
    result.groups = library_groups(node);
  }
  return result;
}

// Only the kernels that load images and that max-pool can write or read a tensor in cells.
std::vector<SpaceToDepth> NetworkLayout::space_to_depth_options(ValueId node) const {
  constexpr int most_channels = 8;
  const Filtering plain = filtering(node);
  const WindowAxis& axis = plain.window.rows;
  const Shape& input = network()[plain.from].shape;
  const auto stride = static_cast<unsigned>(axis.stride);
  const bool suits = plain.to == node && plain.groups == 1 && input.channels <= most_channels &&
                     !covers_input(node) &&
                     plain.window == Window::square(axis.size, axis.stride, axis.pad_before) &&
                     std::has_single_bit(stride) && axis.size >= std::max(axis.stride, 2) &&
                     sole_reader(network(), plain.from);
  std::vector<SpaceToDepth> options;
  for (const int output : {0, 1}) {
    const SpaceToDepth option{output + std::countr_zero(stride), output};
    const bool output_fits =
        output == 0 || (pool_after(network(), node) && divides_into_cells(network()[node].shape, output));
    // Every pixel must have a cell; and a pool fills only whole cells.
    const bool input_fits = is_images(plain.from)
                                ? reaches_end(axis, input.height) && reaches_end(axis, input.width)
                                : network()[plain.from].is<ops::MaxPool>() && axis.pad_before == 0 &&
                                      axis.stride == 1 && divides_into_cells(input, option.input);
    const bool suits_integers = output == 0 && is_images(plain.from);
    if (suits && option.any() && output_fits && input_fits && (suits_integers || !multiplies_integers(node)))
      options.push_back(option);
  }
  return options;
}

int NetworkLayout::window_in_cells(ValueId node) const {
  const WindowAxis axis = filtering(node).window.rows;
  const int span = ((1 << space_to_depth(node).output) - 1) * axis.stride + axis.size;
  return ((span - 1) >> space_to_depth(node).input) + 1;
}

}  // namespace cnnbench::compile
