#include "kernels/layers/levels.cuh"
#include "kernels/layers/resample.h"
#include "kernels/tile/dependent_launch.cuh"
#include "kernels/tile/divisor.h"

namespace cnnbench::kernels::layers {
namespace {

template <class T, bool ReadsLevels = false>
__global__ void __launch_bounds__(block_threads)
    resample_kernel(Resample task, Divisor pixel_vectors, Divisor width, Divisor image_blocks) {
  constexpr int at_once = 3;
  follow_earlier_kernels();
  const SparseMatrix& down = task.of_rows;
  const SparseMatrix& across = task.of_columns;
  unsigned image = blockIdx.x;
  unsigned strip = image_blocks.take_from(image) * block_threads + threadIdx.x;
  const unsigned column = pixel_vectors.take_from(strip);
  const unsigned x = width.take_from(strip);
  if (strip * strip_rows >= down.rows) return;
  const unsigned pitch = task.input_pitch / lanes<T>;
  const std::int64_t first_vector = std::int64_t{image} * down.columns * across.columns * pitch + column;
  const int top = down.starts[strip];
  const int bottom = down.starts[strip + 1];
  const int right = across.starts[x + 1];
  Floats<T> sums[strip_rows]{};
  for (int left = across.starts[x]; left < right; left += at_once) {
    unsigned offsets[at_once];
    float factors[at_once];
#pragma unroll
    for (int i = 0; i < at_once; ++i) {
      offsets[i] = across.entry_columns[min(left + i, right - 1)] * pitch;
      factors[i] = across.entry_weights[min(left + i, right - 1)];
    }
#pragma unroll 2
    for (int entry = top; entry < bottom; ++entry) {
      const std::int64_t row =
          first_vector + std::int64_t{down.entry_columns[entry]} * across.columns * pitch;
      std::conditional_t<ReadsLevels, uint2, uint4> taps[at_once];
#pragma unroll
      for (int i = 0; i < at_once; ++i)
        taps[i] = static_cast<const std::decay_t<decltype(taps[0])>*>(task.input)[row + offsets[i]];
      Floats<T> row_sum{};
#pragma unroll
      for (int i = 0; i < at_once; ++i) {
        if constexpr (ReadsLevels) {
          if (left + i < right) add_scaled(row_sum, dequantized(taps[i], task.input_levels), factors[i]);
        } else {
          if (left + i < right) add_scaled(row_sum, unpack<T>(taps[i]), factors[i]);
        }
      }
      const auto weights = reinterpret_cast<const Floats<float>*>(down.entry_weights)[entry];
#pragma unroll
      for (int y = 0; y < strip_rows; ++y) {
        // An infinite input must not reach the rows that do not read it.
        if (weights.at[y] != 0) add_scaled(sums[y], row_sum, weights.at[y]);
      }
    }
  }
  const std::int64_t first_row =
      (image + (task.cursor != nullptr ? task.cursor->first_image : 0)) * down.rows + strip * strip_rows;
#pragma unroll
  for (int y = 0; y < strip_rows; ++y) {
    if (strip * strip_rows + y < down.rows)
      store<T>(task.output, ((first_row + y) * across.rows + x) * (task.output_pitch / lanes<T>)+column,
               sums[y], task.output_levels);
  }
}

}  // namespace

void resample(const Resample& task, cudaStream_t stream) {
  const Divisor pixel_vectors(task.channels / vector_lanes(task.element));
  const Divisor image_blocks(divide_up<unsigned>(
      divide_up(task.of_rows.rows, strip_rows) * task.of_columns.rows * pixel_vectors.value, block_threads));
  with_type(task.element, [&](auto type) {
    launch_early(task.input_levels.exist() ? resample_kernel<__half, true> : resample_kernel<decltype(type)>,
                 image_blocks.value * task.images, block_threads, 0, stream, task, pixel_vectors,
                 Divisor(task.of_columns.rows), image_blocks);
  });
}

}  // namespace cnnbench::kernels::layers
