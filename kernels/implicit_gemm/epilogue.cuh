// From a tile's accumulators to memory: the sum over the splits of K, and the epilogue's steps.
#pragma once

#include "kernels/implicit_gemm/block_part.cuh"
#include "kernels/implicit_gemm/chained.cuh"
#include "kernels/implicit_gemm/channel_sums.cuh"
#include "kernels/implicit_gemm/last_store.cuh"
#include "kernels/layers/extremes.cuh"
#include "kernels/tile/mbarrier.cuh"
#include "kernels/tile/mma.cuh"

namespace cnnbench::kernels::implicit_gemm {

// Every split leaves its sums in the workspace. The last to arrive adds them all up, in a fixed order, and
// returns true. The block's first `threads` take part.
template <class Sums, int Fragments, int Products>
__device__ __forceinline__ bool add_splits(Sums (&sums)[Fragments][Products], const Common& arguments,
                                           int tile, unsigned threads, SharedAddress flag) {
  constexpr int count = Fragments * Products;
  const unsigned splits = gridDim.z;
  const unsigned index = tile * gridDim.x + blockIdx.x;
  float4* partial_sums = static_cast<float4*>(arguments.task.workspace) +
                         std::int64_t{index} * splits * count * threads + not_hoisted(threadIdx.x);
#pragma unroll
  for (int i = 0; i < count; ++i)
    partial_sums[(blockIdx.z * count + i) * threads] = bits_as<float4>(sums[i / Products][i % Products]);
  named_barrier(1, threads);
  // The counter wraps round to zero, ready for the next launch.
  if (threadIdx.x == 0) flag.as<unsigned>() = count_arrival(arguments.counters + index, splits - 1);
  named_barrier(1, threads);
  if (flag.as<unsigned>() != splits - 1) return false;
#pragma unroll
  for (int i = 0; i < count; ++i) sums[i / Products][i % Products] = {};
  constexpr int at_once = count % 8 == 0 ? 8 : (count % 4 == 0 ? 4 : count);
#pragma unroll
  for (int first = 0; first < count; first += at_once) {
#pragma unroll(count <= 4 ? 2 : 1)
    for (unsigned split = 0; split < splits; ++split) {
#pragma unroll
      for (int i = first; i < first + at_once; ++i) {
        const auto terms = bits_as<Sums>(__ldcg(partial_sums + (split * count + i) * threads));
#pragma unroll
        for (int j = 0; j < 4; ++j) sums[i / Products][i % Products][j] += terms[j];
      }
    }
  }
  return true;
}

// Of the window.
struct Position {
  unsigned image;
  unsigned y;
  unsigned x;
  bool is_in_tile;
};

// The bias and the scales of a warp's filters, in shared memory.
struct FilterTable {
  SharedAddress bias;
  unsigned tile_filters;

  [[nodiscard]] __device__ __forceinline__ uint4 bias_at(unsigned filter) const {
    return (bias + 4 * filter).load();
  }
  [[nodiscard]] __device__ __forceinline__ uint4 scales_at(unsigned filter) const {
    return bias_at(tile_filters + filter);
  }
};

// `RowLanes` has the bits of a lane's number that choose its rows. With `IsChained` it is the epilogue of one
// chunk of a chained layer.
template <class Input, MainLoop Loop, int Fragments, int Products, bool Trains, unsigned RowLanes = 0b11100,
          bool IsChained = false>
class Epilogue {
  template <class, MainLoop, int, int, bool, unsigned, bool>
  friend class Epilogue;

  static constexpr WarpTile tile{Loop, Fragments, Products};
  static constexpr bool is_int8 = sizeof(Input) == 1;
  using T = std::conditional_t<is_int8, __half, Input>;
  using Sums = AccumulatorsOf<Input>[Fragments][Products];
  static constexpr int lanes = layers::lanes<T>;
  // With 16 filters of 16 bits a lane has half a vector of each of two rows, and trades one with its
  // neighbour.
  static constexpr bool trades = 2 * Products < lanes;
  static constexpr int rows = trades ? Fragments : 2 * Fragments;
  static constexpr int columns = trades ? 1 : 2 * Products / lanes;
  static constexpr int run = is_int8 && columns > 1 ? 2 : 1;
  static constexpr unsigned nowhere = ~0U;

  static constexpr bool may_stage = Loop == MainLoop::wgmma && !is_int8 && !IsChained;

  struct Places : PixelPlaces<T, rows, columns, run, may_stage> {
    using PixelPlaces<T, rows, columns, run, may_stage>::PixelPlaces;
    SharedAddress sums;  // of the lane's first vector

