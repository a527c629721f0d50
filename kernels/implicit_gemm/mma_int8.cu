#include "kernels/implicit_gemm/kernel.cuh"

namespace cnnbench::kernels::implicit_gemm {

template <int Fragments, int Products>
using Int8Loop = MmaLoop<std::uint8_t, Fragments, Products>;

void launch_mma_int8(const Arguments& arguments, cudaStream_t stream) {
  launch_one_of<Int8Loop, mma_int8_tiles>(arguments, stream);
}

}  // namespace cnnbench::kernels::implicit_gemm
