#include "kernels/architecture.h"
#include "kernels/launch.cuh"
#include "kernels/multiprocessors.h"

namespace cnnbench::kernels {
namespace {

__global__ void architecture_witness() {}

}  // namespace

int compiled_architecture() {
  cudaFuncAttributes attributes{};
  CNNBENCH_CUDA(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(architecture_witness)));
  return attributes.ptxVersion;
}

bool can_launch_early() {
  // A graph can hold an early launch from CUDA 12.3 on.
  constexpr int first_version = 12030;
  int driver = 0;
  CNNBENCH_CUDA(cudaDriverGetVersion(&driver));
  return CUDART_VERSION >= first_version && driver >= first_version && compiled_architecture() >= hopper;
}

}  // namespace cnnbench::kernels
