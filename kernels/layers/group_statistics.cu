// The sums are of each value's distance from its channel's origin.
#include "kernels/layers/group_statistics.h"
#include "kernels/layers/origin.cuh"
#include "kernels/layers/sweep.cuh"

namespace cnnbench::kernels::layers {
namespace {

// The grid's third axis takes the images.
template <class T>
__global__ void __launch_bounds__(block_threads, 3)
    sum_distances_kernel(GroupStatistics task, int first_image) {
  follow_earlier_kernels();
  const int channels = task.image.channels;
  const std::int64_t image = first_image + blockIdx.z;
  Floats<T> sums{};
  Floats<T> squares{};
  if (sweep_column() * lanes<T> < channels) {
    const std::int64_t start = image * task.image.rows * (channels / lanes<T>);
    const Floats<T> origin = origins_of<T>(task.image, task.input, start + sweep_column());
    sweep<T, 4, true>(
        task.image, [&](int, std::int64_t index) { return load(task.input, start + index); },
        [&](int, std::int64_t, const uint4& fetched) {
          const Floats<T> values = unpack<T>(fetched);
#pragma unroll
          for (int i = 0; i < lanes<T>; ++i) {
            const float distance = values.at[i] - origin.at[i];
            sums.at[i] += distance;
            squares.at[i] = fmaf(distance, distance, squares.at[i]);
          }
        });
  }
  store_block_sums(sums, squares, channels,
                   static_cast<float2*>(task.scratch) + image * gridDim.y * channels);
}

// A block takes one group of one image, and moves its channels' sums to the first channel's origin.
template <class T>
__global__ void __launch_bounds__(block_threads) finish_groups_kernel(GroupStatistics task, int chunks) {
  follow_earlier_kernels();
  const int channels = task.image.channels;
  const std::int64_t image = blockIdx.x / task.groups;
  const int group = static_cast<int>(blockIdx.x % task.groups);
  const int first = group * task.group_channels;
  const T* values = static_cast<const T*>(task.input) + image * task.image.rows * channels + first;
  const float origin = origin_of(task.image, values);
  const float2* partial_sums = static_cast<const float2*>(task.scratch) + image * chunks * channels + first;
  const auto pixels = static_cast<float>(task.image.rows);
  float sum = 0;
  float squares = 0;
  for (int i = static_cast<int>(threadIdx.x); i < chunks * task.group_channels; i += block_threads) {
    const int member = i % task.group_channels;
    const float2 terms = partial_sums[i / task.group_channels * channels + member];
    const float step = origin_of(task.image, values + member) - origin;
    const float steps = i < task.group_channels ? pixels * step : 0;
    sum += terms.x + steps;
    squares += terms.y + (2 * terms.x + steps) * step;
  }
  auto* of_warps = shared_memory<float2>();
  const float2 own = make_float2(warp_sum(sum), warp_sum(squares));
  if (threadIdx.x % warp_size == 0) of_warps[threadIdx.x / warp_size] = own;
  __syncthreads();
  float2 means = make_float2(0, 0);
  for (int warp = 0; warp < block_threads / warp_size; ++warp) {
    means.x += of_warps[warp].x / (pixels * task.group_channels);
    means.y += of_warps[warp].y / (pixels * task.group_channels);
  }
  const float rstd = 1.0F / sqrtf(fmaxf(fmaf(-means.x, means.x, means.y), 0.0F) + task.epsilon);
  const int end = first + task.group_channels;
  // The last group also writes the padding.
  for (int channel = first + threadIdx.x; channel < (group + 1 == task.groups ? channels : end);
       channel += block_threads) {
    const bool used = channel < end;
    static_cast<T*>(task.shift)[image * channels + channel] =
        static_cast<T>(used ? -(origin + means.x) : 0.0F);
    static_cast<T*>(task.scale)[image * channels + channel] =
        static_cast<T>(used ? task.weight[channel] * rstd : 0.0F);
  }
}

}  // namespace

void group_statistics(const GroupStatistics& task, cudaStream_t stream) {
  const SweepShape shape = image_sum_shape(task.image, task.images);
  with_type(task.image.element, [&](auto type) {
    using T = decltype(type);
    launch_image_sweeps(sum_distances_kernel<T>, shape, task.images, block_sum_bytes<T>, stream, task);
    launch_early(finish_groups_kernel<T>, task.images * task.groups, block_threads,
                 sizeof(float2) * block_threads / warp_size, stream, task, shape.chunks);
  });
}

}  // namespace cnnbench::kernels::layers
