// Brings a stage's patch of the input to shared memory, and applies the prologue there.
#pragma once

#include "kernels/implicit_gemm/block_part.cuh"
#include "kernels/implicit_gemm/light_prologue.cuh"
#include "kernels/tile/shared.cuh"

namespace cnnbench::kernels::implicit_gemm {

// Calls `use(index, whether it is below the end)`. A few at a time, without a branch between them, overlap.
template <int AtOnce, class Use>
__device__ __forceinline__ void for_each_share(unsigned first, unsigned end, unsigned step, const Use& use) {
#pragma unroll 1
  for (; first < end; first += AtOnce * step) {
#pragma unroll
    for (int i = 0; i < AtOnce; ++i) use(first + i * step, first + i * step < end);
  }
}

// The top left of a tile, among the rows of all images.
struct TileOrigin {
  unsigned row;
  unsigned column;

  __device__ __forceinline__ TileOrigin(const Arguments& arguments, int tile)
      : row(arguments.task.backwards ? arguments.layout.tiles - 1 - tile : tile) {
    column = arguments.tiles_across.take_from(row) * arguments.task.tiling.tile_width;
    row *= arguments.task.tiling.tile_height;
  }
};

// The patch's row that a row of the output starts at, counted from the first image's.
__device__ __forceinline__ unsigned patch_row(const Arguments& arguments, unsigned row) {
  const unsigned y = arguments.row_positions.take_from(row);
  return row * arguments.layout.image_rows + y * arguments.layout.row_stride;
}

// A thread keeps to one vector of a stage's channels, and goes through the patch's pixels.
template <class T>
class PatchLoader {
 public:
  __device__ __forceinline__ PatchLoader(const Arguments& arguments, int tile, int stage, SharedAddress patch)
      : arguments_(arguments), first_pixel_(not_hoisted(threadIdx.x)), origin_(arguments, tile) {
    const Problem& problem = arguments.task.problem;
    const Layout& layout = arguments.layout;
    const unsigned in_stage = arguments.stage_vectors.take_from(first_pixel_);
    if (first_pixel_ >= arguments.pixels_at_once) first_pixel_ = arguments.patch_pixels;
    unsigned tap = stage;
    const unsigned in_slice =
        arguments.channel_stages.take_from(tap) * arguments.stage_vectors.value + in_stage;
    vector_ = BlockPart(arguments).slice * layout.slice_vectors + in_slice;
    has_channels_ = in_slice < layout.slice_vectors && vector_ * layers::lanes<T> < problem.channels;
    patch_ = patch + in_stage * layers::vector_bytes;
    left_ = origin_.column;
    if (arguments.is_pointwise) return;
    left_ = left_ * problem.columns.stride - problem.columns.pad +
            arguments.window_width.take_from(tap) * problem.columns.dilation;
    down_ = tap * problem.rows.dilation - problem.rows.pad;
    top_ = patch_row(arguments, origin_.row);
  }

  template <int ImagePixels>
  __device__ __forceinline__ void start_copies() const {
    const Task& task = arguments_.task;
    if constexpr (sizeof(T) == 4) {
      if (task.images.pixels != nullptr) return convert_images<ImagePixels>();
    }
    if constexpr (is_int8) {
      // Two vectors of fp16 will make one of bytes. They go to the same place in two patches.
      const unsigned parts = max(task.problem.prologue_tensors, 1);
#pragma unroll 1
      for (unsigned part = 0; part < parts; ++part) {
        const unsigned vector = parts * vector_ + part;
        copy(task.input, parts * task.input_pitch, part * arguments_.layout.tensor_bytes, vector,
             has_channels_ && vector < arguments_.input.vectors);
      }
    } else {
      if (task.second.data != nullptr)
        copy(task.second.data, task.second.pixel_stride, arguments_.layout.tensor_bytes, vector_,
             has_channels_);
      copy(task.input, task.input_pitch, 0, vector_, has_channels_);
    }
  }

  // `arrival` waits for the copies. Each thread changes what it copied itself, so it needs no barrier.
  template <bool Trains, class Arrival>
  __device__ __forceinline__ void apply_prologue(const Arrival& arrival) const {
    if constexpr (sizeof(T) == 2 && !Trains) {
      if (arguments_.has_light_prologue) return apply_light(arrival);
    }
    arrival();
    if (has_channels_)
      apply_list<is_int8 ? Repertoire::int8 : (Trains ? Repertoire::prologue : Repertoire::common)>();
  }

 private:
  static constexpr bool is_int8 = sizeof(T) == 1;
  // The steps work on 16 values at a time.
  using Value = std::conditional_t<is_int8, __half, T>;
  static constexpr int columns = is_int8 ? 2 : 1;
  static constexpr int rows = 16 / layers::lanes<T>;

