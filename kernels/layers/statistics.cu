#include "kernels/layers/origin.cuh"
#include "kernels/layers/statistics.h"
#include "kernels/layers/sweep.cuh"
#include "kernels/tile/access.cuh"

namespace cnnbench::kernels::layers {
namespace {

// Sums distances from each channel's origin, which it leaves in `mean`.
template <class T>
__global__ void __launch_bounds__(block_threads, 4) sum_moments_kernel(BatchStatistics task) {
  follow_earlier_kernels();
  Floats<T> sums{};
  Floats<T> squares{};
  if (sweep_column() * lanes<T> < task.matrix.channels) {
    const Floats<T> origin = origins_of<T>(task.matrix, task.input, sweep_column());
    sweep<T, 4, true>(
        task.matrix, [&](int, std::int64_t index) { return load(task.input, index); },
        [&](int, std::int64_t, const uint4& vector) {
          const Floats<T> values = unpack<T>(vector);
#pragma unroll
          for (int i = 0; i < lanes<T>; ++i) {
            const float distance = values.at[i] - origin.at[i];
            sums.at[i] += distance;
            squares.at[i] = fmaf(distance, distance, squares.at[i]);
          }
        });
    if (blockIdx.y == 0 && threadIdx.y == 0) {
      reinterpret_cast<Floats<T>*>(task.mean)[sweep_column()] = origin;
    }
  }
  store_block_sums(sums, squares, task.matrix.channels, static_cast<float2*>(task.scratch));
}

// A convolution has no registers for an origin, and sums plain squares. In a channel where those have
// cancelled, the block goes through its channels again, from the means that it now knows.
template <class T>
__device__ __forceinline__ void guard_against_cancellation(const BatchStatistics& task, float& origin,
                                                           float2& sums) {
  // Keeps the variance's error to about a tenth of what the check allows.
  constexpr float most_cancelled = sizeof(T) == 4 ? 32 : 1024;
  const auto count = static_cast<float>(task.matrix.rows);
  auto* means = shared_memory<float2>() + finishing_bytes / sizeof(float2);
  if (threadIdx.x < finished_channels) {
    const float mean = sums.x / count;
    const float variance = fmaf(-mean, mean, sums.y / count);
    means[threadIdx.x] = make_float2(mean, mean * mean > most_cancelled * (variance + task.epsilon) ? 1 : 0);
  }
  __syncthreads();
  if (means[0].y + means[1].y + means[2].y + means[3].y == 0) return;
  origin = means[threadIdx.x % finished_channels].x;
  // One block has the whole batch to read, so each thread has many rows of all four channels under way.
  using Row = Array<T, finished_channels>;
  const T* columns = static_cast<const T*>(task.input) + blockIdx.x * finished_channels;
  float2 of_channel[finished_channels] = {};
#pragma unroll 16
  for (int row = static_cast<int>(threadIdx.x); row < task.matrix.rows; row += block_threads) {
    const auto word =
        *reinterpret_cast<const Word<sizeof(Row)>*>(columns + std::int64_t{row} * task.matrix.channels);
    const auto values = bits_as<Row>(word);
#pragma unroll
    for (int i = 0; i < finished_channels; ++i) {
      const float distance = static_cast<float>(values[i]) - means[i].x;
      of_channel[i] = make_float2(of_channel[i].x + distance, fmaf(distance, distance, of_channel[i].y));
    }
  }
#pragma unroll
  for (int i = 0; i < finished_channels; ++i) {
    for (int apart = 1; apart < finished_channels; apart *= 2) {
      of_channel[i].x += __shfl_xor_sync(whole_warp, of_channel[i].x, apart);
      of_channel[i].y += __shfl_xor_sync(whole_warp, of_channel[i].y, apart);
    }
    if (threadIdx.x % finished_channels == i) sums = of_channel[i];
  }
  sums = total_of_threads(sums);
}

template <class T>
__global__ void __launch_bounds__(block_threads)
    finish_statistics_kernel(BatchStatistics task, int chunks, bool has_origin) {
  follow_earlier_kernels();
  // Loaded first, so that this short kernel waits for memory once.
  const int channel = finished_channel();
  float origin = has_origin ? task.mean[channel] : 0.0F;
  const float weight = task.weight[channel];
  const float bias = task.bias[channel];
  const float input_bias = task.input_bias != nullptr ? task.input_bias[channel] : 0.0F;
  const float running_mean = task.running_mean[channel];
  const float running_variance = task.running_variance[channel];
  float2 sums = total_of_chunks(static_cast<const float2*>(task.scratch), chunks, task.matrix.channels);
  if (!has_origin) guard_against_cancellation<T>(task, origin, sums);
  if (threadIdx.x >= finished_channels) return;

  const auto count = static_cast<float>(task.matrix.rows);
  const float distance = sums.x / count;
  const float mean = origin + distance;
  const float variance = fmaxf(fmaf(-distance, distance, sums.y / count), 0.0F);
  const float rstd = 1.0F / sqrtf(variance + task.epsilon);
  const float scale = weight * rstd;
  task.mean[channel] = mean;
  task.rstd[channel] = rstd;
  task.scale[channel] = scale;
  task.shift[channel] = fmaf(-mean, scale, bias);
  const float unbiased = variance * count / fmaxf(count - 1, 1.0F);
  task.running_mean[channel] = fmaf(task.momentum, mean + input_bias - running_mean, running_mean);
  task.running_variance[channel] = fmaf(task.momentum, unbiased - running_variance, running_variance);
}

void finish(const BatchStatistics& task, int chunks, bool has_origin, cudaStream_t stream) {
  with_type(task.matrix.element, [&](auto type) {
    launch_early(finish_statistics_kernel<decltype(type)>, task.matrix.channels / finished_channels,
                 block_threads, finishing_bytes + finished_channels * sizeof(float2), stream, task, chunks,
                 has_origin);
  });
}

}  // namespace

void batch_statistics(const BatchStatistics& task, cudaStream_t stream) {
  const SweepShape shape = summing_shape(task.matrix);
  with_type(task.matrix.element, [&](auto type) {
    using T = decltype(type);
    launch_sweep(sum_moments_kernel<T>, shape, block_sum_bytes<T>, stream, task);
  });
  finish(task, shape.chunks, true, stream);
}

void finish_statistics(const BatchStatistics& task, int chunks, cudaStream_t stream) {
  finish(task, chunks, false, stream);
}

}  // namespace cnnbench::kernels::layers
