// The general convolution's weight gradient, as a GEMM whose M is the filters, whose N is the window's taps
// times the channels, and whose K is the output's pixels. Plain C++.
//
// K is long and the result is small, so many blocks share each tile's K. Each leaves its accumulators in the
// workspace as they are, and a second kernel adds those up in a fixed order.
#pragma once

#include "kernels/implicit_gemm/tma_layout.h"

namespace cnnbench::kernels::implicit_gemm {

// Here a warp makes `fragments` times 16 filters by `products` times 8 columns.
inline constexpr WarpTile fma_gradient_tiles[] = {
    {MainLoop::fma, 4, 8}, {MainLoop::fma, 4, 4}, {MainLoop::fma, 2, 4}};
inline constexpr WarpTile mma_gradient_tiles[] = {
    {MainLoop::mma, 4, 8}, {MainLoop::mma, 4, 4}, {MainLoop::mma, 2, 4}};
inline constexpr WarpTile wgmma_gradient_tiles[] = {{MainLoop::wgmma, 1, 32},
                                                    {MainLoop::wgmma, 1, 24},
                                                    {MainLoop::wgmma, 1, 16},
                                                    {MainLoop::wgmma, 1, 12},
                                                    {MainLoop::wgmma, 1, 8}};

// With no epilogue, wgmma needs few registers beside its accumulators.
CNNBENCH_HOST_DEVICE constexpr int gradient_threads(const WarpTile& warp, int architecture) {
  if (warp.loop != MainLoop::wgmma) return warp.budgeted_threads(architecture);
  return warp.products > 24 ? 384 : (warp.products > 16 ? 512 : 640);
}

struct GradientTiling {
  WarpTile warp;
  int row_warps;
  int column_warps;  // for wgmma, each takes one row of the window
  int merged_groups;
  int pipeline;
  int splits;
  // A stage's pixels. Only wgmma has a box of them, and its width is a multiple of eight.
  int width;
  int height = 1;
  int images = 1;
  int box_channels = 0;  // of the input, in one of TMA's rows

  [[nodiscard]] constexpr int warps() const { return row_warps * column_warps; }
  [[nodiscard]] constexpr int threads() const {
    return 32 * (warps() + (warp.loop == MainLoop::wgmma ? 1 : 0));
  }
  [[nodiscard]] constexpr int pixels() const { return width * height * images; }
};

inline constexpr int gradient_stage_pixels = 16;  // a stage has a multiple of these
inline constexpr int most_gradient_stage_pixels = 256;

// From one pixel to the next of a chunk of eight vectors, so that a warp's loads fall in different banks.
CNNBENCH_HOST_DEVICE constexpr int gradient_pitch(MainLoop loop, int lanes) {
  return layers::vector_bytes * (loop == MainLoop::fma ? 8 : (lanes == 4 ? 10 : 9));
}

struct GradientLayout {
  int slices;  // of merged groups
  int slice_filters;
  int slice_channels;
  int tile_filters;
  int tile_columns;
  // The columns are in this order: chunk of channels, row of the window, tap of that row, channel of the
  // chunk. Those beyond the window or the slice are dropped.
  int chunk_channels;
  int row_taps;
  int filter_tiles;
  int column_tiles;
  int stages;

  // A stage has planes of the output's gradient, and planes of the input. With wgmma the input's come first.
  int filter_planes;
  int filter_plane_bytes;
  int input_planes;
  int input_plane_bytes;
  int stage_bytes;
  int shared_bytes;

  // These are wgmma's. Without a stride, all taps read one patch. Otherwise each has a plane.
  bool shares_patch = false;
  int patch_width = 0;
  int patch_height = 0;
  int stages_across = 1;
  int stages_down = 1;

