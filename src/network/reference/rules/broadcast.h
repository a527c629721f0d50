#pragma once

#include "network/reference/recomputation.h"

namespace cnnbench::check {

// What Add, Multiply and Binary share: an input repeats along each axis on which it has one value.
class BroadcastRule : public Rule {
 public:
  using Rule::Rule;

  Plane backward(Recomputation& step, int input, int channel) const final {
    const Shape& shape = input_shape(input);
    if (shape == node.shape) return unsummed_gradient(step, input, channel);
    const Patch own = step.patch_of(shape);
    const Patch rows = shape.height == 1 ? Patch::whole(node.shape) : own;
    const Patch columns = shape.width == 1 ? Patch::whole(node.shape) : own;
    Recomputation readers = step.within({rows.top, columns.left, rows.height, columns.width}, node.shape);
    const bool own_channel = shape.channels == node.shape.channels;
    Plane sums = step.zeros(shape);
    for (int from = channel; from < (own_channel ? channel + 1 : node.shape.channels); ++from) {
      const Plane terms = readers.as_terms(unsummed_gradient(readers, input, from), node.shape,
                                           node.shape.values() / shape.values());
      for_each_pixel(readers, node.shape, [&](std::size_t out, int image, int y, int x) {
        sums[own.place(image, shape.height == 1 ? 0 : y, shape.width == 1 ? 0 : x)] += terms[out].term();
      });
    }
    return sums;
  }

 protected:
  // An input's gradient, as if it had the output's shape.
  [[nodiscard]] virtual Plane unsummed_gradient(Recomputation& step, int input, int channel) const = 0;

  // An input, repeated to the output's shape.
  [[nodiscard]] Plane repeated(Recomputation& step, int input, int channel) const {
    return step.repeated(node.inputs[input], channel, node.shape);
  }
};

}  // namespace cnnbench::check
