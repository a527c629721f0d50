#pragma once

#include <cuda_runtime_api.h>

#include "kernels/implicit_gemm/gradient_layout.h"

namespace cnnbench::kernels::implicit_gemm {

struct GradientTask {
  Problem problem;  // of the forward pass
  GradientTiling tiling;
  int shared_bytes;
  const void* input;
  int input_pitch;
  const void* doutput;
  int doutput_pitch;
  void* workspace;
  float* dweights;  // in KRSC order
};

void weight_gradient(const GradientTask& task, cudaStream_t stream);

}  // namespace cnnbench::kernels::implicit_gemm
