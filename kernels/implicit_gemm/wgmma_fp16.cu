#include "kernels/implicit_gemm/tma_kernel.cuh"

namespace cnnbench::kernels::implicit_gemm {

void launch_wgmma_fp16(const TmaArguments& arguments, cudaStream_t stream) {
  launch_wgmma<__half, wgmma_tiles>(arguments, stream);
}

bool has_wgmma() { return is_built_for_wgmma; }

}  // namespace cnnbench::kernels::implicit_gemm
