#include "kernels/implicit_gemm/tma_kernel.cuh"

namespace cnnbench::kernels::implicit_gemm {

void launch_wgmma_int8(const TmaArguments& arguments, cudaStream_t stream) {
  launch_wgmma<std::uint8_t, wgmma_int8_tiles>(arguments, stream);
}

}  // namespace cnnbench::kernels::implicit_gemm
