#include <stdexcept>

#include "kernels/layers/extremes.cuh"
#include "kernels/layers/function.cuh"
#include "kernels/layers/gradient_lanes.cuh"
#include "kernels/layers/levels.cuh"
#include "kernels/layers/max_pool.h"
#include "kernels/tile/dependent_launch.cuh"

namespace cnnbench::kernels::layers {
namespace {

// The usual windows are compiled in, so that their loads are unrolled and in flight together. 0 is any.
template <int Size, int Stride>
struct PoolWindow {
  static constexpr int size = Size;
  static constexpr bool is_any = size == 0;

  // The side of a square of input pixels that all lie under the same few windows.
  static constexpr int tile = is_any ? 1 : Stride;

  static __device__ __forceinline__ PoolAxis of(const PoolAxis& axis) {
    return is_any ? axis : PoolAxis{Size, Stride, axis.padding, 1};
  }
};

template <class Visit>
void with_window(const PoolShape& shape, const Visit& visit) {
  const auto halves_with = [&](int size) {
    const auto fits = [&](const PoolAxis& axis) {
      return axis.size == size && axis.stride == 2 && axis.dilation == 1;
    };
    return fits(shape.rows) && fits(shape.columns);
  };
  if (halves_with(2)) {
    visit(PoolWindow<2, 2>{});
  } else if (halves_with(3)) {
    visit(PoolWindow<3, 2>{});
  } else {
    visit(PoolWindow<0, 0>{});
  }
}

template <class T>
struct alignas(lanes<T>) ArgmaxLanes {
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

struct PoolTap {
  uint4 vector;
  bool inside;
};

// Bytes in the low bits of 1024 are fp16 values in the same order, which cards compare two at a time.
constexpr float least_widened = 1024;
__device__ __forceinline__ uint4 widened(const uint2& bytes, bool is_signed) {
  const auto pair = [&](unsigned word, unsigned selector) {
    return __byte_perm(is_signed ? word ^ 0x80808080U : word, 0x64, selector);
  };
  return make_uint4(pair(bytes.x, 0x4140), pair(bytes.x, 0x4342), pair(bytes.y, 0x4140),
                    pair(bytes.y, 0x4342));
}

template <bool ReadsLevels>
__device__ __forceinline__ uint4 load_tap(const MaxPool& task, std::int64_t index) {
  return ReadsLevels ? widened(static_cast<const uint2*>(task.input)[index], task.input_levels.is_signed)
                     : load(task.input, index);
}

// Calls `use(place, PoolTap)` for each place of the thread's window.
template <class Window, bool ReadsLevels = false, class T, class Use>
__device__ __forceinline__ void for_each_tap(const MaxPool& task, const PoolThread<T>& thread,
                                             const Use& use) {
  const Layout& input = task.shape.input;
  const PoolAxis rows = Window::of(task.shape.rows);
  const PoolAxis columns = Window::of(task.shape.columns);
  const auto fetch = [&](int down, int across) {
    const int y = thread.y * rows.stride - rows.padding + down * rows.dilation;
    const int x = thread.x * columns.stride - columns.padding + across * columns.dilation;
    const bool inside = contains(input, y, x);
    return PoolTap{load_tap<ReadsLevels>(task, thread.index(input, inside ? y : 0, inside ? x : 0)), inside};
  };
  if constexpr (Window::is_any) {
    constexpr int at_once = 5;
    for (int down = 0; down < rows.size; ++down) {
      for (int first = 0; first < columns.size; first += at_once) {
        PoolTap taps[at_once];
#pragma unroll
        for (int i = 0; i < at_once; ++i) taps[i] = fetch(down, first + i);
#pragma unroll
        for (int i = 0; i < at_once; ++i)
          use(down * columns.size + first + i,
              PoolTap{taps[i].vector, taps[i].inside && first + i < columns.size});
      }
    }
  } else {
    constexpr int count = Window::size * Window::size;
    PoolTap taps[count];
#pragma unroll
    for (int place = 0; place < count; ++place)
      taps[place] = fetch(place / Window::size, place % Window::size);
#pragma unroll
    for (int place = 0; place < count; ++place) use(place, taps[place]);
  }
}

// Without a scale, which might be negative, the largest input gives the largest value. So the taps are
// compared as they are stored, and this does the rest.
template <bool ReadsLevels, class T>
__device__ __forceinline__ void store_largest(const MaxPool& task, const PoolThread<T>& thread, int y,
                                              const uint4& largest) {
  Floats<T> values = unpack<T>(largest);
  if constexpr (ReadsLevels) {
    add_to(values,
           load_floats<T>(nullptr, 0, task.input_levels.is_signed ? -least_widened - 128 : -least_widened));
    values = scaled(values, task.input_levels.scale);
  }
  add_to(values, load_floats<T>(task.affine.shift, thread.column));
  if (task.relu) clamp_lanes<T, Function::relu>(values);
  store<T>(task.output, thread.index(task.shape.output, y, thread.x), values, task.output_levels);
}

template <class T, class Window, bool ReadsLevels = false>
__global__ void __launch_bounds__(block_threads, 2) unscaled_max_pool_kernel(MaxPool task, PoolGrid grid) {
  follow_earlier_kernels();
  const PoolThread<T> thread(grid);
  if (thread.image >= task.shape.images) return;
  uint4 largest = pack<T>(load_floats<T>(nullptr, 0, -INFINITY));
  for_each_tap<Window, ReadsLevels>(task, thread, [&](int /*place*/, const PoolTap& tap) {
    if (tap.inside) largest = larger<T>(largest, tap.vector);
  });
  store_largest<ReadsLevels>(task, thread, thread.y, largest);
}

// The same for windows that overlap much, without dilation or cells. A thread makes a strip of rows, and
// compares each row of the input once for them all.
template <class T, bool ReadsLevels = false>
__global__ void __launch_bounds__(block_threads, 2) sliding_max_pool_kernel(MaxPool task, PoolGrid grid) {
  constexpr int at_once = 3;
  follow_earlier_kernels();
  const PoolThread<T> thread(grid);
  if (thread.image >= task.shape.images) return;
  const Layout& input = task.shape.input;
  const PoolAxis& rows = task.shape.rows;
  const int top = thread.y * strip_rows * rows.stride - rows.padding;
  const int left = thread.x * task.shape.columns.stride - task.shape.columns.padding;
  const int bottom = min(top + (strip_rows - 1) * rows.stride + rows.size, input.height);
  const int right = min(left + task.shape.columns.size, input.width);
  const int pitch = input.cell_channels / lanes<T>;
  uint4 largest[strip_rows];
#pragma unroll
  for (uint4& vector : largest) vector = pack<T>(load_floats<T>(nullptr, 0, -INFINITY));
  for (int x = max(left, 0); x < right; x += at_once) {
    // A tap outside the window repeats one inside, which leaves the largest as it is.
    const int distances[] = {min(1, right - 1 - x) * pitch, min(2, right - 1 - x) * pitch};
    std::int64_t first = thread.index(input, max(top, 0), x);
#pragma unroll 3
    for (int y = max(top, 0); y < bottom; ++y, first += input.width * pitch) {
      uint4 in_row = load_tap<ReadsLevels>(task, first);
#pragma unroll
      for (const int distance : distances)
        in_row = larger<T>(in_row, load_tap<ReadsLevels>(task, first + distance));
#pragma unroll
      for (int i = 0; i < strip_rows; ++i) {
        if (static_cast<unsigned>(y - top - i * rows.stride) < rows.size)
          largest[i] = larger<T>(largest[i], in_row);
      }
    }
  }
#pragma unroll
  for (int i = 0; i < strip_rows; ++i) {
    const int y = thread.y * strip_rows + i;
    if (y < task.shape.output.height) store_largest<ReadsLevels>(task, thread, y, largest[i]);
  }
}

bool slides(const MaxPool& task) {
  const PoolShape& shape = task.shape;
  return task.argmax == nullptr && task.affine.scale == nullptr && shape.input.cell_bits == 0 &&
         shape.rows.dilation == 1 && shape.columns.dilation == 1 && shape.rows.size >= 2 * shape.rows.stride;
}

template <class T, class Window, bool KeepsArgmax>
__global__ void __launch_bounds__(block_threads, 2) max_pool_kernel(MaxPool task, PoolGrid grid) {
  follow_earlier_kernels();
  const PoolShape& shape = task.shape;
  const PoolThread<T> thread(grid);
  if (thread.image >= shape.images) return;
  const AffineLanes<T> affine(task.affine, thread.column);
  Floats<T> best = load_floats<T>(nullptr, 0, -INFINITY);
  Floats<T> best_input{};
  int best_place[lanes<T>]{};
  for_each_tap<Window>(task, thread, [&](int place, const PoolTap& tap) {
    if (!tap.inside) return;
    const Floats<T> input = unpack<T>(tap.vector);
    const Floats<T> values = affine(input);
#pragma unroll
    for (int i = 0; i < lanes<T>; ++i) {
      // A NaN wins too. With `||`, nvcc would branch in every lane.
      const bool is_nan = isnan(values.at[i]);
      const bool wins = (values.at[i] > best.at[i]) | is_nan;
      best.at[i] = wins ? values.at[i] : best.at[i];
      if (!KeepsArgmax) continue;
      best_input.at[i] = wins ? input.at[i] : best_input.at[i];
      best_place[i] = wins ? place : best_place[i];
    }
  });
  const std::int64_t index = thread.index(shape.output, thread.y, thread.x);
  const std::uint8_t passed = task.relu ? clamp_lanes<T, Function::relu>(best) : 0;
  store<T>(task.output, index, best);
  if (!KeepsArgmax) return;
  if (task.mask != nullptr) task.mask[index] = passed;
  if (task.argmax_inputs != nullptr) store<T>(task.argmax_inputs, index, best_input);

  ArgmaxLanes<T> argmax;
#pragma unroll
  for (int i = 0; i < lanes<T>; ++i) argmax.at[i] = static_cast<std::uint8_t>(best_place[i]);
  reinterpret_cast<ArgmaxLanes<T>*>(task.argmax)[index] = argmax;
}

// Each tile of the padded input gathers from the windows over it, which needs no atomics.
template <class T, class Window>
__global__ void __launch_bounds__(block_threads, 2)
    max_pool_gradient_kernel(MaxPoolGradient task, PoolGrid grid) {
  constexpr int tile = Window::tile;
  const PoolShape& shape = task.shape;
  const PoolThread<T> thread(grid);
  if (thread.image >= shape.images) return;
  const PoolAxis rows = Window::of(shape.rows);
  const PoolAxis columns = Window::of(shape.columns);
  const int top = thread.y * tile;
  const int left = thread.x * tile;
  const auto for_each_pixel = [&](auto visit) {
#pragma unroll
    for (int pixel = 0; pixel < tile * tile; ++pixel) {
      const int y = top + pixel / tile - rows.padding;
      const int x = left + pixel % tile - columns.padding;
      if (contains(shape.input, y, x)) visit(pixel, thread.index(shape.input, y, x));
    }
  };
  uint4 inputs[tile * tile]{};
  if (task.dinput_coefficients != nullptr) {
    for_each_pixel([&](int pixel, std::int64_t index) { inputs[pixel] = load(task.input, index); });
  }

  const auto reach = [](const PoolAxis& axis) { return (axis.size - 1) * axis.dilation / axis.stride + 1; };
  const int across = reach(columns);
  Floats<T> gradients[tile * tile]{};
#pragma unroll
  for (int window = 0; window < reach(rows) * across; ++window) {
    const int y = top / rows.stride - window / across;
    const int x = left / columns.stride - window % across;
    const bool exists = contains(shape.output, y, x);
    const std::int64_t from = thread.index(shape.output, exists ? y : 0, exists ? x : 0);
    const Floats<T> values = unpack<T>(exists ? load(task.doutput, from) : uint4{});
    const ArgmaxLanes<T> argmax = reinterpret_cast<const ArgmaxLanes<T>*>(task.argmax)[from];
#pragma unroll
    for (int pixel = 0; pixel < tile * tile; ++pixel) {
      // From the window's corner.
      const int down = top % rows.stride + window / across * rows.stride + pixel / tile;
      const int right = left % columns.stride + window % across * columns.stride + pixel % tile;
      const int row = down / rows.dilation;
      const int column = right / columns.dilation;
      if (down % rows.dilation != 0 || right % columns.dilation != 0) continue;
      if (row >= rows.size || column >= columns.size) continue;
#pragma unroll
      for (int i = 0; i < lanes<T>; ++i) {
        if (argmax.at[i] == row * columns.size + column) gradients[pixel].at[i] += values.at[i];
      }
    }
  }

  for_each_pixel([&](int pixel, std::int64_t index) {
    Floats<T> gradient = gradients[pixel];
    if (task.dinput_coefficients != nullptr) {
      const NormGradientLanes<T> norm(task.dinput_coefficients, shape.input.channels, thread.column);
      gradient = norm(gradient, unpack<T>(inputs[pixel]));
    }
    store<T>(task.dinput, index, gradient);
  });
}

}  // namespace

void max_pool(const MaxPool& task, cudaStream_t stream) {
  const PoolShape& shape = task.shape;
  with_type(shape.element, [&](auto type) {
    using T = decltype(type);
    // A quantised tensor may have more padding.
    const PoolGrid grid{shape.output.height, shape.output.width,
                        std::min(shape.input.channels, shape.output.channels) / lanes<T>};
    if (slides(task)) {
      const PoolGrid strips{divide_up(grid.height, strip_rows), grid.width, grid.columns};
      return launch_early(
          task.input_levels.exist() ? sliding_max_pool_kernel<__half, true> : sliding_max_pool_kernel<T>,
          strips.blocks(shape.images), block_threads, 0, stream, task, strips);
    }
    with_window(shape, [&](auto window) {
      using Window = decltype(window);
      const auto unscaled = task.input_levels.exist() ? unscaled_max_pool_kernel<__half, Window, true>
                                                      : unscaled_max_pool_kernel<T, Window>;
      const auto without_argmax = task.affine.scale == nullptr ? unscaled : max_pool_kernel<T, Window, false>;
      launch_early(task.argmax != nullptr ? max_pool_kernel<T, Window, true> : without_argmax,
                   grid.blocks(shape.images), block_threads, 0, stream, task, grid);
    });
  });
}

void max_pool_gradient(const MaxPoolGradient& task, cudaStream_t stream) {
  const PoolShape& shape = task.shape;
  with_type(shape.element, [&](auto type) {
    using T = decltype(type);
    with_window(shape, [&](auto window) {
      using Window = decltype(window);
      const PoolGrid grid{divide_up(shape.input.height + shape.rows.padding, Window::tile),
                          divide_up(shape.input.width + shape.columns.padding, Window::tile),
                          shape.input.channels / lanes<T>};
      launch(max_pool_gradient_kernel<T, Window>, grid.blocks(shape.images), block_threads, 0, stream, task,
             grid);
    });
  });
}

}  // namespace cnnbench::kernels::layers
