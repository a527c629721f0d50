// A block keeps to its filters, and goes through its share of the tiles. Its copies run on from one tile into
// the next, so a layer that memory bounds is never without loads in flight.
#pragma once

#include "kernels/implicit_gemm/epilogue.cuh"
#include "kernels/implicit_gemm/loader.cuh"
#include "kernels/implicit_gemm/main_loops.cuh"

namespace cnnbench::kernels::implicit_gemm {

template <class Loop, bool Trains>
class Block {
  using T = typename Loop::Type;

 public:
  __device__ __forceinline__ explicit Block(const Arguments& arguments)
      : arguments_(arguments), layout_(arguments.layout), stages_(arguments, layout_) {}

  __device__ __forceinline__ void run() {
    const Tiling& tiling = arguments_.task.tiling;
    const int stages = stages_.count;
    unsigned column_warp = warp_index();
    const unsigned first_row = 16 * Loop::tile.fragments * arguments_.row_warps.take_from(column_warp);
    Cursor arriving{static_cast<int>(blockIdx.y)};
    Cursor in_use = arriving;
    stages_.prefetch_weights(layout_);
    const ChannelSums channel_sums{arguments_, SharedAddress::of_vector(0) + layout_.epilogue};
    if constexpr (Trains) channel_sums.start(8 * Loop::tile.products);
    // These arrive with the first stage.
    if constexpr (ItsEpilogue::may_chain) fetch_chained_layer(arguments_, channel_sums.memory, blockDim.x);
    wait_for_earlier_kernels();
    // The first rounds only fill the pipeline. A single slot is filled in a round of its own after each use,
    // and the epilogue and the other blocks cover the wait.
    const bool has_one_slot = tiling.pipeline == 1;
    int rounds_to_fill = max(tiling.pipeline - 1, 1);
    while (in_use.tile < layout_.tiles) {
      const int tile = in_use.tile;
      unsigned rows[Loop::addresses];
      find_rows(rows, tile, not_hoisted(first_row));
      AccumulatorsOf<T> sums[Loop::tile.fragments][Loop::tile.products];
      ItsEpilogue epilogue(arguments_, column_warp, not_hoisted(Loop::column_lane()));
      if (arguments_.operand_count > 0) {
        locate(epilogue, tile, first_row);
        epilogue.prefetch_operands();
      }
      epilogue.start(sums, epilogue);
#pragma unroll 1
      while (in_use.tile == tile || rounds_to_fill > 0) {
        if (rounds_to_fill == 0) finish_copies(in_use);
        if (rounds_to_fill > 0 || !has_one_slot) {
          start_copies(arriving);
          advance(arriving, stages);
        }
        if (rounds_to_fill > 0) {
          --rounds_to_fill;
          continue;
        }
        with_input_type<T>(arguments_, [&](auto type) {
          Loop::template multiply<decltype(type)>(
              sums, arguments_, rows, patch_of(in_use),
              weights_of(in_use) + column_warp * 8 * Loop::tile.products * layers::vector_bytes);
        });
        advance(in_use, stages);
        if (has_one_slot && in_use.tile < layout_.tiles) {
          __syncthreads();
          rounds_to_fill = 1;
        }
      }
      if (in_use.tile >= layout_.tiles) let_next_kernel_start();
      if (gridDim.z > 1 &&
          !add_splits(sums, arguments_, tile, blockDim.x, SharedAddress::of_vector(0) + layout_.flag)) {
        if (Trains && arguments_.task.problem.has_sums) return;
        continue;
      }
      locate(epilogue, tile, first_row);
      epilogue.finish(sums, epilogue, channel_sums.memory);
    }
    if constexpr (Trains) channel_sums.finish(8 * Loop::tile.products, 1, blockDim.x);
  }

 private:
  using ItsEpilogue =
      Epilogue<T, Loop::tile.loop, Loop::tile.fragments, Loop::tile.products, Trains, Loop::row_lanes>;

  __device__ __forceinline__ void locate(ItsEpilogue& epilogue, int tile, unsigned first_row) const {
    const TileOrigin origin(arguments_, static_cast<int>(not_hoisted(tile)));
    const unsigned own_row = not_hoisted(first_row + Loop::row_lane());
    epilogue.locate(
        origin.column, [&](unsigned fragment, unsigned lower) { return own_row + 16 * fragment + 8 * lower; },
        [&](unsigned down) {
          const unsigned x = origin.column + arguments_.tile_width.take_from(down);
          unsigned image = origin.row + down;
          const unsigned y = arguments_.row_positions.take_from(image);
          return Position{image, y, x, down < arguments_.task.tiling.tile_height};
        });
  }

  struct Cursor {
    int tile;
    int stage = 0;  // of the block's own
    int slot = 0;   // in the pipeline
  };

