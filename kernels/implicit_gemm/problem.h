// The general convolution, as a GEMM whose M is the output's pixels, whose N is the filters, and whose K is
// the window's taps times the channels. Plain C++, so that its launches can be planned for cards that are
// absent.
//
// A block takes a rectangle of output pixels. For each stage of K it copies the input's patch under that
// rectangle to shared memory once, and every tap then reads the patch at an offset of its own. So the input
// is loaded, and its prologue applied, about once and not once for each tap.
#pragma once

#include <algorithm>

#include "kernels/layers/tensor.h"
#include "kernels/multiprocessors.h"

namespace cnnbench::kernels::implicit_gemm {

constexpr int parts_of(int whole, int part) { return (whole + part - 1) / part; }

// One axis of the window that the kernel slides.
struct Axis {
  int extent;     // of the input
  int positions;  // of the window
  int size;
  int stride;
  int pad;
  int dilation;
  // A data gradient with a stride, which is also a transposed convolution, is `phases` convolutions of
  // smaller windows. Position p of phase f makes the result's pixel p * phases + f - crop.
  int phases;
  int crop;
  int result_extent;
  int weight_taps;  // in the weights as they are held

  [[nodiscard]] constexpr int span() const { return (size - 1) * dilation + 1; }
  [[nodiscard]] constexpr bool is_pointwise() const {
    return size == 1 && stride == 1 && pad == 0 && positions == extent;
  }
  // Whether each pixel of the input lies under a tap of the window at its own position. A prologue's results
  // can then be stored, by the tile that has that position.
  [[nodiscard]] constexpr bool covers_its_input() const {
    return stride == 1 && positions >= extent && pad >= 0 && pad < span() && pad % dilation == 0;
  }
};

struct Problem {
  Element element;
  bool is_data_gradient;  // its weights are held with the roles of filters and channels exchanged
  int images;
  Axis rows;
  Axis columns;
  int channels;  // these two with their padding
  int filters;
  int groups;
  // How many tensors a prologue needs room for in shared memory: none, the input, or also a second one. An
  // input of fp16 that it quantises counts as two.
  int prologue_tensors = 0;
  bool has_sums = false;
  int epilogue_operands = 0;  // that are as large as the result, and may be staged there
  // It pools 2x2 squares of its result. A warp has whole squares if a tile's rows are `pooled_width` apart.
  bool pools = false;
  // Of a chained layer: a 1x1 convolution of its result, which the epilogue works out in registers.
  int chained_filters = 0;

  [[nodiscard]] constexpr int copied_tensors() const { return std::max(prologue_tensors, 1); }
  [[nodiscard]] constexpr int lanes() const { return layers::vector_lanes(element); }
  [[nodiscard]] constexpr bool is_int8() const { return layers::element_bytes(element) == 1; }
  // The steps before and after products of bytes are those of fp16.
  [[nodiscard]] constexpr int result_lanes() const { return is_int8() ? lanes() / 2 : lanes(); }
  [[nodiscard]] constexpr int taps() const { return rows.size * columns.size; }
  [[nodiscard]] constexpr int phases() const { return rows.phases * columns.phases; }
  [[nodiscard]] constexpr int positions() const { return images * rows.positions * columns.positions; }
  // Its pixels are then one long row.
  [[nodiscard]] constexpr bool is_pointwise() const {
    return rows.is_pointwise() && columns.is_pointwise() && !pools;
  }
};

enum class MainLoop {
  fma,    // fp32 multiply-adds, on any card; or dp4a, from sm_61 on
  mma,    // mma.sync: fp16 and int8 from Turing on, and bf16 and tf32 from Ampere on
  wgmma,  // Hopper's warpgroup instructions, fed by TMA: see tma_layout.h
};

// What a kernel is compiled for. A warp makes `fragments` times 16 pixels by `products` times 8 filters.
struct WarpTile {
  MainLoop loop;
  int fragments;
  int products;

