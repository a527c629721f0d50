// Brings a stage's patch of the input to shared memory, and applies the prologue there.
#pragma once

#include "kernels/implicit_gemm/block_part.cuh"
#include "kernels/steps/pixel_places.cuh"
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
    if constexpr (sizeof(T) > 1) {
      if (task.second.data != nullptr)
        copy(task.second.data, task.second.pixel_stride, arguments_.layout.tensor_bytes);
    }
    copy(task.input, task.input_pitch, 0);
  }

  // Each thread changes what it copied itself, so it needs no barrier first.
  template <Repertoire Kinds, int Rows>
  __device__ __forceinline__ void apply_prologue() const {
    if (!has_channels_) return;
    const bool stores = BlockPart(arguments_).stores_input() &&
                        (arguments_.task.tiling.has_taps_in_stage || (down_ == 0 && left_ == origin_.column));
#pragma unroll 1
    for (unsigned pixel = first_pixel_; pixel < arguments_.patch_pixels;
         pixel += Rows * arguments_.pixels_at_once) {
      Places<Rows> places(arguments_.input, vector_, vector_ + 1);
      places.stored_rows = 0;
      places.tensor_bytes = arguments_.layout.tensor_bytes;
      Values<T, Rows, 1> values;
#pragma unroll
      for (int row = 0; row < Rows; ++row) {
        const unsigned own = pixel + row * arguments_.pixels_at_once;
        const bool is_due = own < arguments_.patch_pixels;
        const Source source = source_of(is_due ? own : pixel);
        places.pixels[row] = is_due & source.exists ? source.index : places.nowhere;
        places.stored_rows |= stores && owns(source.index) ? 1U << row : 0U;
        places.in_patch[row] = source.place;
        values.at[row][0] = layers::unpack<T>(source.place.load());
      }
      apply_steps<Kinds>(arguments_.task.prologue, values, places);
      places.zero_the_padding(values);
#pragma unroll
      for (int row = 0; row < Rows; ++row) {
        if (places.has(row, 0)) *places.in_patch[row] = layers::pack<T>(values.at[row][0]);
      }
    }
  }

 private:
  struct Source {
    SharedAddress place;
    unsigned index;  // of the pixel, through the whole batch
    bool exists;
  };

  template <int Rows>
  struct Places : PixelPlaces<T, Rows, 1> {
    using PixelPlaces<T, Rows, 1>::PixelPlaces;
    unsigned tensor_bytes;
    SharedAddress in_patch[Rows];

    [[nodiscard]] __device__ __forceinline__ uint4 load(const ElementwiseStep& step, int row,
                                                        int column) const {
      return step.is_copied ? (in_patch[row] + tensor_bytes).load()
                            : PixelPlaces<T, Rows, 1>::load(step, row, column);
    }
  };

  __device__ __forceinline__ void copy(const void* tensor, unsigned pixel_stride, unsigned offset) const {
    const unsigned pitch = pixel_stride / layers::lanes<T>;
    if (arguments_.is_pointwise) {
      // The commonest case gets the fewest instructions.
      const unsigned end = has_channels_ ? arguments_.layout.width - left_ : 0;
      const unsigned bytes = arguments_.layout.pixel_pitch * layers::vector_bytes;
      for_each_share<4>(first_pixel_, arguments_.patch_pixels, arguments_.pixels_at_once,
                        [&](unsigned pixel, bool is_due) {
                          cp_async_if(is_due, patch_ + (offset + pixel * bytes), tensor,
                                      (left_ + pixel) * pitch + vector_, pixel < end);
                        });
    } else {
      for_each_share<3>(
          first_pixel_, arguments_.patch_pixels, arguments_.pixels_at_once, [&](unsigned pixel, bool is_due) {
            const Source source = source_of(pixel);
            cp_async_if(is_due, source.place + offset, tensor, source.index * pitch + vector_, source.exists);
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
