#include "kernels/layers/pooled_layers.h"
#include "kernels/steps/pixel_places.cuh"
#include "kernels/tile/cluster.cuh"
#include "kernels/tile/dependent_launch.cuh"

namespace cnnbench::kernels::layers {
namespace {

constexpr int columns_at_once = 2;  // of a filter, for each thread

// With so little work, every instruction of a thread shows in the time, so the host does what it can.
struct Arguments {
  PooledLayers task;
  PooledLayout layout;
  Divisor parts;
  Divisor columns;  // of the image
  unsigned pixel_share;
  unsigned pixels_at_once;
  PixelGrid grid;
  unsigned team_bits[PooledLayers::most] = {};  // a team of up to a warp takes two filters at a time

  explicit Arguments(const PooledLayers& its_task)
      : task(its_task),
        layout(task),
        parts(task.tiling.parts),
        columns(layout.at[0].columns),
        pixel_share(divide_up(task.image.rows, task.tiling.parts)),
        pixels_at_once(std::min(task.tiling.threads / columns.value, pixel_share)),
        grid(1, task.image.rows, layout.at[0].columns, task.at[task.count - 1].used_filters) {
    for (int index = 0; index < task.count; ++index) {
      const PooledLayout::Layer& layer = layout.at[index];
      const auto instructions = [&](int bits) {
        return divide_up(layer.share, 2 * task.tiling.threads >> bits) *
               (100 * divide_up(layer.columns, columns_at_once << bits) + 8 * bits + 30);
      };
      for (int bits = 1; 1 << bits <= warp_size; ++bits) {
        if (instructions(bits) < instructions(static_cast<int>(team_bits[index]))) team_bits[index] = bits;
      }
    }
  }
};

// A thread has one vector of a layer's result.
template <class T>
struct ImagePlaces {
  unsigned image;
  int used_channels;
  const StepCursor* cursor;
  bool stores;  // one block of the cluster does

  [[nodiscard]] __device__ __forceinline__ int vector(int /*column*/) const { return threadIdx.x; }
  [[nodiscard]] __device__ __forceinline__ static std::int64_t index(const StridedTensor& tensor,
                                                                     std::int64_t image) {
    return image * (tensor.image_stride / lanes<T>)+threadIdx.x;
  }
  [[nodiscard]] __device__ __forceinline__ uint4 load(const ElementwiseStep& step, int /*row*/,
                                                      int /*column*/) const {
    return layers::load(step.operand.data, index(step.operand, image));
  }
  __device__ __forceinline__ void store(const StridedTensor& tensor, Values<T, 1, 1>& values) const {
    keep_lanes(values.at[0][0], used_channels - static_cast<int>(threadIdx.x) * lanes<T>);
    if (!stores) return;
    layers::store<T>(tensor.data, index(tensor, image + (tensor.is_outputs ? cursor->first_image : 0)),
                     values.at[0][0]);
  }
};

template <class T>
class Block {
 public:
  __device__ __forceinline__ explicit Block(const Arguments& arguments)
      : arguments_(arguments), task_(arguments.task), layout_(arguments.layout), image_(blockIdx.x) {
    rank_ = arguments.parts.take_from(image_);
  }

  __device__ __forceinline__ void run() const {
    if (is_shared()) expect_results();
#pragma unroll 1
    for (int index = 0; index < task_.count; ++index) fetch_weights(index);
    cp_async_commit();
    follow_earlier_kernels();
    pool();
#pragma unroll 1
    for (int index = 0; index < task_.count; ++index) {
      __syncthreads();
      multiply(index);
      __syncthreads();
      finish_layer(index);
    }
    if (task_.gated.count == 0) return;
    __syncthreads();
    apply_gate();
  }

 private:
  template <class Item>
  [[nodiscard]] __device__ __forceinline__ static Item* shared(unsigned place) {
    return reinterpret_cast<Item*>(shared_memory<char>() + place);
  }
  [[nodiscard]] __device__ __forceinline__ static SharedAddress address(unsigned place) {
    return SharedAddress::of_vector(0) + place;
  }
  [[nodiscard]] __device__ __forceinline__ static Mbarrier barrier(int exchange) {
    return {address(exchange * Mbarrier::bytes)};
  }
  [[nodiscard]] __device__ __forceinline__ bool is_shared() const { return task_.tiling.parts > 1; }
  // How many floats each block sends: first its sums, and then its share of each layer's results.
  [[nodiscard]] __device__ __forceinline__ unsigned floats_of(int exchange) const {
    return exchange == 0 ? task_.image.channels : layout_.at[exchange - 1].share;
  }
  [[nodiscard]] __device__ __forceinline__ unsigned first_filter(int index) const {
    return min(rank_ * layout_.at[index].share, static_cast<unsigned>(task_.at[index].filters));
  }
  [[nodiscard]] __device__ __forceinline__ unsigned own_filters(int index) const {
    return min(static_cast<unsigned>(layout_.at[index].share), task_.at[index].filters - first_filter(index));
  }
  [[nodiscard]] __device__ __forceinline__ const uint4* own_weights(int index) const {
    return static_cast<const uint4*>(task_.at[index].weights) +
           first_filter(index) * layout_.at[index].columns;
  }
  // These two are counted through the whole batch.
  [[nodiscard]] __device__ __forceinline__ unsigned first_pixel() const {
    return image_ * task_.image.rows + rank_ * arguments_.pixel_share;
  }
  [[nodiscard]] __device__ __forceinline__ unsigned end_pixel() const {
    return min(first_pixel() + arguments_.pixel_share, (image_ + 1) * task_.image.rows);
  }

