// A global average pool and the one or two small layers after it, in one launch: a squeeze-and-excite gate,
// or a light classifier. A block takes an image, so nothing passes between blocks.
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/step.h"
#include "kernels/steps/steps.h"

namespace cnnbench::kernels::layers {

inline constexpr int pooled_threads = 1024;

struct PooledLayer {
  const void* weights;  // a row for each filter
  int filters;          // with the padding
  int used_filters;
  FusedSteps steps;  // its stores are the results
};

struct PooledLayers {
  static constexpr int most = 2;

  Matrix image;  // of one image; no layer has more vectors of channels or filters than a block has threads
  int images;
  const void* input;
  float factor;  // of the sums
  const StepCursor* cursor;
  int count;
  PooledLayer at[most];
};

void pooled_layers(const PooledLayers& task, cudaStream_t stream);

}  // namespace cnnbench::kernels::layers
