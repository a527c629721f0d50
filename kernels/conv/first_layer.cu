// The filters are the products' rows, and the pixels their columns. A lane then loads one tap's four channels
// as its part of a product, and ends with eight neighbouring filters of each of its pixels.
#include "kernels/conv/first_layer.h"
#include "kernels/layers/extremes.cuh"
#include "kernels/steps/pixel_places.cuh"
#include "kernels/tile/dependent_launch.cuh"
#include "kernels/tile/mma.cuh"
#include "kernels/tile/shared.cuh"

namespace cnnbench::kernels::conv {
namespace {

struct Arguments {
  FirstLayer task;
  FirstLayerLayout layout;
  Divisor tiles_across;
  Divisor tiles_down;
  Divisor patch_quads;
  Divisor tile_positions;
  Divisor tile_width;
  Divisor groups;
  Divisor lane_vectors;  // of a pixel, that a warp's lanes share
  Divisor vectors;
  PixelGrid output;
  unsigned tiles;

  explicit Arguments(const FirstLayer& its_task)
      : task(its_task),
        layout(task),
        tiles_across(layout.tiles_across),
        tiles_down(layout.tiles_down),
        patch_quads(layout.patch_quads),
        tile_positions(layout.tile_positions),
        tile_width(task.tiling.width),
        groups(layout.groups),
        lane_vectors(8 / layout.joined),
        vectors(task.problem.filters / 8),
        output(task.output_height, task.output_width, task.problem.filters / 8, task.used_filters),
        tiles(task.problem.images * layout.image_tiles()) {}
};

// The order is: group, slice, fragment, lane. Each slice's four offsets follow, for a lane's one or two taps.
template <class T, class Held>
__global__ void pack_first_layer_kernel(const Arguments arguments, const Held* weights) {
  constexpr int slice_taps = 8 / sizeof(T);
  constexpr int in_a_word = 4 / sizeof(T);
  const FirstLayer& task = arguments.task;
  const implicit_gemm::Problem& problem = task.problem;
  const FirstLayerLayout& layout = arguments.layout;
  const int taps = problem.rows.size * layout.window_width;
  const auto index = static_cast<int>(grid_thread());
  if (index < layout.offsets / static_cast<int>(sizeof(T))) {
    const int word = index / in_a_word % 4;
    const int lane = index / in_a_word / 4 % warp_size;
    const int fragment = index / in_a_word / 4 / warp_size;
    const int in_slice = word / 2 * in_a_word + index % in_a_word;
    const int tap = fragment / 4 % layout.slices * slice_taps + in_slice / 4 * 4 + lane % 4;
    unsigned pixel = lane / 4;
    const int vector = fragment / 4 / layout.slices * 8 + arguments.lane_vectors.take_from(pixel);
    const int filter = 8 * vector + fragment % 4 * 2 + word % 2;
    const int x = tap % layout.window_width - static_cast<int>(pixel) * problem.columns.stride;
    const bool exists = tap < taps && x >= 0 && x < problem.columns.size && filter < problem.filters &&
                        in_slice % 4 < task.used_channels;
    const int held_tap = (filter * problem.rows.size + tap / layout.window_width) * problem.columns.size + x;
    static_cast<T*>(task.packed_weights)[index] = layers::packed_weight<T>(
        weights, held_tap * problem.channels + in_slice % 4, exists, task.filter_scales, filter);
  }
  if (index >= 4 * layout.slices) return;
  const auto offset_of = [&](int tap) {
    const int pixel = tap / layout.window_width * 4 * layout.patch_quads + tap % layout.window_width;
    return tap < taps ? 4U * sizeof(T) * pixel : 0;
  };
  const int tap = index / 4 * slice_taps + index % 4;
  static_cast<unsigned*>(task.packed_weights)[layout.offsets / 4 + index] =
      static_cast<unsigned>(offset_of(tap) | (sizeof(T) == 1 ? offset_of(tap + 4) << 16U : 0));
}

template <class Input>
class Tile {
  static constexpr bool is_int8 = sizeof(Input) == 1;
  using T = std::conditional_t<is_int8, __half, Input>;
  static constexpr Repertoire steps = is_int8 ? Repertoire::int8 : Repertoire::common;
  static constexpr unsigned pixel_bytes = 4 * sizeof(Input);
  using Sums = AccumulatorsOf<Input>[4][4];

