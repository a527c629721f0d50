#include "compile/lower/nodes.h"
#include "compile/passes/folding.h"
#include "compile/passes/weight_maps.h"

namespace cnnbench::compile {
namespace {

// The three passes of a node's plain convolution, from `x` to `y`. A transposed convolution runs the same
// three, with the first two in each other's roles.
class ConvolutionPasses {
 public:
  ConvolutionPasses(GraphBuilder& builder, ValueId node)
      : builder_(builder),
        node_(node),
        plain_(builder.layout().filtering(node)),
        scales_(builder.layout().multiplies_integers(node) ? builder.parameter(node, 1) : no_tensor),
        held_(builder.parameter(node, 0, scales_ != no_tensor ? Space::parameters : builder.rounded_space())),
        weights_(held_) {
    if (!builder.layout().maps_weights(node)) return;
    weights_ = builder.array(shape(Pass::forward).weight_values(), builder.graph().type(held_).element);
    builder.emit(op::MapWeights{builder.table(weight_maps(builder.layout(), node).held_of_spread), 1,
                                builder.parameter(node), weights_});
  }

  // The tensor that the passes read as `x`.
  [[nodiscard]] TensorId padded(TensorId x) const {
    return builder_.layout().pads_a_copy(node_) ? padded_copy(builder_, x, plain_.window) : builder_.dense(x);
  }

  [[nodiscard]] TensorId x_to_y(TensorId padded_x) const {
    const TensorId y = builder_.tensor_for(plain_.to);
    builder_.emit(op::Convolve{shape(Pass::forward), padded_x, weights_, y, held_, scales_});
    return y;
  }

  [[nodiscard]] TensorId pixel_to_y(TensorId pixel) const {
    Convolution pass = shape(Pass::forward);
    pass.height = pass.width = 1;
    const TensorId y = builder_.tensor(Shape{builder_.network()[node_].shape.channels, 1, 1});
    builder_.emit(op::Convolve{pass, pixel, weights_, y, held_});
    return y;
  }

  [[nodiscard]] TensorId y_to_x(TensorId y) const {
    const Convolution pass = shape(Pass::data_gradient);
    const Shape& own = builder_.network()[plain_.from].shape;
    const bool crops = builder_.layout().pads_a_copy(node_);
    const TensorId x = crops ? builder_.tensor(Shape{own.channels, pass.height, pass.width})
                             : builder_.tensor_for(plain_.from);
    builder_.emit(op::Convolve{pass, x, weights_, y, held_, scales_});
    if (!crops) return x;
    const TensorType rows =
        builder_.graph().type(x).slice(Axis::rows, plain_.window.rows.pad_before, own.height);
    return builder_.alias(x, rows.slice(Axis::columns, plain_.window.columns.pad_before, own.width));
  }

  // The data gradient of a strided 1x1 convolution is mostly zeros. The rest is a GEMM.
  [[nodiscard]] std::optional<Share> sampled_data_gradient(TensorId dy) const {
    Convolution gemm = shape(Pass::data_gradient);
    const int stride = gemm.window.rows.stride;
    if (stride == 1 || plain_.window != Window::square(1, stride)) return std::nullopt;
    gemm.height = gemm.output_height();
    gemm.width = gemm.output_width();
    gemm.window = {};
    const TensorId dx =
        builder_.tensor(Shape{builder_.network()[plain_.from].shape.channels, gemm.height, gemm.width});
    builder_.emit(op::Convolve{gemm, dx, weights_, dy, held_});
    return Share{.tensor = dx, .sampling = stride};
  }

  void weight_gradient(TensorId padded_x, TensorId y) const {
    const Convolution pass = shape(Pass::weight_gradient);
    const TensorId dweight = builder_.parameter_gradient(node_);
    const bool is_spread = weights_ != held_;
    const TensorId result = is_spread ? builder_.array(pass.weight_values()) : dweight;
    builder_.emit(op::Convolve{pass, padded_x, result, y}, /*on_the_side=*/true);
    if (!is_spread) return;
    const WeightMaps maps = weight_maps(builder_.layout(), node_);
    builder_.emit(op::MapWeights{builder_.table(maps.spread_of_held), maps.copies, result, dweight},
                  /*on_the_side=*/true);
  }

 private:
  [[nodiscard]] Convolution shape(Pass pass) const {
    return builder_.layout().convolution(node_, pass, builder_.graph().images);
  }

  GraphBuilder& builder_;
  ValueId node_;
  Filtering plain_;
  TensorId scales_;  // of the filters, in int8
  TensorId held_;
  TensorId weights_;
};

// A weight gradient starts beside what follows it. Passes over memory suit it best, since they leave the
// multipliers idle. Where the input's backward pass is short, the data gradient is the only long companion.
bool has_short_backward_pass(const Network& network, ValueId value) {
  const Node& node = network[value];
  const auto* activation = node.as<ops::Activation>();
  if (node.is<ops::MaxPool>() || node.is<ops::Bias>() ||
      (activation != nullptr && has_mask(activation->function))) {
    const Node& before = network[node.inputs.front()];
    return before.multiply_adds > 0 || has_short_backward_pass(network, node.inputs.front());
  }
  return false;
}

Backward lower_convolution(GraphBuilder& builder, ValueId node, bool transposed) {
  const ValueId input = builder.network()[node].inputs.front();
  const ConvolutionPasses passes(builder, node);
  const bool pools_after = builder.layout().commutes_with(input) == node;
  const TensorId read = [&] {
    if (pools_after) return builder.dense_input(input);
    if (builder.layout().multiplies_integers(node)) return builder.dense_value(input);
    return transposed ? builder.dense_input(node) : passes.padded(builder.value(input));
  }();
  TensorId result = transposed ? passes.y_to_x(read) : passes.x_to_y(read);
  if (pools_after) {
    builder.start(input);
    result = resampled(builder, result, std::get<ops::Resample>(builder.network()[input].op));
    builder.start(node);
  }
  // With a scale folded into its filters, what it writes is not the node's value.
  builder.define(node, result, builder.trains() || !has_folded_filters(builder.network(), node));

  return [=, &builder](Gradients& gradients) {
    const TensorId total = gradients.total(node);
    const TensorId doutput = transposed ? passes.padded(total) : builder.dense(total);
    const auto data_gradient = [&] {
      if (!gradients.wanted(input)) return;
      std::optional<Share> share;
      if (!transposed && gradients.reach(input)) share = passes.sampled_data_gradient(doutput);
      gradients.add(input,
                    share ? *share : Share{transposed ? passes.x_to_y(doutput) : passes.y_to_x(doutput)});
    };
    const bool side_by_side = has_short_backward_pass(builder.network(), input);
    if (!side_by_side) data_gradient();
    const TensorId saved = builder.saved(input, read);
    passes.weight_gradient(transposed ? doutput : saved, transposed ? saved : doutput);
    if (side_by_side) data_gradient();
  };
}

}  // namespace

TensorId convolved_pixel(GraphBuilder& builder, ValueId node, TensorId pixel) {
  return ConvolutionPasses(builder, node).pixel_to_y(pixel);
}

Backward lower(GraphBuilder& builder, ValueId node, const ops::Convolution& /*op*/) {
  return lower_convolution(builder, node, /*transposed=*/false);
}

Backward lower(GraphBuilder& builder, ValueId node, const ops::TransposedConvolution& /*op*/) {
  return lower_convolution(builder, node, /*transposed=*/true);
}

}  // namespace cnnbench::compile