  [[nodiscard]] CNNBENCH_HOST_DEVICE constexpr int accumulators() const { return 4 * fragments * products; }
  // Hopper's largest tile takes over the registers of the warps that do not multiply, and those have to be a
  // whole warpgroup. That leaves none for a prologue.
  [[nodiscard]] CNNBENCH_HOST_DEVICE constexpr bool trades_registers() const {
    return loop == MainLoop::wgmma && accumulators() > 64;
  }
  [[nodiscard]] CNNBENCH_HOST_DEVICE constexpr int copying_warps() const {
    return trades_registers() ? 4 : (loop == MainLoop::wgmma ? 1 : 0);
  }
  // A warp that has all of its pixels' filters can go on to a chained layer, in 16 bits and in int8.
  [[nodiscard]] CNNBENCH_HOST_DEVICE constexpr bool can_chain() const {
    // mma.sync's square tile has no registers to spare.
    return loop != MainLoop::fma && products >= 4 && !(fragments == 4 && products == 4);
  }
  // That layer's filters come in chunks, of as many products as there are registers for.
  [[nodiscard]] CNNBENCH_HOST_DEVICE constexpr int chained_products() const {
    return fragments == 1 || trades_registers() ? 8 : 4;
  }
  // How many threads its launch bounds leave registers for on a multiprocessor.
  [[nodiscard]] CNNBENCH_HOST_DEVICE constexpr int budgeted_threads(int architecture) const {
    if (loop == MainLoop::wgmma) return accumulators() > 64 ? 384 : (accumulators() > 16 ? 512 : 640);
    // Without cp.async, copies pass through registers.
    const bool is_large = accumulators() > 64 || (accumulators() == 64 && architecture < ampere);
    if (is_large) return 256;
    return accumulators() == 64 && loop == MainLoop::fma ? 384 : 512;
  }
};

inline constexpr int pooled_width = 8;
inline constexpr int most_threads = 256;
inline constexpr int most_stage_vectors = 256;  // of K
inline constexpr int deepest_pipeline = 5;

// The explicit lists that keep the time to compile in bounds.
inline constexpr WarpTile fma_tiles[] = {{MainLoop::fma, 4, 8},
                                         {MainLoop::fma, 4, 4},
                                         {MainLoop::fma, 2, 4},
                                         {MainLoop::fma, 4, 2},
                                         {MainLoop::fma, 2, 2}};
inline constexpr WarpTile tf32_tiles[] = {
    {MainLoop::mma, 4, 4}, {MainLoop::mma, 2, 4}, {MainLoop::mma, 2, 2}};
inline constexpr WarpTile mma_tiles[] = {{MainLoop::mma, 4, 8},
                                         {MainLoop::mma, 4, 4},
                                         {MainLoop::mma, 2, 4},
                                         {MainLoop::mma, 1, 4},
                                         {MainLoop::mma, 4, 2}};
inline constexpr WarpTile wgmma_tiles[] = {
    {MainLoop::wgmma, 2, 16}, {MainLoop::wgmma, 1, 16}, {MainLoop::wgmma, 1, 12},
    {MainLoop::wgmma, 2, 8},  {MainLoop::wgmma, 1, 8},  {MainLoop::wgmma, 2, 4},
    {MainLoop::wgmma, 1, 4},  {MainLoop::wgmma, 4, 2},  {MainLoop::wgmma, 1, 2}};

inline constexpr WarpTile wgmma_tf32_tiles[] = {{MainLoop::wgmma, 2, 16},
                                                {MainLoop::wgmma, 1, 16},
                                                {MainLoop::wgmma, 2, 8},
                                                {MainLoop::wgmma, 1, 8},
                                                {MainLoop::wgmma, 2, 4}};

inline constexpr WarpTile dp4a_tiles[] = {
    {MainLoop::fma, 4, 4}, {MainLoop::fma, 2, 4}, {MainLoop::fma, 4, 2}};
inline constexpr WarpTile mma_int8_tiles[] = {
    {MainLoop::mma, 4, 8}, {MainLoop::mma, 4, 4}, {MainLoop::mma, 2, 4}, {MainLoop::mma, 4, 2}};
inline constexpr WarpTile wgmma_int8_tiles[] = {
    {MainLoop::wgmma, 2, 16}, {MainLoop::wgmma, 1, 16}, {MainLoop::wgmma, 2, 8}, {MainLoop::wgmma, 1, 8},
    {MainLoop::wgmma, 2, 4},  {MainLoop::wgmma, 1, 4},  {MainLoop::wgmma, 4, 2}};

struct Tiling {
  WarpTile warp;
  int row_warps;
  int column_warps;
  // A tile's pixels. The rows of all the batch's images lie one under the other, so that small images fill a
  // tile.
  int tile_width;
  int tile_height;
  int merged_groups;  // that a block takes as one, with zeros for the weights between them
  int stage_vectors;  // of the input's channels
  // Otherwise each tap has stages of its own, which suits a window whose patch would be mostly gaps.
  bool has_taps_in_stage;
  int pipeline;        // stages in shared memory at once
  bool keeps_weights;  // all of a block's, from its first tile on
  int splits;          // of K, between blocks
  int blocks;          // that share the tiles of pixels
  // The rest are wgmma's.
  int tile_images = 1;  // a tile has the same rectangle of each
  int teams = 1;
  int prologue_warps = 0;
  int staged_operands = 0;  // of the epilogue, which come to shared memory during a tile's products

  [[nodiscard]] constexpr int pixels() const { return 16 * warp.fragments * row_warps; }
  [[nodiscard]] CNNBENCH_HOST_DEVICE constexpr int multiplying_warps() const {
    return teams * row_warps * column_warps;
  }
  [[nodiscard]] constexpr int threads() const {
    return 32 * (multiplying_warps() + warp.copying_warps() + prologue_warps);
  }
};

// A chained layer's constants, in shared memory as they are packed: for each chunk, slice of K and two
// products, a vector for each lane; then the bias; then in int8 what a sum of 1 stands for.
struct ChainedLayout {
  unsigned slices;
  unsigned filters;  // in whole chunks
  unsigned bias;
  unsigned bytes;

