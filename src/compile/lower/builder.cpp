#include "compile/lower/builder.h"

#include <algorithm>
#include <utility>

#include "kernels/layers/sweep_shape.h"

namespace cnnbench::compile {

using kernels::layers::element_bytes;

ProgramBuilder::ProgramBuilder(const NetworkLayout& layout, int images, const MemoryStrategy& strategy,
                               std::vector<bool> dropped)
    : layout_(layout),
      images_(images),
      strategy_(strategy),
      dropped_(std::move(dropped)),
      flat_parameters_(FlatLayout::of_parameters(layout)),
      values_(layout.network().size()) {
  const std::size_t parameters = network().parameters.size();
  add_variables(Space::parameters, flat_parameters_, parameters, sizeof(float));
  add_variables(Space::gradients, flat_parameters_, parameters, sizeof(float));
  add_variables(Space::rounded_parameters, flat_parameters_, parameters, sizeof(std::uint16_t));
  add_variables(Space::statistics, FlatLayout::of_statistics(layout), network().statistics.size(),
                sizeof(float));
}

void ProgramBuilder::add_variables(Space space, const FlatLayout& flat, std::size_t count, int value_bytes) {
  program_.first_buffers.at(static_cast<std::size_t>(space)) = static_cast<int>(program_.buffers.size());
  for (int i = 0; i < static_cast<int>(count); ++i) {
    program_.buffers.push_back({space, flat.offset(i) * value_bytes, flat.size(i) * value_bytes});
  }
}

Region ProgramBuilder::variable(Space space, std::optional<int> index) const {
  return index ? program_.variable(space, *index) : Region{};
}

Region ProgramBuilder::parameter(std::optional<ValueId> node, int place, Space space) const {
  return node ? variable(space, network()[*node].parameters.at(place)) : Region{};
}

void ProgramBuilder::emit(std::string_view kernel, Launch launch, Stream stream) {
  program_.instructions.push_back(
      {.launch = std::move(launch), .kernel = kernel, .value = current_, .stream = stream});
}

void ProgramBuilder::emit_for_weights(std::string_view kernel, const Launch& launch) {
  if (!layout_.infers()) return emit(kernel, launch);
  program_.preparations.push_back({.launch = launch, .kernel = kernel, .value = current_});
}

void ProgramBuilder::show(ValueId value, Signal signal, const View& view) {
  const kernels::Element element = signal == Signal::argmax ? kernels::Element::u8 : layout_.element();
  emit("show", launch::Show{value, signal, element, layout_of(value, view), view.region});
}

Region ProgramBuilder::buffer(std::int64_t bytes) {
  program_.buffers.push_back({.bytes = bytes});
  return {static_cast<int>(program_.buffers.size()) - 1, 0, bytes};
}

View ProgramBuilder::tensor(ValueId like) {
  return {buffer(images_ * layout_.image_bytes(like)), layout_.of(like).channels};
}

Region ProgramBuilder::partial_sums(ValueId over, int sets) {
  // Sizing may ask about batches that no card holds.
  constexpr std::int64_t most_rows = 1 << 30;
  launch::Matrix batch = matrix(over);
  batch.rows = static_cast<int>(std::min(std::int64_t{images_} * batch.rows, most_rows));
  return buffer(sets * kernels::layers::partial_sum_bytes(batch));
}

launch::Matrix ProgramBuilder::matrix(ValueId value) const {
  const Shape& shape = network()[value].shape;
  return {layout_.element(), static_cast<int>(shape.area()), layout_.padded(shape.channels)};
}

launch::Extents ProgramBuilder::extents(ValueId value, int pitch) const {
  const Shape& shape = network()[value].shape;
  return {shape.height, shape.width, shape.channels, pitch};
}

Layout ProgramBuilder::layout_of(ValueId value, const View& view) const {
  Layout layout = layout_.of(value);
  if (view.pitch != layout.channels) layout.cell_channels = view.pitch;
  return layout;
}

View ProgramBuilder::slice(const View& whole, int first_channel, ValueId value) const {
  return {{whole.region.buffer,
           whole.region.offset + std::int64_t{first_channel} * element_bytes(layout_.element()),
           images_ * layout_.image_bytes(value)},
          whole.pitch};
}

View ProgramBuilder::destination(ValueId value) {
  View& view = values_.at(value).view;
  if (view.region) return view;
  const std::optional<ConcatSlice> place = layout_.concat_slice(value);
  return view = place ? slice(destination(place->concat), place->first_channel, value) : tensor(value);
}

void ProgramBuilder::define(ValueId value, std::function<void(const View&)> recompute) {
  show(value, Signal::value, view(value));
  if (dropped_.at(value)) values_.at(value).recompute = std::move(recompute);
}

Source ProgramBuilder::source(ValueId value) const {
  return values_.at(value).source.value_or(Source{value, {}});
}

Region ProgramBuilder::saved(ValueId value) {
  Held& held = values_.at(value);
  if (const auto recompute = std::exchange(held.recompute, {})) {
    const ValueId reader = std::exchange(current_, value);
    held.view = tensor(value);
    recompute(held.view);
    current_ = reader;
  }
  return held.view.region;
}

// A convolution's backward pass does not read its own output.
View ProgramBuilder::gradient_destination(ValueId input) {
  const bool spent =
      layout_.fusions().holding<fusion::Convolution>(input) != nullptr && sole_reader(network(), input);
  return spent ? view(input) : tensor(input);
}

}  // namespace cnnbench::compile
