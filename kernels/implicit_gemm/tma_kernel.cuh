// One thread starts all the copies, into a ring of slots. A few warps apply the prologue there, if there is
// one. The other warps form teams that take the block's tiles in turn, so that one team's epilogue runs
// beside another's products.
#pragma once

#include "kernels/implicit_gemm/epilogue.cuh"
#include "kernels/implicit_gemm/tma_boxes.cuh"
#include "kernels/implicit_gemm/tma_prologue.cuh"
#include "kernels/tile/wgmma.cuh"

namespace cnnbench::kernels::implicit_gemm {

struct InputMaps {
  TensorMap input;
  TensorMap second;
};

template <class T, int Fragments, int Products, bool Trains>
class TmaBlock {
  static constexpr WarpTile warp_tile{MainLoop::wgmma, Fragments, Products};
  using ItsEpilogue = Epilogue<T, MainLoop::wgmma, Fragments, Products, Trains>;

 public:
  __device__ __forceinline__ explicit TmaBlock(const TmaArguments& arguments)
      : arguments_(arguments),
        tiling_(arguments.task.tiling),
        layout_(arguments.layout),
        stages_(arguments, arguments.layout),
        memory_(aligned_for_tma()) {}

  __device__ __forceinline__ void run(const InputMaps& maps) const {
    // The shuffle tells the compiler that a warp's lanes agree, which wgmma's descriptors need.
    unsigned team = __shfl_sync(whole_warp, warp_index(), 0);
    const unsigned team_warp = arguments_.team_warps.take_from(team);
    // A warp sets up one barrier at a time, so all warps share them.
    const unsigned own = lane_index() * (blockDim.x / warp_size) + warp_index();
    if (own < layout_.barrier_count(tiling_)) barrier(own).init(arrivals_at(own));
    __syncthreads();
    if (!arguments_.task.has_constant_weights) wait_for_earlier_kernels();
    if (team < tiling_.teams) {
      if constexpr (warp_tile.trades_registers()) grow_registers<232>();
      multiply(team, team_warp);
    } else {
      if constexpr (warp_tile.trades_registers()) shrink_registers<40>();
      const int own_thread = threadIdx.x - multiplying_threads();
      if (own_thread == 0) copy(maps);
      if constexpr (sizeof(T) > 1 && !warp_tile.trades_registers()) {
        if (own_thread >= warp_size && tiling_.prologue_warps > 0) apply_prologue(own_thread - warp_size);
      }
    }
  }

 private:
  // Named barriers. `add_splits` has the first.
  static constexpr unsigned among_teams = 2;
  static constexpr unsigned among_prologue_warps = 3;

  [[nodiscard]] __device__ __forceinline__ unsigned multiplying_threads() const {
    return tiling_.multiplying_warps() * warp_size;
  }

  [[nodiscard]] __device__ __forceinline__ unsigned arrivals_at(unsigned index) const {
    if (index < tiling_.pipeline) return arguments_.team_warps.value;
    return index < (1 + tiling_.teams) * tiling_.pipeline ? max(tiling_.prologue_warps, 1) : 1;
  }
  [[nodiscard]] __device__ __forceinline__ Mbarrier barrier(unsigned index) const {
    return {memory_ + (layout_.barriers + index * Mbarrier::bytes)};
  }
  [[nodiscard]] __device__ __forceinline__ Mbarrier emptied(unsigned slot) const { return barrier(slot); }
  // A team counts its own stages. On a slot's barrier it could be two phases ahead, which a parity cannot
  // tell.
  [[nodiscard]] __device__ __forceinline__ Mbarrier filled(unsigned team, const Turn& turn) const {
    return barrier((1 + team) * tiling_.pipeline + turn.index);
  }
  [[nodiscard]] __device__ __forceinline__ Mbarrier landed(const Turn& slot) const {
    return filled(tiling_.teams, slot);
  }
  [[nodiscard]] __device__ __forceinline__ Mbarrier kept(unsigned stage) const {
    return barrier(TmaLayout::slot_barriers(tiling_) + stage);
  }

  [[nodiscard]] __device__ __forceinline__ SharedAddress patch(unsigned slot) const {
    return memory_ + slot * layout_.patch_bytes;
  }
  [[nodiscard]] __device__ __forceinline__ SharedAddress weights(unsigned slot) const {
    return memory_ + (layout_.weights + slot * layout_.weight_stage_bytes);
  }
  [[nodiscard]] __device__ __forceinline__ SharedAddress bias_table() const { return memory_ + layout_.bias; }
  [[nodiscard]] __device__ __forceinline__ unsigned first_vector() const {
    return BlockPart(arguments_).slice * layout_.slice_vectors + stages_.first * tiling_.stage_vectors;
  }

