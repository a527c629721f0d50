// How the layer kernels see tensors: channels last, padded with zeros to a whole 16-byte vector. Every kernel
// keeps that padding zero. This header is plain C++, so that a step can be planned without CUDA.
#pragma once

#include <cstdint>

#include "kernels/element.h"
#include "kernels/steps/activations.h"

namespace cnnbench::kernels::layers {

inline constexpr int vector_bytes = 16;

constexpr int element_bytes(Element element) {
  if (element == Element::u8 || element == Element::s8) return 1;
  return element == Element::f32 ? 4 : 2;
}
constexpr int vector_lanes(Element element) { return vector_bytes / element_bytes(element); }

// A quantised tensor holds each value as a byte, which counts steps of `scale` from zero. Kernels take eight
// of them where they would take a vector of fp16. For a tensor of floats the scale is 0.
struct Levels {
  float scale;
  bool is_signed;

  [[nodiscard]] CNNBENCH_HOST_DEVICE bool exist() const { return scale != 0; }
  bool operator==(const Levels& other) const { return scale == other.scale && is_signed == other.is_signed; }
};

// A dense result, which its kernel may quantise.
struct Destination {
  void* data;
  int pitch;  // bytes may have more padding than floats
  Levels levels;
};

// A row to a pixel, for kernels that treat all pixels alike. Where a tensor may be a slice of a wider one's
// channels, its `pitch` is the number of values from one row to the next.
struct Matrix {
  Element element;
  int rows;
  int channels;
};

// Where an image's pixels lie. With space to depth, a cell holds a square of 2^cell_bits by 2^cell_bits
// pixels, one after the other, so that a convolution over cells sees several times the channels. With cells
// of one pixel this is plain NHWC.
struct Layout {
  int height;
  int width;
  int channels;  // from one pixel of a cell to the next
  int cell_bits;
  int border;  // zero pixels above and to the left
  int cell_rows;
  int cell_columns;
  int cell_channels;  // from one cell to the next

  CNNBENCH_HOST_DEVICE std::int64_t image_values() const {
    return std::int64_t{cell_rows} * cell_columns * cell_channels;
  }

  CNNBENCH_HOST_DEVICE int offset(int y, int x) const {
    y += border;
    x += border;
    const int within = (1 << cell_bits) - 1;
    return ((y >> cell_bits) * cell_columns + (x >> cell_bits)) * cell_channels +
           (((y & within) << cell_bits) + (x & within)) * channels;
  }
};

// Whether it leaves the zeros of the padding as they are, whatever its `alpha` and `beta`.
CNNBENCH_HOST_DEVICE constexpr bool is_zero_at_zero(Function function) {
  return has_mask(function) || function == Function::silu || function == Function::gelu ||
         function == Function::hard_swish || function == Function::leaky_relu ||
         function == Function::quantize;
}

// The identity, ReLU or ReLU6.
CNNBENCH_HOST_DEVICE constexpr bool is_clamp(Function function) {
  return function == Function::identity || has_mask(function);
}

// value * scale + shift, for each channel. A null scale is 1 and a null shift is 0.
struct Affine {
  const float* scale;
  const float* shift;
  bool shift_first;  // (value + shift) * scale instead

  [[nodiscard]] CNNBENCH_HOST_DEVICE bool exists() const { return scale != nullptr || shift != nullptr; }
};

// function(affine(value)), for one of the common functions.
struct Pointwise {
  Affine affine;
  Function function;
  int used_channels;  // those before the padding
  float alpha;
  float beta;
};

// Batch norm keeps these arrays of a value for each channel: mean, rstd, and the whole norm as scale and
// shift.
inline constexpr int norm_arrays = 4;
// Its backward pass has three: dinput = [0] * doutput + [1] * input + [2].
inline constexpr int dinput_arrays = 3;

}  // namespace cnnbench::kernels::layers
