// How our convolutions divide their work. Plain C++, so that the compiler can list the choices.
#pragma once

#include "kernels/layers/tensor.h"
#include "kernels/multiprocessors.h"

namespace cnnbench::kernels::conv {

// A grid is tiles of channels across, by at most `blocks` down. Each block keeps to its channels and goes
// through its share of the pixels, so it leaves one chunk of each sum.
struct Tiling {
  BlockShape block;
  int blocks;
  int column_warps;   // of a GEMM's block; the other warps lie along the rows
  int fragments;      // of 16 rows, for each of a GEMM's warps
  int weight_stages;  // that a GEMM's block holds; if they are all that there are, it copies them once
  int segments;       // into which a depthwise kernel cuts an image's rows
  bool backwards;     // starts at the last pixels
};

// A GEMM's warp makes this many columns, and sums this many terms in a stage.
inline constexpr int gemm_width = 32;
inline constexpr int gemm_stages = 4;
inline constexpr int gemm_most_threads = 512;
// With more rows a warp has no registers left for a prologue, or for the backward pass's epilogue.
inline constexpr int few_fragments = 2;
inline constexpr int many_fragments = 4;

inline int gemm_tile_rows(const Tiling& tiling) {
  return tiling.block.threads / 32 / tiling.column_warps * 16 * tiling.fragments;
}

// Each column of warps has 32 by 32 weights in a stage. Padding keeps ldmatrix's rows in different banks.
inline int gemm_weight_stage_bytes(const Tiling& tiling) {
  return (tiling.column_warps * gemm_width * 2 + layers::vector_bytes) * gemm_width;
}

// A stage of rows holds a tile of each tensor that the prologue reads.
inline int gemm_shared_bytes(const Tiling& tiling, int tensors) {
  return gemm_stages * tensors * gemm_tile_rows(tiling) * gemm_width * 2 +
         tiling.weight_stages * gemm_weight_stage_bytes(tiling);
}

// The kernel for both gradients of a 1x1 convolution has a warp for each 32 of its filters.
inline constexpr int both_gradients_threads = 256;
inline constexpr int both_gradients_filters = both_gradients_threads;
inline constexpr int both_gradients_channels = 2 * gemm_width;

// Its shared memory, in vectors: a tile of the output's gradient, one of the input, and the weights. Odd
// pitches keep ldmatrix's rows in different banks.
struct BothGradientsLayout {
  unsigned column_warps;  // of the data gradient
  unsigned groups;        // of 32 filters; an even number
  unsigned tile_rows = column_warps == 1 && 2 * groups * gemm_width <= both_gradients_filters ? 128 : 64;
  unsigned output_pitch = 4 * groups + 1;
  unsigned input_pitch = 4 * column_warps + 1;
  unsigned input = tile_rows * output_pitch;
  unsigned weights = input + tile_rows * input_pitch;
  unsigned end = weights + groups * column_warps * gemm_width * 4;

