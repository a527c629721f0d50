// A network's first convolution in inference, on tensor cores, with any window, any steps after it, and any
// max pool. It reads the data set's fp32 images, and pads their few channels only to four. Plain C++.
//
// A warp makes 64 filters. With fewer, it takes neighbouring pixels as one that has all their filters, under
// a wider window.
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/implicit_gemm/problem.h"
#include "kernels/layers/max_pool.h"
#include "kernels/multiprocessors.h"
#include "kernels/step.h"
#include "kernels/steps/steps.h"

namespace cnnbench::kernels::conv {

struct FirstLayer {
  static constexpr int most_channels = 3;
  static constexpr int warp_filters = 64;
  static constexpr int warp_positions = 32;

  // How many threads its launch bounds leave registers for. Blackwell's code needs more registers.
  CNNBENCH_HOST_DEVICE static constexpr int budgeted_threads(int architecture) {
    return architecture >= blackwell ? 384 : 512;
  }

  struct Tiling {
    int threads;
    int width;  // these two are of the output, after any pool
    int height;
    int blocks;
    int shared_bytes;
  };

  implicit_gemm::Problem problem;  // its channels are those of the held weights
  int used_channels;
  int used_filters;
  const float* pixels;
  const StepCursor* cursor;
  layers::Levels levels;       // these two are int8's
  const float* filter_scales;  // the weights are then in fp32, as multiples of these
  const float* bias;           // may be null
  void* packed_weights;
  FusedSteps epilogue;  // before a pool, it has no tensors
  bool pools;
  layers::PoolAxis pool_rows{1, 1, 0, 1};
  layers::PoolAxis pool_columns{1, 1, 0, 1};
  FusedSteps after_pool;
  int output_height;
  int output_width;
  Tiling tiling;
};

// All that follows from a tiling.
struct FirstLayerLayout {
  int joined;  // pixels that count as one position
  int groups;  // of a warp's filters
  int window_width;
  int slices;  // of K, each for one product: four taps in 16 bits, or eight in int8
  int tile_positions;
  int tile_rows;
  int patch_quads;  // of four pixels, across
  int patch_rows;
  int tiles_across;
  int tiles_down;
  int result_pitch;  // in vectors; an odd one keeps neighbouring pixels in different banks
  // These are places in shared memory, after the weights. The packed weights end at `patch`.
  int offsets;
  int patch;
  int results;
  int shared_bytes;

  explicit FirstLayerLayout(const FirstLayer& task) {
    using implicit_gemm::parts_of;
    const implicit_gemm::Axis& rows = task.problem.rows;
    const implicit_gemm::Axis& columns = task.problem.columns;
    const int filters = task.problem.filters;
    for (joined = 1; 2 * joined * filters <= FirstLayer::warp_filters && joined < 4;) joined *= 2;
    groups = parts_of(filters, FirstLayer::warp_filters);
    window_width = (joined - 1) * columns.stride + columns.size;
    slices = parts_of(rows.size * window_width, task.problem.is_int8() ? 8 : 4);
    tile_positions =
        parts_of((task.tiling.width - 1) * task.pool_columns.stride + task.pool_columns.size, joined);
    tile_rows = (task.tiling.height - 1) * task.pool_rows.stride + task.pool_rows.size;
    // A patch starts at a whole quad of the image, and so up to three pixels early.
    const int step = task.tiling.width * task.pool_columns.stride * columns.stride;
    const int early = step % 4 == 0 ? -(task.pool_columns.padding * columns.stride + columns.pad) & 3 : 3;
    patch_quads = parts_of(early + (tile_positions - 1) * joined * columns.stride + window_width, 4);
    patch_rows = (tile_rows - 1) * rows.stride + rows.size;
    tiles_across = parts_of(task.output_width, task.tiling.width);
    tiles_down = parts_of(task.output_height, task.tiling.height);
    result_pitch = filters / 8 | 1;
    offsets = groups * slices * FirstLayer::warp_filters * 2 * layers::vector_bytes;
    patch = offsets + slices * layers::vector_bytes;
    results = patch + patch_rows * patch_quads * 16 * layers::element_bytes(task.problem.element);
    shared_bytes = results + (task.pools ? positions() * joined * result_pitch * layers::vector_bytes : 0);
  }

  [[nodiscard]] CNNBENCH_HOST_DEVICE int positions() const { return tile_rows * tile_positions; }
  [[nodiscard]] int image_tiles() const { return tiles_across * tiles_down; }
};

void pack_first_layer(const FirstLayer& task, const void* weights, cudaStream_t stream);
void first_layer(const FirstLayer& task, cudaStream_t stream);

}  // namespace cnnbench::kernels::conv
