// Adds up the splits of a weight gradient, and puts each sum in its place.
#include "kernels/implicit_gemm/gradient_arguments.cuh"
#include "kernels/implicit_gemm/gradient_loops.cuh"

namespace cnnbench::kernels::implicit_gemm {
namespace {

struct Sums {
  unsigned count;  // of one split's warps, times their fours of accumulators
  Divisor fours;
  Divisor warps;
  Divisor group_filters;
  Divisor group_channels;
};

// Of the KRSC weights, or none below zero.
__device__ __forceinline__ int weight_index(const GradientArguments& arguments, const Sums& sums,
                                            const GradientTile& tile, const WarpPlace& place) {
  const Problem& problem = arguments.task.problem;
  const GradientLayout& layout = arguments.layout;
  const GradientColumn column(arguments, tile.first_column + place.column);
  const unsigned filter = tile.slice * layout.slice_filters + tile.first_filter + place.filter;
  unsigned group = tile.slice * layout.slice_channels + column.channel;
  const unsigned channel = sums.group_channels.take_from(group);
  const bool exists = tile.first_filter + place.filter < layout.slice_filters && filter < problem.filters &&
                      column.channel < layout.slice_channels && column.x < problem.columns.size &&
                      group == sums.group_filters.quotient(filter);
  const unsigned tap = (filter * problem.rows.size + column.y) * problem.columns.size + column.x;
  return exists ? static_cast<int>(tap * sums.group_channels.value + channel) : -1;
}

// A lane takes the same accumulators as it had. A block's rows of warps share out the splits.
template <class Loop>
__global__ void __launch_bounds__(most_threads)
    add_splits_kernel(const CNNBENCH_GRID_CONSTANT GradientArguments arguments, const Sums sums) {
  unsigned tile = (blockIdx.x * blockDim.x + threadIdx.x) / warp_size;
  const bool is_due = tile < sums.count;
  const float4* partial =
      static_cast<const float4*>(arguments.task.workspace) + (std::int64_t{tile} * warp_size + lane_index());
  Accumulators total{};
  const auto add = [&](const float4& terms) {
#pragma unroll
    for (int i = 0; i < 4; ++i) total[i] += bits_as<Accumulators>(terms)[i];
  };
#pragma unroll 8
  for (unsigned split = is_due ? threadIdx.y : arguments.splits; split < arguments.splits;
       split += blockDim.y)
    add(load_global<float4, Reuse::never>(partial + std::int64_t{split} * sums.count * warp_size));
  if (blockDim.y > 1) {
    float4* shared = shared_memory<float4>() + threadIdx.x;
    shared[threadIdx.y * blockDim.x] = bits_as<float4>(total);
    __syncthreads();
    for (unsigned row = 1; row < blockDim.y && threadIdx.y == 0; ++row) add(shared[row * blockDim.x]);
  }
  if (threadIdx.y > 0 || !is_due) return;

  const WarpTile& warp_tile = arguments.task.tiling.warp;
  const unsigned four = sums.fours.take_from(tile);
  unsigned column_warp = sums.warps.take_from(tile);
  const unsigned row_warp = arguments.row_warps.take_from(column_warp);
  int indices[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const WarpPlace own = Loop::place(warp_tile.products, four, i);
    indices[i] = weight_index(arguments, sums, GradientTile(arguments, tile),
                              {row_warp * 16 * warp_tile.fragments + own.filter,
                               column_warp * 8 * warp_tile.products + own.column});
  }
  float* dweights = arguments.task.dweights;
  if (std::is_same_v<Loop, FmaGradientLoop> && indices[0] % 4 == 0 && indices[3] == indices[0] + 3)
    return store(dweights + indices[0], total);
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (indices[i] >= 0) dweights[indices[i]] = total[i];
  }
}

}  // namespace

void weight_gradient(const GradientTask& task, cudaStream_t stream) {
  const GradientArguments arguments(task);
  const GradientTiling& tiling = task.tiling;
  (tiling.warp.loop == MainLoop::wgmma ? launch_gradient_with_tma : launch_gradient_with_loads)(arguments,
                                                                                                stream);
  const unsigned fours = tiling.warp.fragments * tiling.warp.products;
  const Sums sums{arguments.layout.tiles() * tiling.warps() * fours, Divisor(fours), Divisor(tiling.warps()),
                  Divisor(task.problem.filters / task.problem.groups),
                  Divisor(task.problem.channels / task.problem.groups)};
  unsigned rows = 1;
  while (rows < most_threads / warp_size && 8 * rows < arguments.splits) rows *= 2;
  const dim3 block(most_threads / rows, rows);
  with_gradient_loop(task.problem, tiling.warp, [&](auto loop) {
    launch(add_splits_kernel<decltype(loop)>, divide_up(sums.count, block.x / warp_size), block,
           most_threads * sizeof(float4), stream, arguments, sums);
  });
}

}  // namespace cnnbench::kernels::implicit_gemm