  [[nodiscard]] __device__ __forceinline__ Position origin_of(unsigned tile) const {
    Position origin{arguments_.task.backwards ? layout_.tiles - 1 - tile : tile};
    origin.x = arguments_.tiles_across.take_from(origin.image) * tiling_.tile_width;
    origin.y = arguments_.tiles_down.take_from(origin.image) * tiling_.tile_height;
    origin.image *= tiling_.tile_images;
    return origin;
  }

  __device__ __forceinline__ void copy_weights(unsigned stage, unsigned slot, Mbarrier arrival) const {
    const unsigned bytes = layout_.weight_stage_bytes;
    copy_bytes(weights(slot), stages_.weights + stage * bytes, bytes, arrival);
  }
  __device__ __forceinline__ void keep_weights(unsigned stage) const {
    kept(stage).arrive_and_expect(layout_.weight_stage_bytes);
    copy_weights(stage, stage, kept(stage));
  }

  // Calls `use(tile's origin, stage, slot, the barrier at which its team waits)` in the order of the ring.
  template <class Use>
  __device__ __forceinline__ void for_each_stage(const Use& use) const {
    Turn slot;
    Turn round;  // where each team's count stands before this round of tiles
    unsigned team = 0;
#pragma unroll 1
    for (unsigned tile = blockIdx.y; tile < layout_.tiles; tile += gridDim.y) {
      const Position origin = origin_of(tile);
      Turn turn = round;
#pragma unroll 1
      for (unsigned stage = 0; stage < stages_.count; ++stage) {
        use(origin, stage, slot, filled(team, turn));
        slot.advance(tiling_.pipeline);
        turn.advance(tiling_.pipeline);
      }
      if (++team == tiling_.teams) team = 0, round = turn;
    }
  }

  __device__ __forceinline__ void copy(const InputMaps& maps) const {
    const Problem& problem = arguments_.task.problem;
    prefetch_map(maps.input);
    fence_proxy_async();
    const unsigned all_kept = tiling_.keeps_weights ? stages_.count : 0;
    unsigned next_kept = 0;
#pragma unroll 1
    while (next_kept < min(all_kept, arguments_.early_stages)) keep_weights(next_kept++);
    const unsigned first_channel = first_vector() * layers::lanes<T>;
    wait_for_earlier_kernels();
    for_each_stage([&](const Position& origin, unsigned stage, const Turn& slot, Mbarrier is_ready) {
      const Mbarrier arrival = tiling_.prologue_warps > 0 ? landed(slot) : is_ready;
      const int left = origin.x * problem.columns.stride;
      const int top = origin.y * problem.rows.stride;
      const int channel = first_channel + stage * tiling_.stage_vectors * layers::lanes<T>;
      emptied(slot.index).wait(slot.parity ^ 1U);
      arrival.arrive_and_expect(arguments_.stage_bytes);
#pragma unroll 1
      for (unsigned plane = 0; plane < arguments_.planes; ++plane) {
        const TmaArguments::Corner& corner = arguments_.corners[plane];
        const auto copy_plane = [&](const TensorMap& map, unsigned offset) {
          copy_box(patch(slot.index) + (offset + plane * layout_.plane_bytes), map, channel + corner.channel,
                   left + corner.x, top + corner.y, origin.image, arrival);
        };
        copy_plane(maps.input, 0);
        if (problem.prologue_tensors == 2) copy_plane(maps.second, layout_.tensor_bytes);
      }
      if (all_kept == 0) copy_weights(stage, slot.index, arrival);
      if (next_kept < all_kept) keep_weights(next_kept++);
    });
  }

  __device__ __forceinline__ void apply_prologue(unsigned thread) const {
    const TmaPrologue<T> prologue{
        arguments_,     memory_ + layout_.table,
        first_vector(), static_cast<unsigned>(stages_.count * tiling_.stage_vectors),
        thread,         static_cast<unsigned>(tiling_.prologue_warps * warp_size)};
    prologue.fill_table();
    named_barrier(among_prologue_warps, prologue.threads);
    wait_for_earlier_kernels();
    for_each_stage([&](const Position& origin, unsigned stage, const Turn& slot, Mbarrier is_ready) {
      if (stage == 0 && arguments_.prologue.gate.data != nullptr && arguments_.is_pointwise)
        prologue.prefetch_gate(origin.x);
      prologue.template apply<Trains>(patch(slot.index), stage, origin,
                                      [&] { landed(slot).wait(slot.parity); });
      fence_proxy_async();
      __syncwarp();
      if (lane_index() == 0) is_ready.arrive();
    });
  }

