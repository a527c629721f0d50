// Turns each of the network's operators into operations. `lower` emits a node's forward pass, and returns
// what emits its backward pass: that takes the gradient of the node's value, and adds a share to those of its
// inputs.
#pragma once

#include <functional>

#include "compile/lower/gradients.h"

namespace cnnbench::compile {

using Backward = std::function<void(Gradients&)>;

Backward lower(GraphBuilder& builder, ValueId node, const ops::Input& op);
Backward lower(GraphBuilder& builder, ValueId node, const ops::Constant& op);
Backward lower(GraphBuilder& builder, ValueId node, const ops::Convolution& op);
Backward lower(GraphBuilder& builder, ValueId node, const ops::TransposedConvolution& op);
Backward lower(GraphBuilder& builder, ValueId node, const ops::Bias& op);
Backward lower(GraphBuilder& builder, ValueId node, const ops::Scale& op);
Backward lower(GraphBuilder& builder, ValueId node, const ops::BatchNorm& op);
Backward lower(GraphBuilder& builder, ValueId node, const ops::LayerNorm& op);
Backward lower(GraphBuilder& builder, ValueId node, const ops::MaxPool& op);
Backward lower(GraphBuilder& builder, ValueId node, const ops::Activation& op);
Backward lower(GraphBuilder& builder, ValueId node, const ops::Add& op);
Backward lower(GraphBuilder& builder, ValueId node, const ops::Multiply& op);
Backward lower(GraphBuilder& builder, ValueId node, const ops::Binary& op);
Backward lower(GraphBuilder& builder, ValueId node, const ops::View& op);
Backward lower(GraphBuilder& builder, ValueId node, const ops::Concat& op);
Backward lower(GraphBuilder& builder, ValueId node, const ops::GlobalAveragePool& op);
Backward lower(GraphBuilder& builder, ValueId node, const ops::Resample& op);
Backward lower(GraphBuilder& builder, ValueId node, const ops::Softmax& op);
Backward lower(GraphBuilder& builder, ValueId node, const ops::MatMul& op);
Backward lower(GraphBuilder& builder, ValueId node, const ops::Attention& op);
Backward lower(GraphBuilder& builder, ValueId node, const ops::GroupNorm& op);
Backward lower(GraphBuilder& builder, ValueId node, const ops::ChannelPool& op);
Backward lower(GraphBuilder& builder, ValueId node, const ops::Quantize& op);

// In inference, what is left to do of the group once its parameters are folded.
op::Affine folded_map(const GraphBuilder& builder, const AffineGroup& group);
TensorId resampled(GraphBuilder& builder, TensorId input, const ops::Resample& op);
// A 1x1 convolution of the network, applied to a tensor of one pixel.
TensorId convolved_pixel(GraphBuilder& builder, ValueId node, TensorId pixel);
// A view of any tensor, which is copied only where strides cannot describe it.
TensorId view_of(GraphBuilder& builder, TensorId input, const ops::View& op);
// The gradient of such a view's input.
TensorId view_gradient(GraphBuilder& builder, TensorId doutput, const ops::View& op, const Shape& input);
// The input inside a border of zeros, as wide as the window's padding.
TensorId padded_copy(GraphBuilder& builder, TensorId input, const Window& window);

}  // namespace cnnbench::compile