  struct Source {
    SharedAddress place;
    unsigned index;  // of the pixel, through the whole batch
    bool exists;
  };

  struct Places : PixelPlaces<Value, rows, columns, columns> {
    using Base = PixelPlaces<Value, rows, columns, columns>;
    using Base::Base;
    unsigned tensor_bytes;
    SharedAddress in_patch[rows];

    [[nodiscard]] __device__ __forceinline__ uint4 load(const ElementwiseStep& step, int row,
                                                        int column) const {
      return step.is_copied ? (in_patch[row] + tensor_bytes).load() : Base::load(step, row, column);
    }
  };

  template <Repertoire Kinds>
  __device__ __forceinline__ void apply_list() const {
    const Task& task = arguments_.task;
    const bool stores = BlockPart(arguments_).stores_input() &&
                        (task.tiling.has_taps_in_stage || (down_ == 0 && left_ == origin_.column));
#pragma unroll 1
    for (unsigned pixel = first_pixel_; pixel < arguments_.patch_pixels;
         pixel += rows * arguments_.pixels_at_once) {
      Places places(arguments_.input, columns * vector_, is_int8 ? arguments_.input.vectors : vector_ + 1);
      places.stored_rows = 0;
      places.tensor_bytes = arguments_.layout.tensor_bytes;
      Values<Value, rows, columns> values;
#pragma unroll
      for (int row = 0; row < rows; ++row) {
        const unsigned own = pixel + row * arguments_.pixels_at_once;
        const bool is_due = own < arguments_.patch_pixels;
        const Source source = source_of(is_due ? own : pixel);
        places.pixels[row] = is_due & source.exists ? source.index : places.nowhere;
        places.stored_rows |= stores && owns(source.index) ? 1U << row : 0U;
        places.in_patch[row] = source.place;
#pragma unroll
        for (int column = 0; column < columns; ++column)
          values.at[row][column] =
              layers::unpack<Value>((source.place + column * places.tensor_bytes).load());
      }
      apply_steps<Kinds>(task.prologue, values, places);
      places.zero_the_padding(values);
#pragma unroll
      for (int row = 0; row < rows; ++row) {
        if (!places.has(row, 0)) continue;
        if constexpr (is_int8) {
          const layers::Levels levels{task.input_scale, task.problem.element == Element::s8};
          *places.in_patch[row] = bits_as<uint4>(Array<uint2, 2>{
              {layers::quantized(values.at[row][0], levels), layers::quantized(values.at[row][1], levels)}});
        } else {
          *places.in_patch[row] = layers::pack<T>(values.at[row][0]);
        }
      }
    }
  }

  template <class Arrival>
  __device__ __forceinline__ void apply_light(const Arrival& arrival) const {
    constexpr int at_once = 4;
    layers::AffineLanes<T> map(arguments_.prologue.affine, has_channels_ ? vector_ : 0);
    arrival();
    layers::keep_lanes(map.shift,
                       arguments_.input.used_channels - static_cast<int>(vector_) * layers::lanes<T>);
    const unsigned end =
        has_channels_ ? min(static_cast<unsigned>(arguments_.patch_pixels), arguments_.layout.width - left_)
                      : 0;
    const unsigned bytes = arguments_.layout.pixel_pitch * layers::vector_bytes;
#pragma unroll 1
    for (unsigned first = first_pixel_; first < end; first += at_once * arguments_.pixels_at_once) {
      const auto pixel = [&](int row) { return first + row * arguments_.pixels_at_once; };
      PixelPlaces<T, at_once, 1> places(arguments_.input, vector_, vector_ + 1);
      uint4 values[at_once] = {};
#pragma unroll
      for (int row = 0; row < at_once; ++row) {
        places.pixels[row] = pixel(row) < end ? left_ + pixel(row) : places.nowhere;
        load_into_if(values[row], patch_ + pixel(row) * bytes, pixel(row) < end);
      }
      apply_light_prologue(arguments_.prologue, values, map.scale, map.shift, places);
#pragma unroll
      for (int row = 0; row < at_once; ++row) {
        if (pixel(row) < end) *(patch_ + pixel(row) * bytes) = values[row];
      }
    }
  }

  __device__ __forceinline__ void copy(const void* tensor, unsigned pixel_stride, unsigned offset,
                                       unsigned vector, bool has_vector) const {
    const unsigned pitch = pixel_stride / layers::lanes<T>;
    if (arguments_.is_pointwise) {
      // The commonest case gets the fewest instructions.
      const unsigned end = has_vector ? arguments_.layout.width - left_ : 0;
      const unsigned bytes = arguments_.layout.pixel_pitch * layers::vector_bytes;
      for_each_share<4>(first_pixel_, arguments_.patch_pixels, arguments_.pixels_at_once,
                        [&](unsigned pixel, bool is_due) {
                          cp_async_if(is_due, patch_ + (offset + pixel * bytes), tensor,
                                      (left_ + pixel) * pitch + vector, pixel < end);
                        });
    } else {
      for_each_share<3>(first_pixel_, arguments_.patch_pixels, arguments_.pixels_at_once,
                        [&](unsigned pixel, bool is_due) {
                          const Source source = source_of(pixel);
                          cp_async_if(is_due, source.place + offset, tensor, source.index * pitch + vector,
                                      source.exists && (!is_int8 || has_vector));
                        });
    }
  }

