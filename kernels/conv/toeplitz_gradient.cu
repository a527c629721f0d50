// For one channel and one row of the window, a product sums over a tile's rows. It gives each of 16 columns
// of the input against each of 8 of the output's gradient, and a tap's gradient is the sum of one diagonal.
// Every tile adds to the same sums, so the diagonals are taken only once.
#include "kernels/conv/convolution.h"
#include "kernels/conv/toeplitz_planes.cuh"
#include "kernels/tile/mma.cuh"

namespace cnnbench::kernels::conv {
namespace {

constexpr int gradient_threads = ToeplitzGradient::block.threads;
constexpr int summed_channels = Toeplitz::slice_channels / (gradient_threads / warp_size);  // by a warp
using InputPlanes = PatchPlanes<gradient_threads>;
using GradientPlanes = Planes<gradient_threads, Toeplitz::side, Toeplitz::side / 2>;
using BandSums = Accumulators[summed_channels][Toeplitz::most_rows];

__device__ __forceinline__ SharedAddress first_gradient_plane() {
  return SharedAddress::of_vector(0) + Toeplitz::slice_channels * InputPlanes::plane_bytes;
}

// The left and the right half of the tile share the middle of three blocks of the input's columns.
template <class T>
__device__ __forceinline__ void add_tile(BandSums& sums, const implicit_gemm::Axis& rows) {
  const unsigned lane = lane_index();
  const unsigned vector = warp_index() * summed_channels / 8;
  const unsigned in_vector = warp_index() * summed_channels % 8;
  const auto input = [&](unsigned channel) {
    return InputPlanes::plane(SharedAddress::of_vector(0), vector, in_vector + channel);
  };
  uint4 gradients[summed_channels];
#pragma unroll
  for (int i = 0; i < summed_channels; ++i)
    gradients[i] = ldmatrix<true>(GradientPlanes::plane(first_gradient_plane(), vector, in_vector + i) +
                                  (lane % 16 * plane_row_bytes + lane / 16 * 16));
#pragma unroll
  for (int y = 0; y < Toeplitz::most_rows; ++y) {
    if (y >= rows.size) break;
    const unsigned top = y * rows.dilation * plane_row_bytes;
    const uint4 last = ldmatrix<true>(input(lane / 16) + (top + lane % 16 * plane_row_bytes + 32));
#pragma unroll
    for (int i = 0; i < summed_channels; ++i) {
      const uint4 left =
          ldmatrix<true>(input(i) + (top + (lane % 8 + lane / 16 * 8) * plane_row_bytes + lane / 8 % 2 * 16));
      mma<T>(sums[i][y], left, gradients[i].x, gradients[i].y);
      mma<T>(sums[i][y], make_uint4(left.y, i == 0 ? last.x : last.z, left.w, i == 0 ? last.y : last.w),
             gradients[i].z, gradients[i].w);
    }
  }
}

// As one chunk for `add_weight_chunks`.
__device__ __forceinline__ void store_diagonals(const BandSums& sums, const ToeplitzGradient& task) {
  constexpr int band = 16 * 8;
  const implicit_gemm::Problem& problem = task.of.problem;
  const int taps = problem.rows.size * problem.columns.size;
  float* own = shared_memory<float>() + warp_index() * Toeplitz::most_rows * band;
#pragma unroll
  for (int i = 0; i < summed_channels; ++i) {
    __syncwarp();
#pragma unroll
    for (int place = 0; place < 4 * Toeplitz::most_rows; ++place)
      own[place / 4 * band + place % 4 / 2 * 64 + 2 * lane_index() + place % 2] =
          sums[i][place / 4][place % 4];
    __syncwarp();
    const int channel =
        static_cast<int>(blockIdx.x) * Toeplitz::slice_channels + warp_index() * summed_channels + i;
    for (int tap = lane_index(); tap < taps && channel < problem.channels; tap += warp_size) {
      const float* diagonal =
          own + tap / problem.columns.size * band + tap % problem.columns.size * problem.columns.dilation * 8;
      float total = 0;
#pragma unroll
      for (int x = 0; x < 8; ++x) total += diagonal[9 * x];
      task.partial_dweights[(blockIdx.y * taps + tap) * problem.channels + channel] = total;
    }
  }
}

// The next tile is on its way to the registers while this one is multiplied.
template <class T>
__global__ void __launch_bounds__(gradient_threads, 1)
    toeplitz_gradient_kernel(const CNNBENCH_GRID_CONSTANT ToeplitzGradient task, const ToeplitzGrid grid) {
  if constexpr (target_architecture >= ampere) {
    const implicit_gemm::Problem& problem = task.of.problem;
    InputPlanes input;
    GradientPlanes gradient;
    const auto load = [&](unsigned tile) {
      const TileCorner corner = TileCorner::of(grid, tile);
      input.load(task.of, corner, not_hoisted(threadIdx.x));
      gradient.load({task.doutput, task.doutput_pitch, problem.channels, problem.rows.positions,
                     problem.columns.positions},
                    corner, Toeplitz::side, not_hoisted(threadIdx.x));
    };
    BandSums sums = {};
    load(blockIdx.y);
#pragma unroll 1
    for (unsigned next = blockIdx.y + gridDim.y; next < grid.tiles + gridDim.y; next += gridDim.y) {
      input.store(task.of, not_hoisted(threadIdx.x));
      gradient.store(first_gradient_plane(), Toeplitz::side, not_hoisted(threadIdx.x));
      __syncthreads();
      if (next < grid.tiles) load(next);
      add_tile<T>(sums, problem.rows);
      __syncthreads();
    }
    store_diagonals(sums, task);
  }
}

}  // namespace

void toeplitz_gradient(const ToeplitzGradient& task, cudaStream_t stream) {
  const implicit_gemm::Problem& problem = task.of.problem;
  const int chunks = std::min(task.of.blocks, task.of.tiles());
  launch(problem.element == Element::f16 ? toeplitz_gradient_kernel<__half>
                                         : toeplitz_gradient_kernel<__nv_bfloat16>,
         dim3(task.of.slices(), chunks), gradient_threads, task.of.shared_bytes, stream, task,
         ToeplitzGrid(task.of));
  add_weight_chunks(task.partial_dweights, chunks, problem.taps(), problem.channels, task.dweights, stream);
}

}  // namespace cnnbench::kernels::conv
