// How a network's values are laid out, and the library's convolutions that follow from that.
#pragma once

#include <optional>
#include <vector>

#include "compile/convolution.h"
#include "compile/passes/affine_groups.h"
#include "compile/tensor_type.h"
#include "network/workload/workload.h"

namespace cnnbench::compile {

using kernels::layers::Layout;

// Libraries waste most of their tiles on a convolution of a few channels. Moving squares of pixels into the
// channels gives the same sums as a wider convolution with no stride, whose extra weights are zeros. Both
// numbers are as Layout::cell_bits.
struct SpaceToDepth {
  int input = 0;
  int output = 0;

  [[nodiscard]] bool any() const { return input > 0; }
};

// A convolution node as the plain convolution whose passes it runs. A transposed one's `from` is its own
// value.
struct Filtering {
  ValueId from;
  ValueId to;
  Window window;
  int groups;
};

// A weight as it is held: KRSC, with zeros for padded filters and channels.
struct WeightShape {
  int filters;
  int taps;
  int channels;  // of one group
  int padded_channels;
};

class NetworkLayout {
 public:
  NetworkLayout(const Network& network, Precision precision, Task task = Task::train);

  [[nodiscard]] const Network& network() const { return *network_; }
  [[nodiscard]] Precision precision() const { return precision_; }
  [[nodiscard]] bool infers() const { return task_ == Task::infer; }
  [[nodiscard]] kernels::Element element() const { return gpu::element_of(precision_); }
  [[nodiscard]] int padded(int channels) const;

  // The type in which a value is held, for a dense tensor of this shape. In int8 that is bytes if the value
  // is quantised, and its zero is a zero byte, which is what kernels pad with.
  [[nodiscard]] TensorType dense_type(ValueId value, const Shape& shape) const;
  [[nodiscard]] TensorType dense_type(ValueId value) const {
    return dense_type(value, network()[value].shape);
  }
  // The network's input, or its quantised form if nothing else reads it.
  [[nodiscard]] bool is_images(ValueId value) const { return value == network_input || value == images_; }

  // With a buffer to itself.
  [[nodiscard]] Layout of(ValueId value) const;
  [[nodiscard]] std::int64_t image_bytes(ValueId value) const {
    return of(value).image_values() * kernels::layers::element_bytes(element());
  }

  [[nodiscard]] bool is_convolution(ValueId node) const {
    return network()[node].is<ops::Convolution>() || network()[node].is<ops::TransposedConvolution>();
  }

  // The rest is for convolution nodes.
  [[nodiscard]] std::vector<ValueId> convolutions() const;
  [[nodiscard]] Filtering filtering(ValueId node) const;
  [[nodiscard]] Convolution convolution(ValueId node, Pass pass, int images) const;
  [[nodiscard]] WeightShape weight_shape(ValueId node) const;
  // In int8, whether it multiplies bytes. Only our own convolution does.
  [[nodiscard]] bool multiplies_integers(ValueId node) const;
  // Whether the library reads another arrangement of the weights than the one held: see weight_maps.h.
  [[nodiscard]] bool maps_weights(ValueId node) const;
  // Not every library pads one side more than the other, so such a convolution reads a padded copy.
  [[nodiscard]] bool pads_a_copy(ValueId node) const;

  // Those that it could have, beside none.
  [[nodiscard]] std::vector<SpaceToDepth> space_to_depth_options(ValueId node) const;
  [[nodiscard]] SpaceToDepth space_to_depth(ValueId node) const { return space_to_depth_.at(node); }
  void set_space_to_depth(ValueId node, SpaceToDepth choice) { space_to_depth_.at(node) = choice; }

  // For a pool: the convolution with which it changes places, if any. See commuting.h.
  [[nodiscard]] std::optional<ValueId> commutes_with(ValueId pool) const { return commutes_with_.at(pool); }
  void commute(ValueId pool, ValueId convolution) { commutes_with_.at(pool) = convolution; }

 private:
  [[nodiscard]] int library_groups(ValueId node) const;
  [[nodiscard]] bool covers_input(ValueId node) const;
  [[nodiscard]] int window_in_cells(ValueId node) const;

  const Network* network_;
  Precision precision_;
  Task task_;
  ValueId images_ = network_input;
  std::vector<SpaceToDepth> space_to_depth_;
  std::vector<std::optional<ValueId>> commutes_with_;
};

}  // namespace cnnbench::compile
