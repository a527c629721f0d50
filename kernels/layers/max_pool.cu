#include <stdexcept>

#include "kernels/layers/pooling.h"
#include "kernels/layers/slopes.cuh"

namespace cnnbench::kernels::layers {
namespace {

// The usual windows are compiled in, so that their loads are unrolled and in flight together. 0 is any.
template <int Size, int Stride>
struct PoolWindow {
  // The side of a square of product pixels that all lie under the same few windows.
  static constexpr int tile = Stride != 0 ? Stride : 1;

  static __device__ __forceinline__ int size(const PoolShape& shape) { return Size != 0 ? Size : shape.size; }
  static __device__ __forceinline__ int stride(const PoolShape& shape) {
    return Stride != 0 ? Stride : shape.stride;
  }
};

template <class Function>
void with_window(const PoolShape& shape, const Function& function) {
  if (shape.size == 2 && shape.stride == 2) {
    function(PoolWindow<2, 2>{});
  } else if (shape.size == 3 && shape.stride == 2) {
    function(PoolWindow<3, 2>{});
  } else {
    function(PoolWindow<0, 0>{});
  }
}

template <class T>
struct alignas(lanes<T>) WinnerLanes {
  std::uint8_t at[lanes<T>];
};

// A thread for each vector of each place of each image.
struct PoolGrid {
  int height;
  int width;
  int columns;

  unsigned blocks(int images) const {
    const std::int64_t threads = std::int64_t{images} * height * width * columns;
    if (threads > INT32_MAX) throw std::length_error("a pooled tensor of over 32 GB; use a smaller --batch");
    return static_cast<unsigned>(divide_up<std::int64_t>(threads, block_threads));
  }
};

template <class T>
struct PoolThread {
  int image;
  int y;
  int x;
  int column;

  __device__ __forceinline__ explicit PoolThread(const PoolGrid& grid) {
    const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned place = thread / grid.columns;
    const unsigned row = place / grid.width;
    column = static_cast<int>(thread % grid.columns);
    x = static_cast<int>(place % grid.width);
    y = static_cast<int>(row % grid.height);
    image = static_cast<int>(row / grid.height);
  }