    __device__ __forceinline__ void add_sums(int column, const layers::Floats<T>& first,
                                             const layers::Floats<T>& second) const {
      add_over_lanes<RowLanes | (trades ? 1U : 0U)>(first, second, sums + 4 * column * lanes * 8);
    }
  };

 public:
  static constexpr bool may_chain = !Trains && !IsChained && sizeof(Input) <= 2 && tile.can_chain();

  __device__ __forceinline__ Epilogue(const Common& arguments, unsigned column_warp, unsigned column_lane)
      : arguments_(arguments), column_lane_(column_lane) {
    const BlockPart part(arguments);
    first_filter_ = part.first_filter(arguments) + column_warp * 8 * Products;
    end_vector_ = part.end_filter(arguments) / lanes;
  }

  // Four values of the bias, from this one of the warp's filters on. Floating-point sums start from it, so
  // only one split of K has it.
  [[nodiscard]] __device__ __forceinline__ uint4 bias_at(unsigned filter) const {
    const float* bias = arguments_.task.bias;
    return load_if(bias + first_filter_ + filter,
                   (bias != nullptr) & (is_int8 || blockIdx.z == 0) & has_filter(filter));
  }
  // Likewise, what an integer sum of 1 stands for.
  [[nodiscard]] __device__ __forceinline__ uint4 scales_at(unsigned filter) const {
    auto scales = bits_as<Accumulators>(
        load_if(arguments_.task.filter_scales + first_filter_ + filter, has_filter(filter)));
#pragma unroll
    for (float& scale : scales.at) scale *= arguments_.task.input_scale;
    return bits_as<uint4>(scales);
  }

  // `filters` has those two functions. It is this object, or a table of their results.
  template <class Filters>
  __device__ __forceinline__ void start(Sums& sums, const Filters& filters) const {
#pragma unroll
    for (int pair = 0; pair < Products / 2; ++pair) {
      const auto terms = bits_as<AccumulatorsOf<Input>>(is_int8 ? uint4{} : filters.bias_at(filter_of(pair)));
#pragma unroll
      for (int i = 0; i < 8 * Fragments; ++i)
        sums[i / 8][2 * pair + i % 8 / 4][i % 4] = terms[i % 8 / 4 * 2 + i % 2];
    }
  }

  // `tile_row(fragment, is it the lower)` is which of the tile's rows a lane has there, and `position(row)`
  // where that lies. The rows of a pointwise tile are the pixels from `first_pixel` on.
  template <class TileRow, class Locate>
  __device__ __forceinline__ void locate(unsigned first_pixel, const TileRow& tile_row,
                                         const Locate& position) {
    const auto for_each_row = [&](const auto& pixel_of) {
#pragma unroll
      for (int row = 0; row < rows; ++row)
        pixels_[row] = pixel_of(trades ? tile_row(row, column_lane_ % 2) : tile_row(row / 2, row % 2));
    };
    if (!arguments_.is_pointwise) {
      for_each_row([&](unsigned row) { return result_pixel(position(row)); });
    } else if (arguments_.phases.value == 1) {
      for_each_row([&](unsigned row) {
        return first_pixel + row < arguments_.positions ? first_pixel + row : nowhere;
      });
    } else {
      for_each_row([&](unsigned row) {
        Position at{first_pixel + row, 0, 0, true};
        at.x = arguments_.column_positions.take_from(at.image);
        at.y = arguments_.row_positions.take_from(at.image);
        return result_pixel(at);
      });
    }
  }

  // Without this, a warp would wait for memory several times in each step that has an operand.
  __device__ __forceinline__ void stage_operands(SharedAddress memory) const {
    if constexpr (may_stage) {
      Places places(arguments_.result, first_filter_ / lanes + own_vector(), end_vector_);
      places.staged = staging_place(memory);
#pragma unroll
      for (int row = 0; row < rows; ++row) places.pixels[row] = not_hoisted(pixels_[row]);
#pragma unroll 1
      for (int i = 0; i < arguments_.staged_count; ++i) places.start_staging(arguments_.operands[i], i);
      cp_async_commit();
    }
  }

