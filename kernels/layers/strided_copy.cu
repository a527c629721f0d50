#include "kernels/layers/strided.cuh"
#include "kernels/layers/strided_copy.h"
#include "kernels/tile/dependent_launch.cuh"
#include "kernels/tile/divisor.h"

namespace cnnbench::kernels::layers {
namespace {

struct Divisors {
  Divisor axes[StridedAxes::most];
  Divisor vectors;
  Divisor output_width;
  Divisor input_width;
  Divisor input_height;
};

// Calls `use(pixel, channel)` for each source of one place of the output.
template <class Use>
__device__ __forceinline__ void for_each_source(const StridedCopy& task, const Divisors& divisors,
                                                unsigned image, unsigned place, const Use& use) {
  // Which of the combinations of positions this is. Counting them is a part of finding the first.
  unsigned combinations = 1;
#pragma unroll 1
  for (unsigned combination = 0; combination < combinations; ++combination) {
    unsigned rest = place;
    unsigned choice = combination;
    unsigned source = 0;
    combinations = 1;
#pragma unroll 1
    for (int i = task.axes.count - 1; i >= 0; --i) {
      const StridedAxes::Axis& axis = task.axes.at[i];
      const auto index = static_cast<int>(divisors.axes[i].take_from(rest));
      int position = axis.first + index * axis.step;
      if (axis.table != nullptr) {
        int entry = axis.table[index];
        const unsigned count = axis.table[index + 1] - entry;
        if (count == 0) return;
        if (count > 1) {
          entry += static_cast<int>(choice % count);
          choice /= count;
          combinations *= count;
        }
        position = axis.table[entry];
      }
      source += position * axis.stride;
    }
    const unsigned x = divisors.input_width.take_from(source);
    const unsigned y = divisors.input_height.take_from(source);
    use(Pixel{image, y, x}, static_cast<int>(source));
  }
}

// A thread writes one vector.
template <class T>
__global__ void __launch_bounds__(block_threads)
    strided_copy_kernel(const CNNBENCH_GRID_CONSTANT StridedCopy task,
                        const CNNBENCH_GRID_CONSTANT Divisors divisors, unsigned first_image) {
  follow_earlier_kernels();
  const StridedCopy::Extents& extents = task.output_extents;
  const unsigned area = extents.height * extents.width;
  unsigned place = blockIdx.x * block_threads + threadIdx.x;
  const auto first_channel = static_cast<int>(divisors.vectors.take_from(place) * lanes<T>);
  const bool is_due = place < area;
  place = min(place, area - 1);
  Pixel pixel{first_image + blockIdx.y, place};
  pixel.x = divisors.output_width.take_from(pixel.y);

  Floats<T> sums{};
  if (task.axes.move_vectors) {
    for_each_source(
        task, divisors, pixel.image, first_channel * area + place, [&](const Pixel& from, int channel) {
          add_to(sums, unpack<T>(load_vector<T>(task.input, from, channel, task.input_extents.channels)));
        });
  } else if (task.channel_offsets != nullptr) {
    const auto offsets = load_global<Array<int, lanes<T>>>(task.channel_offsets + first_channel);
    for_each_source(task, divisors, pixel.image, place, [&](const Pixel& from, int channel) {
      const T* origin = address_of<T>(task.input, from, channel);
#pragma unroll
      for (int i = 0; i < lanes<T>; ++i) {
        const bool exists = offsets[i] != StridedAxes::nowhere;
        const auto value = static_cast<float>(origin[exists ? offsets[i] : 0]);
        sums.at[i] += exists ? value : 0;
      }
    });
  } else {
#pragma unroll
    for (int i = 0; i < lanes<T>; ++i) {
      if (first_channel + i >= extents.channels) continue;
      for_each_source(task, divisors, pixel.image, (first_channel + i) * area + place,
                      [&](const Pixel& from, int channel) {
                        sums.at[i] += static_cast<float>(*address_of<T>(task.input, from, channel));
                      });
    }
  }
  store_vector<T>(task.output, pixel, first_channel, extents.channels, sums, is_due);
}

}  // namespace

void strided_copy(const StridedCopy& task, cudaStream_t stream) {
  constexpr int tallest_grid = 65535;
  const StridedCopy::Extents& extents = task.output_extents;
  Divisors divisors;
  for (int i = 0; i < task.axes.count; ++i) divisors.axes[i] = Divisor(task.axes.at[i].extent);
  divisors.vectors = Divisor(divide_up(extents.channels, vector_lanes(task.element)));
  divisors.output_width = Divisor(extents.width);
  divisors.input_width = Divisor(task.input_extents.width);
  divisors.input_height = Divisor(task.input_extents.height);
  const auto blocks =
      divide_up<unsigned>(divisors.vectors.value * extents.height * extents.width, block_threads);
  with_type(task.element, [&](auto type) {
    for (int first = 0; first < task.images; first += tallest_grid) {
      launch_early(strided_copy_kernel<decltype(type)>,
                   dim3(blocks, std::min(task.images - first, tallest_grid)), block_threads,
                   bytes_to_store(task.output), stream, task, divisors, static_cast<unsigned>(first));
    }
  });
}

}  // namespace cnnbench::kernels::layers
