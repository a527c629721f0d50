#pragma once

#include "kernels/launch.cuh"
#include "kernels/step.h"

namespace cnnbench::kernels {

// `close_step` for a kernel that has a block to spare. `scratch` holds a float for each warp.
__device__ inline void close_step_in_block(const Step& step, float* scratch) {
  // The other blocks are short, so this one has its loads under way together.
  constexpr int together = 8;
  const StepCursor cursor = *step.cursor;
  float sum = 0;
#pragma unroll 1
  for (int first = threadIdx.x; first < step.batch; first += together * blockDim.x) {
    float losses[together];
#pragma unroll
    for (int i = 0; i < together; ++i) {
      const int image = first + i * blockDim.x;
      losses[i] = image < step.batch ? step.image_losses[image] : 0;
    }
#pragma unroll
    for (const float loss : losses) sum += loss;
  }
  sum = warp_sum(sum);
  if (threadIdx.x % warp_size == 0) scratch[threadIdx.x / warp_size] = sum;
  __syncthreads();
  sum = warp_sum(threadIdx.x < blockDim.x / warp_size ? scratch[threadIdx.x] : 0);
  if (threadIdx.x != 0) return;
  if (cursor.steps_done < step.loss_log_capacity) step.loss_log[cursor.steps_done] = sum * step.loss_weight;
  *step.cursor = {cursor.first_image + step.batch, cursor.steps_done + 1, cursor.images_done + step.batch};
}

}  // namespace cnnbench::kernels
