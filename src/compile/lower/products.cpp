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

// Unless it has a home, each token's heads lie side by side, so that joining them moves nothing.
TensorId attention_output(GraphBuilder& builder, ValueId node) {
  if (const std::optional<Home>& home = builder.home(node); home && suits_products(builder, home->type))
    return builder.tensor_at(*home);
  const Shape& shape = builder.network()[node].shape;
  TensorType type = TensorType::dense(builder.layout().element(), shape);
  if (shape.height > 1 && shape.width > 1) {
    type.row_stride = type.padded_channels;
    type.pixel_stride = shape.height * type.row_stride;
  }
  return builder.tensor(type);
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
  op::Products attention{.queries = input_in_vectors(builder, node, ops::Attention::queries),
                         .keys = input_in_vectors(builder, node, ops::Attention::keys),
                         .values = input_in_vectors(builder, node, ops::Attention::values),
                         .scale = op.scale,
                         .output = attention_output(builder, node)};
  if (own.inputs.size() > ops::Attention::bias)
    attention.bias = builder.floats(builder.value(own.inputs[ops::Attention::bias]));
  builder.emit(attention);
  builder.define(node, attention.output);
  return {};
}

}  // namespace cnnbench::compile