 public:
  __device__ __forceinline__ Tile(const Arguments& arguments, unsigned tile)
      : arguments_(arguments), task_(arguments.task), layout_(arguments.layout), image_(tile) {
    left_ = arguments.tiles_across.take_from(image_) * task_.tiling.width;
    top_ = arguments.tiles_down.take_from(image_) * task_.tiling.height;
  }

  // A thread takes four pixels at a time. All its loads are under way before it needs the first.
  template <bool InVectors>
  __device__ __forceinline__ void load_patch(const float* batch) const {
    constexpr int at_once = InVectors ? 5 : 2;
#pragma unroll 1
    for (unsigned first = threadIdx.x; first < quads(); first += at_once * blockDim.x) {
      Array<float, 4> values[at_once][FirstLayer::most_channels];
#pragma unroll
      for (int i = 0; i < at_once; ++i) {
        for_each_channel(batch, first + i * blockDim.x,
                         [&](int channel, const float* from, unsigned x, bool exists) {
                           if constexpr (InVectors) {
                             values[i][channel] = bits_as<Array<float, 4>>(load_if(from, exists));
                           } else {
#pragma unroll
                             for (int j = 0; j < 4; ++j)
                               values[i][channel][j] =
                                   load_float_if(from + j, exists & (x + j < task_.problem.columns.extent));
                           }
                         });
      }
#pragma unroll
      for (int i = 0; i < at_once; ++i) {
        if (first + i * blockDim.x < quads()) store_quad(first + i * blockDim.x, values[i]);
      }
    }
  }

  __device__ __forceinline__ void prefetch_patch(const float* batch) const {
    constexpr unsigned apart = 4;  // half of a line of the cache
#pragma unroll 1
    for (unsigned quad = apart * threadIdx.x; quad < quads(); quad += apart * blockDim.x)
      for_each_channel(batch, quad,
                       [](int, const float* from, unsigned, bool exists) { prefetch_line(from, exists); });
  }

  __device__ __forceinline__ void convolve() const {
    const unsigned pieces = divide_up(layout_.positions(), FirstLayer::warp_positions) * layout_.groups;
#pragma unroll 1
    for (unsigned piece = warp_index(); piece < pieces; piece += blockDim.x / warp_size) {
      unsigned first = piece;
      const unsigned group = arguments_.groups.take_from(first);
      first *= FirstLayer::warp_positions;
      unsigned pixel = lane_group();
      const unsigned vector = 8 * group + arguments_.lane_vectors.take_from(pixel);
      const int own = min(vector, arguments_.vectors.value - 1);
      const layers::Floats<T> bias = layers::load_floats<T>(task_.bias, own);
      Sums sums;
#pragma unroll
      for (int i = 0; i < 64; ++i)
        sums[i / 16][i / 4 % 4][i % 4] = is_int8 ? 0 : bias.at[i / 16 * 2 + i % 4 / 2];
      multiply(sums, group, first);

      Values<T, 8, 1> values;
      layers::Floats<T> scales;
      if constexpr (is_int8)
        scales = layers::scaled(layers::load_floats<T>(task_.filter_scales, own), task_.levels.scale);
      values.for_each([&](int row, int, layers::Floats<T>& filters) {
#pragma unroll
        for (int i = 0; i < 8; ++i) {
          const auto sum = static_cast<float>(sums[i / 2][row / 2][i % 2 * 2 + row % 2]);
          filters.at[i] = is_int8 ? fmaf(sum, scales.at[i], bias.at[i]) : sum;
        }
      });
      finish(values, first + 2 * group_member(), pixel, vector);
    }
  }

