#pragma once

#include <cuda_runtime_api.h>

#include "kernels/layers/tensor.h"

namespace cnnbench::kernels::layers {

struct PoolAxis {
  int size;
  int stride;
  int padding;  // before the first pixel
  int dilation;
};

struct PoolShape {
  Element element;
  int images;
  Layout input;
  Layout output;
  PoolAxis rows;
  PoolAxis columns;
};

// output = max pool(relu(affine(input))), without storing the values in between.
struct MaxPool {
  PoolShape shape;
  const void* input;
  Affine affine;
  bool relu;
  // These are laid out as the output. Only the backward pass needs the last three, which may be null.
  void* output;
  std::uint8_t* mask;    // as Activation::mask
  std::uint8_t* argmax;  // row * columns.size + column
  void* argmax_inputs;   // lets a norm's backward sums read those inputs alone
  // Only without a scale or an argmax.
  Levels input_levels;
  Levels output_levels;
};

void max_pool(const MaxPool& task, cudaStream_t stream);

// Sends each output's gradient to its argmax, and then back through the norm, if there is one.
struct MaxPoolGradient {
  PoolShape shape;
  const void* doutput;  // masked already
  const std::uint8_t* argmax;
  const float* dinput_coefficients;  // null for no norm
  const void* input;                 // read only for a norm
  void* dinput;                      // may be `input`
};

void max_pool_gradient(const MaxPoolGradient& task, cudaStream_t stream);

}  // namespace cnnbench::kernels::layers
