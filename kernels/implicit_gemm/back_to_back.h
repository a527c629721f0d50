// Two 1x1 convolutions with a wide tensor between them: a transformer's or a ConvNeXt's MLP, or in inference
// the end of one of a ResNet's blocks and the start of the next. An MLP's two data gradients have the same
// form. Plain C++.
//
// A warp takes 16 pixels through both, a chunk of the wide channels at a time. It adds any residual to that
// chunk, applies the activation or its slope, and multiplies it again while it is still in its registers.
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/implicit_gemm/problem.h"
#include "kernels/layers/layer_norm.h"
#include "kernels/steps/steps.h"

namespace cnnbench::kernels::implicit_gemm {

struct BackToBack {
  static constexpr int chunk_filters = 64;
  static constexpr int team_pixels = 64;  // of four warps
  static constexpr int team_threads = 128;

  struct Weights {
    const void* values;  // in int8 they are fp32, and multiples of their filters' scales
    int channels;
    const float* bias;  // may be null
  };
  // The wide tensor is the sum of one or two convolutions. The second is a shortcut.
  struct Source {
    const void* data;
    int pitch;
    int height;
    int width;
    int stride;
    Weights weights;
  };
  struct Layer {
    int filters;
    int used_filters;
    layers::Levels input;  // this and the scales are for int8 alone
    const float* filter_scales;
  };
  // What happens between the two layers. It is fixed, because reading a list of steps for each chunk would be
  // too slow. Its two tensors have their pixels evenly apart, and in int8 they are bytes.
  struct Between {
    StridedTensor operand;  // a residual, or in a data gradient what the function read
    StridedTensor stored;
    Function function;  // a common one, or the identity
    float alpha;
    float beta;
  };
  // What only training's kernels do. Each is left out if its address is null.
  struct Training {
    void* normalized;  // the norm's two results
    float* moments;
    StridedTensor before_function;            // is stored, and then gets the shift
    const float* shift;                       // in a data gradient, the operand gets it
    void* wide_sums;                          // for each block, a pair for each channel: its sum, and zero
    layers::LayerNormGradient norm_gradient;  // of the epilogue's result
  };
  struct Tiling {
    WarpTile warp;  // of the second layer, all of whose filters a warp makes
    int teams;
    int pipeline;  // pieces of the weights in shared memory at once
    int blocks;
    int shared_bytes;
  };

  Element element;
  bool trains;
  bool is_data_gradient;  // its weights are held with the roles of filters and channels exchanged
  int images;
  int height;
  int width;
  int source_count;
  Source sources[2];
  layers::RowNorm norm;  // of the first source, if it has a weight
  Weights narrowing;
  Layer layers[2];
  Between between;
  FusedSteps epilogue;
  Training training;
  void* packed_weights;
  bool backwards;
  Tiling tiling;

  [[nodiscard]] bool is_int8() const { return layers::element_bytes(element) == 1; }
  // A product takes two vectors of K.
  [[nodiscard]] int vectors_of(int source) const {
    return 2 * parts_of(sources[source].weights.channels, 2 * layers::vector_lanes(element));
  }

  // How many threads the launch bounds leave registers for on a multiprocessor.
  CNNBENCH_HOST_DEVICE static constexpr int budgeted_threads(int products) {
    return products <= 8 ? 512 : (products <= 16 ? 384 : 256);
  }
};

inline constexpr WarpTile mma_narrowing_tiles[] = {
    {MainLoop::mma, 1, 8}, {MainLoop::mma, 1, 12}, {MainLoop::mma, 1, 16}};
inline constexpr WarpTile wgmma_narrowing_tiles[] = {{MainLoop::wgmma, 1, 8},
                                                     {MainLoop::wgmma, 1, 12},
                                                     {MainLoop::wgmma, 1, 16},
                                                     {MainLoop::wgmma, 1, 24},
                                                     {MainLoop::wgmma, 1, 32}};

// In int8 the filters are reordered within each chunk of 64, so a tile must be made of whole chunks.
CNNBENCH_HOST_DEVICE constexpr bool has_narrowing_tile(int products, bool is_int8) {
  return !is_int8 || 8 * products % BackToBack::chunk_filters == 0;
}

// The packed weights have each chunk's widening weights and then its narrowing ones, as a vector for each
// filter and vector of K. A table in shared memory has a vector for each two filters: their biases, and then
// in int8 the factors that turn their integer sums into real numbers, in training their shifts, or else the
// biases again.
//
// A piece is what one round of products needs: a chunk's narrowing weights, and the next one's widening ones.
struct BackToBackLayout {
  // With this gap, the vectors that a warp copies at once lie in different banks.
  static constexpr int pixel_slice_bytes = (BackToBack::team_pixels + 2) * layers::vector_bytes;

  int chunks;
  int source_vectors[2];
  int k_vectors;
  int widening_bytes;
  int narrowing_bytes;
  int piece_bytes;
  int table_filters;
  int tiles;
  bool keeps_weights;
  // Places in shared memory, after the table.
  int norm;
  int sums;
  int barriers;
  int pixels;
  int ring;
  int shared_bytes;
  // Among a warp's sums, after those of the wide tensor.
  int norm_sums;
  int input_bias_sums;
  int warp_sum_bytes;

  explicit BackToBackLayout(const BackToBack& task) {
    constexpr int chunk = BackToBack::chunk_filters;
    const auto aligned = [](int bytes) { return parts_of(bytes, 128) * 128; };
    const BackToBack::Tiling& tiling = task.tiling;
    chunks = parts_of(task.layers[0].filters, chunk);
    source_vectors[0] = task.vectors_of(0);
    source_vectors[1] = task.vectors_of(1);
    k_vectors = source_vectors[0] + source_vectors[1];
    widening_bytes = chunk * k_vectors * layers::vector_bytes;
    narrowing_bytes = 8 * tiling.warp.products * chunk * layers::element_bytes(task.element);
    piece_bytes = widening_bytes + narrowing_bytes;
    table_filters = chunks * chunk + 8 * tiling.warp.products;
    tiles = parts_of(task.images * task.height * task.width, BackToBack::team_pixels);
    keeps_weights = tiling.pipeline > chunks;
    norm = table_filters * 8;
    const int summed_rows = task.training.norm_gradient.scratch != nullptr ? 8 * tiling.warp.products : 0;
    norm_sums = task.training.wide_sums != nullptr ? 4 * chunks * chunk : 0;
    input_bias_sums = norm_sums + 8 * summed_rows;
    warp_sum_bytes = input_bias_sums + 4 * summed_rows;
    sums = norm +
           (task.norm.weight != nullptr ? layers::RowNorm::arrays * 4 * task.sources[0].weights.channels : 0);
    barriers = sums + 4 * tiling.teams * warp_sum_bytes;
    pixels = aligned(barriers + 24 * tiling.pipeline);
    const int end = aligned(pixels + tiling.teams * k_vectors * pixel_slice_bytes);
    // The first piece has no narrowing weights, and the last no widening ones.
    ring = keeps_weights ? end - narrowing_bytes : end;
    shared_bytes = end + std::min(tiling.pipeline, chunks) * piece_bytes;
  }

  [[nodiscard]] CNNBENCH_HOST_DEVICE int weight_bytes() const { return chunks * piece_bytes; }
};

void pack_back_to_back(const BackToBack& task, cudaStream_t stream);
// Returns how many blocks have left sums.
int back_to_back(const BackToBack& task, cudaStream_t stream);

}  // namespace cnnbench::kernels::implicit_gemm
