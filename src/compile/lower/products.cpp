// Matrix products of two values, and attention.
#include "compile/lower/nodes.h"

namespace cnnbench::compile {
namespace {

// The kernels follow any strides but the channels', so heads are read where their layer wrote them.
bool suits_products(const GraphBuilder& builder, const TensorType& type) {
  return !type.is_quantized() && type.is_in_vectors() && type.pixel_stride >= 0 &&
         type.padded_channels == builder.layout().padded(type.shape.channels);
}

TensorId input_in_vectors(GraphBuilder& builder, ValueId node, int place) {
  const TensorId input = builder.value(builder.network()[node].inputs.at(place));
  return suits_products(builder, builder.graph().type(input)) ? input : builder.dense(input);
}

// Each token's heads lie side by side, so that joining them moves nothing.
TensorType with_heads_together(const GraphBuilder& builder, const Shape& shape) {
  TensorType type = TensorType::dense(builder.layout().element(), shape);
  if (shape.height > 1 && shape.width > 1) {
    type.row_stride = type.padded_channels;
    type.pixel_stride = shape.height * type.row_stride;
  }
  return type;
}

// From rows that are each window's heads, to rows of heads that have all the windows' tokens.
ops::View windows_to_columns(const Shape& shape, int windows) {
  const int heads = shape.height / windows;
  return {{shape.channels, heads, windows * shape.width},
          {shape.channels, windows, heads, shape.width},
          {{0, shape.channels}, {2, heads}, {1, windows}, {3, shape.width}}};
}

// With attention in windows, as in Swin, no one stride leads from row to row. Returns how many windows let
// the kernel read all three inputs in place, or else 1.
int windows_of(const GraphBuilder& builder, const Node& attention) {
  const auto lie_in = [&](int windows) {
    return std::ranges::all_of(std::span(attention.inputs).first(ops::Attention::bias), [&](ValueId input) {
      const auto viewed = builder.strided_view(builder.value(input),
                                               windows_to_columns(builder.network()[input].shape, windows));
      return viewed && viewed->source != builder.value(input) && suits_products(builder, viewed->type) &&
             viewed->type.image_stride == viewed->type.shape.width * viewed->type.pixel_stride;
    });
  };
  for (int windows = 2; windows < attention.shape.height; ++windows) {
    if (attention.shape.height % windows == 0 && lie_in(windows)) return windows;
  }
  return 1;
}

}  // namespace

Backward lower(GraphBuilder& builder, ValueId node, const ops::MatMul& /*op*/) {
  const op::Products products{.queries = input_in_vectors(builder, node, 0),
                              .keys = input_in_vectors(builder, node, 1),
                              .output = builder.tensor(builder.network()[node].shape)};
  builder.emit(products);
  builder.define(node, products.output);
  return {};
}

Backward lower(GraphBuilder& builder, ValueId node, const ops::Attention& op) {
  const Node& own = builder.network()[node];
  const int windows = windows_of(builder, own);
  const auto input = [&](int place) {
    if (windows == 1) return input_in_vectors(builder, node, place);
    const ValueId value = own.inputs[place];
    return view_of(builder, builder.value(value),
                   windows_to_columns(builder.network()[value].shape, windows));
  };
  const ops::View regrouping = windows_to_columns(own.shape, windows);
  const std::optional<Home>& home = builder.home(node);
  op::Products attention{.queries = input(ops::Attention::queries),
                         .keys = input(ops::Attention::keys),
                         .values = input(ops::Attention::values),
                         .scale = op.scale,
                         .output = windows == 1 && home && suits_products(builder, home->type)
                                       ? builder.tensor_at(*home)
                                       : builder.tensor(with_heads_together(builder, regrouping.output)),
                         .windows = windows};
  if (own.inputs.size() > ops::Attention::bias)
    attention.bias = builder.floats(builder.value(own.inputs[ops::Attention::bias]));
  builder.emit(attention);
  builder.define(node, windows == 1
                           ? attention.output.id
                           : view_of(builder, attention.output, inverse_of(regrouping, own.shape).value()));
  return {};
}

}  // namespace cnnbench::compile
