#pragma once

#include <cuda_runtime_api.h>

#include "kernels/steps/steps.h"

namespace cnnbench::kernels::layers {

// Over each row. With `doutput` it is the backward pass: `values` is then the forward pass's result.
struct Softmax {
  Matrix matrix;
  int used_channels;  // those before the padding
  int height;         // of an image's rows
  int width;
  StridedTensor values;  // in whole vectors, and dense in the backward pass
  const void* doutput;
  void* result;
};

void softmax(const Softmax& task, cudaStream_t stream);

}  // namespace cnnbench::kernels::layers