  __device__ __forceinline__ void pool() const {
    const layers::PoolAxis& rows = task_.pool_rows;
    const layers::PoolAxis& columns = task_.pool_columns;
    const unsigned pitch = layout_.result_pitch * layers::vector_bytes;
    const unsigned row_pitch = layout_.tile_positions * layout_.joined * pitch;
    const unsigned count = task_.tiling.height * task_.tiling.width * arguments_.vectors.value;
#pragma unroll 1
    for (unsigned index = threadIdx.x; index < count; index += blockDim.x) {
      unsigned y = index;
      const unsigned vector = arguments_.vectors.take_from(y);
      const unsigned x = arguments_.tile_width.take_from(y);
      PixelPlaces<T, 1, 1> places(arguments_.output, vector, vector + 1);
      places.pixels[0] = output_pixel(y, x);
      if (places.pixels[0] == places.nowhere) continue;
      // The part of the window that lies in the convolution's result, from the tile's corner.
      const int top = max(static_cast<int>(y * rows.stride), -first_row());
      const int bottom =
          min(static_cast<int>(y * rows.stride) + rows.size, task_.problem.rows.positions - first_row());
      const int left = max(static_cast<int>(x * columns.stride), -first_column());
      const int right = min(static_cast<int>(x * columns.stride) + columns.size,
                            task_.problem.columns.positions - first_column());
      uint4 largest = layers::pack<T>(layers::load_floats<T>(nullptr, 0, -INFINITY));
#pragma unroll 1
      for (int across = left; across < right; across += 3) {
        // A tap beyond the window repeats its last.
        const SharedAddress own = shared(layout_.results + vector * layers::vector_bytes);
        const SharedAddress taps[] = {own + across * pitch, own + min(across + 1, right - 1) * pitch,
                                      own + min(across + 2, right - 1) * pitch};
#pragma unroll 3
        for (int down = top; down < bottom; ++down) {
#pragma unroll
          for (const SharedAddress& tap : taps)
            largest = layers::larger<T>(largest, (tap + down * row_pitch).load());
        }
      }
      Values<T, 1, 1> values{{{layers::unpack<T>(largest)}}};
      apply_steps<steps>(task_.after_pool, values, places);
    }
  }

 private:
  __device__ __forceinline__ static SharedAddress shared(unsigned bytes) {
    return SharedAddress::of_vector(0) + bytes;
  }
  // Of the convolution's result.
  [[nodiscard]] __device__ __forceinline__ int first_row() const {
    return top_ * task_.pool_rows.stride - task_.pool_rows.padding;
  }
  [[nodiscard]] __device__ __forceinline__ int first_column() const {
    return left_ * task_.pool_columns.stride - task_.pool_columns.padding;
  }
  [[nodiscard]] __device__ __forceinline__ unsigned input_left() const {
    return first_column() * task_.problem.columns.stride - task_.problem.columns.pad;
  }
  [[nodiscard]] __device__ __forceinline__ unsigned output_pixel(unsigned y, unsigned x) const {
    const bool exists = (y < task_.tiling.height) & (x < task_.tiling.width) &
                        (top_ + y < task_.output_height) & (left_ + x < task_.output_width);
    return exists ? (image_ * task_.output_height + top_ + y) * task_.output_width + left_ + x
                  : PixelPlaces<T, 1, 1>::nowhere;
  }

  [[nodiscard]] __device__ __forceinline__ unsigned quads() const {
    return layout_.patch_rows * layout_.patch_quads;
  }

  // Calls `use(channel, address, x, whether it exists)` for one of the patch's quads.
  template <class Use>
  __device__ __forceinline__ void for_each_channel(const float* batch, unsigned quad, const Use& use) const {
    const unsigned width = task_.problem.columns.extent;
    const unsigned height = task_.problem.rows.extent;
    const float* image = batch + std::uint64_t{image_} * (task_.used_channels * height * width);
    unsigned y = quad;
    // These two wrap round in the padding, and so lie beyond the image.
    const unsigned x = (input_left() & ~3U) + 4 * arguments_.patch_quads.take_from(y);
    y += first_row() * task_.problem.rows.stride - task_.problem.rows.pad;
#pragma unroll
    for (int channel = 0; channel < FirstLayer::most_channels; ++channel)
      use(channel, image + ((channel * height + y) * width + x), x,
          (quad < quads()) & (y < height) & (x < width) & (channel < task_.used_channels));
  }

