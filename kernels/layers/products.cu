// A block of 16 x 16 threads multiplies two tiles in shared memory, and each thread has 4 x 4 of the sums.
#include <cfloat>

#include "kernels/architecture.h"
#include "kernels/layers/products.cuh"

namespace cnnbench::kernels::layers {
namespace {

constexpr int side = 4;
constexpr int threads_across = token_tile / side;
static_assert(threads_across * threads_across == block_threads);

// The first index is the one that is summed over. The extra columns spread the rows over the memory's banks.
using Tile = float[token_tile][token_tile + side];
struct alignas(vector_bytes) Tiles {
  Tile left;
  Tile right;
};
using Sums = float[side][side];

__device__ __forceinline__ int own_row() { return static_cast<int>(threadIdx.x) / threads_across * side; }
__device__ __forceinline__ int own_column() { return static_cast<int>(threadIdx.x) % threads_across * side; }

// From the token `first` on and the channel `channel` on, with zeros beyond the tensor.
template <class T, bool SumsOverChannels>
__device__ __forceinline__ void load_tile(Tile& tile, const StridedTensor& tensor, const Pixel& first,
                                          int tokens, int channel, int channels) {
  constexpr int vectors = token_tile / lanes<T>;
  for (int i = static_cast<int>(threadIdx.x); i < token_tile * vectors; i += block_threads) {
    const int token = SumsOverChannels ? i % token_tile : i / vectors;
    const int offset = (SumsOverChannels ? i / token_tile : i % vectors) * lanes<T>;
    const Pixel pixel{first.image, first.y, first.x + token};
    const bool exists = static_cast<int>(pixel.x) < tokens && channel + offset < channels;
    const Floats<T> values =
        unpack<T>(exists ? load(address_of<T>(tensor, pixel, channel + offset), 0) : uint4{});
#pragma unroll
    for (int lane = 0; lane < lanes<T>; ++lane)
      (SumsOverChannels ? tile[offset + lane][token] : tile[token][offset + lane]) = values.at[lane];
  }
}

// It waits for the tiles to be written, and leaves them free to be written again.
__device__ __forceinline__ void multiply_tiles(const Tiles& tiles, int terms, Sums& sums) {
  __syncthreads();
#pragma unroll 4
  for (int k = 0; k < min(terms, token_tile); ++k) {
    const auto left = load_shared<Array<float, side>>(&tiles.left[k][own_row()]);
    const auto right = load_shared<Array<float, side>>(&tiles.right[k][own_column()]);
#pragma unroll
    for (int i = 0; i < side * side; ++i)
      sums[i / side][i % side] = fmaf(left[i / side], right[i % side], sums[i / side][i % side]);
  }
  __syncthreads();
}

template <class T>
__device__ __forceinline__ void add_products(const Products& task, const Pixel& first, unsigned key,
                                             Tiles& tiles, Sums& sums) {
  for (int channel = 0; channel < task.depth; channel += token_tile) {
    load_tile<T, true>(tiles.left, task.query, first, task.queries, channel, task.depth);
    load_tile<T, true>(tiles.right, task.key, {first.image, first.y, key}, task.keys, channel, task.depth);
    multiply_tiles(tiles, task.depth - channel, sums);
  }
}

template <class T>
__device__ __forceinline__ void store_row(const Products& task, const Pixel& first, int row,
                                          const float (&sums)[side], float factor) {
  const Pixel pixel{first.image, first.y, first.x + own_row() + row};
  const int channel = static_cast<int>(blockIdx.y) * token_tile + own_column();
  if (static_cast<int>(pixel.x) >= task.queries || channel >= task.output.padded_channels) return;
  if (may_have_levels<T> && task.output.levels.exist()) {
    const Floats<__half> results{{sums[0] * factor, sums[1] * factor, sums[2] * factor, sums[3] * factor}};
    return kernels::store(address_of<std::uint8_t>(task.output, pixel, channel),
                          quantized(results, task.output.levels).x);
  }
  Array<T, side> values;
#pragma unroll
  for (int i = 0; i < side; ++i) values[i] = static_cast<T>(sums[i] * factor);
  kernels::store(address_of<T>(task.output, pixel, channel), values);
}

template <class T>
__global__ void __launch_bounds__(block_threads) matmul_kernel(Products task) {
  const Pixel first = first_query(task);
  Sums sums{};
  add_products<T>(task, first, blockIdx.y * token_tile, *shared_memory<Tiles>(), sums);
#pragma unroll
  for (int row = 0; row < side; ++row) store_row<T>(task, first, row, sums[row], 1);
}

// Over the threads that share a row.
template <class Join>
__device__ __forceinline__ float across_row(float value, const Join& join) {
#pragma unroll
  for (int distance = threads_across / 2; distance > 0; distance /= 2)
    value = join(value, __shfl_xor_sync(whole_warp, value, distance));
  return value;
}

template <class T>
__global__ void __launch_bounds__(block_threads) attention_kernel(Attention task) {
  const Products& of = task.of;
  const Pixel first = first_query(of);
  Tiles& tiles = *shared_memory<Tiles>();
  Sums sums{};
  float largest[side] = {-FLT_MAX, -FLT_MAX, -FLT_MAX, -FLT_MAX};
  float totals[side] = {};
  for (int key = 0; key < of.keys; key += token_tile) {
    Sums scores{};
    add_products<T>(of, first, key, tiles, scores);
#pragma unroll
    for (int row = 0; row < side; ++row) {
      float most = largest[row];
#pragma unroll
      for (int i = 0; i < side; ++i) {
        const int own = key + own_column() + i;
        scores[row][i] = own < of.keys ? fmaf(scores[row][i], task.scale,
                                              QueryBias<T>(task, first, own_row() + row).at(own))
                                       : -INFINITY;
        most = fmaxf(most, scores[row][i]);
      }
      most = across_row(most, [](float a, float b) { return fmaxf(a, b); });
      const float shrink = fast_exp(largest[row] - most);
      largest[row] = most;
      totals[row] *= shrink;
#pragma unroll
      for (int i = 0; i < side; ++i) {
        sums[row][i] *= shrink;
        const float weight = fast_exp(scores[row][i] - most);
        totals[row] += weight;
        tiles.left[own_column() + i][own_row() + row] = weight;
      }
    }
    load_tile<T, false>(tiles.right, task.value, {first.image, first.y, static_cast<unsigned>(key)}, of.keys,
                        static_cast<int>(blockIdx.y) * token_tile, of.output.padded_channels);
    multiply_tiles(tiles, of.keys - key, sums);
  }
#pragma unroll
  for (int row = 0; row < side; ++row)
    store_row<T>(of, first, row, sums[row],
                 1 / across_row(totals[row], [](float a, float b) { return a + b; }));
}

}  // namespace

void matmul(const Products& task, cudaStream_t stream) {
  with_type(task.element, [&](auto type) {
    launch(matmul_kernel<decltype(type)>, product_grid(task, token_tile), block_threads, sizeof(Tiles),
           stream, task);
  });
}

void attention(const Attention& task, cudaStream_t stream) {
  if (task.of.element != Element::f32 && compiled_architecture() >= 80)
    return attention_on_tensor_cores(task, stream);
  with_type(task.of.element, [&](auto type) {
    launch(attention_kernel<decltype(type)>, product_grid(task.of, token_tile), block_threads, sizeof(Tiles),
           stream, task);
  });
}

}  // namespace cnnbench::kernels::layers
