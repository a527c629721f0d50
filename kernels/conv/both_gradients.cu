// Both gradients of a 1x1 convolution, in one pass over its wide output. A block puts a tile of the norm's
// gradient in shared memory, and multiplies it by the weights and by the input, while the next tile arrives
// in its registers. Each warp sums the weight gradient of 32 filters.
#include "kernels/conv/chained.cuh"
#include "kernels/conv/gradient_epilogue.cuh"

namespace cnnbench::kernels::conv {
namespace {

using layers::unpack;

// A thread's share of a tile of whole rows: one column of vectors, in up to `Count` rows.
template <int Count>
struct TileShare {
  unsigned columns;
  unsigned column;
  unsigned rows_at_once;
  unsigned own_row;

  __device__ __forceinline__ TileShare(int channels, int tile_rows)
      : columns(channels / 8),
        column(threadIdx.x % columns),
        rows_at_once(both_gradients_threads / columns),
        own_row(threadIdx.x / columns < rows_at_once ? threadIdx.x / columns : tile_rows) {}

  // Calls `use(i, row of the tile)`.
  template <class Use>
  __device__ __forceinline__ void for_rows_before(unsigned end, const Use& use) const {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      if (const unsigned row = own_row + i * rows_at_once; row < end) use(i, row);
    }
  }

  [[nodiscard]] __device__ __forceinline__ unsigned index(unsigned row) const {
    return row * columns + column;
  }
};

template <class T, int ColumnWarps>
class BothGradients {
  static constexpr int output_vectors = 8;
  static constexpr int input_vectors = 2;
  static constexpr int channel_products = ColumnWarps * row_vectors;
  static constexpr int rows_at_once = 64;

 public:
  __device__ __forceinline__ BothGradients(const Backward& task, const BothGradientsLayout& layout)
      : task_(task),
        layout_(layout),
        rows_(task.geometry.images * task.geometry.rows.extent * task.geometry.columns.extent),
        of_output_(task.geometry.filters, layout.tile_rows),
        of_input_(task.geometry.channels, layout.tile_rows) {}

  __device__ __forceinline__ void run() {
    using Epilogue = GradientEpilogue<T, false>;
    const unsigned column = warp_index() % ColumnWarps * row_vectors + group_member();
    const unsigned warp_row = warp_index() / ColumnWarps * 16;
    Epilogue epilogue(task_, column, of_input_.columns);
    Tile tile = tile_at(blockIdx.y);
    fetch(tile);
    prepare_shared_memory();
    for (unsigned place = blockIdx.y; tile.rows > 0;) {
      __syncthreads();
      stage(tile);
      const unsigned row = tile.first_row + warp_row + lane_group();
      const unsigned end = column < of_input_.columns ? tile.first_row + tile.rows : 0;
      // Loads arrive in order, so these go before the next tile's.
      typename Epilogue::Operands operands[2] = {};
#pragma unroll
      for (int lower = 0; lower < 2; ++lower) {
        if (row + 8 * lower < end) epilogue.load(row + 8 * lower, operands[lower]);
      }
      fetch(tile = tile_at(place += gridDim.y));
      __syncthreads();
      add_weight_gradient();
      if (warp_row >= layout_.tile_rows) continue;
      Accumulators sums[4] = {};
      add_data_gradient(sums, warp_row);
#pragma unroll
      for (int lower = 0; lower < 2; ++lower) {
        if (row + 8 * lower < end)
          epilogue.store(row + 8 * lower, layers::pack<T>(row_of<T>(sums, lower)), operands[lower]);
      }
    }
    store_weight_gradient();
    epilogue.finish(ColumnWarps);
  }

 private:
  struct Tile {
    unsigned first_row;
    unsigned rows;
  };

