// Layer norm over each row of a Matrix, after the bias of the convolution before it.
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/layers/tensor.h"

namespace cnnbench::kernels::layers {

struct LayerNormInput {
  Matrix matrix;
  int used_channels;  // those before the padding
  const void* input;
  const float* input_bias;  // may be null
  const float* weight;
};

struct LayerNorm {
  LayerNormInput of;
  const float* bias;
  float epsilon;
  Destination output;
  float* moments;  // each row's mean and rstd, side by side
  bool centres;    // an RMS norm does not
};

void layer_norm(const LayerNorm& task, cudaStream_t stream);

struct LayerNormGradient {
  LayerNormInput of;
  const float* moments;
  const void* doutput;
  void* dinput;  // may be the input
  float* dweight;
  float* dbias;
  float* dinput_bias;  // goes with `input_bias`
  void* row_sums;      // scratch of the size of `moments`
  void* scratch;       // twice `partial_sum_bytes`
};

void layer_norm_gradient(const LayerNormGradient& task, cudaStream_t stream);

}  // namespace cnnbench::kernels::layers
