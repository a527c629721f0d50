#include "kernels/implicit_gemm/back_to_back.cuh"

namespace cnnbench::kernels::implicit_gemm {

void launch_wgmma_back_to_back(const BackToBackArguments& arguments, cudaStream_t stream) {
  launch_back_to_back<wgmma_narrowing_tiles>(arguments, stream);
}

}  // namespace cnnbench::kernels::implicit_gemm
