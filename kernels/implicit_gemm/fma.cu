#include "kernels/implicit_gemm/kernel.cuh"

namespace cnnbench::kernels::implicit_gemm {

template <int Fragments, int Products>
using Fp32Loop = FmaLoop<float, Fragments, Products>;

void launch_fma(const Arguments& arguments, cudaStream_t stream) {
  launch_one_of<Fp32Loop, fma_tiles>(arguments, stream);
}

}  // namespace cnnbench::kernels::implicit_gemm