  __device__ __forceinline__ std::int64_t index(const Layout& layout, int at_y, int at_x) const {
    const auto within_image = static_cast<unsigned>(layout.offset(at_y, at_x)) / lanes<T> + column;
    return image * (layout.image_values() / lanes<T>)+within_image;
  }
};

__device__ __forceinline__ bool contains(const Layout& layout, int y, int x) {
  return y >= 0 && y < layout.height && x >= 0 && x < layout.width;
}

template <class T, class Window, bool HasResidual>
__global__ void __launch_bounds__(block_threads) max_pool_kernel(MaxPool task, PoolGrid grid) {
  const PoolShape& shape = task.shape;
  const PoolThread<T> thread(grid);
  if (thread.image >= shape.images) return;
  const AffineLanes<T> affine(task.affine, thread.column);
  Floats<T> best = load_floats<T>(nullptr, 0, -INFINITY);
  Floats<T> best_product{};
  int best_place[lanes<T>]{};
  const int size = Window::size(shape);
#pragma unroll
  for (int place = 0; place < size * size; ++place) {
    const int y = thread.y * Window::stride(shape) - shape.padding + place / size;
    const int x = thread.x * Window::stride(shape) - shape.padding + place % size;
    const bool inside = contains(shape.product, y, x);
    const std::int64_t index = thread.index(shape.product, inside ? y : 0, inside ? x : 0);
    const Floats<T> product = unpack<T>(load(task.product, index));
    Floats<T> values = affine(product);
    if (HasResidual) add_to(values, unpack<T>(load(task.residual, index)));
#pragma unroll
    for (int i = 0; i < lanes<T>; ++i) {
      const bool wins = inside && (values.at[i] > best.at[i] || isnan(values.at[i]));
      best.at[i] = wins ? values.at[i] : best.at[i];
      best_product.at[i] = wins ? product.at[i] : best_product.at[i];
      best_place[i] = wins ? place : best_place[i];
    }
  }
  const std::int64_t index = thread.index(shape.output, thread.y, thread.x);
  if (task.mask != nullptr) task.mask[index] = apply_relu(best);
  store<T>(task.output, index, best);
  if (task.winning_products != nullptr) store<T>(task.winning_products, index, best_product);
  WinnerLanes<T> winners;
#pragma unroll
  for (int i = 0; i < lanes<T>; ++i) winners.at[i] = static_cast<std::uint8_t>(best_place[i]);
  reinterpret_cast<WinnerLanes<T>*>(task.winners)[index] = winners;
}

// Each tile of the padded product gathers from the windows over it, which needs no atomics.
template <class T, class Window>
__global__ void __launch_bounds__(block_threads, 2)
    max_pool_gradient_kernel(MaxPoolGradient task, PoolGrid grid) {
  constexpr int tile = Window::tile;
  const PoolShape& shape = task.shape;
  const PoolThread<T> thread(grid);
  if (thread.image >= shape.images) return;
  const int top = thread.y * tile;
  const int left = thread.x * tile;
  const auto for_each_pixel = [&](auto visit) {
#pragma unroll
    for (int pixel = 0; pixel < tile * tile; ++pixel) {
      const int y = top + pixel / tile - shape.padding;
      const int x = left + pixel % tile - shape.padding;
      if (contains(shape.product, y, x)) visit(pixel, thread.index(shape.product, y, x));
    }
  };
  uint4 products[tile * tile]{};
  if (task.slopes != nullptr) {
    for_each_pixel([&](int pixel, std::int64_t index) { products[pixel] = load(task.product, index); });
  }

  const int size = Window::size(shape);
  const int stride = Window::stride(shape);
  const int reach = divide_up(size, stride);
  Floats<T> gradients[tile * tile]{};
#pragma unroll
  for (int window = 0; window < reach * reach; ++window) {
    const int y = top / stride - window / reach;
    const int x = left / stride - window % reach;
    const bool exists = contains(shape.output, y, x);
    const std::int64_t from = thread.index(shape.output, exists ? y : 0, exists ? x : 0);
    const Floats<T> values = unpack<T>(exists ? load(task.gradient, from) : uint4{});
    const WinnerLanes<T> winners = reinterpret_cast<const WinnerLanes<T>*>(task.winners)[from];
#pragma unroll
    for (int pixel = 0; pixel < tile * tile; ++pixel) {
      const int row = top % stride + window / reach * stride + pixel / tile;
      const int column = left % stride + window % reach * stride + pixel % tile;
      if (row >= size || column >= size) continue;
#pragma unroll
      for (int i = 0; i < lanes<T>; ++i) {
        if (winners.at[i] == row * size + column) gradients[pixel].at[i] += values.at[i];
      }
    }
  }

  for_each_pixel([&](int pixel, std::int64_t index) {
    Floats<T> gradient = gradients[pixel];
    if (task.residual_gradient != nullptr) store<T>(task.residual_gradient, index, gradient);
    if (task.slopes != nullptr) {
      const SlopeLanes<T> slopes(task.slopes, shape.product.channels, thread.column);
      gradient = slopes(gradient, unpack<T>(products[pixel]));
    }
    store<T>(task.product, index, gradient);
  });
}

}  // namespace

void max_pool(const MaxPool& task, cudaStream_t stream) {
  const PoolShape& shape = task.shape;
  with_type(shape.element, [&](auto type) {
    using T = decltype(type);
    auto kernel = max_pool_kernel<T, PoolWindow<0, 0>, true>;
    if (task.residual == nullptr) {
      with_window(shape, [&](auto window) { kernel = max_pool_kernel<T, decltype(window), false>; });
    }
    const PoolGrid grid{shape.output.height, shape.output.width, shape.output.channels / lanes<T>};
    launch(kernel, grid.blocks(shape.images), block_threads, 0, stream, task, grid);
  });
}

void max_pool_gradient(const MaxPoolGradient& task, cudaStream_t stream) {
  const PoolShape& shape = task.shape;
  with_type(shape.element, [&](auto type) {
    using T = decltype(type);
    with_window(shape, [&](auto window) {
      using Window = decltype(window);
      const PoolGrid grid{divide_up(shape.product.height + shape.padding, Window::tile),
                          divide_up(shape.product.width + shape.padding, Window::tile),
                          shape.product.channels / lanes<T>};
      launch(max_pool_gradient_kernel<T, Window>, grid.blocks(shape.images), block_threads, 0, stream, task,
             grid);
    });
  });
}

}  // namespace cnnbench::kernels::layers