  __device__ __forceinline__ void fill_tables() const {
    const unsigned threads = multiplying_threads();
    if constexpr (ItsEpilogue::may_chain)
      fetch_chained_layer(arguments_, memory_ + layout_.epilogue, threads);
    if (4 * threadIdx.x < layout_.tile_filters) {
      const ItsEpilogue filters(arguments_, 0, 0);
      *(bias_table() + 16 * threadIdx.x) = filters.bias_at(4 * threadIdx.x);
      if (sizeof(T) == 1)
        *(bias_table() + (4 * layout_.tile_filters + 16 * threadIdx.x)) = filters.scales_at(4 * threadIdx.x);
    }
    if constexpr (ItsEpilogue::may_chain) {
      cp_async_commit();
      cp_async_wait<0>();
    }
    named_barrier(among_teams, threads);
  }

  __device__ __forceinline__ void locate(ItsEpilogue& epilogue, unsigned tile, unsigned first_row) const {
    const Position origin = origin_of(tile);
    const unsigned own_row = not_hoisted(first_row + lane_group());
    epilogue.locate(
        origin.x, [&](unsigned fragment, unsigned lower) { return own_row + 64 * fragment + 8 * lower; },
        [&](unsigned row) {
          unsigned image = row / 8 * layout_.block_stride + row % 8;
          const unsigned x = arguments_.patch_width.take_from(image);
          const unsigned y = arguments_.patch_height.take_from(image);
          const bool is_in_tile = (row % 8 < layout_.block_stride) & (x < tiling_.tile_width) &
                                  (y < tiling_.tile_height) & (image < tiling_.tile_images);
          return Position{origin.image + image, origin.y + y, origin.x + x, is_in_tile};
        });
  }

  __device__ __forceinline__ void multiply(unsigned team, unsigned team_warp) const {
    unsigned column_warp = team_warp;
    const unsigned row_warp = arguments_.row_warps.take_from(column_warp);
    const unsigned first_row = row_warp / group_warps * 64 * Fragments;
    const unsigned block_bytes = layout_.block_stride * layout_.pixel_bytes;
    const unsigned team_threads = arguments_.team_warps.value * warp_size;
    const auto pixels = MatrixDescriptor::of_swizzled(patch(0) + first_row / 8 * block_bytes,
                                                      layout_.pixel_bytes, block_bytes);
    const auto filters =
        MatrixDescriptor::of_slices(weights(0) + column_warp * 8 * Products * layers::vector_bytes,
                                    layout_.tile_filters * layers::vector_bytes);
    stages_.prefetch_weights(layout_);
    const ChannelSums channel_sums{arguments_, memory_ + layout_.epilogue};
    if constexpr (Trains) channel_sums.start(8 * Products);
    fill_tables();
    Turn turn;
    unsigned place = team * stages_.count;  // of its next stage, among the block's
#pragma unroll 1
    for (unsigned tile = blockIdx.y + team * gridDim.y; tile < layout_.tiles;
         tile += tiling_.teams * gridDim.y) {
      ItsEpilogue epilogue(arguments_, column_warp, not_hoisted(group_member()));
      AccumulatorsOf<T> sums[Fragments][Products];
      const FilterTable table{bias_table() + 4 * column_warp * 8 * Products, arguments_.tile_filters};
      epilogue.start(sums, table);
      locate(epilogue, tile, first_row + row_warp % group_warps * 16);
      wait_for_earlier_kernels();
      if (arguments_.staged_count > 0) epilogue.stage_operands(channel_sums.memory);
      if (arguments_.awaits_operands) epilogue.prefetch_operands();
      const bool awaits_weights = tiling_.keeps_weights && tile < tiling_.teams * gridDim.y;
      Turn slot{place - arguments_.pipeline.quotient(place) * tiling_.pipeline};
      unsigned last_slot = 0;
      pin(sums);
#pragma unroll 1
      for (unsigned stage = 0; stage < stages_.count; ++stage) {
        if (awaits_weights) kept(stage).wait(0);
        filled(team, turn).wait(turn.parity);
        wgmma_wait();
        if (stage > 0 && lane_index() == 0) emptied(last_slot).arrive();
        with_input_type<T>(arguments_, [&](auto type) {
          start_products<decltype(type)>(
              sums, pixels + slot.index * (layout_.patch_bytes / 16U), block_bytes / 2,
              filters + (tiling_.keeps_weights ? stage : slot.index) * (layout_.weight_stage_bytes / 16U));
        });
        last_slot = slot.index;
        slot.advance(tiling_.pipeline);
        turn.advance(tiling_.pipeline);
      }
      wgmma_wait();
      pin(sums);
      if (lane_index() == 0) emptied(last_slot).arrive();
      if (tile + tiling_.teams * gridDim.y >= layout_.tiles) let_next_kernel_start();
      place += tiling_.teams * stages_.count;
      // A split has one team, and the flag follows the barriers.
      if (gridDim.z > 1 &&
          !add_splits(sums, arguments_, tile, team_threads, barrier(layout_.barrier_count(tiling_)).place)) {
        if (Trains && arguments_.task.problem.has_sums) return;
        continue;
      }
      epilogue.finish(sums, table, channel_sums.memory);
    }
    if constexpr (Trains) channel_sums.finish(8 * Products, among_teams, multiplying_threads());
  }