  // Past the last one it has no rows.
  [[nodiscard]] __device__ __forceinline__ Tile tile_at(unsigned place) const {
    const unsigned tiles = divide_up(rows_, layout_.tile_rows);
    if (place >= tiles) return {};
    const unsigned first_row = (task_.tiling.backwards ? tiles - 1 - place : place) * layout_.tile_rows;
    return {first_row, min(layout_.tile_rows, rows_ - first_row)};
  }

  // Zeros pad the tiles' rows. The weights go in the order in which the lanes load them.
  __device__ __forceinline__ void prepare_shared_memory() const {
    for (unsigned place = threadIdx.x; place < layout_.weights; place += both_gradients_threads)
      shared_memory<uint4>()[place] = {};
    const int channels = task_.geometry.channels;
    for (unsigned square = warp_index(); square < layout_.groups * ColumnWarps * 4;
         square += both_gradients_threads / warp_size) {
      const int channel = square / 4 % ColumnWarps * gemm_width + channel_of_column(square % 4, lane_group());
      Floats<T> values;
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const int filter = square / 4 / ColumnWarps * gemm_width + i / 2 * 8 + 2 * group_member() + i % 2;
        values.at[i] =
            filter < task_.geometry.filters && channel < channels
                ? static_cast<float>(static_cast<const T*>(task_.weights)[filter * channels + channel])
                : 0.0F;
      }
      shared_memory<uint4>()[layout_.weights + square * warp_size + lane_index()] = layers::pack<T>(values);
    }
  }

  __device__ __forceinline__ void fetch(const Tile& tile) {
    of_input_.for_rows_before(tile.rows, [&](int i, unsigned row) {
      inputs_[i] = layers::load(task_.input, of_input_.index(tile.first_row + row));
    });
    of_output_.for_rows_before(tile.rows, [&](int i, unsigned row) {
      doutputs_[i] = layers::load_once(task_.doutput, of_output_.index(tile.first_row + row));
      outputs_[i] = layers::load_once(task_.before.input, of_output_.index(tile.first_row + row));
    });
  }

  __device__ __forceinline__ void stage(const Tile& tile) const {
    uint4* shared = shared_memory<uint4>();
    const layers::NormGradientLanes<T> norm(task_.before.dinput_coefficients, task_.geometry.filters,
                                            of_output_.column);
    const layers::AffineLanes<T> affine(task_.pointwise.affine, of_input_.column);
    const PackedClamp<T> clamp{Clamp(task_.pointwise.function)};
    const auto doutput = [&](unsigned row) -> uint4& {
      return shared[row * layout_.output_pitch + of_output_.column];
    };
    of_output_.for_rows_before(tile.rows, [&](int i, unsigned row) {
      doutput(row) = layers::pack<T>(norm(unpack<T>(doutputs_[i]), unpack<T>(outputs_[i])));
    });
    if (tile.rows < layout_.tile_rows) {
#pragma unroll 1
      for (unsigned row = of_output_.own_row; row < layout_.tile_rows; row += of_output_.rows_at_once) {
        if (row >= tile.rows) doutput(row) = {};
      }
    }
    of_input_.for_rows_before(tile.rows, [&](int i, unsigned row) {
      shared[layout_.input + row * layout_.input_pitch + of_input_.column] =
          clamp(affine(unpack<T>(inputs_[i])));
    });
  }

