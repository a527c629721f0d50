// What a launch's threads need, worked out on the host so that their own instructions go to the products.
#pragma once

#include "kernels/implicit_gemm/implicit_gemm.h"
#include "kernels/implicit_gemm/tma_layout.h"
#include "kernels/tile/divisor.h"

namespace cnnbench::kernels::implicit_gemm {

// Of both kernels. The grid's axes are the tiles of filters, the blocks that share the pixels, and the splits
// of K.
struct Common {
  bool is_pointwise;
  unsigned positions;
  unsigned slice_filters;
  unsigned tile_filters;
  unsigned* counters;

  Divisor row_positions;
  Divisor column_positions;
  PixelGrid input;
  PixelGrid result;
  PixelGrid last_layer;
  PixelGrid last_store;
  ChainedLayout chained;
  const void* chained_weights;
  Divisor column_tiles;
  Divisor phases;
  Divisor column_phases;
  Divisor row_warps;
  Divisor tiles_across;
  Task task;
  SimplePrologue prologue;  // the task's, if it is simple
  bool has_light_prologue;
  // What the last layer's epilogue will read, and is brought to the L2 cache as a tile starts.
  int operand_count = 0;
  StridedTensor operands[2] = {};
  int staged_count = 0;  // the first so many go on to shared memory
  unsigned staging;      // where, from the epilogue's own memory on
  const std::uint8_t* mask = nullptr;
  bool trains;  // it needs training's kernel, which has every kind of step

  Common(const Task& its_task, const WeightLayout& layout, int its_tiles_across);
};

struct Arguments : Common {
  Layout layout;
  int pixels_at_once;  // that a block's threads copy
  int patch_pixels;
  int row_pitch;  // of the patch, in pixels

  Divisor stage_vectors;
  Divisor channel_stages;
  Divisor window_width;
  Divisor tile_width;
  Divisor patch_width;
  Divisor column_stride;
  Divisor image_rows;

  // Where each value of a cell lies in the data set's image. The padding lies far below it.
  struct CellValue {
    int offset;
    int y : 24;
    int x : 8;
  };
  CellValue cell_values[ImageSource::most_cell_vectors * 4];

  // For each two of a stage's vectors of K, how many vectors on from a pixel's own place each lies in the
  // patch.
  unsigned offsets[most_stage_vectors / 2];

  Arguments(const Task& its_task, const Layout& its_layout);
};

struct TmaArguments : Common {
  TmaLayout layout;
  bool awaits_operands;   // the epilogue reads some that are not staged
  unsigned stage_bytes;   // that TMA brings to a slot
  unsigned early_stages;  // whose kept weights are copied while the kernel before this one ends
  unsigned planes;
  unsigned box_pixels;
  unsigned pixels_at_once;  // that the prologue's warps take

  Divisor stage_vectors;
  Divisor team_warps;
  Divisor pipeline;
  Divisor tiles_down;
  Divisor patch_width;
  Divisor patch_height;

  // Of each plane's box, from the stage's first channel and the tile's first position.
  struct Corner {
    int channel;
    int x;
    int y;
  };
  Corner corners[most_planes];

  // For each two of a stage's vectors of K, how many vectors on from a pixel's own place they lie in the
  // patch.
  std::uint16_t offsets[most_stage_vectors / 2];

  TmaArguments(const Task& its_task, const TmaLayout& its_layout);
};

// What a kernel may have on older cards, and with older toolkits.
inline constexpr std::size_t most_argument_bytes = 4096;
static_assert(sizeof(Arguments) <= most_argument_bytes);

// One function for each file of kernels.
void launch_fma(const Arguments& arguments, cudaStream_t stream);
void launch_mma_tf32(const Arguments& arguments, cudaStream_t stream);
void launch_mma_fp16(const Arguments& arguments, cudaStream_t stream);
void launch_mma_bf16(const Arguments& arguments, cudaStream_t stream);
void launch_dp4a(const Arguments& arguments, cudaStream_t stream);
void launch_mma_int8(const Arguments& arguments, cudaStream_t stream);
void launch_wgmma_int8(const TmaArguments& arguments, cudaStream_t stream);
void launch_wgmma_tf32(const TmaArguments& arguments, cudaStream_t stream);
void launch_wgmma_fp16(const TmaArguments& arguments, cudaStream_t stream);
void launch_wgmma_bf16(const TmaArguments& arguments, cudaStream_t stream);

}  // namespace cnnbench::kernels::implicit_gemm
