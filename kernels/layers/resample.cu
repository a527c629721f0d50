#include "kernels/layers/levels.cuh"
#include "kernels/layers/resample.h"
#include "kernels/steps/pixel_places.cuh"
#include "kernels/tile/dependent_launch.cuh"
#include "kernels/tile/divisor.h"

namespace cnnbench::kernels::layers {
namespace {

struct NoEpilogue {};
struct StepsEpilogue {
  PixelGrid grid;
  FusedSteps steps;
};

template <class T, bool ReadsLevels, class Epilogue>
__global__ void __launch_bounds__(block_threads)
    resample_kernel(Resample task, Divisor pixel_vectors, Divisor width, Divisor image_blocks,
                    [[maybe_unused]] const CNNBENCH_GRID_CONSTANT Epilogue epilogue) {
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
  Values<T, strip_rows, 1> sums{};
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
        if (weights.at[y] != 0) add_scaled(sums.at[y][0], row_sum, weights.at[y]);
      }
    }
  }
  const std::int64_t first_row =
      (image + (task.cursor != nullptr ? task.cursor->first_image : 0)) * down.rows + strip * strip_rows;
  if constexpr (std::is_same_v<Epilogue, StepsEpilogue>) {
    PixelPlaces<T, strip_rows, 1> places(epilogue.grid, column, column + 1);
#pragma unroll
    for (int y = 0; y < strip_rows; ++y)
      places.pixels[y] =
          strip * strip_rows + y < down.rows ? (first_row + y) * across.rows + x : places.nowhere;
    apply_steps<Repertoire::common>(epilogue.steps, sums, places);
  } else {
#pragma unroll
    for (int y = 0; y < strip_rows; ++y) {
      if (strip * strip_rows + y < down.rows)
        store<T>(task.output, ((first_row + y) * across.rows + x) * (task.output_pitch / lanes<T>)+column,
                 sums.at[y][0], task.output_levels);
    }
  }
}

template <class T, bool ReadsLevels = false, class Epilogue>
void launch_resample(const Resample& task, const Epilogue& epilogue, cudaStream_t stream) {
  const Divisor pixel_vectors(task.channels / lanes<T>);
  const Divisor image_blocks(divide_up<unsigned>(
      divide_up(task.of_rows.rows, strip_rows) * task.of_columns.rows * pixel_vectors.value, block_threads));
  launch_early(resample_kernel<T, ReadsLevels, Epilogue>, image_blocks.value * task.images, block_threads, 0,
               stream, task, pixel_vectors, Divisor(task.of_columns.rows), image_blocks, epilogue);
}

}  // namespace

void resample(const Resample& task, cudaStream_t stream) {
  if (task.input_levels.exist()) return launch_resample<__half, true>(task, NoEpilogue{}, stream);
  with_type(task.element, [&](auto type) { launch_resample<decltype(type)>(task, NoEpilogue{}, stream); });
}

void resample(const Resample& task, const PixelGrid& grid, const FusedSteps& steps, cudaStream_t stream) {
  with_type(task.element, [&](auto type) {
    launch_resample<decltype(type)>(task, StepsEpilogue{grid, steps}, stream);
  });
}

}  // namespace cnnbench::kernels::layers
