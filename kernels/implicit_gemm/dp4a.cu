#include "kernels/implicit_gemm/kernel.cuh"

namespace cnnbench::kernels::implicit_gemm {

template <int Fragments, int Products>
using Dp4aLoop = FmaLoop<std::uint8_t, Fragments, Products>;

void launch_dp4a(const Arguments& arguments, cudaStream_t stream) {
  launch_one_of<Dp4aLoop, dp4a_tiles>(arguments, stream);
}

}  // namespace cnnbench::kernels::implicit_gemm
