// What both kernels need to find their place in the problem, and to be launched.
#pragma once

#include <iterator>
#include <stdexcept>

#include "kernels/implicit_gemm/arguments.h"
#include "kernels/steps/pixel_vectors.cuh"
#include "kernels/tile/access.cuh"
#include "kernels/tile/dependent_launch.cuh"

namespace cnnbench::kernels::implicit_gemm {

// Which filters a block makes.
struct BlockPart {
  unsigned column_tile;
  unsigned phase;
  unsigned slice;

  __device__ __forceinline__ explicit BlockPart(const Common& arguments) : slice(blockIdx.x) {
    column_tile = arguments.column_tiles.take_from(slice);
    phase = arguments.phases.take_from(slice);
  }

  [[nodiscard]] __device__ __forceinline__ unsigned first_filter(const Common& arguments) const {
    return slice * arguments.slice_filters + column_tile * arguments.tile_filters;
  }
  // Of its slice.
  [[nodiscard]] __device__ __forceinline__ unsigned end_filter(const Common& arguments) const {
    return min((slice + 1) * arguments.slice_filters, static_cast<unsigned>(arguments.task.problem.filters));
  }
  // Of the blocks that apply the prologue to the same input, one stores the results.
  [[nodiscard]] __device__ __forceinline__ bool stores_input() const { return (column_tile | phase) == 0; }
};

// A block's stages of K, and their packed weights.
struct BlockStages {
  int first;
  int count;
  const char* weights;

  __device__ __forceinline__ BlockStages(const Common& arguments, const WeightLayout& layout)
      : first(static_cast<int>(blockIdx.z) * layout.split_stages),
        count(min(layout.split_stages, layout.stages - first)),
        weights(static_cast<const char*>(arguments.task.packed_weights) +
                std::uint64_t{blockIdx.x * layout.stages + first} *
                    static_cast<unsigned>(layout.weight_stage_bytes)) {}

  // They are on their way from memory while the kernel before this one ends.
  __device__ __forceinline__ void prefetch_weights(const WeightLayout& layout) const {
    prefetch_share(weights, count * layout.weight_stage_bytes, blockIdx.y, gridDim.y);
  }
};

// Calls `use` with a value of the input's type. One kernel takes signed and unsigned bytes, and only its
// products differ.
template <class T, class Use>
__device__ __forceinline__ void with_input_type(const Common& arguments, const Use& use) {
  if constexpr (sizeof(T) == 1) {
    if (arguments.task.problem.element == Element::s8) return use(std::int8_t{});
  }
  use(T{});
}

inline dim3 grid_of(const Task& task, const WeightLayout& layout, int tiles) {
  return dim3(layout.all_column_tiles(task.problem), std::min(task.tiling.blocks, tiles),
              divide_up(layout.stages, layout.split_stages));
}

// Calls `use` with `trains` as a constant. Inference has kernels of its own, since the steps of training
// double a kernel's code and take registers.
template <class T, class Use>
void with_task(bool trains, const Use& use) {
  if constexpr (sizeof(T) > 1) {
    if (trains) return use(std::true_type{});
  }
  use(std::false_type{});
}

// Calls `use(fragments, products)`, as integral constants, for the one of `Tiles` that is `wanted`.
template <const auto& Tiles, std::size_t Index = 0, class Use>
void with_warp_tile(const WarpTile& wanted, const Use& use) {
  if constexpr (Index < std::size(Tiles)) {
    constexpr WarpTile tile = Tiles[Index];
    if (wanted.fragments != tile.fragments || wanted.products != tile.products)
      return with_warp_tile<Tiles, Index + 1>(wanted, use);
    use(std::integral_constant<int, tile.fragments>{}, std::integral_constant<int, tile.products>{});
  } else {
    throw std::logic_error("a warp tile that no kernel is compiled for");
  }
}

}  // namespace cnnbench::kernels::implicit_gemm
