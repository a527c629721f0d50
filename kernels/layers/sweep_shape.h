// The grids of the kernels that sweep a Matrix, and the scratch memory that their sums need. Plain C++.
#pragma once

#include <algorithm>

#include "kernels/layers/tensor.h"

namespace cnnbench::kernels::layers {

inline constexpr int block_threads = 256;
// Fixed, rather than taken from the card, so that the order of a sum depends on the shape alone.
inline constexpr int summing_blocks = 512;

// A thread that pools or resizes makes a strip of so many rows, which share their input.
inline constexpr int strip_rows = 4;

// A block is `width` vectors by `height` rows. The grid is `tiles` across the channels, by `chunks`.
struct SweepShape {
  int width;
  int height;
  int tiles;
  int chunks;
};

inline SweepShape sweep_shape(const Matrix& matrix, int rows_at_once, int most_blocks = 1 << 30,
                              int widest_block = 32) {
  constexpr int tallest_grid = 65535;
  const auto parts = [](int whole, int part) { return whole / part + (whole % part != 0 ? 1 : 0); };
  const int columns = matrix.channels / vector_lanes(matrix.element);
  const int tiles = parts(columns, widest_block);
  // An even width keeps two tiles from sharing a 32-byte memory sector.
  const int width = tiles == 1 ? columns : 2 * parts(columns, 2 * tiles);
  const int height = block_threads / width;
  return {width, height, tiles,
          std::min({parts(matrix.rows, height * rows_at_once), parts(most_blocks, tiles), tallest_grid})};
}

inline SweepShape summing_shape(const Matrix& matrix) { return sweep_shape(matrix, 4, summing_blocks); }

// For two sums of each channel, over a matrix of these channels and no more rows.
inline std::int64_t partial_sum_bytes(const Matrix& matrix) {
  return std::int64_t{summing_shape(matrix).chunks} * matrix.channels * 8;
}

// For sums over each image's pixels. `image` is the matrix of one image. A small batch waits on latency, and
// a narrow, tall block needs few rounds of loads. A large one waits on memory, which likes long rows.
inline SweepShape image_sum_shape(const Matrix& image, int images) {
  constexpr int small_batch = 64;
  if (images > small_batch) return sweep_shape(image, 32, summing_blocks);
  return sweep_shape(image, 16, summing_blocks, std::clamp(8 * block_threads / image.rows / 2 * 2, 4, 32));
}

// For these images or fewer.
inline std::int64_t image_sum_bytes(const Matrix& image, int images) {
  return std::int64_t{images} *
         std::max(image_sum_shape(image, images).chunks, image_sum_shape(image, 1).chunks) * image.channels *
         4;
}

// For the loss of images with a label for each pixel.
inline constexpr int loss_chunks = 64;

inline std::int64_t pixel_loss_bytes(int images) { return std::int64_t{images} * loss_chunks * 4; }

}  // namespace cnnbench::kernels::layers
