#include "engine/providers/passes/passes.h"
#include "kernels/layers/batch.h"
#include "kernels/layers/convert.h"
#include "kernels/layers/strided_copy.h"

namespace cnnbench::providers::passes {

void view(Match& match) {
  const auto* alias = match.take<op::Alias>();
  if (alias == nullptr) return;
  match.takes_quantized_tensors();
  match.writes_outputs();
  for (const TensorId part : alias->parts) match.read(part);
  match.write(alias->output);
  match.offer_no_launch();
}

void load_images(Match& match) {
  const auto* load = match.take<op::LoadImages>();
  if (load == nullptr) return;
  const layers::Destination images = take_destination(match, load->output);
  match.offer([step = match.binding().step, channels = match.graph().layout.network().image.channels,
               element = match.element(), layout = match.graph()[load->output].layout(),
               images](const Call& call) {
    layers::load_images(*step, channels, element, layout, images, call.stream);
  });
}

void map_weights(Match& match) {
  const auto* map = match.take<op::MapWeights>();
  if (map == nullptr) return;
  const layers::IndexedSum sum{match.read<int>(map->places), map->terms,
                               match.type(map->places).shape.channels / map->terms};
  match.offer([sum, from = match.read<float>(map->from), element = match.type(map->to).element,
               to = match.write(map->to)](const Call& call) {
    layers::indexed_sum(sum, from, element, to, call.stream);
  });
}

void strided_copy(Match& match) {
  const auto* copy = match.take<op::StridedCopy>();
  if (copy == nullptr) return;
  const Run after = match.take_run_after(copy->output);
  const Pattern only_copies(match, after);
  const Shape& from = match.type(copy->input).shape;
  const Shape& to = match.type(copy->output).shape;
  layers::StridedCopy task{match.element(),
                           match.images(),
                           copy->axes,
                           read_strided(match, copy->input, from),
                           {from.channels, from.height, from.width},
                           write_strided(match, after.result()),
                           {to.channels, to.height, to.width},
                           match.read<int>(copy->channel_offsets)};
  for (int axis = 0; axis < task.axes.count; ++axis)
    task.axes.at[axis].table = match.read<int>(copy->tables[axis]);
  match.offer([task](const Call& call) { layers::strided_copy(task, call.stream); });
}

}  // namespace cnnbench::providers::passes
