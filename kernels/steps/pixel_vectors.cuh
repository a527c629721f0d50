#pragma once

#include "kernels/layers/vector.cuh"
#include "kernels/steps/steps.h"
#include "kernels/tile/divisor.h"

namespace cnnbench::kernels {

// A tensor of the steps, in vectors. Its pixels are counted through the whole batch.
template <class T>
struct PixelVectors {
  uint4* data;
  unsigned pitch;
  unsigned image_gap;
  const Divisor& area;

  __device__ __forceinline__ PixelVectors(const StridedTensor& tensor, const Divisor& its_area)
      : data(static_cast<uint4*>(tensor.data)),
        pitch(static_cast<unsigned>(tensor.pixel_stride) / layers::lanes<T>),
        image_gap(static_cast<unsigned>(static_cast<std::uint64_t>(tensor.image_stride) / layers::lanes<T>) -
                  its_area.value * pitch),
        area(its_area) {}

  [[nodiscard]] __device__ __forceinline__ uint4* at(unsigned pixel, unsigned vector) const {
    return at(pixel, vector, area.quotient(pixel));
  }
  [[nodiscard]] __device__ __forceinline__ uint4* at(unsigned pixel, unsigned vector, unsigned image) const {
    return data + (pixel * pitch + image * image_gap + vector);
  }
  // Of a quantised tensor, whose vectors are half as long.
  [[nodiscard]] __device__ __forceinline__ uint2* bytes_at(unsigned pixel, unsigned vector) const {
    return reinterpret_cast<uint2*>(data) + (pixel * pitch + area.quotient(pixel) * image_gap + vector);
  }
};

}  // namespace cnnbench::kernels
