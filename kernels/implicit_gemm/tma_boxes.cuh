// How the kernels for Hopper describe a tensor of pixels to TMA.
#pragma once

#include <array>

#include "kernels/implicit_gemm/tma_layout.h"
#include "kernels/tile/tma.cuh"

namespace cnnbench::kernels::implicit_gemm {

struct PixelTensor {
  const void* data;
  int pitch;
  int channels;
  int width;
  int height;
};

// `box` is the channels, columns, rows and images that a copy brings. Those of a pointwise problem are all in
// one long row.
inline TensorBoxes boxes_of(const Problem& problem, const PixelTensor& tensor, const std::array<int, 4>& box,
                            bool takes_the_stride) {
  const auto size = [](int value) { return static_cast<unsigned>(value); };
  const bool is_flat = problem.is_pointwise();
  const unsigned width = size(is_flat ? problem.positions() : tensor.width);
  const unsigned height = size(is_flat ? 1 : tensor.height);
  const unsigned across = size(takes_the_stride ? problem.columns.stride : 1);
  const unsigned down = size(takes_the_stride ? problem.rows.stride : 1);
  const unsigned value_bytes = size(layers::element_bytes(problem.element));
  const std::uint64_t pitch = std::uint64_t{value_bytes} * size(tensor.pitch);
  return {tensor.data,
          {size(tensor.channels), width, height, size(is_flat ? 1 : problem.images)},
          {pitch, pitch * width, pitch * width * height},
          {size(box[0]), size(box[1]) * across, size(box[2]) * down, size(box[3])},
          {1, across, down, 1},
          value_bytes};
}

// The first place in the block's shared memory at which a box may lie.
__device__ __forceinline__ SharedAddress aligned_for_tma() {
  return {divide_up<unsigned>(SharedAddress::of_vector(0).address, TmaLayout::alignment) *
          TmaLayout::alignment};
}

}  // namespace cnnbench::kernels::implicit_gemm
