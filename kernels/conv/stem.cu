// A warp walks down a strip of the first convolution's output, 16 pixels wide, with 32 filters in its
// registers. It reads the data set itself, and hands each row to the layers that follow. A lane holds two
// neighbouring pixels, and gets the ones on either side from other lanes.
#include "kernels/conv/chained.cuh"
#include "kernels/tile/dependent_launch.cuh"

namespace cnnbench::kernels::conv {
namespace {

using layers::unpack;

// At stride 2 the window moves by a cell of 2 by 2 pixels, and it covers `Cells` of those each way. Two cells
// of one channel are half of a product's terms.
template <class T, int Cells>
class StemRows {
  static constexpr int across = Cells / 2;
  static constexpr int row_halves = stem_channels * across;
  static constexpr int halves = Cells * row_halves;
  // The strip's 16 pixels and their halo, from a whole vector of the image on.
  static constexpr int line_vectors = 8 + across;
  static constexpr int channel_bytes = 2 * line_vectors * layers::vector_bytes;
  static_assert(stem_channels * channel_bytes <= stem_slot_bytes);

  struct Shared {
    Accumulators bias[4][row_vectors];  // no registers are left for it
    // The weights only pass through. Each warp's ring of rows then takes their place.
    unsigned weights[4][halves][warp_size];
  };
  static_assert(sizeof(Shared) <= stem_shared_bytes && sizeof(Shared::bias) == stem_bias_bytes &&
                stem_threads == 4 * warp_size);

 public:
  __device__ __forceinline__ StemRows(const Stem& task, int first_filter) : task_(task) {
    // Each warp gathers one product's weights for all.
    Shared& shared = *shared_memory<Shared>();
    const int filter = first_filter + channel_of_column(warp_index(), lane_group());
#pragma unroll
    for (int i = 0; i < Cells * across; ++i) {
      const int y = i / across * 2 + group_member() / 2;
      const int x = 2 * (i % across + group_member() % 2 * across);
      const uint2 low = tap(filter, y, x);
      const uint2 high = tap(filter, y, x + 1);
      auto* words = &shared.weights[warp_index()][i * stem_channels];
      words[0][lane_index()] = __byte_perm(low.x, high.x, 0x5410);
      words[1][lane_index()] = __byte_perm(low.x, high.x, 0x7632);
      words[2][lane_index()] = __byte_perm(low.y, high.y, 0x5410);
    }
    const Floats<T> bias = lane_bias<T>(task.first.bias, first_filter, task.geometry.filters);
    Accumulators sums[4];
    start_sums(sums, bias);
#pragma unroll
    for (int product = 0; product < 4; ++product) {
      if (threadIdx.x < row_vectors) shared.bias[product][threadIdx.x] = sums[product];
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 4 * halves; ++i)
      weights_[i / halves][i % halves] = shared.weights[i / halves][i % halves][lane_index()];
    __syncthreads();
  }

  // The strip's corner may lie outside the output.
  __device__ __forceinline__ void start(int image, int top, int left) {
    const Geometry& geometry = task_.geometry;
    x_ = left + 2 * lane_group();
    y_ = top;
    const int first_cell = left - divide_up(geometry.columns.pad, 2);
    const int vector = (first_cell >> 1) + lane_index() % line_vectors;
    const int width = geometry.columns.extent / 4;
    input_y_ = 2 * (top - divide_up(geometry.rows.pad, 2)) + lane_index() / line_vectors;
    input_rows_ = is_within(vector, width) ? geometry.rows.extent : 0;
    const float* pixels = task_.data.pixels + (task_.cursor->first_image + image) * task_.data.image_values;
    input_ = reinterpret_cast<const uint4*>(pixels) + (input_y_ * width + vector);
    own_cells_ = group_member() / 2 * line_vectors * layers::vector_bytes +
                 ((first_cell & 1) + 2 * lane_group() + group_member() % 2 * across) * sizeof(float2);
#pragma unroll 1
    for (slot_ = 0; slot_ < (stem_ring_slots - 1) * stem_slot_bytes; slot_ += stem_slot_bytes) start_copies();
    fetch();
#pragma unroll
    for (int row = 1; row < Cells; ++row) slide();
  }

