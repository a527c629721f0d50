// The epilogue's two sums for each filter. Each warp adds to sums of its own in shared memory, tile after
// tile, and at its end the block adds those up. So the order is the same in every launch.
#pragma once

#include "kernels/implicit_gemm/block_part.cuh"
#include "kernels/tile/mbarrier.cuh"

namespace cnnbench::kernels::implicit_gemm {

// Adds up over the lanes that differ only in the bits `Lanes`. In each round two lanes share out their
// values, which takes half the shuffles of the round before.
template <unsigned Lanes, int Count>
__device__ __forceinline__ void add_over_lanes(const Array<float, Count>& values, SharedAddress totals) {
  if constexpr (Lanes == 0) {
    auto sums = load_shared<Array<float, Count>>(&totals.as<char>());
#pragma unroll
    for (int i = 0; i < Count; ++i) sums[i] += values[i];
    store(&totals.as<char>(), sums);
  } else {
    constexpr unsigned bit = Lanes & (~Lanes + 1);
    const bool keeps_second_half = (threadIdx.x & bit) != 0;
    Array<float, Count / 2> kept;
#pragma unroll
    for (int i = 0; i < Count / 2; ++i) {
      const float first = values[i];
      const float second = values[Count / 2 + i];
      kept[i] = (keeps_second_half ? second : first) +
                __shfl_xor_sync(whole_warp, keeps_second_half ? first : second, bit);
    }
    add_over_lanes<Lanes ^ bit>(kept, totals + (keeps_second_half ? sizeof(kept) : 0));
  }
}

template <unsigned Lanes, class T>
__device__ __forceinline__ void add_over_lanes(const layers::Floats<T>& first,
                                               const layers::Floats<T>& second, SharedAddress totals) {
  Array<float, 2 * layers::lanes<T>> pairs;
#pragma unroll
  for (int i = 0; i < 2 * layers::lanes<T>; ++i) pairs[i] = (i % 2 == 0 ? first : second).at[i / 2];
  add_over_lanes<Lanes>(pairs, totals);
}

// The warps that multiply come first in a block, by team, then column, then row.
struct ChannelSums {
  const Common& arguments;
  SharedAddress memory;

  [[nodiscard]] __device__ __forceinline__ SharedAddress of_warp(unsigned warp_filters) const {
    return memory + not_hoisted(threadIdx.x) / warp_size * warp_filters * 8;
  }

  __device__ __forceinline__ void start(unsigned warp_filters) const {
    if (!arguments.task.problem.has_sums) return;
    for (unsigned pair = lane_index(); 2 * pair < warp_filters; pair += warp_size)
      *(of_warp(warp_filters) + 16 * pair) = uint4{};
    __syncwarp();
  }

  __device__ __forceinline__ void finish(unsigned warp_filters, unsigned barrier, unsigned threads) const {
    if (!arguments.task.problem.has_sums) return;
    named_barrier(barrier, threads);
    const Tiling& tiling = arguments.task.tiling;
    const BlockPart part(arguments);
    const unsigned filter = part.first_filter(arguments) + threadIdx.x;
    float2* chunk = static_cast<float2*>(arguments.task.partial_sums) +
                    (blockIdx.y * arguments.phases.value + part.phase) * arguments.task.problem.filters;
#pragma unroll 1
    for (unsigned own = threadIdx.x, at = filter;
         own < arguments.tile_filters && at < part.end_filter(arguments); own += threads, at += threads) {
      float2 total = make_float2(0, 0);
#pragma unroll 1
      for (int team = 0; team < tiling.teams; ++team) {
        const unsigned first_warp = (team * tiling.column_warps + own / warp_filters) * tiling.row_warps;
#pragma unroll 4
        for (int row = 0; row < tiling.row_warps; ++row) {
          const float2 terms =
              (memory + ((first_warp + row) * warp_filters + own % warp_filters) * 8).as<float2>();
          total = make_float2(total.x + terms.x, total.y + terms.y);
        }
      }
      chunk[at] = total;
    }
  }
};

}  // namespace cnnbench::kernels::implicit_gemm