  ChainedLayout(const Problem& problem, const WarpTile& warp)
      : slices(warp.products / (problem.is_int8() ? 4 : 2)),
        filters(parts_of(problem.chained_filters, 8 * warp.chained_products()) * 8 * warp.chained_products()),
        bias(filters * slices * 2 * layers::vector_bytes),
        bytes(bias + filters * (problem.is_int8() ? 8 : 4)) {}
};

// How a tiling divides the filters and K, which is the order of its packed weights.
struct WeightLayout {
  int tile_filters;
  int slices;  // of merged groups
  int slice_vectors;
  int slice_filters;
  int column_tiles;  // for each slice and phase
  int channel_stages;
  int stages;
  int split_stages;
  int k_vectors;  // of a stage: its taps times its vectors, and an even number
  int weight_stage_bytes;
  int weight_slots;
  int epilogue_bytes;  // each warp's two sums for each of its filters, or a chained layer's constants

  WeightLayout(const Problem& problem, const Tiling& tiling) {
    const int taps = problem.taps();
    tile_filters = 8 * tiling.warp.products * tiling.column_warps;
    slices = parts_of(problem.groups, tiling.merged_groups);
    slice_vectors = parts_of(problem.channels / problem.groups * tiling.merged_groups, problem.lanes());
    slice_filters = problem.filters / problem.groups * tiling.merged_groups;
    column_tiles = parts_of(slice_filters, tile_filters);
    channel_stages = parts_of(slice_vectors, tiling.stage_vectors);
    stages = channel_stages * (tiling.has_taps_in_stage ? 1 : taps);
    split_stages = parts_of(stages, tiling.splits);
    k_vectors = parts_of(tiling.stage_vectors * (tiling.has_taps_in_stage ? taps : 1), 2) * 2;
    weight_stage_bytes = k_vectors * tile_filters * layers::vector_bytes;
    weight_slots = tiling.keeps_weights ? split_stages : tiling.pipeline;
    epilogue_bytes = problem.has_sums ? tiling.teams * tiling.row_warps * tile_filters * 8
                                      : static_cast<int>(ChainedLayout(problem, tiling.warp).bytes);
  }

  [[nodiscard]] int all_column_tiles(const Problem& problem) const {
    return slices * problem.phases() * column_tiles;
  }
  [[nodiscard]] std::int64_t packed_weight_bytes(const Problem& problem) const {
    return std::int64_t{all_column_tiles(problem)} * stages * weight_stage_bytes;
  }
};

// With split K, each tile of the result has a counter after the packed weights, and partial sums in the
// workspace.
inline constexpr int most_split_tiles = 1024;

// After those come a chained layer's constants.
inline std::int64_t chained_offset(const Problem& problem, const Tiling& tiling) {
  return WeightLayout(problem, tiling).packed_weight_bytes(problem) +
         (tiling.splits > 1 ? 4 * most_split_tiles : 0);
}

// All else that follows from a tiling, for the kernel that copies with its own threads.
struct Layout : WeightLayout {
  // The patch. Each image has `image_rows` of them, and with a stride its columns are sorted by their
  // remainder, so that a tap reads neighbours. An odd pitch keeps eight pixels in different banks.
  int row_stride;
  int column_stride;
  int image_rows;
  int patch_height;
  int patch_width;
  int phase_width;
  int pixel_pitch;

  int width;  // of the pixels that the tiles cover
  int height;
  int tiles_across;
  int tiles;
  int tensor_bytes;  // of one tensor's patch
  int patch_bytes;
  int epilogue;  // these two are places in shared memory, after the weights and the patches
  int flag;
  int shared_bytes;

  Layout(const Problem& problem, const Tiling& tiling) : WeightLayout(problem, tiling) {
    const Axis& rows = problem.rows;
    const Axis& columns = problem.columns;
    const bool inner = tiling.has_taps_in_stage;
    row_stride = inner ? rows.stride : 1;
    column_stride = inner ? columns.stride : 1;
    const int row_span = inner ? rows.span() : 1;
    image_rows = (rows.positions - 1) * row_stride + row_span;
    const bool crosses = rows.positions % tiling.tile_height != 0 && !problem.is_pointwise();
    const int crossings = crosses ? parts_of(tiling.tile_height - 1, rows.positions) : 0;
    patch_height =
        (tiling.tile_height - 1) * row_stride + row_span + crossings * std::max(row_span - row_stride, 0);
    patch_width = (tiling.tile_width - 1) * column_stride + (inner ? columns.span() : 1);
    phase_width = parts_of(patch_width, column_stride);
    pixel_pitch = tiling.stage_vectors | 1;

    width = problem.is_pointwise() ? problem.positions() : columns.positions;
    height = problem.is_pointwise() ? 1 : problem.images * rows.positions;
    tiles_across = parts_of(width, tiling.tile_width);
    tiles = tiles_across * parts_of(height, tiling.tile_height);
    tensor_bytes = patch_height * phase_width * column_stride * pixel_pitch * layers::vector_bytes;
    patch_bytes = problem.copied_tensors() * tensor_bytes;
    epilogue = weight_slots * weight_stage_bytes + tiling.pipeline * patch_bytes;
    flag = epilogue + epilogue_bytes;
    shared_bytes = flag + layers::vector_bytes;
  }
};

}  // namespace cnnbench::kernels::implicit_gemm
