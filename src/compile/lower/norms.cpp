// Biases, scales and norms, and the max pools that take them in.
#include <fmt/core.h>

#include "compile/lower/nodes.h"
#include "compile/passes/folding.h"

namespace cnnbench::compile {
namespace {

// What a group's forward pass leaves for its backward pass.
struct AffineState {
  op::Id input;
  op::Affine affine;
  op::Id mean;
  op::Id rstd;
};

int padded_channels(const GraphBuilder& builder, ValueId value) {
  return builder.layout().padded(builder.network()[value].shape.channels);
}

AffineState prepare_affine(GraphBuilder& builder, const AffineGroup& group) {
  const TensorId input = builder.value(group.input);
  if (!builder.trains()) return {input, folded_map(builder, group)};
  if (!group.norm)
    return {input, {builder.parameter(group.scale), builder.parameter(group.bias), group.scale.has_value()}};
  const Node& norm = builder.network()[*group.norm];
  const auto per_channel = [&] { return builder.array(padded_channels(builder, group.input)); };
  const AffineState state{builder.dense(input), {per_channel(), per_channel()}, per_channel(), per_channel()};
  builder.emit(op::Statistics{std::get<ops::BatchNorm>(norm.op), state.input, builder.parameter(group.bias),
                              builder.parameter(group.norm, 0), builder.parameter(group.norm, 1),
                              builder.variable(Space::statistics, norm.statistics[0]),
                              builder.variable(Space::statistics, norm.statistics[1]), state.mean, state.rstd,
                              state.affine});
  // A bias before the norm is never added, so this mean lacks it.
  if (!group.bias) builder.label(state.mean, *group.norm, Signal::mean);
  builder.label(state.rstd, *group.norm, Signal::rstd);
  return state;
}

// `inputs` are those at the places of the gradient. A bias before a norm moves the mean and nothing else, so
// its gradient stays zero.
op::ChannelSums emit_channel_sums(GraphBuilder& builder, const AffineGroup& group, const AffineState& state,
                                  TensorId gradient, TensorId inputs) {
  op::ChannelSums sums{.gradient = builder.dense(gradient),
                       .affine = state.affine,
                       .mean = state.mean,
                       .rstd = state.rstd,
                       .dbias = builder.parameter_gradient(group.bias),
                       .dweight = builder.parameter_gradient(group.norm ? group.norm : group.scale)};
  if (group.norm || group.scale) sums.input = builder.dense(inputs);
  if (group.scale) sums.dinput = builder.tensor_like(gradient);
  if (group.norm) {
    sums.norm_area = static_cast<int>(builder.network()[group.input].shape.area());
    sums.dbias = builder.parameter_gradient(group.norm, 1);
    builder.label(sums.dweight, *group.norm, Signal::dweight);
    builder.label(sums.dbias, *group.norm, Signal::dbias);
    sums.coefficients =
        builder.array(std::int64_t{kernels::layers::dinput_arrays} * padded_channels(builder, group.input));
  }
  builder.emit(sums);
  return sums;
}

Backward lower_affine_group(GraphBuilder& builder, ValueId node) {
  const std::optional<AffineGroup> found = group_ending_at(builder.network(), node);
  if (!found) return {};
  const AffineGroup& group = *found;
  const AffineState state = prepare_affine(builder, group);
  builder.define(node, builder.affine(state.input, state.affine));
  return [=, &builder](Gradients& gradients) {
    const op::ChannelSums sums = emit_channel_sums(builder, group, state, gradients.total(node), state.input);
    TensorId dinput = group.scale ? sums.dinput : sums.gradient;
    if (group.norm && gradients.wanted(group.input)) {
      dinput = builder.step({.does = op::Step::Kind::norm_gradient,
                             .input = sums.gradient,
                             .operand = state.input,
                             .affine = {sums.coefficients}});
    }
    gradients.add(group.input, {dinput});
  };
}

Backward lower_trained_pool(GraphBuilder& builder, ValueId node, const Window& window) {
  constexpr int most_taps = 256;  // an argmax is a byte
  if (window.taps() > most_taps) {
    throw Error(fmt::format("{} has a window of {} pixels, and a GPU engine trains with at most {}",
                            builder.network()[node].describe(), window.taps(), most_taps));
  }
  const PoolGroup group = pool_group(builder.network(), node);
  const AffineState state =
      group.affine ? prepare_affine(builder, *group.affine) : AffineState{builder.value(group.input)};
  const bool normalizes = group.affine && group.affine->norm;
  op::MaxPool pool{window, builder.dense(state.input), state.affine, group.relu.has_value(),
                   builder.tensor_for(node)};
  if (group.relu) pool.mask = builder.mask_of(pool.output);
  if (normalizes) pool.argmax_inputs = builder.tensor_like(pool.output);
  pool.argmax = builder.bytes_of(pool.output);
  builder.emit(pool);
  builder.define(node, pool.output);
  builder.label(pool.argmax, node, Signal::argmax);
  builder.keep(pool.argmax);

  return [=, &builder](Gradients& gradients) {
    TensorId doutput = gradients.total(node);
    if (group.relu) {
      doutput = builder.step({.does = op::Step::Kind::mask, .input = doutput, .mask = pool.mask});
      // The check allows a zero where the gradient goes no further.
      builder.label(doutput, node, Signal::gradient);
    }
    op::MaxPoolGradient back{.window = window, .doutput = builder.dense(doutput), .argmax = pool.argmax};
    if (group.affine)
      back.coefficients =
          emit_channel_sums(builder, *group.affine, state, back.doutput, pool.argmax_inputs).coefficients;
    if (!gradients.wanted(group.input)) return;
    if (normalizes) back.input = pool.input;
    back.dinput = builder.tensor_like(pool.input);
    builder.emit(back);
    gradients.add(group.input, {back.dinput});
  };
}

void show_moments(GraphBuilder& builder, ValueId norm, TensorId moments) {
  for (const Signal signal : {Signal::mean, Signal::rstd}) {
    const TensorId shown = builder.alias(
        moments, builder.graph().type(moments).slice(Axis::channels, signal == Signal::mean ? 0 : 1, 1));
    builder.label(shown, norm, signal);
    builder.keep(shown);
  }
}

}  // namespace

op::Affine folded_map(const GraphBuilder& builder, const AffineGroup& group) {
  const FoldedAffine folded = folded_affine(builder.network(), group);
  return {builder.variable(Space::parameters, folded.scale),
          builder.variable(Space::parameters, folded.shift)};
}

Backward lower(GraphBuilder& builder, ValueId node, const ops::Bias& /*op*/) {
  return lower_affine_group(builder, node);
}

Backward lower(GraphBuilder& builder, ValueId node, const ops::Scale& /*op*/) {
  return lower_affine_group(builder, node);
}

Backward lower(GraphBuilder& builder, ValueId node, const ops::BatchNorm& /*op*/) {
  return lower_affine_group(builder, node);
}

Backward lower(GraphBuilder& builder, ValueId node, const ops::MaxPool& op) {
  if (builder.trains()) return lower_trained_pool(builder, node, op.window);
  const op::MaxPool pool{
      .window = op.window, .input = builder.dense_input(node), .output = builder.tensor_for(node)};
  builder.emit(pool);
  builder.define(node, pool.output);
  return {};
}

Backward lower(GraphBuilder& builder, ValueId node, const ops::LayerNorm& op) {
  const std::optional<ValueId> bias = bias_before(builder.network(), node);
  const ValueId input = builder.network()[bias.value_or(node)].inputs.front();
  const Shape& shape = builder.network()[node].shape;
  const op::LayerNorm norm{
      builder.dense(builder.value(input)),
      builder.parameter(bias),
      builder.parameter(node, 0),
      builder.parameter(node, 1),
      static_cast<float>(op.epsilon),
      builder.tensor(shape),
      builder.tensor(TensorType::with_pitch(kernels::Element::f32, {2, shape.height, shape.width}, 2)),
      op.centres};
  builder.emit(norm);
  builder.define(node, norm.output);
  if (builder.trains()) show_moments(builder, node, norm.moments);
  return [=, &builder](Gradients& gradients) {
    const op::LayerNormGradient back{norm,
                                     builder.dense(gradients.total(node)),
                                     builder.tensor(shape),
                                     builder.parameter_gradient(node, 0),
                                     builder.parameter_gradient(node, 1),
                                     builder.parameter_gradient(bias)};
    // The check sums it over the whole batch, which would take too long if it had to be worked out again.
    builder.keep(back.doutput);
    builder.emit(back);
    gradients.add(input, {back.dinput});
  };
}

Backward lower(GraphBuilder& builder, ValueId node, const ops::GroupNorm& op) {
  const Shape row{builder.network()[node].shape.channels, 1, 1};
  const op::GroupStatistics sums{op.groups,
                                 static_cast<float>(op.epsilon),
                                 builder.dense_input(node),
                                 builder.parameter(node, 0),
                                 builder.tensor(row),
                                 builder.tensor(row)};
  builder.emit(sums);
  const auto apply = [&](op::BinaryOperator does, TensorId input, TensorId operand) {
    return builder.step({.does = op::Step::Kind::binary, .input = input, .operand = operand, .op = does});
  };
  const TensorId scaled =
      apply(op::BinaryOperator::multiply, apply(op::BinaryOperator::add, sums.input, sums.shift), sums.scale);
  builder.define(node, builder.step({.does = op::Step::Kind::affine,
                                     .input = scaled,
                                     .affine = {.shift = builder.parameter(node, 1)}}));
  return {};
}

}  // namespace cnnbench::compile
