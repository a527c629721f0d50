// Hopper's form of the general convolution. TMA brings the patch, and wgmma reads each tap's pixels where
// they lie in it. Plain C++.
//
// wgmma takes its rows in blocks of eight neighbours, at even distances. A tile up to eight pixels wide has a
// block for each row of its patch. A wider one runs straight through the patch, and drops what it makes of
// the halo.
#pragma once

#include "kernels/implicit_gemm/problem.h"

namespace cnnbench::kernels::implicit_gemm {

inline constexpr int group_warps = 4;
inline constexpr int chunk_vectors = 8;
inline constexpr int prologue_rows = 3;  // pixels that a thread of the prologue takes at once
inline constexpr int most_planes = 16;
inline constexpr int longest_box = 256;
inline constexpr int deepest_ring = 16;
inline constexpr int most_kept_stages = 64;

// With a stride, the pixels of each remainder are a plane of their own, so that a tap reads neighbours.
struct PlaneAxis {
  int planes;
  int extent;

  constexpr PlaneAxis(const Axis& axis, int tile_extent)
      : planes(std::min(axis.stride, axis.span())), extent(tile_extent + (axis.span() - 1) / axis.stride) {}
};

struct TmaLayout : WeightLayout {
  static constexpr int alignment = 1024;  // at which the widest swizzle repeats

  PlaneAxis rows;
  PlaneAxis columns;
  int chunks;  // of 128 bytes, where a stage of one tap has more channels; each is a plane too
  int pixel_bytes;
  int block_stride;  // in pixels
  int box_bytes;
  int plane_bytes;
  int tensor_bytes;  // of one tensor's planes
  int patch_bytes;
  int tiles_across;
  int tiles_down;
  int tiles;

  // Places in shared memory, after the ring of patches.
  int weights;
  int bias;      // and in int8 the scales after it
  int table;     // the prologue's shifts, and its scales for each tensor
  int epilogue;  // and its staged operands after it
  int barriers;
  int shared_bytes;

  TmaLayout(const Problem& problem, const Tiling& tiling)
      : WeightLayout(problem, tiling),
        rows(problem.rows, tiling.tile_height),
        columns(problem.columns, tiling.tile_width) {
    chunks = parts_of(tiling.stage_vectors, chunk_vectors);
    pixel_bytes = tiling.stage_vectors / chunks * layers::vector_bytes;
    block_stride = tiling.tile_width <= 8 && !problem.is_pointwise() ? columns.extent : 8;
    box_bytes = tiling.tile_images * rows.extent * columns.extent * pixel_bytes;
    plane_bytes = parts_of(box_bytes, alignment) * alignment;
    tensor_bytes = planes() * plane_bytes;
    patch_bytes = problem.copied_tensors() * tensor_bytes;
    const bool is_flat = problem.is_pointwise();
    tiles_across = parts_of(is_flat ? problem.positions() : problem.columns.positions, tiling.tile_width);
    tiles_down = is_flat ? 1 : parts_of(problem.rows.positions, tiling.tile_height);
    tiles = tiles_across * tiles_down * (is_flat ? 1 : parts_of(problem.images, tiling.tile_images));

    weights = tiling.pipeline * patch_bytes;
    bias = weights + weight_slots * weight_stage_bytes;
    table = bias + (problem.is_int8() ? 8 : 4) * tile_filters;
    const int arrays = problem.prologue_tensors > 0 ? 1 + problem.prologue_tensors : 0;
    epilogue = table + arrays * split_stages * tiling.stage_vectors * problem.lanes() * 4;
    const int staged_bytes = tiling.staged_operands * tiling.teams * tiling.pixels() * tile_filters *
                             layers::element_bytes(problem.element);
    barriers = epilogue + epilogue_bytes + staged_bytes;
    // The rows that are dropped may lie beyond the patch, but not beyond the block's memory.
    const int last_tap =
        (rows.extent - tiling.tile_height) * columns.extent + columns.extent - tiling.tile_width;
    const int reach = (tiling.pixels() / 8 * block_stride + last_tap) * pixel_bytes;
    shared_bytes =
        alignment + std::max(barriers + 8 * (barrier_count(tiling) + 1), weights - plane_bytes + reach);
  }

  [[nodiscard]] int planes() const { return rows.planes * columns.planes * chunks; }

  // Each slot has one that says it is empty, one for each team that says it is full, and before a prologue
  // one that says its copies have landed. Kept weights have one for each stage.
  [[nodiscard]] CNNBENCH_HOST_DEVICE static int slot_barriers(const Tiling& tiling) {
    return (1 + tiling.teams + (tiling.prologue_warps > 0 ? 1 : 0)) * tiling.pipeline;
  }
  [[nodiscard]] CNNBENCH_HOST_DEVICE int barrier_count(const Tiling& tiling) const {
    return slot_barriers(tiling) + (tiling.keeps_weights ? split_stages : 0);
  }

  // Whether its warps have rows for all of the tile's pixels.
  [[nodiscard]] bool covers(const Tiling& tiling) const {
    const int patch_rows = (tiling.tile_images - 1) * rows.extent + tiling.tile_height;
    const int row_length = block_stride == columns.extent && tiling.tile_width <= 8 ? 8 : columns.extent;
    return (patch_rows - 1) * row_length + tiling.tile_width <= tiling.pixels();
  }
};

}  // namespace cnnbench::kernels::implicit_gemm
