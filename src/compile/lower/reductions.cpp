// Operators that sum over pixels or channels, and have no parameters.
#include "compile/lower/nodes.h"
#include "compile/passes/affine_groups.h"
#include "kernels/layers/sweep_shape.h"

namespace cnnbench::compile {
namespace {

using Taps = ops::Resample::Axis;

// For each input row or column, the outputs that read it.
Taps transposed(const Taps& axis, int extent) {
  Taps result(extent);
  for (int output = 0; output < std::ssize(axis); ++output) {
    for (const ops::Resample::Tap& tap : axis[output]) result[tap.source].push_back({output, tap.weight});
  }
  return result;
}

// With one list of entries for each strip of so many outputs.
op::Resample::Matrix sparse_matrix(GraphBuilder& builder, const Taps& axis, int strip) {
  std::vector<int> starts{0};
  std::vector<int> columns;
  std::vector<float> weights;
  for (int first = 0; first < std::ssize(axis); first += strip) {
    std::map<int, std::vector<float>> by_source;
    for (int output = first; output < std::min<int>(first + strip, static_cast<int>(axis.size())); ++output) {
      for (const ops::Resample::Tap& tap : axis[output])
        by_source.try_emplace(tap.source, strip).first->second[output - first] += tap.weight;
    }
    for (const auto& [source, its_weights] : by_source) {
      columns.push_back(source);
      weights.insert(weights.end(), its_weights.begin(), its_weights.end());
    }
    starts.push_back(static_cast<int>(columns.size()));
  }
  return {builder.table(starts), builder.table(columns), builder.table(weights)};
}

// How often the taps repeat each row or column, if that is all they do. Otherwise 0.
int repeats_of(const Taps& axis, int extent) {
  const int repeats = static_cast<int>(axis.size()) / extent;
  Taps expected;
  for (int output = 0; output < repeats * extent; ++output) expected.push_back({{output / repeats, 1}});
  return axis == expected ? repeats : 0;
}

bool averages_pairs(const Taps& axis, int extent) {
  Taps expected;
  for (int first = 0; first < extent; first += 2) expected.push_back({{first, 0.5F}, {first + 1, 0.5F}});
  return axis == expected;
}

// The mean of a 1x1 convolution's output, as the convolution of its input's mean.
TensorId pooled_before(GraphBuilder& builder, ValueId convolution, ValueId pooled) {
  const Network& network = builder.network();
  const Shape& shape = network[network[convolution].inputs.front()].shape;
  const op::ImageSums mean{.input = builder.dense_input(convolution),
                           .factor = 1 / static_cast<float>(shape.area()),
                           .sums = builder.tensor(Shape{shape.channels, 1, 1})};
  builder.emit(mean);
  TensorId result = convolved_pixel(builder, convolution, mean.sums);
  if (const std::optional<AffineGroup> group = group_ending_at(network, pooled))
    result = builder.affine(result, folded_map(builder, *group));
  // The result's error goes with the size of the convolution's terms, which the check knows only if it
  // recomputes them.
  for (const ValueId value : {convolution, pooled}) builder.hide(builder.value(value));
  // Otherwise the check would have to recompute every channel of every pixel, for the gate's first layer.
  builder.keep(result);
  return result;
}

}  // namespace

TensorId resampled(GraphBuilder& builder, TensorId input, const ops::Resample& op) {
  const Taps& rows = op.rows;
  const Taps& columns = op.columns;
  const Shape from = builder.graph().shape(input);
  const Shape output{from.channels, static_cast<int>(rows.size()), static_cast<int>(columns.size())};
  const int repeats = repeats_of(rows, from.height);
  const op::Resample resample{sparse_matrix(builder, rows, kernels::layers::strip_rows),
                              sparse_matrix(builder, columns, 1),
                              builder.dense(input),
                              builder.tensor(output),
                              repeats == repeats_of(columns, from.width) ? repeats : 0,
                              averages_pairs(rows, from.height) && averages_pairs(columns, from.width)};
  builder.emit(resample);
  return resample.output;
}

Backward lower(GraphBuilder& builder, ValueId node, const ops::GlobalAveragePool& /*op*/) {
  const Network& network = builder.network();
  const ValueId input = network[node].inputs.front();
  if (const std::optional<ValueId> convolution = builder.layout().commutes_with(node)) {
    builder.define(node, pooled_before(builder, *convolution, input));
    return {};
  }
  // A product that is only summed, such as a norm's squares, need not be stored.
  const std::vector<ValueId>& factors = network[input].inputs;
  const bool sums_products = network[input].is<ops::Multiply>() && sole_reader(network, input) &&
                             network[factors[0]].shape == network[factors[1]].shape;
  const op::ImageSums mean{.input = builder.dense_input(sums_products ? input : node),
                           .weights = sums_products ? builder.dense_input(input, 1) : no_tensor,
                           .factor = 1 / static_cast<float>(network[input].shape.area()),
                           .sums = builder.tensor_for(node)};
  builder.emit(mean);
  builder.define(node, mean.sums);
  return [=](Gradients& gradients) { gradients.add(input, {gradients.total(node), mean.factor}); };
}

Backward lower(GraphBuilder& builder, ValueId node, const ops::ChannelPool& op) {
  const op::ChannelPool pool{op.largest, builder.dense_input(node),
                             builder.tensor(builder.network()[node].shape)};
  builder.emit(pool);
  builder.define(node, pool.output);
  return {};
}

Backward lower(GraphBuilder& builder, ValueId node, const ops::Resample& op) {
  const ValueId input = builder.network()[node].inputs.front();
  // The convolution that reads it emits it then.
  if (builder.layout().commutes_with(node)) return {};
  builder.define(node, resampled(builder, builder.value(input), op));
  return [=, &builder, &op](Gradients& gradients) {
    const Shape& shape = builder.network()[input].shape;
    gradients.add(input,
                  {resampled(builder, gradients.total(node),
                             {transposed(op.rows, shape.height), transposed(op.columns, shape.width)})});
  };
}

Backward lower(GraphBuilder& builder, ValueId node, const ops::Softmax& /*op*/) {
  const op::Softmax forward{.values = builder.dense_input(node), .result = builder.tensor_for(node)};
  builder.emit(forward);
  builder.define(node, forward.result);
  return [=, &builder](Gradients& gradients) {
    const op::Softmax back{forward.result, builder.dense(gradients.total(node)),
                           builder.tensor_like(forward.result)};
    builder.emit(back);
    gradients.add(builder.network()[node].inputs.front(), {back.result});
  };
}

}  // namespace cnnbench::compile
