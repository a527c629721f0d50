// The order of packed weights is: tile of filters, stage, vector of K, and a vector for each filter.
#pragma once

#include "kernels/implicit_gemm/problem.h"
#include "kernels/layers/vector.cuh"
#include "kernels/tile/divisor.h"

namespace cnnbench::kernels::implicit_gemm {

// A weight as the kernel sees it, which for a data gradient is mirrored.
struct PackedWeight {
  int filter;
  int channel;
  int y;  // these two are taps of the weights as they are held
  int x;
  bool exists;
};

// A lane's accumulators are two neighbouring columns of each product. With the filters in this order, those
// of a few products make up one vector of the output, which the lane stores without passing through shared
// memory.
__device__ __forceinline__ int filter_of_column(int column, int products, int lanes) {
  const int width = min(8 * products, 4 * lanes);
  const int within = column & (width - 1);
  return column - within + within % 8 / 2 * (width / 4) + within / 8 * 2 + within % 2;
}

// Where a lane's results are its part of the next layer's A, the channel at this lane of a vector of K.
__device__ __forceinline__ int chained_channel(int k_vector, int lane, int products, int lanes) {
  const int in_a_word = lanes / 4;
  const int own = k_vector * in_a_word + lane % in_a_word;  // a lane has two from each product
  return filter_of_column(own / 2 * 8 + lane / in_a_word * 2 + own % 2, products, lanes);
}

struct Packing {
  Problem problem;
  Tiling tiling;
  WeightLayout layout;
  Divisor tile_filters;
  Divisor k_vectors;
  Divisor stages;
  Divisor column_tiles;
  Divisor column_phases;
  Divisor row_phases;
  Divisor stage_vectors;
  Divisor channel_stages;
  Divisor window_width;
  Divisor group_channels;
  Divisor group_filters;

  Packing(const Problem& its_problem, const Tiling& its_tiling)
      : problem(its_problem),
        tiling(its_tiling),
        layout(problem, tiling),
        tile_filters(layout.tile_filters),
        k_vectors(layout.k_vectors),
        stages(layout.stages),
        column_tiles(layout.column_tiles),
        column_phases(problem.columns.phases),
        row_phases(problem.rows.phases),
        stage_vectors(tiling.stage_vectors),
        channel_stages(layout.channel_stages),
        window_width(problem.columns.size),
        group_channels(problem.channels / problem.groups),
        group_filters(problem.filters / problem.groups) {}

  [[nodiscard]] unsigned vectors() const {
    return static_cast<unsigned>(layout.packed_weight_bytes(problem) / layers::vector_bytes);
  }

  // Value `lane` of the packed vector `index`.
  template <int Lanes>
  [[nodiscard]] __device__ __forceinline__ PackedWeight at(unsigned index, int lane) const {
    int column = tile_filters.take_from(index);
    unsigned tap = k_vectors.take_from(index);
    unsigned stage = stages.take_from(index);
    const int first_filter = column_tiles.take_from(index) * layout.tile_filters;
    const int column_phase = column_phases.take_from(index);
    const int row_phase = row_phases.take_from(index);
    const int slice = static_cast<int>(index);
    if (tiling.warp.loop == MainLoop::fma) {
      // Each sixteen vectors are transposed word by word: see FmaLoop.
      constexpr int in_a_word = Lanes / 4;
      const int word = (lane / in_a_word) ^ 1;
      lane = column % 16 / 4 * in_a_word + lane % in_a_word;
      column = column / 16 * 16 + word / 2 * 8 + column % 4 * 2 + word % 2;
    }
    int own_vector = stage_vectors.take_from(tap);
    own_vector += channel_stages.take_from(stage) * tiling.stage_vectors;
    const bool is_in_stage = tap < (tiling.has_taps_in_stage ? problem.rows.size * problem.columns.size : 1);
    tap += stage;
    const int own_filter = first_filter + filter_of_column(column, tiling.warp.products, Lanes);
    PackedWeight weight{slice * layout.slice_filters + own_filter,
                        (slice * layout.slice_vectors + own_vector) * Lanes + lane};
    weight.x = held_tap(problem.columns, window_width.take_from(tap), column_phase);
    weight.y = held_tap(problem.rows, tap, row_phase);
    weight.exists = is_in_stage && own_vector < layout.slice_vectors && own_filter < layout.slice_filters &&
                    weight.filter < problem.filters && weight.y < problem.rows.weight_taps &&
                    weight.x < problem.columns.weight_taps &&
                    group_channels.quotient(weight.channel) == group_filters.quotient(weight.filter);
    return weight;
  }

  // In KRSC weights of so many taps.
  [[nodiscard]] __device__ __forceinline__ std::int64_t held_index(const PackedWeight& weight, int tap,
                                                                   int taps) const {
    unsigned group = problem.is_data_gradient ? weight.filter : weight.channel;
    const Divisor& inner = problem.is_data_gradient ? group_filters : group_channels;
    const std::int64_t outer = problem.is_data_gradient ? weight.channel : weight.filter;
    return (outer * taps + tap) * inner.value + inner.take_from(group);
  }

  // With split K, the counters after the weights start at zero.
  __device__ __forceinline__ void clear_counters(uint4* end) const {
    for (std::int64_t index = grid_thread(); tiling.splits > 1 && index < most_split_tiles;
         index += grid_threads())
      reinterpret_cast<unsigned*>(end)[index] = 0;
  }

 private:
  // It may lie beyond them.
  [[nodiscard]] __device__ __forceinline__ int held_tap(const Axis& axis, int tap, int phase) const {
    return problem.is_data_gradient ? phase + (axis.size - 1 - tap) * axis.phases : tap;
  }
};

}  // namespace cnnbench::kernels::implicit_gemm
