// What the weight gradient's kernels share. Their grid's axes are the tiles and the splits of K.
#pragma once

#include "kernels/implicit_gemm/block_part.cuh"
#include "kernels/implicit_gemm/weight_gradient.h"
#include "kernels/tile/mma.cuh"

namespace cnnbench::kernels::implicit_gemm {

struct GradientArguments {
  GradientTask task;
  GradientLayout layout;
  bool is_pointwise;
  unsigned positions;
  unsigned splits;
  Divisor column_tiles;
  Divisor filter_tiles;
  Divisor chunk_channels;
  Divisor row_taps;
  Divisor window_height;
  Divisor row_warps;
  Divisor row_positions;
  Divisor column_positions;

  explicit GradientArguments(const GradientTask& its_task)
      : task(its_task),
        layout(task.problem, task.tiling),
        is_pointwise(task.problem.is_pointwise()),
        positions(task.problem.positions()),
        splits(std::min(task.tiling.splits, layout.stages)),
        column_tiles(layout.column_tiles),
        filter_tiles(layout.filter_tiles),
        chunk_channels(layout.chunk_channels),
        row_taps(layout.row_taps),
        window_height(task.problem.rows.size),
        row_warps(task.tiling.row_warps),
        row_positions(task.problem.rows.positions),
        column_positions(task.problem.columns.positions) {}
};

struct GradientTile {
  unsigned slice;
  unsigned first_column;
  unsigned first_filter;  // of the slice's

  __device__ __forceinline__ GradientTile(const GradientArguments& arguments, unsigned tile) : slice(tile) {
    first_column = arguments.column_tiles.take_from(slice) * arguments.layout.tile_columns;
    first_filter = arguments.filter_tiles.take_from(slice) * arguments.layout.tile_filters;
  }
};

// What a column of the result stands for.
struct GradientColumn {
  unsigned channel;  // of the slice's
  unsigned x;
  unsigned y;

  __device__ __forceinline__ GradientColumn(const GradientArguments& arguments, unsigned column) {
    channel = arguments.chunk_channels.take_from(column);
    x = arguments.row_taps.take_from(column);
    y = arguments.window_height.take_from(column);
    channel += column * arguments.chunk_channels.value;
  }
};

// The order is: split, tile, warp, four accumulators, lane.
template <int Fragments, int Products>
__device__ __forceinline__ void store_partial_gradient(const GradientArguments& arguments,
                                                       const Accumulators (&sums)[Fragments][Products]) {
  const unsigned warp =
      (blockIdx.y * gridDim.x + blockIdx.x) * arguments.row_warps.value * arguments.task.tiling.column_warps +
      warp_index();
  float4* own = static_cast<float4*>(arguments.task.workspace) +
                std::int64_t{warp} * Fragments * Products * warp_size + lane_index();
#pragma unroll
  for (int i = 0; i < Fragments * Products; ++i)
    own[i * warp_size] = bits_as<float4>(sums[i / Products][i % Products]);
}

// One function for each file of kernels.
void launch_gradient_with_loads(const GradientArguments& arguments, cudaStream_t stream);
void launch_gradient_with_tma(const GradientArguments& arguments, cudaStream_t stream);

}  // namespace cnnbench::kernels::implicit_gemm