  // This lane's two pixels of the next row, activated. Outside the output they are zeros.
  __device__ __forceinline__ void next(uint4 (&pixels)[2]) {
    slide();
    Accumulators sums[4];
#pragma unroll
    for (int product = 0; product < 4; ++product)
      sums[product] = load_shared<Accumulators>(&shared_memory<Shared>()->bias[product][group_member()]);
#pragma unroll
    for (int i = 0; i < halves; i += 2) {
      const uint4 rows = make_uint4(window_[i][0], window_[i][1], window_[i + 1][0], window_[i + 1][1]);
#pragma unroll
      for (int product = 0; product < 4; ++product)
        mma<T>(sums[product], rows, weights_[product][i], weights_[product][i + 1]);
    }
    const int y = y_++;
#pragma unroll
    for (int lower = 0; lower < 2; ++lower) {
      const bool inside = is_within(y, task_.geometry.rows.output_extent) &&
                          is_within(x_ + lower, task_.geometry.columns.output_extent);
      pixels[lower] =
          rectified<T>(row_of<T>(sums, lower), inside ? ceiling_pair<T>(task_.first.function) : 0);
    }
  }

 private:
  // A filter's channels at a pixel of its cells. With odd padding the window starts at the second pixel.
  [[nodiscard]] __device__ __forceinline__ uint2 tap(int filter, int y, int x) const {
    const Geometry& geometry = task_.geometry;
    y -= geometry.rows.pad % 2;
    x -= geometry.columns.pad % 2;
    const bool exists =
        filter < geometry.filters && is_within(y, geometry.rows.size) && is_within(x, geometry.columns.size);
    const int vector = exists ? (filter * geometry.rows.size + y) * geometry.columns.size + x : 0;
    const uint2 channels = __ldg(static_cast<const uint2*>(task_.first.weights) + 2 * vector);
    return exists ? channels : uint2{};
  }

  [[nodiscard]] __device__ __forceinline__ SharedAddress slot() const {
    return SharedAddress::of_vector(0) +
           (stem_bias_bytes + warp_index() * stem_ring_slots * stem_slot_bytes + slot_);
  }

  // Of one row of cells. One row's products are too short a time to cover a load from memory, hence the ring.
  __device__ __forceinline__ void start_copies() {
    const int width = task_.geometry.columns.extent / 4;
#pragma unroll
    for (int channel = 0; channel < stem_channels; ++channel) {
      cp_async_if(lane_index() < 2 * line_vectors,
                  slot() + (channel * channel_bytes + lane_index() * layers::vector_bytes), input_,
                  channel * task_.geometry.rows.extent * width, is_within(input_y_, input_rows_));
    }
    cp_async_commit();
    input_y_ += 2;
    input_ = advanced(input_, 2 * width);
  }

  // Fills the slot that was read last, and starts to load the next row of cells from the one after it.
  __device__ __forceinline__ void fetch() {
    cp_async_wait<stem_ring_slots - 2>();
    __syncwarp();
    start_copies();
    slot_ = slot_ < (stem_ring_slots - 1) * stem_slot_bytes ? slot_ + stem_slot_bytes : 0;
#pragma unroll
    for (int channel = 0; channel < stem_channels; ++channel) {
#pragma unroll
      for (int cell = 0; cell <= across; ++cell)
        arriving_[channel][cell] =
            (slot() + (own_cells_ + channel * channel_bytes + cell * sizeof(float2))).template as<float2>();
    }
  }

  __device__ __forceinline__ void slide() {
    constexpr int kept = halves - row_halves;
#pragma unroll
    for (int i = 0; i < 2 * kept; ++i) window_[i / 2][i % 2] = window_[i / 2 + row_halves][i % 2];
#pragma unroll
    for (int i = 0; i < 2 * row_halves; ++i) {
      const float2& pair = arriving_[i / 2 % stem_channels][i / 2 / stem_channels + i % 2];
      window_[kept + i / 2][i % 2] = Pixel<T, 3>::narrowed({{pair.x, pair.y}});
    }
    fetch();
  }

