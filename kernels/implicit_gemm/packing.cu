#include "kernels/implicit_gemm/implicit_gemm.h"
#include "kernels/implicit_gemm/packing.cuh"
#include "kernels/layers/levels.cuh"
#include "kernels/tile/mma.cuh"

namespace cnnbench::kernels::implicit_gemm {
namespace {

template <class T, class Held = T>
__global__ void pack_weights_kernel(const Packing packing, const Held* weights,
                                    [[maybe_unused]] const float* scales, uint4* packed, unsigned vectors) {
  const Problem& problem = packing.problem;
  packing.clear_counters(packed + vectors);
  for (std::int64_t index = grid_thread(); index < vectors; index += grid_threads()) {
    Array<T, layers::lanes<T>> values;
#pragma unroll
    for (int i = 0; i < layers::lanes<T>; ++i) {
      const PackedWeight weight = packing.at<layers::lanes<T>>(index, i);
      const int width = problem.columns.weight_taps;
      const Held held = weight.exists ? weights[packing.held_index(weight, weight.y * width + weight.x,
                                                                   problem.rows.weight_taps * width)]
                                      : static_cast<Held>(0.0F);
      if constexpr (sizeof(T) == 1) {
        values[i] = layers::weight_level(held, scales + weight.filter);
      } else {
        values[i] = held;
      }
    }
    const bool is_tf32 = sizeof(T) == 4 && packing.tiling.warp.loop != MainLoop::fma;
    packed[index] = is_tf32 ? rounded_for_tf32(bits_as<uint4>(values)) : bits_as<uint4>(values);
  }
}

}  // namespace

void pack_weights(const Task& task, const void* weights, cudaStream_t stream) {
  const Packing packing(task.problem, task.tiling);
  const auto pack = [&](auto packed, auto held) {
    using Held = decltype(held);
    launch(pack_weights_kernel<decltype(packed), Held>, striding_blocks(packing.vectors(), most_threads),
           most_threads, 0, stream, packing, static_cast<const Held*>(weights), task.filter_scales,
           static_cast<uint4*>(task.packed_weights), packing.vectors());
  };
  if (task.problem.is_int8()) return pack(std::int8_t{}, float{});
  layers::with_type(task.problem.element, [&](auto type) { pack(type, type); });
}

}  // namespace cnnbench::kernels::implicit_gemm