  __device__ __forceinline__ void store_quad(unsigned quad, const Array<float, 4> (&channels)[3]) const {
    const auto pair = [&](int i) {
      return layers::Floats<T>{{channels[0][i], channels[1][i], channels[2][i], 0, channels[0][i + 1],
                                channels[1][i + 1], channels[2][i + 1], 0}};
    };
    const SharedAddress place = shared(layout_.patch + quad * 4 * pixel_bytes);
    if constexpr (is_int8) {
      *place = bits_as<uint4>(Array<uint2, 2>{
          {layers::quantized(pair(0), task_.levels), layers::quantized(pair(2), task_.levels)}});
    } else {
      *place = layers::pack<T>(pair(0));
      *(place + layers::vector_bytes) = layers::pack<T>(pair(2));
    }
  }

  __device__ __forceinline__ void multiply(Sums& sums, unsigned group, unsigned first) const {
    SharedAddress corners[4];
#pragma unroll
    for (int product = 0; product < 4; ++product) {
      unsigned y = min(first + 8 * product + lane_group(), layout_.positions() - 1U);
      const unsigned x = arguments_.tile_positions.take_from(y) * layout_.joined;
      corners[product] =
          shared(layout_.patch + pixel_bytes * (y * task_.problem.rows.stride * 4 * layout_.patch_quads +
                                                x * task_.problem.columns.stride + input_left() % 4));
    }
    constexpr unsigned fragment_bytes = warp_size * layers::vector_bytes;
    SharedAddress weights =
        shared(group * layout_.slices * 4 * fragment_bytes + lane_index() * layers::vector_bytes);
    SharedAddress offsets = shared(layout_.offsets + 4 * group_member());
    unsigned offset = offsets.as<unsigned>();
#pragma unroll 1
    for (int left = layout_.slices; left > 0; --left, weights = weights + 4 * fragment_bytes) {
      uint2 taps[4];
#pragma unroll
      for (int product = 0; product < 4; ++product) {
        const SharedAddress corner = corners[product];
        taps[product] = is_int8 ? make_uint2((corner + (offset & 0xFFFFU)).as<unsigned>(),
                                             (corner + (offset >> 16U)).as<unsigned>())
                                : (corner + offset).as<uint2>();
      }
      offsets = offsets + (left > 1 ? layers::vector_bytes : 0);
      offset = offsets.as<unsigned>();
#pragma unroll
      for (int fragment = 0; fragment < 4; ++fragment) {
        const uint4 filters = (weights + fragment * fragment_bytes).load();
#pragma unroll
        for (int product = 0; product < 4; ++product) {
          if constexpr (is_int8) {
            mma<std::int8_t, Input>(sums[fragment][product], filters, taps[product].x, taps[product].y);
          } else {
            mma<T>(sums[fragment][product], filters, taps[product].x, taps[product].y);
          }
        }
      }
    }
  }

