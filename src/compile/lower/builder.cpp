#include "compile/lower/builder.h"

#include <algorithm>

#include "compile/passes/affine_groups.h"
#include "compile/passes/recomputation.h"

namespace cnnbench::compile {

using kernels::Element;
using kernels::layers::element_bytes;

GraphBuilder::GraphBuilder(const NetworkLayout& layout, int images, const MemoryStrategy& strategy)
    : graph_{layout, images},
      overlaps_(strategy.overlap),
      homes_(find_homes(layout)),
      recomputed_from_(choose_recomputations(layout, homes_, strategy.recompute_all)),
      values_(layout.network().size(), no_tensor),
      recomputations_(values_),
      owners_(values_) {
  const FlatLayout flat = FlatLayout::of_parameters(layout);
  const std::size_t parameters = network().parameters.size();
  add_variables(Space::parameters, flat, parameters, Element::f32);
  add_variables(Space::gradients, flat, parameters, Element::f32);
  add_variables(Space::rounded_parameters, flat, parameters, layout.element());
  add_variables(Space::statistics, FlatLayout::of_statistics(layout), network().statistics.size(),
                Element::f32);
}

void GraphBuilder::add_variables(Space space, const FlatLayout& flat, std::size_t count, Element element) {
  first_variables_.at(static_cast<std::size_t>(space)) = static_cast<TensorId>(graph_.tensors.size());
  for (int i = 0; i < static_cast<int>(count); ++i) {
    Tensor& added = graph_.tensors[array(flat.size(i), element)];
    added.constant = !trains();
    added.kept = space == Space::gradients;
    Buffer& buffer = graph_.buffers.back();
    if (trains()) {
      buffer.space = space;
      buffer.offset = flat.offset(i) * element_bytes(element);
    } else {
      buffer.variable = {space, flat.offset(i)};
    }
  }
}

TensorId GraphBuilder::variable(Space space, std::optional<int> index) const {
  return index ? first_variables_.at(static_cast<std::size_t>(space)) + *index : no_tensor;
}

TensorId GraphBuilder::parameter(std::optional<ValueId> node, int place, Space space) const {
  return node ? variable(space, network()[*node].parameters.at(place)) : no_tensor;
}

void GraphBuilder::emit(op::Any does, bool on_the_side) {
  const auto index = static_cast<int>(graph_.operations.size());
  Operands operands = std::visit([](const auto& any) { return any.operands(); }, does);
  std::erase(operands.inputs, no_tensor);
  std::erase(operands.outputs, no_tensor);
  // A convolution is searched for each size of batch, and each batch has its own place among the outputs. So
  // both have to be a part of the step.
  const bool constant =
      !operands.inputs.empty() && !operands.outputs.empty() && !std::holds_alternative<op::Convolve>(does) &&
      !graph_.is_in_outputs(operands.outputs.front()) &&
      std::ranges::all_of(operands.inputs, [&](TensorId input) { return graph_[input].constant; });
  for (const TensorId input : operands.inputs) {
    std::vector<int>& readers = graph_.tensors[input].readers;
    if (readers.empty() || readers.back() != index) readers.push_back(index);
  }
  for (const TensorId output : operands.outputs) {
    graph_.tensors[output].producer = index;
    graph_.tensors[output].constant = constant;
  }
  graph_.operations.push_back(
      {std::move(does), current_, std::move(operands), on_the_side && overlaps_, constant});
}

TensorId GraphBuilder::add(Tensor added) {
  graph_.tensors.push_back(std::move(added));
  return static_cast<TensorId>(graph_.tensors.size()) - 1;
}

TensorId GraphBuilder::tensor(const TensorType& type) {
  // A convolution of bytes may read each pixel together with the next.
  const int slack = type.is_quantized() ? kernels::layers::vector_bytes : 0;
  graph_.buffers.push_back({.bytes = type.bytes(graph_.images) + slack});
  return add({type, static_cast<int>(graph_.buffers.size()) - 1});
}

// The images' cells hold a convolution's padding too, so their tensor is larger than their value.
TensorId GraphBuilder::tensor_for(ValueId value) {
  const Layout cells = layout().of(value);
  const TensorId made = tensor(value == network_input && cells.cell_bits > 0
                                   ? Shape{cells.cell_channels, cells.cell_rows, cells.cell_columns}
                                   : network()[value].shape);
  if (cells.cell_bits > 0) graph_.tensors[made].cells = cells;
  return made;
}

TensorId GraphBuilder::tensor_like(TensorId other) {
  const TensorId made = tensor(graph_.shape(other));
  graph_.tensors[made].cells = graph_[other].cells;
  return made;
}

TensorId GraphBuilder::tensor_like(TensorId other, ValueId value) {
  const TensorId made = tensor(layout().dense_type(value, graph_.shape(other)));
  std::optional<Layout>& cells = graph_.tensors[made].cells = graph_[other].cells;
  if (cells && graph_.type(made).is_quantized()) cells->cell_channels = graph_.type(made).padded_channels;
  return made;
}

TensorId GraphBuilder::mask_of(TensorId other) {
  const TensorType like = TensorType::dense(layout().element(), graph_.shape(other));
  const int vectors = like.padded_channels / like.lanes();
  return tensor(TensorType::with_pitch(Element::u8, {vectors, like.shape.height, like.shape.width}, vectors));
}

TensorId GraphBuilder::bytes_of(TensorId other) {
  const Shape shape = graph_.shape(other);
  const TensorId made = tensor(TensorType::with_pitch(Element::u8, shape, layout().padded(shape.channels)));
  graph_.tensors[made].cells = graph_[other].cells;
  return made;
}

TensorId GraphBuilder::array(std::int64_t count, Element element) {
  return tensor(TensorType{element, {static_cast<int>(count), 1, 1}, static_cast<int>(count)});
}

TensorId GraphBuilder::table_of_bytes(std::span<const std::byte> contents) {
  const TensorId made = array(std::max<std::int64_t>(std::ssize(contents) / 4, 1));
  graph_.buffers.back().contents = std::make_shared<std::vector<std::byte>>(contents.begin(), contents.end());
  graph_.tensors[made].constant = true;
  return made;
}

TensorId GraphBuilder::alias(TensorId source, const TensorType& type) {
  const TensorId made = add({type, graph_[source].buffer});
  emit(op::Alias{{source}, made});
  return made;
}

std::optional<GraphBuilder::Viewed> GraphBuilder::strided_view(TensorId input, const ops::View& op) const {
  const std::optional<TensorType> type = graph_.type(input).view(op);
  if (const auto copied = copied_views_.find(input); copied != copied_views_.end()) {
    const auto& [source, earlier] = copied->second;
    const std::optional<TensorType> both = graph_.type(source).view(std::array{earlier, op});
    // Other readers may still need the copy, so looking past it pays only if its source is as quick to read.
    if (both && (type && type->is_dense() ? both->is_dense() : both->is_in_vectors()))
      return Viewed{source, *both};
  }
  return type ? std::optional(Viewed{input, *type}) : std::nullopt;
}

TensorId GraphBuilder::step(op::Step does) {
  if (!does.output.exists()) {
    const bool repeats = does.operand.exists() && does.sampling == 1;
    const Shape shape = repeats
                            ? ops::broadcast(std::array{graph_.shape(does.input), graph_.shape(does.operand)})
                            : graph_.shape(does.input);
    does.output = shape == graph_.shape(does.input) ? tensor_like(does.input) : tensor(shape);
  }
  emit(does);
  return does.output;
}

TensorId GraphBuilder::affine(TensorId input, const op::Affine& map) {
  return map.exists() ? step({.does = op::Step::Kind::affine, .input = input, .affine = map}) : input;
}

// Kernels expect what repeats, or else what was ready first, as the operand.
TensorId GraphBuilder::binary(op::BinaryOperator does, TensorId left, TensorId right) {
  const auto rank = [&](TensorId any) { return std::pair(graph_.shape(any).values(), graph_[any].producer); };
  if (does <= op::BinaryOperator::multiply && rank(left) < rank(right)) std::swap(left, right);
  return step({.does = op::Step::Kind::binary, .input = left, .operand = right, .op = does});
}

TensorId GraphBuilder::dense(TensorId source) {
  if (!graph_.type(source).is_quantized())
    return graph_.type(source).is_dense() ? source : step({.input = source});
  if (!dequantized_.contains(source)) dequantized_[source] = step({.input = source});
  return dequantized_[source];
}

TensorId GraphBuilder::dense_value(ValueId node) {
  const TensorType& type = graph_.type(value(node));
  if (type.is_dense() && type.scale == layout().dense_type(node).scale) return value(node);
  return step({.input = value(node), .output = tensor_like(value(node), node)});
}

TensorId GraphBuilder::tensor_at(const Home& place) {
  TensorId& owner = owners_.at(place.owner);
  if (owner == no_tensor) owner = tensor(layout().dense_type(place.owner));
  return add({place.type, graph_[owner].buffer});
}

TensorId GraphBuilder::move_to(const Home& place, TensorId source) {
  const TensorId there = tensor_at(place);
  if (graph_[source].buffer == graph_[there].buffer && graph_.type(source) == place.type) return source;
  return step({.input = source, .output = there});
}

void GraphBuilder::define(ValueId node, TensorId result, bool shown) {
  if (homes_.at(node)) {
    result = move_to(*homes_[node], result);
  } else if (!graph_.type(result).is_quantized() && !graph_[result].cells &&
             layout().dense_type(node).is_quantized()) {
    result = step({.input = result, .output = tensor_like(result, node)});
  }
  values_.at(node) = result;
  if (shown) label(result, node, Signal::value);
  // Inference shows its first output where it stores it.
  if (is_output(network(), node) && (trains() || node != network().logits())) keep(result);
}

// A concat is not put together first if the kernels that make its parts could store them there instead.
void GraphBuilder::store_output(ValueId node, const TensorType& place, int buffer,
                                std::vector<TensorId>& parts) {
  const auto* concat = network()[node].as<ops::Concat>();
  const auto is_made_for_it = [&](ValueId part) {
    return sole_reader(network(), part) && !network()[part].is<ops::View>();
  };
  if (concat == nullptr || !std::ranges::all_of(network()[node].inputs, is_made_for_it))
    return parts.push_back(step({.input = value(node), .output = add({place, buffer})}));
  int first = 0;
  for (const ValueId part : network()[node].inputs) {
    const int extent = network()[part].shape[concat->axis];
    store_output(part, place.slice(concat->axis, first, extent), buffer, parts);
    first += extent;
  }
}

void GraphBuilder::store_output(ValueId node) {
  op::Alias whole{.output = tensor(network()[node].shape)};
  graph_.buffers.back().space = Space::outputs;
  store_output(node, TensorType(graph_.type(whole.output)), graph_[whole.output].buffer, whole.parts);
  emit(whole);
  label(whole.output, node, Signal::value);
  keep(whole.output);
}

TensorId GraphBuilder::recomputed(TensorId result, ValueId from) {
  if (result == value(from)) return result;
  const Operation original = graph_.operations.at(graph_[result].producer);
  op::Step again = std::get<op::Step>(original.does);
  again.input = recomputed(again.input, from);
  again.output = again.mask = {};
  start(original.node);
  return step(again);
}

TensorId GraphBuilder::saved(ValueId node, TensorId as_read) {
  if (!recomputed_from_.at(node) || as_read != value(node)) return as_read;
  const ValueId reader = current_;
  if (recomputations_[node] == no_tensor)
    recomputations_[node] = recomputed(as_read, *recomputed_from_[node]);
  start(reader);
  return recomputations_[node];
}

}  // namespace cnnbench::compile
