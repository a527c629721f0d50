// Both convolutions with fused multiply-adds. A thread keeps whole pooling windows of several channels in
// registers, so that only pooled values are ever stored.
#include "kernels/fused/row_pairs.cuh"

namespace cnnbench::kernels::fused {
namespace {

// In conv2 a thread takes a row of windows of two channels.
constexpr int conv2_items = pooled2_side * channels2 / 2;
constexpr int threads = portable_images * conv2_items;
// In conv1 it takes two windows of all channels.
constexpr int conv1_items = pooled1_side * pooled1_side / 2;

// Pairs of rows are padded, so that neighbouring rows of windows lie in different banks.
constexpr int shared_row_pair = 2 * pooled1_row + 4;
constexpr int shared_plane = pooled1_side / 2 * shared_row_pair;
__device__ constexpr int shared_row(int row) { return row / 2 * shared_row_pair + row % 2 * pooled1_row; }

struct Shared {
  float filters1[image_channels][terms][conv1_filter_row];
  float filters2[channels1][terms][conv2_filter_row];
  float pooled1[portable_images][channels1 * shared_plane];
};
static_assert(sizeof(Shared) <= portable_shared_bytes);

// A thread takes four values of each of one input channel's filter rows.
template <class Format>
__device__ __forceinline__ void stage_terms(Shared& shared, const Buffers& buffers) {
  constexpr int quads1 = conv1_filter_row / 4;
  constexpr int quads2 = conv2_filter_row / 4;
  constexpr int threads2 = channels1 * quads2;
  static_assert(threads2 + image_channels * quads1 <= threads);
  const bool is_conv2 = threadIdx.x < threads2;
  const int index = is_conv2 ? threadIdx.x : threadIdx.x - threads2;
  const int input = is_conv2 ? index / quads2 : index / quads1;
  const int place = 4 * (is_conv2 ? index % quads2 : index % quads1);
  if (!is_conv2 && input >= image_channels) return;
  const int packed_row = is_conv2 ? conv2_filter_row : conv1_filter_row;
  const Stored<Format>* packed = stored_at<Format>(buffers.packed, is_conv2 ? packed_conv2 : packed_conv1) +
                                 input * filter_side * packed_row + place;
  Array<Array<float, 4>, filter_side> rows;
#pragma unroll
  for (int row = 0; row < filter_side; ++row)
    rows[row] = widened<Format>(load_global<Run<Format, 4>>(packed + row * packed_row));
  float* own = (is_conv2 ? shared.filters2[input][0] : shared.filters1[input][0]) + place;
  const auto transformed = filter_terms(rows);
#pragma unroll
  for (int term = 0; term < terms; ++term) store(own + term * packed_row, transformed[term]);
}

template <class Format, int Width>
__device__ __forceinline__ Pooled<Format> pool_rows(const float (&rows)[2][Width], int window, float bias) {
  return pool<Format>(rows[0][2 * window], rows[0][2 * window + 1], rows[1][2 * window],
                      rows[1][2 * window + 1], bias);
}

// Pixels come straight from the data set: neighbouring threads share them through the cache.
template <class Format>
__device__ __forceinline__ void conv1(const float* pixels, const Buffers& buffers, const float* filters,
                                      int image, int item, float* shared_pooled) {
  const int y = item / (pooled1_side / 2);
  const int x = item % (pooled1_side / 2) * 2;
  pixels += std::int64_t{image} * image_values + 2 * y * image_side + 2 * x;
  float sums[channels1][2][4] = {};
  convolve_row_pair<image_channels, image_plane, conv1_filter_row>(
      sums, pixels, filters,
      [](const float* input, int row) {
        auto values = load_global<Array<float, 8>>(input + row * image_side);
#pragma unroll
        for (float& value : values.at) value = rounded<Format>(value);
        return values;
      },
      [](const float* term) { return load_shared<Array<float, conv1_filter_row>>(term); });
  const int place = y * pooled1_row + x;
  Stored<Format>* pooled = stored_at<Format>(buffers.pooled1, image, pooled1_values) + place;
  std::uint8_t* routes = buffers.routes1 + std::int64_t{image} * pooled1_values + place;
#pragma unroll
  for (int channel = 0; channel < channels1; ++channel) {
    const float bias = __ldg(buffers.parameters + conv1_bias + channel);
    const auto left = pool_rows<Format>(sums[channel], 0, bias);
    const auto right = pool_rows<Format>(sums[channel], 1, bias);
    store(shared_pooled + shared_row(y) + x + channel * shared_plane,
          float2{Format::widen(left.value), Format::widen(right.value)});
    store(pooled + channel * pooled1_plane, Array<Stored<Format>, 2>{{left.value, right.value}});
    store(routes + channel * pooled1_plane, static_cast<std::uint16_t>(left.route | right.route << 8U));
  }
}

template <class Format>
__device__ __forceinline__ void conv2(const float* pooled, const Buffers& buffers, const float* filters,
                                      int image, int y, int channel_pair) {
  pooled += y * shared_row_pair;
  float sums[2][2][2 * pooled2_side] = {};
  convolve_row_pair<channels1, shared_plane, conv2_filter_row>(
      sums, pooled, filters + 4 * channel_pair,
      [](const float* input, int row) {
        return load_shared<Array<float, pooled1_row>>(input + shared_row(row));
      },
      [&](const float* term) {
        const auto head = load_shared<float4>(term);
        const auto middle = load_shared<float4>(term + 32);
        const auto tail = load_shared<float2>(term + 64 - 2 * channel_pair);
        return Array<float, 10>{
            {head.x, head.y, head.z, head.w, middle.x, middle.y, middle.z, middle.w, tail.x, tail.y}};
      });
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const int channel = 2 * channel_pair + i;
    const float bias = __ldg(buffers.parameters + conv2_bias + channel);
#pragma unroll
    for (int x = 0; x < pooled2_side; ++x) {
      store_feature(buffers, image, channel * pooled2_plane + y * pooled2_side + x,
                    pool_rows<Format>(sums[i], x, bias));
    }
  }
}

template <class Format>
__global__ void __launch_bounds__(threads, portable_blocks)
    portable_forward_kernel(Step step, Buffers buffers) {
  Shared& shared = *shared_memory<Shared>();
  const float* pixels = batch_pixels(step);
  stage_terms<Format>(shared, buffers);
  const ImageRange range = block_images(step.batch, 1);
  for (int first = range.first; first < range.end; first += portable_images) {
    const int images = min(range.end - first, int{portable_images});
    __syncthreads();
    for (int item = threadIdx.x; item < images * conv1_items; item += threads) {
      const int slot = item / conv1_items;
      conv1<Format>(pixels, buffers, shared.filters1[0][0], first + slot, item % conv1_items,
                    shared.pooled1[slot]);
    }
    __syncthreads();
    // Lanes one apart share their filters and lanes two apart their rows, which halves both loads' cost.
    const int row = threadIdx.x / channels2 * 2 + threadIdx.x % 2;
    const int slot = row / pooled2_side;
    if (slot < images) {
      conv2<Format>(shared.pooled1[slot], buffers, shared.filters2[0][0], first + slot, row % pooled2_side,
                    threadIdx.x % channels2 / 2);
    }
  }
}

}  // namespace

void portable_forward(const Plan& plan, const Step& step, const Buffers& buffers, cudaStream_t stream) {
  with_portable_format(plan.variant, [&](auto format) {
    launch(portable_forward_kernel<decltype(format)>, plan.forward_blocks, threads, sizeof(Shared), stream,
           step, buffers);
  });
}

}  // namespace cnnbench::kernels::fused