  __device__ __forceinline__ void expect_results() const {
    if (static_cast<int>(threadIdx.x) <= task_.count) {
      barrier(threadIdx.x).init(1);
      barrier(threadIdx.x).arrive_and_expect(4 * task_.tiling.parts * floats_of(threadIdx.x));
    }
    cluster_arrive();
  }

  // Sends the block's sums to its own part of this place in every block, and waits for the others'.
  __device__ __forceinline__ void exchange(int index, unsigned place) const {
    if (!is_shared()) return;
    const unsigned vectors = floats_of(index) / 4;
#pragma unroll 1
    for (unsigned first = threadIdx.x; first < vectors * task_.tiling.parts; first += blockDim.x) {
      unsigned vector = first;
      const unsigned to = arguments_.parts.take_from(vector);
      st_async(to, address(place + (rank_ * vectors + vector) * vector_bytes),
               shared<uint4>(PooledLayout::sums)[vector], barrier(index));
    }
    barrier(index).wait(0);
  }

  __device__ __forceinline__ void fetch_weights(int index) const {
    const PooledLayer& layer = task_.at[index];
    const unsigned vectors = own_filters(index) * layout_.at[index].columns;
    if (image_ == 0 && layer.bias != nullptr) prefetch(layer.bias, layer.filters * sizeof(float));
    if (!task_.tiling.keeps_weights)
      return prefetch_share(own_weights(index), vectors * vector_bytes, image_, task_.images);
#pragma unroll 1
    for (unsigned vector = threadIdx.x; vector < vectors; vector += blockDim.x)
      cp_async(address(layout_.at[index].weights + vector * vector_bytes), own_weights(index), vector, true);
  }

  // The threads of a whole number of pixels go through the block's, so each keeps to one vector of channels.
  __device__ __forceinline__ void pool() const {
    constexpr int at_once = 8;
    const unsigned columns = arguments_.columns.value;
    const unsigned channels = task_.image.channels;
    unsigned rows = arguments_.pixels_at_once;
    const unsigned apart = rows * columns;
    const unsigned end = threadIdx.x < apart ? end_pixel() * columns : 0;
    Floats<T> sums{};
#pragma unroll 1
    for (unsigned first = first_pixel() * columns + threadIdx.x; first < end; first += at_once * apart) {
      uint4 vectors[at_once];
#pragma unroll
      for (int i = 0; i < at_once; ++i)
        vectors[i] =
            load_if(static_cast<const uint4*>(task_.input) + (first + i * apart), first + i * apart < end);
#pragma unroll
      for (const uint4& vector : vectors) add_to(sums, unpack<T>(vector));
    }
    shared<Floats<T>>(PooledLayout::sums)[threadIdx.x] = sums;
    __syncthreads();
    // Each round leaves an eighth of the rows.
#pragma unroll 1
    for (unsigned left = divide_up(rows, 8U); rows > 1; rows = left, left = divide_up(rows, 8U)) {
      float* floats = shared<float>(PooledLayout::sums);
#pragma unroll 1
      for (unsigned own = threadIdx.x; own < left * channels; own += blockDim.x) {
        float sum = 0;
#pragma unroll
        for (unsigned i = 0; i < 8; ++i)
          sum += own + i * left * channels < rows * channels ? floats[own + i * left * channels] : 0;
        floats[own] = sum;
      }
      __syncthreads();
    }
    if (is_shared()) cluster_wait();
    exchange(0, layout_.pooled);
    cp_async_wait<0>();
    if (threadIdx.x >= columns) return;
    sums = {};
#pragma unroll 2
    for (int part = 0; part < task_.tiling.parts; ++part)
      add_to(sums, shared<Floats<T>>(layout_.pooled)[part * columns + threadIdx.x]);
    multiply_by(sums, load_floats<T>(nullptr, 0, task_.factor));
    shared<uint4>(layout_.inputs)[threadIdx.x] = pack<T>(sums);
  }

