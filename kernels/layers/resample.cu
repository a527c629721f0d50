#include "kernels/layers/levels.cuh"
#include "kernels/layers/resample.h"
#include "kernels/tile/dependent_launch.cuh"
#include "kernels/tile/divisor.h"

namespace cnnbench::kernels::layers {
namespace {

// A thread writes the same vector of several images, so it reads the matrices once for them all.
constexpr int thread_images = 4;

template <class T, bool ReadsLevels = false>
__global__ void __launch_bounds__(block_threads)
    resample_kernel(Resample task, Divisor pixel_vectors, Divisor width, Divisor image_blocks) {
  follow_earlier_kernels();
  const SparseMatrix& down = task.of_rows;
  const SparseMatrix& across = task.of_columns;
  unsigned first_image = blockIdx.x;
  unsigned y = image_blocks.take_from(first_image) * block_threads + threadIdx.x;
  first_image *= thread_images;
  const unsigned column = pixel_vectors.take_from(y);
  const unsigned x = width.take_from(y);
  if (y >= down.rows) return;
  const auto index_of = [&](int image, int area, unsigned pixel, unsigned pitch) {
    return (std::int64_t{min(static_cast<int>(first_image) + image, task.images - 1)} * area + pixel) *
           (pitch / lanes<T>)+column;
  };
  Floats<T> sums[thread_images]{};
  for (int above = down.starts[y]; above < down.starts[y + 1]; ++above) {
    for (int beside = across.starts[x]; beside < across.starts[x + 1]; ++beside) {
      const unsigned pixel = down.entry_columns[above] * across.columns + across.entry_columns[beside];
      const float weight = down.entry_weights[above] * across.entry_weights[beside];
#pragma unroll
      for (int image = 0; image < thread_images; ++image) {
        const std::int64_t index = index_of(image, down.columns * across.columns, pixel, task.input_pitch);
        Floats<T> values;
        if constexpr (ReadsLevels) {
          values = dequantized(static_cast<const uint2*>(task.input)[index], task.input_levels);
        } else {
          values = unpack<T>(load(task.input, index));
        }
#pragma unroll
        for (int i = 0; i < lanes<T>; ++i) sums[image].at[i] = fmaf(values.at[i], weight, sums[image].at[i]);
      }
    }
  }
  const int area = down.rows * across.rows;
  const std::int64_t start =
      task.cursor != nullptr ? task.cursor->first_image * area * (task.output_pitch / lanes<T>) : 0;
#pragma unroll
  for (int image = 0; image < thread_images; ++image) {
    if (first_image + image < task.images)
      store<T>(task.output, start + index_of(image, area, y * across.rows + x, task.output_pitch),
               sums[image], task.output_levels);
  }
}

}  // namespace

void resample(const Resample& task, cudaStream_t stream) {
  const Divisor pixel_vectors(task.channels / vector_lanes(task.element));
  const Divisor image_blocks(
      divide_up<unsigned>(task.of_rows.rows * task.of_columns.rows * pixel_vectors.value, block_threads));
  with_type(task.element, [&](auto type) {
    launch_early(task.input_levels.exist() ? resample_kernel<__half, true> : resample_kernel<decltype(type)>,
                 image_blocks.value * divide_up(task.images, thread_images), block_threads, 0, stream, task,
                 pixel_vectors, Divisor(task.of_columns.rows), image_blocks);
  });
}

}  // namespace cnnbench::kernels::layers
