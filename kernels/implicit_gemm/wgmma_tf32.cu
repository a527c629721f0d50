#include "kernels/implicit_gemm/tma_kernel.cuh"

namespace cnnbench::kernels::implicit_gemm {

void launch_wgmma_tf32(const TmaArguments& arguments, cudaStream_t stream) {
  launch_wgmma<float, wgmma_tf32_tiles>(arguments, stream);
}

}  // namespace cnnbench::kernels::implicit_gemm
