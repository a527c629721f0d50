#pragma once

#include "kernels/layers/products.h"
#include "kernels/layers/strided.cuh"

namespace cnnbench::kernels::layers {

void attention_on_tensor_cores(const Attention& task, cudaStream_t stream);

// A block meets this many keys at a time. Unless it says otherwise, it takes as many queries of one head.
inline constexpr int token_tile = 64;

// The grid's second axis takes the output's channels, `channels` to a block.
inline dim3 product_grid(const Products& task, int channels, int queries = token_tile) {
  return dim3(divide_up(task.queries, queries) * task.heads * task.images,
              divide_up(task.output.padded_channels, channels));
}

// The block's image, its head and its first query. Neighbouring blocks share their keys in the L2 cache.
__device__ __forceinline__ Pixel first_query(const Products& task, int queries = token_tile) {
  const unsigned tiles = divide_up(task.queries, queries);
  const unsigned head = blockIdx.x / tiles;
  return {head / task.heads, head % task.heads, blockIdx.x % tiles * queries};
}

// A query's terms of the bias. Tokens beyond the last repeat it.
template <class T>
class QueryBias {
 public:
  __device__ __forceinline__ QueryBias(const Attention& task, const Pixel& first, int query)
      : task_(task),
        terms_(
            address_of<T>(task.bias,
                          {first.image / task.windows, first.image % task.windows * task.of.heads + first.y,
                           min(first.x + query, task.of.queries - 1U)},
                          0)) {}

  [[nodiscard]] __device__ __forceinline__ float at(int key) const {
    if (task_.bias.data == nullptr) return 0;
    return static_cast<float>(terms_[min(key, task_.of.keys - 1) * task_.bias.channel_stride]);
  }

 private:
  const Attention& task_;
  const T* terms_;
};

}  // namespace cnnbench::kernels::layers
