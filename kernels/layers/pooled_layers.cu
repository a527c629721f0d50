#include "kernels/layers/pooled_layers.h"
#include "kernels/steps/apply.cuh"
#include "kernels/tile/access.cuh"
#include "kernels/tile/dependent_launch.cuh"

namespace cnnbench::kernels::layers {
namespace {

constexpr int at_once = 4;  // loads of a thread

template <class T>
struct Shared {
  Floats<T> sums[pooled_threads];
  uint4 inputs[pooled_threads];  // of the next layer
};

// A thread has one vector of the block's image.
template <class T>
struct ImagePlaces {
  int used_channels;
  const StepCursor* cursor;

  [[nodiscard]] __device__ __forceinline__ int vector(int /*column*/) const { return threadIdx.x; }
  [[nodiscard]] __device__ __forceinline__ static std::int64_t index(const StridedTensor& tensor,
                                                                     std::int64_t image) {
    return image * (tensor.image_stride / lanes<T>)+threadIdx.x;
  }
  [[nodiscard]] __device__ __forceinline__ uint4 load(const ElementwiseStep& step, int /*row*/,
                                                      int /*column*/) const {
    return layers::load(step.operand.data, index(step.operand, blockIdx.x));
  }
  __device__ __forceinline__ void store(const StridedTensor& tensor, Values<T, 1, 1>& values) const {
    keep_lanes(values.at[0][0], used_channels - static_cast<int>(threadIdx.x) * lanes<T>);
    layers::store<T>(tensor.data, index(tensor, blockIdx.x + (tensor.is_outputs ? cursor->first_image : 0)),
                     values.at[0][0]);
  }
};

// The threads of a whole number of pixels go through the image, so each keeps to one vector of channels.
template <class T>
__device__ __forceinline__ void pool(const PooledLayers& task, Shared<T>& shared) {
  const unsigned columns = task.image.channels / lanes<T>;
  const unsigned end = task.image.rows * columns;
  unsigned rows = min(pooled_threads / columns, static_cast<unsigned>(task.image.rows));
  const unsigned apart = rows * columns;
  const uint4* image = static_cast<const uint4*>(task.input) + std::int64_t{blockIdx.x} * end;
  Floats<T> sums{};
#pragma unroll 1
  for (unsigned first = threadIdx.x < apart ? threadIdx.x : end; first < end; first += 2 * at_once * apart) {
    uint4 vectors[2 * at_once];
#pragma unroll
    for (int i = 0; i < 2 * at_once; ++i)
      vectors[i] = load_if(image + first + i * apart, first + i * apart < end);
#pragma unroll
    for (const uint4& vector : vectors) add_to(sums, unpack<T>(vector));
  }
  shared.sums[threadIdx.x] = sums;
  __syncthreads();
  // Each round leaves an eighth of the rows.
#pragma unroll 1
  for (unsigned left = divide_up(rows, 8U); rows > 1; rows = left, left = divide_up(rows, 8U)) {
    auto* floats = reinterpret_cast<float*>(shared.sums);
    const unsigned kept = left * task.image.channels;
#pragma unroll 1
    for (unsigned own = threadIdx.x; own < kept; own += pooled_threads) {
      float sum = 0;
#pragma unroll
      for (unsigned i = 0; i < 8; ++i)
        sum += own + i * kept < rows * task.image.channels ? floats[own + i * kept] : 0;
      floats[own] = sum;
    }
    __syncthreads();
  }
  if (threadIdx.x >= columns) return;
  sums = shared.sums[threadIdx.x];
  multiply_by(sums, load_floats<T>(nullptr, 0, task.factor));
  shared.inputs[threadIdx.x] = pack<T>(sums);
}

// A team of up to a warp takes each filter.
template <class T>
__device__ __forceinline__ void multiply(const PooledLayer& layer, unsigned columns, Shared<T>& shared) {
  unsigned team_bits = 0;
  while (team_bits < 5 && columns > (at_once - 1U) << team_bits) ++team_bits;
  const unsigned team = 1U << team_bits;
  const unsigned teams = pooled_threads >> team_bits;
  const unsigned member = threadIdx.x & (team - 1);
#pragma unroll 1
  for (unsigned round = 0; round < layer.filters; round += 2 * teams) {
    const unsigned filters[] = {round + (threadIdx.x >> team_bits),
                                round + (threadIdx.x >> team_bits) + teams};
    float sums[2] = {};
#pragma unroll 1
    for (unsigned first = member; first < columns && filters[0] < layer.filters; first += at_once * team) {
      uint4 weights[at_once][2];
#pragma unroll
      for (int i = 0; i < 2 * at_once; ++i) {
        const unsigned column = first + i / 2 * team;
        weights[i / 2][i % 2] =
            load_if(static_cast<const uint4*>(layer.weights) + (filters[i % 2] * columns + column),
                    column < columns && filters[i % 2] < layer.filters);
      }
#pragma unroll
      for (int i = 0; i < at_once; ++i) {
        const Floats<T> inputs =
            unpack<T>(first + i * team < columns ? shared.inputs[first + i * team] : uint4{});
#pragma unroll
        for (int j = 0; j < 2 * lanes<T>; ++j)
          sums[j % 2] = fmaf(inputs.at[j / 2], unpack<T>(weights[i][j % 2]).at[j / 2], sums[j % 2]);
      }
    }
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      for (unsigned distance = team / 2; distance > 0; distance /= 2)
        sums[i] += __shfl_xor_sync(whole_warp, sums[i], distance);
      if (member == 0 && filters[i] < layer.filters)
        reinterpret_cast<float*>(shared.sums)[filters[i]] = sums[i];
    }
  }
}

// The blocks share the work of bringing the weights to the L2 cache.
template <class T>
__device__ __forceinline__ void prefetch_operands(const PooledLayer& layer, unsigned channels) {
  prefetch_share(layer.weights, layer.filters * channels * sizeof(T), blockIdx.x, gridDim.x);
  const float* bias = layer.steps.at[0].affine.shift;
  if (blockIdx.x == 0 && bias != nullptr) prefetch(bias, layer.filters * sizeof(float));
}

template <class T>
__global__ void __launch_bounds__(pooled_threads, 1)
    pooled_layers_kernel(const CNNBENCH_GRID_CONSTANT PooledLayers task) {
  auto& shared = *shared_memory<Shared<T>>();
  prefetch_operands<T>(task.at[0], task.image.channels);
  if (task.count > 1) prefetch_operands<T>(task.at[1], task.at[0].filters);
  follow_earlier_kernels();
  pool(task, shared);
  unsigned columns = task.image.channels / lanes<T>;
#pragma unroll 1
  for (int index = 0; index < task.count; ++index) {
    const PooledLayer& layer = task.at[index];
    __syncthreads();
    multiply(layer, columns, shared);
    __syncthreads();
    columns = layer.filters / lanes<T>;
    if (threadIdx.x >= columns) continue;
    Values<T, 1, 1> values{{{shared.sums[threadIdx.x]}}};
    apply_steps<Repertoire::common>(layer.steps, values, ImagePlaces<T>{layer.used_filters, task.cursor});
    keep_lanes(values.at[0][0], layer.used_filters - static_cast<int>(threadIdx.x) * lanes<T>);
    shared.inputs[threadIdx.x] = pack<T>(values.at[0][0]);
  }
}

}  // namespace

void pooled_layers(const PooledLayers& task, cudaStream_t stream) {
  with_type(task.image.element, [&](auto type) {
    using T = decltype(type);
    static_assert(sizeof(Shared<T>) <= portable_shared_bytes);
    launch_early(pooled_layers_kernel<T>, task.images, pooled_threads, sizeof(Shared<T>), stream, task);
  });
}

}  // namespace cnnbench::kernels::layers
