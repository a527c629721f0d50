#include "kernels/implicit_gemm/tma_kernel.cuh"

namespace cnnbench::kernels::implicit_gemm {

void launch_wgmma_bf16(const TmaArguments& arguments, cudaStream_t stream) {
  launch_wgmma<__nv_bfloat16, wgmma_tiles>(arguments, stream);
}

}  // namespace cnnbench::kernels::implicit_gemm
