// Layer norm over each row of a Matrix, after the bias of the convolution before it.
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/layers/sweep_shape.h"

namespace cnnbench::kernels::layers {

struct RowNorm {
  static constexpr int arrays = 3;

  int used_channels;        // those before the padding
  const float* input_bias;  // may be null
  const float* weight;
  const float* bias;
  float epsilon;
  bool centres;  // an RMS norm does not
};

struct LayerNorm {
  Matrix matrix;
  RowNorm norm;
  const void* input;
  Destination output;
  float* moments;  // each row's mean and rstd, side by side; may be null
};

void layer_norm(const LayerNorm& task, cudaStream_t stream);

struct LayerNormGradient {
  Matrix matrix;
  RowNorm norm;
  const void* input;
  const float* moments;
  const void* doutput;
  void* dinput;  // may be the input
  float* dweight;
  float* dbias;
  float* dinput_bias;  // goes with `input_bias`
  void* row_sums;      // scratch of the size of `moments`
  void* scratch;       // of `layer_norm_scratch_bytes`
};

inline std::int64_t layer_norm_scratch_bytes(const Matrix& matrix) {
  return 2 * std::int64_t{std::min(matrix.rows, summing_blocks)} * matrix.channels * 8;
}

void layer_norm_gradient(const LayerNormGradient& task, cudaStream_t stream);
// For another kernel that has left its sums in the scratch: each chunk's pairs of dweight and dbias, and then
// each chunk's of dinput_bias and zero.
void finish_layer_norm_gradient(const LayerNormGradient& task, int chunks, cudaStream_t stream);

}  // namespace cnnbench::kernels::layers
