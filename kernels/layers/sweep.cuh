// A pass over a Matrix. A thread keeps to one column of vectors, so its channels' coefficients and sums stay
// in registers. Blocks move through the rows together, and a pass that starts where the one before it ended
// finds that part still in the L2 cache.
#pragma once

#include "kernels/layers/vector.cuh"
#include "kernels/tile/dependent_launch.cuh"

namespace cnnbench::kernels::layers {

// The kernel must start with `follow_earlier_kernels`.
template <class Kernel, class... Arguments>
void launch_sweep(Kernel kernel, const SweepShape& shape, std::size_t shared_bytes, cudaStream_t stream,
                  const Arguments&... arguments) {
  launch_early(kernel, dim3(shape.tiles, shape.chunks), dim3(shape.width, shape.height), shared_bytes, stream,
               arguments...);
}

// A sweep of each image. The kernel's last argument is the image that the grid's third axis starts at.
template <class Kernel, class Task>
void launch_image_sweeps(Kernel kernel, const SweepShape& shape, int images, std::size_t shared_bytes,
                         cudaStream_t stream, const Task& task) {
  constexpr int deepest_grid = 65535;
  for (int first = 0; first < images; first += deepest_grid) {
    launch_early(kernel, dim3(shape.tiles, shape.chunks, std::min(images - first, deepest_grid)),
                 dim3(shape.width, shape.height), shared_bytes, stream, task, first);
  }
}

__device__ __forceinline__ int sweep_column() {
  return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
}

// Of this thread's vector in a row.
template <class T>
__device__ __forceinline__ std::int64_t sweep_index(int row, int pitch) {
  return std::int64_t{row} * (pitch / lanes<T>)+sweep_column();
}

// From a tensor with one row for each image, the vector that goes with this row of `matrix`.
template <class T>
__device__ __forceinline__ uint4 load_image_row(const void* tensor, const Matrix& matrix, int row, int area) {
  const unsigned image = static_cast<unsigned>(row) / static_cast<unsigned>(area);
  return load(tensor, sweep_index<T>(static_cast<int>(image), matrix.channels));
}

// Calls `fetch(row, index)` for `RowsAtOnce` rows, and only then `use(row, index, fetched)` for each, which
// keeps that many loads in flight even when `use` stores in place.
template <class T, int RowsAtOnce, bool Backwards, class Fetch, class Use>
__device__ __forceinline__ void sweep(const Matrix& matrix, const Fetch& fetch, const Use& use) {
  const int height = static_cast<int>(blockDim.y);
  const auto row_at = [&](int place) { return Backwards ? matrix.rows - 1 - place : place; };
  const auto index_at = [&](int place) { return sweep_index<T>(row_at(place), matrix.channels); };
  for (int first = static_cast<int>(blockIdx.y * RowsAtOnce * height + threadIdx.y); first < matrix.rows;
       first += static_cast<int>(gridDim.y) * RowsAtOnce * height) {
    decltype(fetch(0, std::int64_t{})) fetched[RowsAtOnce];
#pragma unroll
    for (int i = 0; i < RowsAtOnce; ++i) {
      const int place = min(first + i * height, matrix.rows - 1);
      fetched[i] = fetch(row_at(place), index_at(place));
    }
#pragma unroll
    for (int i = 0; i < RowsAtOnce; ++i) {
      const int place = first + i * height;
      if (place < matrix.rows) use(row_at(place), index_at(place), fetched[i]);
    }
  }
}

template <class T>
inline constexpr std::size_t block_sum_bytes = sizeof(Floats<T>) * 2 * block_threads;

// Adds up the block's two sums for each channel, and has one thread call `use(channel, sums)`.
template <class T, class Use>
__device__ __forceinline__ void add_block_sums(const Floats<T>& first, const Floats<T>& second, int channels,
                                               const Use& use) {
  auto* shared = shared_memory<float2>();
  const int thread = static_cast<int>(threadIdx.y * blockDim.x + threadIdx.x);
#pragma unroll
  for (int i = 0; i < lanes<T>; i += 2) {
    reinterpret_cast<float4*>(shared)[(thread * lanes<T> + i) / 2] =
        make_float4(first.at[i], second.at[i], first.at[i + 1], second.at[i + 1]);
  }
  __syncthreads();
  const int tile_channels = static_cast<int>(blockDim.x) * lanes<T>;
  const int channel = static_cast<int>(blockIdx.x) * tile_channels + thread;
  if (thread >= tile_channels || channel >= channels) return;
  float2 sums = make_float2(0, 0);
#pragma unroll 8
  for (unsigned y = 0; y < blockDim.y; ++y) {
    const float2 terms = shared[y * tile_channels + thread];
    sums.x += terms.x;
    sums.y += terms.y;
  }
  use(channel, sums);
}

// Leaves them in row blockIdx.y of `partial_sums`.
template <class T>
__device__ __forceinline__ void store_block_sums(const Floats<T>& first, const Floats<T>& second,
                                                 int channels, float2* partial_sums) {
  add_block_sums(first, second, channels, [&](int channel, const float2& sums) {
    partial_sums[std::int64_t{blockIdx.y} * channels + channel] = sums;
  });
}

// A kernel that finishes the sums gives each block this many channels: one memory sector of each chunk.
inline constexpr int finished_channels = 4;
inline constexpr std::size_t finishing_bytes = sizeof(float2) * finished_channels * block_threads / warp_size;

__device__ __forceinline__ int finished_channel() {
  return static_cast<int>(blockIdx.x * finished_channels + threadIdx.x % finished_channels);
}

// Adds up the sums of all the threads that have one `finished_channel()`, in the block's first threads.
__device__ __forceinline__ float2 total_of_threads(float2 sums) {
#pragma unroll
  for (int distance = finished_channels; distance < warp_size; distance *= 2) {
    sums.x += __shfl_xor_sync(whole_warp, sums.x, distance);
    sums.y += __shfl_xor_sync(whole_warp, sums.y, distance);
  }
  auto* shared = shared_memory<float2>();
  const unsigned lane = threadIdx.x % warp_size;
  if (lane < finished_channels) shared[threadIdx.x / warp_size * finished_channels + lane] = sums;
  __syncthreads();
  if (threadIdx.x < finished_channels) {
#pragma unroll
    for (int warp = 1; warp < block_threads / warp_size; ++warp) {
      sums.x += shared[warp * finished_channels + lane].x;
      sums.y += shared[warp * finished_channels + lane].y;
    }
  }
  return sums;
}

inline constexpr int threads_for_a_channel = block_threads / finished_channels;

__device__ __forceinline__ float2 total_of_chunks(const float2* partial_sums, int chunks, int channels) {
  float2 sums = make_float2(0, 0);
#pragma unroll
  for (int i = 0; i < summing_blocks / threads_for_a_channel; ++i) {
    const int chunk = i * threads_for_a_channel + static_cast<int>(threadIdx.x) / finished_channels;
    const float2 terms = chunk < chunks ? partial_sums[chunk * channels + finished_channel()] : float2{};
    sums.x += terms.x;
    sums.y += terms.y;
  }
  return total_of_threads(sums);
}

}  // namespace cnnbench::kernels::layers