  __device__ __forceinline__ void add_weight_gradient() {
    if (static_cast<unsigned>(warp_index()) >= layout_.groups) return;
    const int lane = lane_index();
    SharedAddress filters = SharedAddress::of_vector((lane % 8 + lane / 16 * 8) * layout_.output_pitch +
                                                     warp_index() * row_vectors + lane / 8 % 2);
    SharedAddress channels =
        SharedAddress::of_vector(layout_.input + lane % 16 * layout_.input_pitch + lane / 16);
#pragma unroll 1
    for (unsigned first = 0; first < layout_.tile_rows; first += rows_at_once) {
#pragma unroll
      for (int row = 0; row < rows_at_once; row += 16) {
        const uint4 rows[2] = {ldmatrix<true>(filters), ldmatrix<true>(filters + 2 * sizeof(uint4))};
#pragma unroll
        for (int product = 0; product < channel_products; product += 2) {
          const uint4 columns = ldmatrix<true>(channels + product * sizeof(uint4));
#pragma unroll
          for (int half = 0; half < 2; ++half) {
            mma<T>(dweights_[half][product], rows[half], columns.x, columns.y);
            mma<T>(dweights_[half][product + 1], rows[half], columns.z, columns.w);
          }
        }
        filters = filters + 16 * layout_.output_pitch * sizeof(uint4);
        channels = channels + 16 * layout_.input_pitch * sizeof(uint4);
      }
    }
  }

  __device__ __forceinline__ void add_data_gradient(Accumulators (&sums)[4], unsigned warp_row) const {
    SharedAddress rows =
        SharedAddress::of_vector((warp_row + lane_index() % 16) * layout_.output_pitch + lane_index() / 16);
    SharedAddress weights =
        SharedAddress::of_vector(layout_.weights + warp_index() % ColumnWarps * 4 * warp_size + lane_index());
#pragma unroll 1
    for (unsigned group = 0; group < layout_.groups; group += 2) {
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const Rows terms{{ldmatrix(rows), ldmatrix(rows + 2 * sizeof(uint4))}};
#pragma unroll
        for (int product = 0; product < 4; ++product)
          multiply_rows<T>(sums[product], terms, (weights + product * warp_size * sizeof(uint4)).load());
        rows = rows + row_vectors * sizeof(uint4);
        weights = weights + ColumnWarps * 4 * warp_size * sizeof(uint4);
      }
    }
  }

  __device__ __forceinline__ void store_weight_gradient() const {
    const Geometry& geometry = task_.geometry;
#pragma unroll
    for (int i = 0; i < 4 * channel_products; ++i) {
      const int filter = warp_index() * gemm_width + i / channel_products * 8 + lane_group();
      const int channel = i % channel_products * 8 + 2 * group_member();
      if (filter >= geometry.filters || channel >= geometry.channels) continue;
      const Accumulators& sums = dweights_[i / channel_products / 2][i % channel_products];
      const int lower = i / channel_products % 2;
      const int place = (blockIdx.y * geometry.filters + filter) * geometry.channels + channel;
      *reinterpret_cast<float2*>(task_.partial_dweights + place) =
          make_float2(sums[2 * lower], sums[2 * lower + 1]);
    }
  }

  const Backward& task_;
  const BothGradientsLayout& layout_;
  unsigned rows_;
  TileShare<output_vectors> of_output_;
  TileShare<input_vectors> of_input_;
  uint4 doutputs_[output_vectors] = {};
  uint4 outputs_[output_vectors] = {};
  uint4 inputs_[input_vectors] = {};
  Accumulators dweights_[2][channel_products] = {};
};

template <class T, int ColumnWarps>
__global__ void __launch_bounds__(both_gradients_threads, 1)
    both_gradients_kernel(Backward task, BothGradientsLayout layout) {
  if (target_architecture >= ampere) BothGradients<T, ColumnWarps>(task, layout).run();
}

}  // namespace

void both_gradients(const Backward& task, cudaStream_t stream) {
  const BothGradientsLayout layout(task.geometry.channels, task.geometry.filters);
  with_16_bit_type(task.geometry.element, [&](auto type) {
    using T = decltype(type);
    launch(layout.column_warps == 1 ? both_gradients_kernel<T, 1> : both_gradients_kernel<T, 2>,
           dim3(1, task.tiling.blocks), both_gradients_threads, task.tiling.block.shared_bytes, stream, task,
           layout);
  });
  finish_gradient_sum(task.after, task.tiling.blocks, stream);
}

}  // namespace cnnbench::kernels::conv
