#pragma once

#include <cuda_runtime_api.h>

#include "kernels/step.h"
#include "kernels/steps/steps.h"

namespace cnnbench::kernels::layers {

// Any run of steps as one pass over memory, on any views. Its results are what its `store` steps write.
struct Elementwise {
  Element element;
  int images;
  int height;
  int width;
  int channels;  // without the padding
  StridedTensor input;
  PassSteps steps;
  const StepCursor* cursor;
  bool backwards;  // starts at the last pixel
};

void elementwise(const Elementwise& task, cudaStream_t stream);

}  // namespace cnnbench::kernels::layers