  GradientLayout(const Problem& problem, const GradientTiling& tiling)
      : slices(parts_of(problem.groups, tiling.merged_groups)),
        slice_filters(problem.filters / problem.groups * tiling.merged_groups),
        slice_channels(problem.channels / problem.groups * tiling.merged_groups),
        tile_filters(16 * tiling.warp.fragments * tiling.row_warps),
        tile_columns(8 * tiling.warp.products * tiling.column_warps),
        chunk_channels(slice_channels),
        row_taps(problem.columns.size),
        filter_tiles(parts_of(slice_filters, tile_filters)),
        stages(parts_of(problem.positions(), tiling.width)),
        filter_planes(parts_of(tile_filters, chunk_vectors * problem.lanes())),
        filter_plane_bytes(tiling.width * gradient_pitch(tiling.warp.loop, problem.lanes())),
        input_planes(parts_of(tile_columns, chunk_vectors * problem.lanes())),
        input_plane_bytes(filter_plane_bytes) {
    const bool has_boxes = tiling.warp.loop == MainLoop::wgmma;
    if (has_boxes) lay_out_boxes(problem, tiling);
    column_tiles =
        parts_of(parts_of(slice_channels, chunk_channels) * problem.rows.size * row_taps * chunk_channels,
                 tile_columns);
    stage_bytes = filter_planes * filter_plane_bytes + input_planes * input_plane_bytes;
    // After the stages come TMA's barriers, or a table that has each vector's tap.
    shared_bytes = tiling.pipeline * stage_bytes +
                   (has_boxes ? TmaLayout::alignment + 16 * tiling.pipeline + overhang(problem, tiling)
                              : input_planes * chunk_vectors * 8);
  }

  [[nodiscard]] int tiles() const { return slices * filter_tiles * column_tiles; }
  [[nodiscard]] std::int64_t workspace_bytes(const GradientTiling& tiling) const {
    return std::int64_t{4} * tiling.splits * tiles() * tile_filters * tile_columns;
  }

  // From the channels of one of a warpgroup's boxes to those of its next.
  [[nodiscard]] int box_distance(const Problem& problem, const GradientTiling& tiling) const {
    return shares_patch ? problem.columns.dilation * tiling.box_channels * 2 : input_plane_bytes;
  }

 private:
  // How far wgmma may read beyond a stage. The dropped columns read on past the input's planes. And
  // compute-sanitizer takes each operand to be dense, though the taps of a patch overlap.
  [[nodiscard]] int overhang(const Problem& problem, const GradientTiling& tiling) const {
    const int columns = 8 * tiling.warp.products;
    const int spare_boxes =
        columns / tiling.box_channels - (problem.taps() > 1 ? problem.columns.size : input_planes);
    const int past_input =
        std::max(spare_boxes * box_distance(problem, tiling), 2 * gradient_stage_pixels * columns);
    return std::max(past_input - filter_planes * filter_plane_bytes, 0);
  }

  void lay_out_boxes(const Problem& problem, const GradientTiling& tiling) {
    const int boxes = 8 * tiling.warp.products / tiling.box_channels;
    const bool has_window = problem.taps() > 1;
    chunk_channels = has_window ? tiling.box_channels : 8 * tiling.warp.products;
    row_taps = has_window ? boxes : 1;
    shares_patch = has_window && problem.rows.stride == 1 && problem.columns.stride == 1;
    patch_width = tiling.width + (shares_patch ? problem.columns.span() - 1 : 0);
    patch_height = tiling.height + (shares_patch ? (tiling.column_warps - 1) * problem.rows.dilation : 0);
    input_planes = has_window ? (shares_patch ? 1 : tiling.column_warps * problem.columns.size)
                              : std::min(boxes, parts_of(slice_channels, tiling.box_channels));
    filter_plane_bytes = tiling.pixels() * chunk_vectors * layers::vector_bytes;
    input_plane_bytes =
        TmaLayout::alignment *
        parts_of(patch_width * patch_height * tiling.images * tiling.box_channels * 2, TmaLayout::alignment);
    stages_across = stages;
    if (problem.is_pointwise()) return;
    stages_across = parts_of(problem.columns.positions, tiling.width);
    stages_down = parts_of(problem.rows.positions, tiling.height);
    stages = stages_across * stages_down * parts_of(problem.images, tiling.images);
  }
};

}  // namespace cnnbench::kernels::implicit_gemm
