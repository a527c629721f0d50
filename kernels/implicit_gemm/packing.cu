#include "kernels/implicit_gemm/implicit_gemm.h"
#include "kernels/implicit_gemm/packing.cuh"
#include "kernels/tile/mma.cuh"

namespace cnnbench::kernels::implicit_gemm {
namespace {

template <class T>
__global__ void pack_weights_kernel(const Packing packing, const T* weights, uint4* packed, unsigned vectors) {
  const Problem& problem = packing.problem;
  packing.clear_counters(packed + vectors);
  for (std::int64_t index = grid_thread(); index < vectors; index += grid_threads()) {
    Array<T, layers::lanes<T>> values;
#pragma unroll
    for (int i = 0; i < layers::lanes<T>; ++i) {
      const PackedWeight weight = packing.at<layers::lanes<T>>(index, i);
      const int width = problem.columns.weight_taps;
      values[i] = weight.exists
                      ? weights[packing.held_index(weight, weight.y * width + weight.x, problem.rows.weight_taps * width)]
                      : static_cast<T>(0.0F);
    }
    const bool is_tf32 = sizeof(T) == 4 && packing.tiling.warp.loop != MainLoop::fma;
    packed[index] = is_tf32 ? rounded_for_tf32(bits_as<uint4>(values)) : bits_as<uint4>(values);
  }
}

}  // namespace

void pack_weights(const Problem& problem, const Tiling& tiling, const void* weights, void* packed,
                  cudaStream_t stream) {
  const Packing packing(problem, tiling);
  layers::with_type(problem.element, [&](auto type) {
    using T = decltype(type);
    launch(pack_weights_kernel<T>, striding_blocks(packing.vectors(), most_threads), most_threads, 0, stream, packing,
           static_cast<const T*>(weights), static_cast<uint4*>(packed), packing.vectors());
  });
}

}  // namespace cnnbench::kernels::implicit_gemm
