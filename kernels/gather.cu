#include <cuda_fp16.h>

#include "kernels/gather.h"
#include "kernels/launch.cuh"

namespace cnnbench::kernels {
namespace {

__device__ float element_at(const TensorView& tensor, std::int64_t index) {
  switch (tensor.element) {
    case Element::f16:
      return __half2float(static_cast<const __half*>(tensor.data)[index]);
    case Element::bf16:
      return __uint_as_float(unsigned{static_cast<const std::uint16_t*>(tensor.data)[index]} << 16U);
    case Element::u8:
      return static_cast<const std::uint8_t*>(tensor.data)[index];
    case Element::s8:
      return static_cast<const std::int8_t*>(tensor.data)[index];
    default:
      return static_cast<const float*>(tensor.data)[index];
  }
}

__global__ void gather_kernel(TensorView tensor, IndexList images, IndexList channels, float scale,
                              float* out) {
  const int area = tensor.height * tensor.width;
  const std::int64_t values = std::int64_t{images.count} * channels.count * area;
  for (std::int64_t i = grid_thread(); i < values; i += grid_threads()) {
    const std::int64_t plane = i / area;
    const int place = static_cast<int>(i % area);
    const std::int64_t index = images.indices[plane / channels.count] * tensor.image_stride +
                               channels.indices[plane % channels.count] * tensor.channel_stride +
                               place / tensor.width * tensor.row_stride +
                               place % tensor.width * tensor.column_stride;
    out[i] = scale * element_at(tensor, index);
  }
}

}  // namespace

void gather(const TensorView& tensor, IndexList images, IndexList channels, float scale, float* out,
            cudaStream_t stream) {
  constexpr int threads = 256;
  const std::int64_t values = std::int64_t{images.count} * channels.count * tensor.height * tensor.width;
  launch(gather_kernel, striding_blocks(values, threads), threads, 0, stream, tensor, images, channels, scale,
         out);
}

}  // namespace cnnbench::kernels
