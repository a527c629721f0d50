#pragma once

#include <cuda_runtime_api.h>

#include "kernels/layers/strided_axes.h"
#include "kernels/steps/steps.h"

namespace cnnbench::kernels::layers {

struct StridedCopy {
  struct Extents {
    int channels;
    int height;
    int width;
  };

  Element element;
  int images;
  StridedAxes axes;
  StridedTensor input;
  Extents input_extents;
  StridedTensor output;
  Extents output_extents;
  // If not null, `axes` are only those of the output's pixels. Each of its channels lies so far on in memory
  // from what they lead to, or is `StridedAxes::nowhere` and so zero.
  const int* channel_offsets;
};

void strided_copy(const StridedCopy& task, cudaStream_t stream);

}  // namespace cnnbench::kernels::layers