  __device__ __forceinline__ void multiply(int index) const {
    const unsigned columns = layout_.at[index].columns;
    const unsigned count = own_filters(index);
    const uint4* weights =
        task_.tiling.keeps_weights ? shared<uint4>(layout_.at[index].weights) : own_weights(index);
    const float* bias = task_.at[index].bias;
    const unsigned team = 1U << arguments_.team_bits[index];
    const unsigned member = threadIdx.x & (team - 1);
    // A warp goes on or stops as a whole, for the sake of its shuffles.
    const unsigned in_warp = 2 * (lane_index() >> arguments_.team_bits[index]);
#pragma unroll 1
    for (unsigned filter = 2 * (threadIdx.x >> arguments_.team_bits[index]); filter - in_warp < count;
         filter += 2 * (blockDim.x >> arguments_.team_bits[index])) {
      const bool is_due = filter < count;
      float terms[2];
      float sums[2] = {};
#pragma unroll
      for (int i = 0; i < 2; ++i)
        terms[i] = load_float_if(bias + (first_filter(index) + filter + i), is_due & (bias != nullptr));
#pragma unroll 1
      for (unsigned first = is_due ? member : columns; first < columns; first += columns_at_once * team) {
#pragma unroll
        for (int i = 0; i < columns_at_once; ++i) {
          const unsigned column = min(first + i * team, columns - 1);
          const Floats<T> inputs =
              unpack<T>(first + i * team < columns ? shared<uint4>(layout_.inputs)[column] : uint4{});
#pragma unroll
          for (int j = 0; j < 2; ++j) {
            const Floats<T> row = unpack<T>(load(weights, (filter + j) * columns + column));
#pragma unroll
            for (int lane = 0; lane < lanes<T>; ++lane)
              sums[j] = fmaf(inputs.at[lane], row.at[lane], sums[j]);
          }
        }
      }
#pragma unroll 1
      for (unsigned distance = team / 2; distance > 0; distance /= 2) {
#pragma unroll
        for (float& sum : sums) sum += __shfl_xor_sync(whole_warp, sum, distance);
      }
      if (is_due && member == 0)
        shared<float2>(PooledLayout::sums)[filter / 2] = make_float2(sums[0] + terms[0], sums[1] + terms[1]);
    }
  }

  __device__ __forceinline__ void finish_layer(int index) const {
    const PooledLayer& layer = task_.at[index];
    exchange(1 + index, layout_.at[index].results);
    if (threadIdx.x * lanes<T> >= static_cast<unsigned>(layer.filters)) return;
    Values<T, 1, 1> values{{{shared<Floats<T>>(layout_.at[index].results)[threadIdx.x]}}};
    apply_steps<Repertoire::common>(layer.steps, values,
                                    ImagePlaces<T>{image_, layer.used_filters, task_.cursor, rank_ == 0});
    keep_lanes(values.at[0][0], layer.used_filters - static_cast<int>(threadIdx.x) * lanes<T>);
    shared<uint4>(layout_.inputs)[threadIdx.x] = pack<T>(values.at[0][0]);
  }

  // The pool has left the pixels in the L1 cache, if they fit.
  __device__ __forceinline__ void apply_gate() const {
    constexpr int at_once = 3;
    unsigned row = threadIdx.x;
    const unsigned column = arguments_.columns.take_from(row);
    const unsigned apart = arguments_.pixels_at_once;
    const unsigned end = row < apart ? end_pixel() : 0;
#pragma unroll 1
    for (unsigned first = first_pixel() + row; first < end; first += at_once * apart) {
      uint4 vectors[at_once];
#pragma unroll
      for (int i = 0; i < at_once; ++i) {
        const unsigned pixel = first + i * apart;
        vectors[i] =
            load_if(static_cast<const uint4*>(task_.input) + (pixel * arguments_.columns.value + column),
                    pixel < end);
      }
      const Floats<T> gate = unpack<T>(shared<uint4>(layout_.inputs)[column]);
      Values<T, at_once, 1> values;
      values.for_each([&](int i, int, Floats<T>& own) { multiply_by(own = unpack<T>(vectors[i]), gate); });
#pragma unroll 1
      for (int index = 0; index < task_.gated.count; ++index) {
        PixelPlaces<T, at_once, 1> places(arguments_.grid, not_hoisted(column), arguments_.columns.value);
#pragma unroll
        for (int i = 0; i < at_once; ++i)
          places.pixels[i] = not_hoisted(first) + i * apart < end ? first + i * apart : places.nowhere;
        apply_step<may_have_levels<T> ? Repertoire::int8 : Repertoire::common>(task_.gated.at[index], values,
                                                                               places);
      }
    }
  }

  const Arguments& arguments_;
  const PooledLayers& task_;
  const PooledLayout& layout_;
  unsigned image_;
  unsigned rank_;  // in its cluster
};

template <class T>
__global__ void __launch_bounds__(PooledLayers::most_threads, 1)
    pooled_layers_kernel(const CNNBENCH_GRID_CONSTANT Arguments arguments) {
  Block<T>(arguments).run();
}

}  // namespace

void pooled_layers(const PooledLayers& task, cudaStream_t stream) {
  const Arguments arguments(task);
  with_type(task.image.element, [&](auto type) {
    launch_early_in_clusters(task.tiling.parts, pooled_layers_kernel<decltype(type)>,
                             task.images * task.tiling.parts, task.tiling.threads,
                             arguments.layout.shared_bytes, stream, arguments);
  });
}

}  // namespace cnnbench::kernels::layers