  template <class Input>
  __device__ __forceinline__ void start_products(AccumulatorsOf<T> (&sums)[Fragments][Products],
                                                 MatrixDescriptor pixels, unsigned fragment_vectors,
                                                 MatrixDescriptor filters) const {
    const int pairs = layout_.k_vectors / 2;
    int pair = 0;
    const auto start_some = [&](auto count) {
      wgmma_fence();
#pragma unroll
      for (int i = 0; i < decltype(count)::value; ++i, ++pair, filters = filters + 2 * layout_.tile_filters) {
#pragma unroll
        for (int fragment = 0; fragment < Fragments; ++fragment)
          wgmma<Input>(sums[fragment], pixels + (arguments_.offsets[pair] + fragment * fragment_vectors),
                       filters);
      }
      wgmma_commit();
    };
    // A 3x3 window's pairs come in nines.
#pragma unroll 1
    while (pair + 9 <= pairs) start_some(std::integral_constant<int, 9>{});
#pragma unroll 1
    while (pair + 4 <= pairs) start_some(std::integral_constant<int, 4>{});
#pragma unroll 1
    while (pair < pairs) start_some(std::integral_constant<int, 1>{});
  }

  const TmaArguments& arguments_;
  const Tiling& tiling_;
  const TmaLayout& layout_;
  BlockStages stages_;
  SharedAddress memory_;
};

template <class T, int Fragments, int Products, bool Trains>
__global__ void __launch_bounds__(WarpTile{MainLoop::wgmma, Fragments, Products}.budgeted_threads(hopper), 1)
    tma_kernel(const CNNBENCH_GRID_CONSTANT InputMaps maps,
               const CNNBENCH_GRID_CONSTANT TmaArguments arguments) {
  if constexpr (is_built_for_wgmma) TmaBlock<T, Fragments, Products, Trains>(arguments).run(maps);
}

template <class T, const auto& Tiles>
void launch_wgmma(const TmaArguments& arguments, cudaStream_t stream) {
  static_assert(sizeof(InputMaps) + sizeof(TmaArguments) <= most_argument_bytes);
  const Task& task = arguments.task;
  const Problem& problem = task.problem;
  const TmaLayout& layout = arguments.layout;
  const auto map_of = [&](const void* data, int pitch) {
    TensorBoxes boxes =
        boxes_of(problem, {data, pitch, problem.channels, problem.columns.extent, problem.rows.extent},
                 {layout.pixel_bytes / layers::element_bytes(problem.element), layout.columns.extent,
                  layout.rows.extent, task.tiling.tile_images},
                 true);
    boxes.rounds_to_tf32 = problem.element == Element::f32 && problem.prologue_tensors == 0;
    return tensor_map(boxes);
  };
  InputMaps maps{map_of(task.input, task.input_pitch)};
  if (task.second.data != nullptr) maps.second = map_of(task.second.data, task.second.pixel_stride);
  with_warp_tile<Tiles>(task.tiling.warp, [&](auto fragments, auto products) {
    constexpr WarpTile tile{MainLoop::wgmma, fragments(), products()};
    with_task<T>(arguments.trains, [&](auto trains) {
      launch_early(tma_kernel<T, tile.fragments, tile.products, trains()>,
                   grid_of(task, layout, layout.tiles), task.tiling.threads(), task.shared_bytes, stream,
                   maps, arguments);
    });
  });
}

}  // namespace cnnbench::kernels::implicit_gemm
