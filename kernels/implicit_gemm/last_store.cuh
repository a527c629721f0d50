// A convolution's LastStore, for the values that a thread has after the epilogue's steps.
#pragma once

#include "kernels/implicit_gemm/arguments.h"
#include "kernels/steps/pixel_places.cuh"
#include "kernels/tile/warp.cuh"

namespace cnnbench::kernels::implicit_gemm {

// Leaves each square's result with its top left pixel. The pixel to the right is in the lane whose number
// differs by `RightLane`. The one below is the thread's next row, unless `LowerLane` has it.
template <unsigned RightLane, unsigned LowerLane, class T, int Rows, int Columns, class Combine>
__device__ __forceinline__ void pool_squares(Values<T, Rows, Columns>& values, const Combine& combine) {
  values.for_each([&](int row, int column, layers::Floats<T>& own) {
    if (LowerLane == 0 && row % 2 != 0) return;
#pragma unroll
    for (int i = 0; i < layers::lanes<T>; ++i) {
      float& x = own.at[i];
      x = combine(x, LowerLane != 0 ? __shfl_xor_sync(whole_warp, x, LowerLane)
                                    : values.at[(row + 1) % Rows][column].at[i]);
      x = combine(x, __shfl_xor_sync(whole_warp, x, RightLane));
    }
  });
}

// `places` comes with the pixels of the convolution's result, and on the grid of the store.
template <bool MayHaveLevels, class Places, class ItsValues>
__device__ __forceinline__ void store_last(const Common& arguments, Places& places, ItsValues& values) {
  const LastStore& last = arguments.task.last_store;
  const unsigned halvings = arguments.task.problem.pools ? 1 : 0;
  const unsigned width = places.grid.width.value;
#pragma unroll
  for (unsigned& pixel : places.pixels) {
    unsigned image = pixel;
    unsigned y = arguments.result.area.take_from(image);
    const unsigned x = arguments.result.width.take_from(y);
    const bool is_stored = (pixel != Places::nowhere) & (((x | y) & halvings) == 0);
    pixel = is_stored
                ? image * places.grid.area.value + ((y >> halvings) * width + (x >> halvings)) * last.repeats
                : Places::nowhere;
  }
  StridedTensor tensor = last.tensor;
  const int value_bytes = MayHaveLevels && tensor.levels.exist() ? 1 : layers::vector_bytes / Places::lanes;
  char* corner = static_cast<char*>(tensor.data);
  if (tensor.is_outputs) corner += last.cursor->first_image * tensor.image_stride * value_bytes;
#pragma unroll 1
  for (int down = 0; down < last.repeats; ++down) {
#pragma unroll 1
    for (int across = 0; across < last.repeats; ++across) {
      tensor.data = corner + (down * width + across) * tensor.pixel_stride * value_bytes;
      if constexpr (MayHaveLevels) {
        if (tensor.levels.exist()) {
          places.store_quantized(tensor, values);
          continue;
        }
      }
      places.store(tensor, values);
    }
  }
}

}  // namespace cnnbench::kernels::implicit_gemm