  const Stem& task_;
  unsigned weights_[4][halves];
  unsigned window_[halves][2] = {};             // for this lane's two pixels
  float2 arriving_[stem_channels][across + 1];  // the second pixel's cells are the first's, moved by one
  int x_;                                       // these two are of the output
  int y_;
  unsigned slot_;  // these two are in bytes
  unsigned own_cells_;
  int input_y_;     // from here on: the vector that this lane copies next
  int input_rows_;  // none, beside the image
  const uint4* input_;
};

// From the lane that holds the same channels, `groups` pairs of pixels to the right.
__device__ __forceinline__ uint4 from_neighbour(const uint4& vector, int groups) {
  const auto word = [&](unsigned own) {
    return __shfl_sync(whole_warp, own, (lane_index() + 4 * groups) & (warp_size - 1));
  };
  return make_uint4(word(vector.x), word(vector.y), word(vector.z), word(vector.w));
}

// A warp's share of the last layer's output.
struct Piece {
  int image;
  int top;
  int bottom;
  int left;
};

template <class Use>
__device__ __forceinline__ void for_each_piece(const Stem& task, int width, const Use& use) {
  constexpr int warps = stem_threads / warp_size;
  const int segments = task.tiling.segments;
  const int strips = divide_up(task.output_width, width);
  const int pieces = task.geometry.images * segments * strips;
  for (int place = static_cast<int>(blockIdx.y) * warps + warp_index(); place < pieces;
       place += static_cast<int>(gridDim.y) * warps) {
    const int piece = task.tiling.backwards ? pieces - 1 - place : place;
    const int segment = piece / strips % segments;
    use(Piece{piece / strips / segments, segment * task.output_height / segments,
              (segment + 1) * task.output_height / segments, piece % strips * width});
    // The ring's copies have run on beyond the piece's end.
    cp_async_wait<0>();
    __syncwarp();
  }
}

// One of this lane's vectors in each row of a piece.
struct OutputColumn {
  unsigned index;
  bool exists;

  __device__ __forceinline__ OutputColumn(const Stem& task, const Piece& piece, int right, int width) {
    const int column = static_cast<int>(blockIdx.x) * row_vectors + group_member();
    const int x = piece.left + right;
    index = vector_index((piece.image * task.output_height + piece.top) * task.output_width + x, column,
                         task.output_channels);
    exists = is_within(right, width) && x < task.output_width && column * 8 < task.output_channels;
  }

  __device__ __forceinline__ void append(const Stem& task, const uint4& vector) {
    if (exists) static_cast<uint4*>(task.output)[index] = vector;
    index += vector_index(task.output_width, 0, task.output_channels);
  }
};

// After ReLU, zeros will do for the pool's padding.
template <class T, int Cells>
__global__ void __launch_bounds__(stem_threads, stem_resident_blocks) pooled_stem_kernel(Stem task) {
  follow_earlier_kernels();
  if (target_architecture < ampere) return;
  using layers::larger;
  StemRows<T, Cells> rows(task, static_cast<int>(blockIdx.x) * gemm_width);
  for_each_piece(task, stem_strip_width(true), [&](const Piece& piece) {
    rows.start(piece.image, 2 * piece.top - task.pool_pad, 2 * piece.left - task.pool_pad);
    OutputColumn output(task, piece, lane_group(), stem_strip_width(true));
    uint4 above[2];
    rows.next(above);
    const auto pool_a_row = [&] {
      uint4 middle[2];
      rows.next(middle);
      const uint4 first = larger<T>(above[0], middle[0]);
      const uint4 second = larger<T>(above[1], middle[1]);
      rows.next(above);
      const uint4 left = larger<T>(first, above[0]);
      output.append(task, larger<T>(larger<T>(left, larger<T>(second, above[1])), from_neighbour(left, 1)));
    };
    // After four rows the window is back in the registers where it was, so none has to be moved.
#pragma unroll 1
    for (int rest = piece.bottom - piece.top; rest > 0; rest -= 2) {
      pool_a_row();
      if (rest == 1) break;
      pool_a_row();
    }
  });
}

// A 3x3 depthwise convolution of this lane's channels. Each row adds to three rows of sums.
template <class T>
class DepthwiseRows {
 public:
  __device__ __forceinline__ DepthwiseRows(const Stage& stage, int channels)
      : bias_(lane_bias<T>(stage.bias, 0, channels)), ceiling_(ceiling_pair<T>(stage.function)) {
#pragma unroll
    for (int vector = 0; vector < 9; ++vector) {
      const Floats<T> values = unpack<T>(
          group_member() * 8 < channels ? layers::load(stage.weights, group_member() * 9 + vector) : uint4{});
#pragma unroll
      for (int i = 0; i < 8; ++i) taps_[(8 * vector + i) % 9].at[(8 * vector + i) / 9] = values.at[i];
    }
  }

