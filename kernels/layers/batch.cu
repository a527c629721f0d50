#include "kernels/layers/batch.h"
#include "kernels/layers/levels.cuh"
#include "kernels/tile/dependent_launch.cuh"

namespace cnnbench::kernels::layers {
namespace {

// A thread fills one vector of one cell in several images, so it works out where its values lie only once.
constexpr int images_per_thread = 4;

template <class T>
__global__ void __launch_bounds__(block_threads)
    load_images_kernel(Step step, int channels, Layout layout, Destination images) {
  follow_earlier_kernels();
  const int columns = layout.cell_channels / lanes<T>;
  const int image_vectors = layout.cell_rows * layout.cell_columns * columns;
  const int vector = static_cast<int>(blockIdx.y * blockDim.x + threadIdx.x);
  if (vector >= image_vectors) return;
  const int cell = vector / columns;
  const int side = 1 << layout.cell_bits;
  const int top = cell / layout.cell_columns * side - layout.border;
  const int left = cell % layout.cell_columns * side - layout.border;
  int sources[lanes<T>];
#pragma unroll
  for (int i = 0; i < lanes<T>; ++i) {
    const int place = vector % columns * lanes<T> + i;
    const int pixel = place / layout.channels;
    const int y = top + (pixel >> layout.cell_bits);
    const int x = left + (pixel & (side - 1));
    const bool inside = pixel < side * side && place % layout.channels < channels && y >= 0 &&
                        y < layout.height && x >= 0 && x < layout.width;
    sources[i] = inside ? (place % layout.channels * layout.height + y) * layout.width + x : -1;
  }

  const int first = static_cast<int>(blockIdx.x) * images_per_thread;
  const std::int64_t first_image = step.cursor->first_image;
  Floats<T> values[images_per_thread];
#pragma unroll
  for (int n = 0; n < images_per_thread; ++n) {
    const float* pixels =
        step.data.pixels + (first_image + min(first + n, step.batch - 1)) * step.data.image_values;
#pragma unroll
    for (int i = 0; i < lanes<T>; ++i) values[n].at[i] = sources[i] >= 0 ? pixels[sources[i]] : 0.0F;
  }
#pragma unroll
  for (int n = 0; n < images_per_thread; ++n) {
    if (first + n < step.batch)
      store<T>(images, std::int64_t{first + n} * layout.cell_rows * layout.cell_columns + cell,
               vector % columns, values[n]);
  }
}

// What the gradient of an image's loss is multiplied by.
__device__ __forceinline__ float image_weight(const Step& step, const CrossEntropy& task) {
  return step.loss_weight * (task.loss_scale != nullptr ? *task.loss_scale : 1.0F);
}

// A warp to an image.
template <class T>
__global__ void __launch_bounds__(block_threads) cross_entropy_kernel(Step step, CrossEntropy task) {
  const std::int64_t image = grid_thread() / warp_size;
  if (image >= step.batch) return;
  const int lane = static_cast<int>(threadIdx.x % warp_size);
  const int classes = step.data.classes;
  const T* logits = static_cast<const T*>(task.logits) + image * task.channels;
  const auto logit = [&](std::int64_t label) { return static_cast<float>(logits[label]); };

  float largest = -INFINITY;
  for (int label = lane; label < classes; label += warp_size) largest = fmaxf(largest, logit(label));
#pragma unroll
  for (int distance = warp_size / 2; distance > 0; distance /= 2) {
    largest = fmaxf(largest, __shfl_xor_sync(whole_warp, largest, distance));
  }
  float sum = 0;
  for (int label = lane; label < classes; label += warp_size) sum += expf(logit(label) - largest);
  sum = warp_sum(sum);

  const std::int64_t truth = step.data.labels[step.cursor->first_image + image];
  if (lane == 0) step.image_losses[image] = logf(sum) + (largest - logit(truth));
  const float weight = image_weight(step, task);
  T* gradient = static_cast<T*>(task.gradient) + image * task.channels;
  for (int label = lane; label < task.channels; label += warp_size) {
    const float probability = label < classes ? expf(logit(label) - largest) / sum : 0.0F;
    gradient[label] = static_cast<T>(weight * (probability - (label == truth ? 1.0F : 0.0F)));
  }
}

// A thread to a pixel, and `gridDim.y` blocks to an image. Each block leaves the sum of its pixels' losses.
template <class T>
__global__ void __launch_bounds__(block_threads) pixel_cross_entropy_kernel(Step step, CrossEntropy task) {
  const std::int64_t image = blockIdx.x;
  const int area = step.data.image_labels;
  const int columns = task.channels / lanes<T>;
  const std::int64_t* labels = step.data.labels + (step.cursor->first_image + image) * area;
  const float weight = image_weight(step, task) / static_cast<float>(area);
  float loss = 0;
  for (int pixel = static_cast<int>(blockIdx.y * block_threads + threadIdx.x); pixel < area;
       pixel += static_cast<int>(gridDim.y) * block_threads) {
    const std::int64_t first = (image * area + pixel) * columns;
    const auto truth = static_cast<int>(labels[pixel]);
    // Calls `use(class, logit)`, and returns what it leaves in the logits, with zeros for the padding.
    const auto visit_column = [&](int column, auto use) {
      Floats<T> logits = unpack<T>(load(task.logits, first + column));
#pragma unroll
      for (int i = 0; i < lanes<T>; ++i) {
        if (column * lanes<T> + i < step.data.classes) use(column * lanes<T> + i, logits.at[i]);
      }
      return logits;
    };
    float largest = -INFINITY;
    float sum = 0;
    for (int column = 0; column < columns; ++column) {
      visit_column(column, [&](int, float logit) { largest = fmaxf(largest, logit); });
    }
    for (int column = 0; column < columns; ++column) {
      visit_column(column, [&](int, float logit) { sum += expf(logit - largest); });
    }
    const float log_sum = logf(sum);
    for (int column = 0; column < columns; ++column) {
      store<T>(task.gradient, first + column, visit_column(column, [&](int label, float& logit) {
                 const float surprise = log_sum + (largest - logit);
                 if (label == truth) loss += surprise;
                 logit = weight * (expf(-surprise) - (label == truth ? 1.0F : 0.0F));
               }));
    }
  }
  auto* shared = shared_memory<float>();
  loss = warp_sum(loss);
  if (threadIdx.x % warp_size == 0) shared[threadIdx.x / warp_size] = loss;
  __syncthreads();
  loss = warp_sum(threadIdx.x < block_threads / warp_size ? shared[threadIdx.x] : 0.0F);
  if (threadIdx.x == 0) static_cast<float*>(task.scratch)[image * gridDim.y + blockIdx.y] = loss;
}

// A warp to an image.
__global__ void finish_pixel_losses_kernel(Step step, const float* partial_sums, int chunks) {
  float sum = 0;
  for (int chunk = static_cast<int>(threadIdx.x); chunk < chunks; chunk += warp_size) {
    sum += partial_sums[std::int64_t{blockIdx.x} * chunks + chunk];
  }
  sum = warp_sum(sum);
  if (threadIdx.x == 0) step.image_losses[blockIdx.x] = sum / static_cast<float>(step.data.image_labels);
}

}  // namespace

void load_images(const Step& step, int channels, Element element, const Layout& layout,
                 const Destination& images, cudaStream_t stream) {
  const auto image_vectors = static_cast<int>(layout.image_values() / vector_lanes(element));
  const dim3 grid(divide_up(step.batch, images_per_thread), divide_up(image_vectors, block_threads));
  with_type(element, [&](auto type) {
    launch_early(load_images_kernel<decltype(type)>, grid, block_threads, 0, stream, step, channels, layout,
                 images);
  });
}

void cross_entropy(const Step& step, const CrossEntropy& task, cudaStream_t stream) {
  constexpr int warps = block_threads / warp_size;
  const int chunks = std::min(divide_up(step.data.image_labels, block_threads), loss_chunks);
  with_type(task.element, [&](auto type) {
    using T = decltype(type);
    if (step.data.image_labels == 1) {
      launch(cross_entropy_kernel<T>, divide_up(step.batch, warps), block_threads, 0, stream, step, task);
      return;
    }
    launch(pixel_cross_entropy_kernel<T>, dim3(step.batch, chunks), block_threads, warps * sizeof(float),
           stream, step, task);
    launch(finish_pixel_losses_kernel, step.batch, warp_size, 0, stream, step,
           static_cast<const float*>(task.scratch), chunks);
  });
}

}  // namespace cnnbench::kernels::layers
