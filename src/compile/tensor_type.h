// Where a tensor's values lie in its buffer. A reshape, transpose, slice or split is another type over the
// same buffer, wherever strides can describe it.
#pragma once

#include <optional>
#include <span>

#include "kernels/layers/tensor.h"
#include "network/graph/ops/view.h"

namespace cnnbench::compile {

// The offset and the strides count values. A tensor that all images share has an image stride of 0.
struct TensorType {
  kernels::Element element = kernels::Element::f32;
  Shape shape;
  int padded_channels = 0;  // its own, and the zeros after them that belong to it
  std::int64_t offset = 0;
  std::int64_t image_stride = 0;
  std::int64_t row_stride = 0;
  std::int64_t pixel_stride = 0;
  std::int64_t channel_stride = 1;
  float scale = 0;  // as layers::Levels

  // Channels last, padded to whole 16-byte vectors, with a buffer to itself.
  static TensorType dense(kernels::Element element, const Shape& shape);
  static TensorType with_pitch(kernels::Element element, const Shape& shape, int pitch);

  [[nodiscard]] int lanes() const { return kernels::layers::vector_lanes(element); }
  [[nodiscard]] kernels::layers::Levels levels() const { return {scale, element == kernels::Element::s8}; }
  [[nodiscard]] bool is_quantized() const { return scale != 0; }
  [[nodiscard]] std::int64_t stride(Axis axis) const;
  // Each pixel's channels lie side by side, and start on a vector.
  [[nodiscard]] bool is_aligned() const;
  // They end on one too, so a kernel may write, or sum over, whole vectors.
  [[nodiscard]] bool is_in_vectors() const { return is_aligned() && padded_channels % lanes() == 0; }
  // And all of the batch's pixels are `pixel_stride` apart: it is dense, or some channels of a dense tensor.
  [[nodiscard]] bool has_pitch() const;
  [[nodiscard]] bool is_dense() const { return has_pitch() && pixel_stride == padded_channels; }
  // What reading or writing all of it moves.
  [[nodiscard]] std::int64_t bytes(int images) const;

  [[nodiscard]] TensorType slice(Axis axis, int first, int extent) const;
  // None where that needs a copy.
  [[nodiscard]] std::optional<TensorType> view(const ops::View& op) const { return view({&op, 1}); }
  // Of one view after another. Those in between need not have strides.
  [[nodiscard]] std::optional<TensorType> view(std::span<const ops::View> views) const;

  bool operator==(const TensorType&) const = default;
};

// The view that undoes one which takes each value of this input exactly once.
std::optional<ops::View> inverse_of(const ops::View& op, const Shape& input);

}  // namespace cnnbench::compile
