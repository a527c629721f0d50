// Matrix products of two tensors, and attention. A tensor's rows are its heads, its pixels are its tokens,
// and the sums run over its channels. All but the bias must be `in_vectors`.
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/steps/steps.h"

namespace cnnbench::kernels::layers {

// Channel n of the output's pixel m is the dot product of query m and key n.
struct Products {
  Element element;
  int images;
  int heads;
  int queries;
  int keys;
  int depth;  // the channels of a query or a key, with their padding
  StridedTensor query;
  StridedTensor key;
  StridedTensor output;  // attention's may be quantised
};

// In fp32 arithmetic, on every card.
void matmul(const Products& task, cudaStream_t stream);

// softmax(scale * products + bias) * value. The scores stay in registers: a block goes through the keys a
// tile at a time, and rescales its sums whenever it meets a larger score. This is the online softmax of
// FlashAttention (Dao and others, 2022).
struct Attention {
  Products of;
  StridedTensor value;  // with as many channels as the output
  StridedTensor bias;   // laid out as the products, if it has data
  float scale;
  // How many consecutive entries of `of.images` are windows of one image. The bias has all their heads.
  int windows;
};

// On tensor cores for 16-bit elements from sm_80 on, and otherwise in fp32 arithmetic.
void attention(const Attention& task, cudaStream_t stream);

// The same on Hopper, in 16 bits, for strides above 0.
inline constexpr int widest_wgmma_head = 64;
struct AttentionTiling {
  int teams;              // of a block: one or two, with 64 queries each
  bool has_short_rounds;  // of 32 keys and not 64
};
void wgmma_attention(const Attention& task, const AttentionTiling& tiling, cudaStream_t stream);

}  // namespace cnnbench::kernels::layers