  __device__ __forceinline__ void prefetch_operands() const {
    // The lanes of a row take one line of 128 bytes each.
    unsigned vector =
        min(first_filter_ / lanes + min(8 * (trades ? 0 : column_lane_), 4U * columns - 1), end_vector_ - 1);
    if (may_chain && is_chaining())
      vector = min((is_int8 ? 16 : 8) * column_lane_, arguments_.last_layer.vectors - 1);
    const auto for_each_pixel = [&](const auto& address) {
#pragma unroll
      for (const unsigned pixel : pixels_) prefetch_line(address(pixel), pixel != nowhere);
    };
#pragma unroll 1
    for (int i = 0; i < arguments_.operand_count; ++i) {
      const PixelVectors<T> operand(arguments_.operands[i], arguments_.result.area);
      if (is_int8 && arguments_.operands[i].levels.exist()) {
        for_each_pixel([&](unsigned pixel) { return operand.bytes_at(pixel, vector); });
      } else {
        for_each_pixel([&](unsigned pixel) { return operand.at(pixel, vector); });
      }
    }
    if (Trains && arguments_.mask != nullptr)
      for_each_pixel(
          [&](unsigned pixel) { return arguments_.mask + (pixel * arguments_.result.vectors + vector); });
  }

  // `memory` is the epilogue's own, in shared memory.
  template <class Filters>
  __device__ __forceinline__ void finish(const Sums& sums, [[maybe_unused]] const Filters& filters,
                                         SharedAddress memory) const {
    if constexpr (is_int8) {
      Accumulators rescaled[Fragments][Products];
#pragma unroll
      for (int pair = 0; pair < Products / 2; ++pair) {
        const auto scales = bits_as<Accumulators>(filters.scales_at(filter_of(pair)));
        const auto terms = bits_as<Accumulators>(filters.bias_at(filter_of(pair)));
#pragma unroll
        for (int i = 0; i < 8 * Fragments; ++i) {
          const int product = 2 * pair + i % 8 / 4;
          const int filter = i % 8 / 4 * 2 + i % 2;
          rescaled[i / 8][product][i % 4] =
              fmaf(static_cast<float>(sums[i / 8][product][i % 4]), scales[filter], terms[filter]);
        }
      }
      apply_steps(rescaled, memory);
    } else {
      apply_steps(sums, memory);
    }
  }

 private:
  __device__ __forceinline__ Epilogue(const Common& arguments, unsigned column_lane, unsigned first_filter,
                                      const unsigned (&pixels)[rows])
      : arguments_(arguments),
        column_lane_(column_lane),
        first_filter_(first_filter),
        end_vector_(arguments.last_layer.vectors) {
#pragma unroll
    for (int row = 0; row < rows; ++row) pixels_[row] = pixels[row];
  }

  [[nodiscard]] __device__ __forceinline__ bool is_chaining() const {
    return arguments_.task.problem.chained_filters > 0;
  }
  [[nodiscard]] __device__ __forceinline__ bool has_filter(unsigned filter) const {
    return first_filter_ + filter < end_vector_ * lanes;
  }
  // The first of a lane's four filters in two products, among its warp's.
  [[nodiscard]] __device__ __forceinline__ unsigned filter_of(int pair) const {
    constexpr int pairs = trades ? 1 : run * lanes / 4;  // whose filters are side by side
    return 4 * (pair / pairs * 4 * pairs + pair % pairs + pairs * column_lane_);
  }

  // The lane's first, among its warp's. The compiler would work out what every kind of step needs before the
  // first, and spill for it.
  [[nodiscard]] __device__ __forceinline__ unsigned own_vector() const {
    return not_hoisted(trades ? column_lane_ / 2 : run * column_lane_);
  }

  [[nodiscard]] __device__ __forceinline__ SharedAddress staging_place(SharedAddress memory) const {
    const unsigned thread = not_hoisted(threadIdx.x);
    const unsigned before = thread / warp_size * arguments_.task.tiling.staged_operands * rows * columns;
    return memory + (arguments_.staging + (before * warp_size + thread % warp_size) * layers::vector_bytes);
  }

