// Programmatic dependent launch. From Hopper on, a kernel's blocks may start while the kernel before it ends,
// which hides most of the gap between the two. Elsewhere these are a plain launch, and nothing.
#pragma once

#include <algorithm>

#include "kernels/architecture.h"
#include "kernels/early_launches.h"
#include "kernels/launch.cuh"
#include "kernels/multiprocessors.h"

namespace cnnbench::kernels {

// Before this, a kernel that `launch_early` started must not touch what earlier kernels read or write.
__device__ __forceinline__ void wait_for_earlier_kernels() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

__device__ __forceinline__ void let_next_kernel_start() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// What a kernel starts with, unless it has work that can be done sooner.
__device__ __forceinline__ void follow_earlier_kernels() {
  wait_for_earlier_kernels();
  let_next_kernel_start();
}

// The multiprocessors that the earlier kernel leaves first would take more than their share of a few long
// blocks. With so much shared memory for each, they have no room to.
inline std::size_t bytes_that_spread(unsigned blocks) {
  constexpr unsigned most_for_each = 5;
  int device = 0;
  int count = 0;
  int bytes = 0;
  CNNBENCH_CUDA(cudaGetDevice(&device));
  CNNBENCH_CUDA(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device));
  CNNBENCH_CUDA(cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerMultiprocessor, device));
  const unsigned share = divide_up<unsigned>(blocks, count);
  // The driver adds 1 KB to each block's.
  return share > 1 && share <= most_for_each ? bytes / (share + 1) - 768 : 0;
}

// A cluster has neighbours along the grid's first axis. One of several blocks needs Hopper, and CUDA 12.3.
template <class... Parameters, class... Arguments>
void launch_early_in_clusters([[maybe_unused]] unsigned cluster_blocks, void (*kernel)(Parameters...),
                              dim3 grid, dim3 block, std::size_t shared_bytes, cudaStream_t stream,
                              const Arguments&... arguments) {
  if (grid.x * grid.y * grid.z == 0) return;
#ifdef CNNBENCH_EMULATOR
  return emulator::launch(
      grid, block, shared_bytes, stream, [=] { kernel(arguments...); }, cluster_blocks);
#elif CUDART_VERSION >= 12030
  const bool is_early = EarlyLaunches::are_wanted() && can_launch_early();
  if (is_early || cluster_blocks > 1) {
    if (shared_bytes > 0 && cluster_blocks == 1)
      shared_bytes = std::max(shared_bytes, bytes_that_spread(grid.x * grid.y * grid.z));
    allow_shared_bytes(reinterpret_cast<const void*>(kernel), shared_bytes);
    cudaLaunchAttribute attributes[2] = {};
    attributes[0].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[0].val.programmaticStreamSerializationAllowed = is_early ? 1 : 0;
    attributes[1].id = cudaLaunchAttributeClusterDimension;
    attributes[1].val.clusterDim = {cluster_blocks, 1, 1};
    const cudaLaunchConfig_t config{grid,   block,      shared_bytes,
                                    stream, attributes, cluster_blocks > 1 ? 2U : 1U};
    CNNBENCH_CUDA(cudaLaunchKernelEx(&config, kernel, arguments...));
    return;
  }
#endif
  launch(kernel, grid, block, shared_bytes, stream, arguments...);
}

template <class... Parameters, class... Arguments>
void launch_early(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t shared_bytes,
                  cudaStream_t stream, const Arguments&... arguments) {
  launch_early_in_clusters(1, kernel, grid, block, shared_bytes, stream, arguments...);
}

}  // namespace cnnbench::kernels