  __device__ __forceinline__ void advance(Cursor& cursor, int stages) const {
    if (++cursor.slot == arguments_.task.tiling.pipeline) cursor.slot = 0;
    if (++cursor.stage < stages) return;
    cursor.stage = 0;
    cursor.tile += static_cast<int>(gridDim.y);
  }

  [[nodiscard]] __device__ __forceinline__ SharedAddress weights_of(const Cursor& cursor) const {
    return SharedAddress::of_vector(0) +
           (arguments_.task.tiling.keeps_weights ? cursor.stage : cursor.slot) * layout_.weight_stage_bytes;
  }
  [[nodiscard]] __device__ __forceinline__ SharedAddress patch_of(const Cursor& cursor) const {
    return SharedAddress::of_vector(0) +
           (layout_.weight_slots * layout_.weight_stage_bytes + cursor.slot * layout_.patch_bytes);
  }

  // A warp takes four neighbouring runs of 32 vectors, whose distances then need no instructions.
  __device__ __forceinline__ void copy_weights(const Cursor& cursor) const {
    const int vectors = static_cast<unsigned>(layout_.weight_stage_bytes) / layers::vector_bytes;
    const unsigned thread = not_hoisted(threadIdx.x);
#pragma unroll 1
    for (int first = 4 * thread - 3 * (thread % 32); first < vectors; first += 4 * blockDim.x) {
      const SharedAddress to = weights_of(cursor) + first * layers::vector_bytes;
      const uint4* from = reinterpret_cast<const uint4*>(stages_.weights) +
                          static_cast<unsigned>(cursor.stage * vectors + first);
#pragma unroll
      for (int i = 0; i < 128; i += 32)
        cp_async_if(i < vectors - first, to + i * layers::vector_bytes, from, i, true);
    }
  }

  __device__ __forceinline__ void start_copies(const Cursor& cursor) const {
    if (cursor.tile < layout_.tiles) {
      if (!arguments_.task.tiling.keeps_weights || cursor.tile == static_cast<int>(blockIdx.y))
        copy_weights(cursor);
      PatchLoader<T>(arguments_, cursor.tile, stages_.first + cursor.stage, patch_of(cursor))
          .template start_copies<(Loop::tile.accumulators() <= 32 ? 3 : 1)>();
    }
    cp_async_commit();
  }

  // After the barrier every warp has this stage, and is done with the one before, whose slot is filled next.
  __device__ __forceinline__ void finish_copies(const Cursor& cursor) const {
    const auto arrival = [&] { cp_async_wait_for_stage(arguments_.task.tiling.pipeline); };
    if (arguments_.task.problem.prologue_tensors == 0) {
      arrival();
    } else {
      PatchLoader<T>(arguments_, cursor.tile, stages_.first + cursor.stage, patch_of(cursor))
          .template apply_prologue<Trains>(arrival);
    }
    __syncthreads();
  }

  // Where in a patch this lane's pixels have their first tap, in bytes. Those beyond the tile repeat its
  // first.
  __device__ __forceinline__ void find_rows(unsigned (&rows)[Loop::addresses], int tile,
                                            unsigned first_row) const {
    const TileOrigin origin(arguments_, tile);
    const unsigned top = patch_row(arguments_, origin.row);
#pragma unroll
    for (int i = 0; i < Loop::addresses; ++i) {
      unsigned down = first_row + Loop::addressed_row(i);
      const unsigned across = arguments_.tile_width.take_from(down);
      const unsigned row =
          down < arguments_.task.tiling.tile_height ? patch_row(arguments_, origin.row + down) - top : 0;
      rows[i] = (row * arguments_.row_pitch + across) * layout_.pixel_pitch * layers::vector_bytes;
    }
  }

  const Arguments& arguments_;
  const Layout& layout_;
  BlockStages stages_;
};

template <class Loop, bool Trains>
__global__ void __launch_bounds__(Loop::tile.budgeted_threads(target_architecture), 1)
    implicit_gemm_kernel(const CNNBENCH_GRID_CONSTANT Arguments arguments) {
  if constexpr (target_architecture >= Loop::oldest_architecture) Block<Loop, Trains>(arguments).run();
}

// Launches the kernel of the tiling's warp tile, which is one of `Tiles`.
template <template <int, int> class Loop, const auto& Tiles>
void launch_one_of(const Arguments& arguments, cudaStream_t stream) {
  const Task& task = arguments.task;
  with_warp_tile<Tiles>(task.tiling.warp, [&](auto fragments, auto products) {
    using ItsLoop = Loop<fragments(), products()>;
    with_task<typename ItsLoop::Type>(arguments.trains, [&](auto trains) {
      launch_early(implicit_gemm_kernel<ItsLoop, trains()>,
                   grid_of(task, arguments.layout, arguments.layout.tiles), task.tiling.threads(),
                   task.shared_bytes, stream, arguments);
    });
  });
}

}  // namespace cnnbench::kernels::implicit_gemm