  __device__ __forceinline__ void apply_steps(const Accumulators (&sums)[Fragments][Products],
                                              SharedAddress memory) const {
    Values<T, rows, columns> values;
    values.for_each([&](int row, int column, layers::Floats<T>& vector) {
      if constexpr (trades) {
        const bool is_odd = column_lane_ % 2 != 0;
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const float upper = sums[row][i / 2][i % 2];
          const float lower = sums[row][i / 2][2 + i % 2];
          const float got = __shfl_xor_sync(whole_warp, is_odd ? upper : lower, 1);
          vector.at[i] = is_odd ? got : upper;
          vector.at[4 + i] = is_odd ? lower : got;
        }
      } else {
#pragma unroll
        for (int i = 0; i < lanes; ++i)
          vector.at[i] = sums[row / 2][column * lanes / 2 + i / 2][row % 2 * 2 + i % 2];
      }
    });
    if constexpr (may_stage) cp_async_wait<0>();
    const int count = arguments_.task.epilogue.count;
#pragma unroll 1
    for (int index = IsChained ? count : 0; index < count + (IsChained ? arguments_.task.chained.steps : 0);
         ++index) {
      const unsigned in_warp = own_vector();
      Places places(IsChained ? arguments_.last_layer : arguments_.result, first_filter_ / lanes + in_warp,
                    end_vector_);
      if constexpr (may_stage) places.staged = staging_place(memory);
      if constexpr (Trains) {
        const ChannelSums channel_sums{arguments_, memory};
        places.sums = channel_sums.of_warp(8 * Products) + in_warp * lanes * 8;
      }
#pragma unroll
      for (int row = 0; row < rows; ++row) places.pixels[row] = not_hoisted(pixels_[row]);
      apply_step<is_int8 ? Repertoire::int8 : (Trains ? Repertoire::epilogue : Repertoire::common)>(
          arguments_.task.epilogue.at[index], values, places);
    }
    if constexpr (may_chain) {
      if (is_chaining()) return convolve_again(values, memory);
    }
    if constexpr (!Trains) {
      if (arguments_.task.last_store.tensor.data != nullptr) finish_with_last_store(values);
    }
  }

  __device__ __forceinline__ void convolve_again(Values<T, rows, columns>& values,
                                                 SharedAddress memory) const {
    constexpr int products = tile.chained_products();
    // A step may have made the spare filters' zeros infinite, which their weights of zero would not cancel.
    if (!is_int8 && arguments_.result.used_channels < 8 * Products) {
      const int used = arguments_.result.used_channels - static_cast<int>(own_vector()) * lanes;
      values.for_each([&](int, int column, layers::Floats<T>& own) {
        layers::keep_lanes(own, used - Places::offset(column) * lanes);
      });
    }
    const ChainedInput<T, is_int8, Fragments, columns> input(values, arguments_.task.chained.levels);
    SharedAddress weights = memory + not_hoisted(threadIdx.x) % warp_size * layers::vector_bytes;
#pragma unroll 1
    for (unsigned first = 0; first < arguments_.chained.filters; first += 8 * products) {
      const Epilogue<Input, Loop, Fragments, products, false, RowLanes, true> chunk(
          arguments_, not_hoisted(column_lane_), first, pixels_);
      const FilterTable table{memory + (arguments_.chained.bias + 4 * first), arguments_.chained.filters};
      AccumulatorsOf<Input> sums[Fragments][products];
      chunk.start(sums, table);
      input.multiply(sums, weights);
      chunk.finish(sums, table, memory);
    }
  }

  __device__ __forceinline__ void finish_with_last_store(Values<T, rows, columns>& values) const {
    if (arguments_.task.problem.pools) {
      const auto pool = [&](auto combine) {
        pool_squares<RowLanes & -RowLanes, trades ? 1 : 0>(values, combine);
      };
      if (arguments_.task.last_store.averages) {
        pool([](float a, float b) { return 0.5F * (a + b); });
      } else {
        pool([](float a, float b) { return layers::extreme<true>(a, b); });
      }
    }
    Places places(arguments_.last_store, first_filter_ / lanes + own_vector(), end_vector_);
#pragma unroll
    for (int row = 0; row < rows; ++row) places.pixels[row] = not_hoisted(pixels_[row]);
    store_last<is_int8>(arguments_, places, values);
  }

  [[nodiscard]] __device__ __forceinline__ unsigned result_pixel(const Position& at) const {
    const Problem& problem = arguments_.task.problem;
    unsigned row_phase = BlockPart(arguments_).phase;
    const unsigned x = at.x * problem.columns.phases +
                       (arguments_.column_phases.take_from(row_phase) - problem.columns.crop);
    const unsigned y = at.y * problem.rows.phases + (row_phase - problem.rows.crop);
    const bool exists = at.is_in_tile & (at.image < problem.images) & (y < problem.rows.result_extent) &
                        (x < problem.columns.result_extent);
    return exists ? (at.image * problem.rows.result_extent + y) * problem.columns.result_extent + x : nowhere;
  }

  const Common& arguments_;
  unsigned column_lane_;
  unsigned first_filter_;  // of the warp
  unsigned end_vector_;
  unsigned pixels_[rows];  // counted through the whole batch
};

}  // namespace cnnbench::kernels::implicit_gemm
