#include "kernels/implicit_gemm/implicit_gemm.h"
#include "kernels/implicit_gemm/packing.cuh"
#include "kernels/layers/levels.cuh"
#include "kernels/tile/mma.cuh"

namespace cnnbench::kernels::implicit_gemm {
namespace {

template <class T, class Held = T>
__global__ void pack_weights_kernel(const Packing packing, const Held* weights, const float* scales,
                                    uint4* packed, unsigned vectors) {
  const Problem& problem = packing.problem;
  packing.clear_counters(packed + vectors);
  for (std::int64_t index = grid_thread(); index < vectors; index += grid_threads()) {
    Array<T, layers::lanes<T>> values;
#pragma unroll
    for (int i = 0; i < layers::lanes<T>; ++i) {
      const PackedWeight weight = packing.at<layers::lanes<T>>(index, i);
      const int width = problem.columns.weight_taps;
      values[i] = layers::packed_weight<T>(
          weights, packing.held_index(weight, weight.y * width + weight.x, problem.rows.weight_taps * width),
          weight.exists, scales, weight.filter);
    }
    const bool is_tf32 = sizeof(T) == 4 && packing.tiling.warp.loop != MainLoop::fma;
    packed[index] = is_tf32 ? rounded_for_tf32(bits_as<uint4>(values)) : bits_as<uint4>(values);
  }
}

// A thread packs one weight, and perhaps one filter's bias and scale.
template <class T, class Held>
__global__ void pack_chained_kernel(ChainedWeights held, Problem problem, WarpTile warp, ChainedLayout layout,
                                    [[maybe_unused]] float input_scale, char* packed) {
  constexpr int lanes = layers::lanes<T>;
  constexpr int in_a_word = lanes / 4;
  const auto index = static_cast<unsigned>(grid_thread());
  if (index < layout.filters) {
    const bool exists = index < problem.chained_filters;
    float* table = reinterpret_cast<float*>(packed + layout.bias) + index;
    table[0] = exists && held.bias != nullptr ? held.bias[index] : 0;
    if constexpr (sizeof(T) == 1)
      table[layout.filters] = exists ? held.filter_scales[index] * input_scale : 0;
  }
  if (index >= layout.bias / sizeof(T)) return;
  const int pairs = warp.chained_products() / 2;
  const int word = index / in_a_word % 4;
  const int lane = index / lanes % warp_size;
  const int place = index / lanes / warp_size;
  const int slice = place / pairs % layout.slices;
  const int product = 2 * (place / pairs / layout.slices * pairs + place % pairs) + word / 2;
  const int filter = filter_of_column(8 * product + lane / 4, 2 * pairs, lanes);
  const int channel =
      chained_channel(2 * slice + word % 2, lane % 4 * in_a_word + index % in_a_word, warp.products, lanes);
  const bool exists = filter < problem.chained_filters && channel < min(held.channels, problem.filters);
  reinterpret_cast<T*>(packed)[index] =
      layers::packed_weight<T>(static_cast<const Held*>(held.weights), filter * held.channels + channel,
                               exists, held.filter_scales, filter);
}

}  // namespace

void pack_chained_layer(const Task& task, const ChainedWeights& held, cudaStream_t stream) {
  const Problem& problem = task.problem;
  const ChainedLayout layout(problem, task.tiling.warp);
  // bf16 values are moved in the same way as fp16's.
  launch(problem.is_int8() ? pack_chained_kernel<std::int8_t, float> : pack_chained_kernel<__half, __half>,
         divide_up<unsigned>(layout.bias / layers::element_bytes(problem.element), most_threads),
         most_threads, 0, stream, held, problem, task.tiling.warp, layout, task.chained.levels.scale,
         static_cast<char*>(task.packed_weights) + chained_offset(problem, task.tiling));
}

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