  // The lane has this `pixel` of two neighbouring positions in each eight, from the `first` on.
  __device__ __forceinline__ void finish(Values<T, 8, 1>& values, unsigned first, unsigned pixel,
                                         unsigned vector) const {
    unsigned pixels[8] = {};
    if (!task_.pools) {
#pragma unroll
      for (int row = 0; row < 8; ++row) {
        unsigned y = first + row / 2 * 8 + row % 2;
        const unsigned x = arguments_.tile_positions.take_from(y) * layout_.joined + pixel;
        pixels[row] = output_pixel(y, x);
      }
    }
#pragma unroll 1
    for (int index = 0; index < task_.epilogue.count; ++index) {
      // The compiler would work out what every kind of step needs before the first, and spill for it.
      PixelPlaces<T, 8, 1> places(arguments_.output, not_hoisted(vector), arguments_.vectors.value);
#pragma unroll
      for (int row = 0; row < 8; ++row) places.pixels[row] = not_hoisted(pixels[row]);
      apply_step<steps>(task_.epilogue.at[index], values, places);
    }
    if (!task_.pools || vector >= arguments_.vectors.value) return;
    values.for_each([&](int row, int, const layers::Floats<T>& filters) {
      const unsigned position = first + row / 2 * 8 + row % 2;
      const unsigned place = (position * layout_.joined + pixel) * layout_.result_pitch + vector;
      if (position < layout_.positions())
        *shared(layout_.results + place * layers::vector_bytes) = layers::pack<T>(filters);
    });
  }

  const Arguments& arguments_;
  const FirstLayer& task_;
  const FirstLayerLayout& layout_;
  unsigned image_;
  unsigned top_;  // these two are of the output
  unsigned left_;
};

// While one block waits for its patch, the multiprocessor's others multiply.
template <class Input>
__global__ void __launch_bounds__(FirstLayer::budgeted_threads(target_architecture), 1)
    first_layer_kernel(const CNNBENCH_GRID_CONSTANT Arguments arguments) {
  if constexpr (target_architecture >= (std::is_same_v<Input, __nv_bfloat16> ? ampere : turing)) {
    const FirstLayer& task = arguments.task;
    for (int vector = threadIdx.x; vector < arguments.layout.patch / layers::vector_bytes;
         vector += blockDim.x)
      cp_async(SharedAddress::of_vector(vector), task.packed_weights, vector, true);
    cp_async_commit();
    wait_for_earlier_kernels();
    const int width = task.problem.columns.extent;
    const float* batch =
        task.pixels + task.cursor->first_image * (task.used_channels * task.problem.rows.extent * width);
#pragma unroll 1
    for (unsigned index = blockIdx.x; index < arguments.tiles; index += gridDim.x) {
      const Tile<Input> tile(arguments, index);
      width % 4 == 0 ? tile.template load_patch<true>(batch) : tile.template load_patch<false>(batch);
      cp_async_wait<0>();
      __syncthreads();
      if (index + gridDim.x < arguments.tiles) {
        Tile<Input>(arguments, index + gridDim.x).prefetch_patch(batch);
      } else {
        let_next_kernel_start();
      }
      tile.convolve();
      __syncthreads();
      if (task.pools) tile.pool();
    }
  }
}

}  // namespace

void pack_first_layer(const FirstLayer& task, const void* weights, cudaStream_t stream) {
  constexpr int threads = 256;
  const Arguments arguments(task);
  const auto pack = [&](auto packed, auto held) {
    using Held = decltype(held);
    launch(pack_first_layer_kernel<decltype(packed), Held>,
           divide_up<unsigned>(arguments.layout.offsets / sizeof(packed), threads), threads, 0, stream,
           arguments, static_cast<const Held*>(weights));
  };
  if (task.problem.is_int8()) return pack(std::int8_t{}, float{});
  pack(__half{}, __half{});  // bf16 values are moved in the same way
}

void first_layer(const FirstLayer& task, cudaStream_t stream) {
  const Arguments arguments(task);
  const Element element = task.problem.element;
  const auto of_bytes =
      element == Element::s8 ? first_layer_kernel<std::int8_t> : first_layer_kernel<std::uint8_t>;
  const auto of_floats =
      element == Element::f16 ? first_layer_kernel<__half> : first_layer_kernel<__nv_bfloat16>;
  launch_early(task.problem.is_int8() ? of_bytes : of_floats,
               std::min<unsigned>(task.tiling.blocks, arguments.tiles), task.tiling.threads,
               task.tiling.shared_bytes, stream, arguments);
}

}  // namespace cnnbench::kernels::conv