  [[nodiscard]] __device__ __forceinline__ Source source_of(unsigned pixel) const {
    const Problem& problem = arguments_.task.problem;
    const Layout& layout = arguments_.layout;
    const unsigned bytes = layout.pixel_pitch * layers::vector_bytes;
    if (arguments_.is_pointwise)
      return {patch_ + pixel * bytes, left_ + pixel, has_channels_ && left_ + pixel < layout.width};
    const bool gathers = !arguments_.task.tiling.has_taps_in_stage;
    unsigned across = arguments_.patch_width.take_from(pixel);
    unsigned image = top_ + pixel;
    const unsigned y = arguments_.image_rows.take_from(image) * (gathers ? problem.rows.stride : 1) + down_;
    const unsigned x = across * (gathers ? problem.columns.stride : 1) + left_;
    const unsigned phase = arguments_.column_stride.take_from(across);
    return {patch_ + (pixel * arguments_.row_pitch + phase * layout.phase_width + across) * bytes,
            (image * problem.rows.extent + y) * problem.columns.extent + x,
            has_channels_ && image < problem.images && y < problem.rows.extent && x < problem.columns.extent};
  }

  // Whether the tile has this pixel's position, and does not just reach it with its halo.
  [[nodiscard]] __device__ __forceinline__ bool owns(unsigned pixel) const {
    if (arguments_.is_pointwise) return true;
    unsigned y = arguments_.input.area.take_from(pixel);
    const unsigned x = arguments_.input.width.take_from(y) - origin_.column;
    y += pixel * arguments_.row_positions.value - origin_.row;
    return (y < arguments_.task.tiling.tile_height) & (x < arguments_.task.tiling.tile_width);
  }

  // A pixel of the convolution's input may be a cell of several of an image's. These loads pass through
  // registers, so a thread has those of a few pixels under way together.
  template <int AtOnce>
  __device__ __forceinline__ void convert_images() const {
    const ImageSource& images = arguments_.task.images;
    const layers::Layout& cells = images.layout;
    const unsigned area = cells.height * cells.width;
    const float* first = images.pixels + images.cursor->first_image * images.channels * area;
#pragma unroll 1
    for (unsigned pixel = first_pixel_; pixel < arguments_.patch_pixels;
         pixel += AtOnce * arguments_.pixels_at_once) {
      const auto is_due = [&](int turn) {
        return pixel + turn * arguments_.pixels_at_once < arguments_.patch_pixels;
      };
      SharedAddress places[AtOnce];
      layers::Floats<T> values[AtOnce];
#pragma unroll
      for (int turn = 0; turn < AtOnce; ++turn) {
        const Source source = source_of(pixel + turn * arguments_.pixels_at_once);
        places[turn] = source.place;
        unsigned image = source.index;
        unsigned cell_row = arguments_.input.area.take_from(image);
        const unsigned left = (arguments_.input.width.take_from(cell_row) << cells.cell_bits) - cells.border;
        const unsigned top =
            source.exists && is_due(turn) ? (cell_row << cells.cell_bits) - cells.border : cells.height;
        const float* own = first + (std::int64_t{image} * (images.channels * area) +
                                    static_cast<int>(top * cells.width + left));
#pragma unroll
        for (int i = 0; i < layers::lanes<T>; ++i) {
          const Arguments::CellValue& value =
              arguments_.cell_values[vector_ % ImageSource::most_cell_vectors * layers::lanes<T> + i];
          values[turn].at[i] = load_float_if(own + value.offset,
                                             (top + value.y < cells.height) & (left + value.x < cells.width));
        }
      }
#pragma unroll
      for (int turn = 0; turn < AtOnce; ++turn) {
        if (is_due(turn)) *places[turn] = layers::pack<T>(values[turn]);
      }
    }
  }

  const Arguments& arguments_;
  unsigned first_pixel_;
  TileOrigin origin_;
  unsigned vector_;
  bool has_channels_;
  SharedAddress patch_;
  unsigned top_ = 0;   // the patch's first row
  unsigned down_ = 0;  // these two wrap round in the padding, and so lie beyond the image
  unsigned left_;
};

}  // namespace cnnbench::kernels::implicit_gemm
