// The two implementations of the convolution stages, and the numbers that a plan needs of the kernels.
#pragma once

#include "kernels/fused/stages.h"

namespace cnnbench::kernels::fused {

// How many blocks each kernel's registers are budgeted to share a multiprocessor.
inline constexpr int portable_blocks = 4;
inline constexpr int linear_gradient_blocks = 4;
template <int StoredBytes>
inline constexpr int tensor_forward_blocks = StoredBytes == 2 ? 4 : 2;
inline constexpr int tensor_backward_blocks = 2;

// How many images a block has in shared memory at once.
inline constexpr int portable_images = 4;
inline constexpr int tensor_images = 2;

// The portable backward blocks end two at a time, and two linear blocks then run beside the other two.
inline constexpr int portable_linear_blocks = portable_blocks / 2;

inline constexpr int linear_gradient_tiles = 37;
inline constexpr int linear_gradient_images = 32;  // the fewest that are worth a slice

void portable_forward(const Plan& plan, const Step& step, const Buffers& buffers, cudaStream_t stream);
void portable_backward(const Plan& plan, const Step& step, const Buffers& buffers, cudaStream_t stream);
void tensor_forward(const Plan& plan, const Step& step, const Buffers& buffers, cudaStream_t stream);
void tensor_backward(const Plan& plan, const Step& step, const Buffers& buffers, cudaStream_t stream);

}  // namespace cnnbench::kernels::fused