  // Returns the row above, which is whole if this is a strip's third or a later one.
  __device__ __forceinline__ Rows add(const uint4 (&own)[2]) {
    const Floats<T> pixels[4] = {unpack<T>(from_neighbour(own[1], -1)), unpack<T>(own[0]), unpack<T>(own[1]),
                                 unpack<T>(from_neighbour(own[0], 1))};
    uint4 results[2];
#pragma unroll
    for (int lower = 0; lower < 2; ++lower) {
      const auto with_row = [&](Floats<T> sums, int row) {
#pragma unroll
        for (int i = 0; i < 3 * 8; ++i) {
          sums.at[i % 8] =
              fmaf(pixels[lower + i / 8].at[i % 8], taps_[3 * row + i / 8].at[i % 8], sums.at[i % 8]);
        }
        return sums;
      };
      results[lower] = rectified<T>(with_row(sums_[1][lower], 2), ceiling_);
      sums_[1][lower] = with_row(sums_[0][lower], 1);
      sums_[0][lower] = with_row(bias_, 0);
    }
    return Rows::of(results[0], results[1]);
  }

 private:
  Floats<T> bias_;
  unsigned ceiling_;
  Floats<T> taps_[9];
  Floats<T> sums_[2][2] = {};  // that have had one row, and two
};

template <class T>
__global__ void __launch_bounds__(stem_threads, stem_resident_blocks) separable_stem_kernel(Stem task) {
  follow_earlier_kernels();
  if (target_architecture < ampere) return;
  constexpr int width = stem_strip_width(false);
  StemRows<T, few_stem_cells> rows(task, 0);
  DepthwiseRows<T> depthwise(task.depthwise, task.geometry.filters);
  const Floats<T> bias = lane_bias<T>(task.project.bias, 0, task.output_channels);
  const PackedClamp<T> clamp{Clamp(task.project.function)};
  uint4 filters[4];
#pragma unroll
  for (int product = 0; product < 4; ++product) {
    const FilterVector from(task.output_channels, task.geometry.filters, 0, 0, product);
    filters[product] = from.exists ? layers::load(task.project.weights, from.index) : uint4{};
  }
  for_each_piece(task, width, [&](const Piece& piece) {
    rows.start(piece.image, piece.top - 1, piece.left - 1);
    const auto next_row = [&] {
      uint4 pixels[2];
      rows.next(pixels);
      return depthwise.add(pixels);
    };
#pragma unroll 1
    for (int halo = 0; halo < 2; ++halo) next_row();
    OutputColumn outputs[2] = {{task, piece, 2 * lane_group() - 1, width},
                               {task, piece, 2 * lane_group(), width}};
#pragma unroll 1
    for (int y = piece.top; y < piece.bottom; ++y) {
      const Rows filtered = next_row();
      Accumulators sums[4];
      start_sums(sums, bias);
#pragma unroll
      for (int product = 0; product < 4; ++product)
        multiply_rows<T>(sums[product], filtered, filters[product]);
      const uint4 results[2] = {clamp(row_of<T>(sums, 0)), clamp(row_of<T>(sums, 1))};
      outputs[0].append(task, results[0]);
      outputs[1].append(task, results[1]);
    }
  });
}

}  // namespace

void stem(const Stem& task, cudaStream_t stream) {
  const Geometry& geometry = task.geometry;
  with_16_bit_type(geometry.element, [&](auto type) {
    using T = decltype(type);
    auto kernel = separable_stem_kernel<T>;
    if (task.depthwise.weights == nullptr) {
      const int cells = std::max(stem_cells(geometry.rows.size, geometry.rows.pad),
                                 stem_cells(geometry.columns.size, geometry.columns.pad));
      kernel = cells <= few_stem_cells ? pooled_stem_kernel<T, few_stem_cells>
                                       : pooled_stem_kernel<T, most_stem_cells>;
    }
    launch_early(kernel, dim3(divide_up(geometry.filters, gemm_width), task.tiling.blocks), stem_threads,
                 task.tiling.block.shared_bytes, stream, task);
  });
}

}  // namespace cnnbench::kernels::conv