  BothGradientsLayout(int channels, int filters)
      : column_warps((channels + gemm_width - 1) / gemm_width),
        groups((filters + 2 * gemm_width - 1) / (2 * gemm_width) * 2) {}
};

// A depthwise kernel's thread takes one or two channels down a strip of the output, with their filters in its
// registers. A larger window leaves room for fewer channels and fewer threads.
inline constexpr int depthwise_threads = 128;

constexpr int thread_channels(int element_bytes, int size) { return element_bytes == 2 && size == 3 ? 2 : 1; }
// The images of most networks are 7, 14, 28, 56 or 112 wide.
CNNBENCH_HOST_DEVICE constexpr int strip_width(int stride) { return stride == 1 ? 7 : 4; }
// As many as leave it enough registers. The strided 3x3 backward kernel only just fits three, in Hopper's
// code.
CNNBENCH_HOST_DEVICE constexpr int depthwise_resident_blocks(int size, int stride, bool backward,
                                                             int architecture) {
  if (backward) return stride == 2 && (size > 3 || architecture == hopper) ? 3 : 2;
  return size == 7 ? 3 : 4;
}
// No network puts a batch norm beside a window this large, and its kernel has no registers for one.
constexpr bool takes_neighbours(int size) { return size < 7; }

// How many threads lie side by side across the channels: the most that leaves few of the last block's idle.
inline int depthwise_block_width(int columns) {
  int width = 32;
  while (width > 8 && 8 * ((width - columns % width) % width) > columns) width /= 2;
  return width;
}

// For two sums of each channel, and in the backward pass one for each tap.
inline int depthwise_shared_bytes(int element_bytes, int size, bool backward) {
  return (2 + (backward ? size * size : 0)) * depthwise_threads * thread_channels(element_bytes, size) * 4;
}

// An inverted residual's block takes a square of input pixels, halo included, through 32 wide channels at a
// time. It has a group of registers for each 32 channels of its input or of its output.
inline constexpr int bottleneck_side = 16;
inline constexpr int bottleneck_threads = 256;
inline constexpr int most_bottleneck_groups = 3;

// Where it keeps things in shared memory, in vectors.
template <int Stride>
struct BottleneckLayout {
  // Of a pixel of the square. A warp's halves filter pixels that are 7 apart, or at stride 2 are 8 apart, and
  // only an odd distance keeps them in different banks.
  CNNBENCH_HOST_DEVICE static constexpr int place(int y, int x) {
    return y * (bottleneck_side + Stride - 1) + x + (Stride - 1) * (x / 8);
  }

  static constexpr int expanded = 0;  // the square, before the depthwise convolution
  static constexpr int filtered = place(bottleneck_side, 0) * 4;  // and after
  static constexpr int weights = filtered + bottleneck_side * bottleneck_side / (Stride * Stride) * 5;
};

// The three convolutions' weights for 32 wide channels, and the first two's biases.
CNNBENCH_HOST_DEVICE constexpr int bottleneck_weight_vectors(int groups) {
  return (2 * groups * gemm_width + 9 + 2 * 2) * 4;
}

// As many as leave it enough registers. Blackwell's code needs a few more.
CNNBENCH_HOST_DEVICE constexpr int bottleneck_resident_blocks(int stride, int groups, int architecture) {
  if (groups > 1) return 1;
  return stride == 2 && architecture < blackwell ? 3 : 2;
}

// With room for two sets of weights, since one arrives while the other is in use.
constexpr BlockShape bottleneck_block(int stride, int groups, int architecture) {
  const int pixels = stride == 1 ? BottleneckLayout<1>::weights : BottleneckLayout<2>::weights;
  return {bottleneck_threads, (pixels + 2 * bottleneck_weight_vectors(groups)) * layers::vector_bytes,
          bottleneck_resident_blocks(stride, groups, architecture) * bottleneck_threads};
}

constexpr int bottleneck_groups(int channels, int filters) {
  return (std::max(channels, filters) + gemm_width - 1) / gemm_width;
}

// A stem's warp keeps its weights in registers, which they reach through shared memory.
inline constexpr int stem_channels = 3;
inline constexpr int stem_threads = 128;
inline constexpr int stem_resident_blocks = 2;
inline constexpr int few_stem_cells = 2;
inline constexpr int most_stem_cells = 4;

// How many pairs of pixels its window touches, along one axis.
constexpr int stem_cells(int size, int pad) { return (size + pad % 2 + 1) / 2; }
// Each warp has a ring of the image's rows.
inline constexpr int stem_ring_slots = 6;
inline constexpr int stem_slot_bytes = 1024;
inline constexpr int stem_bias_bytes = 2 * gemm_width * 4;
inline constexpr int stem_shared_bytes =
    stem_bias_bytes + stem_threads / 32 * stem_ring_slots * stem_slot_bytes;
// What the next layer's 3x3 window leaves of 16 pixels.
CNNBENCH_HOST_DEVICE constexpr int stem_strip_width(bool pools) { return pools ? 7 : 14; }

}  // namespace cnnbench::kernels::conv
