// A thread's place in its warp. Tensor-core fragments divide a warp into eight groups of four lanes.
#pragma once

#include "kernels/launch.cuh"

namespace cnnbench::kernels {

__device__ __forceinline__ int warp_index() { return threadIdx.x / warp_size; }
__device__ __forceinline__ int lane_index() { return threadIdx.x % warp_size; }
__device__ __forceinline__ int lane_group() { return lane_index() / 4; }
__device__ __forceinline__ int group_member() { return threadIdx.x % 4; }

// The compiler would rather work a value out again in every round of a loop than give it a register. It
// cannot see through a shuffle, so it has to keep this one.
template <class Integer>
__device__ __forceinline__ Integer keep_in_register(Integer value) {
#ifdef __CUDA_ARCH__
  return __shfl_sync(whole_warp, value, lane_index());
#else
  return value;
#endif
}

// The opposite. What follows from this value is worked out where it is needed, and takes no registers through
// the loop round it.
__device__ __forceinline__ unsigned not_hoisted(unsigned value) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+r"(value));
#endif
  return value;
}

__device__ __forceinline__ uint4 not_hoisted(const uint4& words) {
  return make_uint4(not_hoisted(words.x), not_hoisted(words.y), not_hoisted(words.z), not_hoisted(words.w));
}

}  // namespace cnnbench::kernels
