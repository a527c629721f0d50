// What the files of our own convolutions share.
#pragma once

#include "engine/providers/fused_steps.h"
#include "engine/providers/native/native_provider.h"
#include "kernels/conv/convolution.h"
#include "kernels/implicit_gemm/problem.h"

namespace cnnbench::providers::native {

namespace conv = kernels::conv;
using compile::Convolution;
using compile::Pass;
using conv::Tiling;

struct NativeKernel {
  std::string_view name;
  bool (*suits)(const Convolution&);
  void (*match)(Match&, const NativeTarget&);
};

compile::KernelType implicit_gemm(const NativeTarget& target);
compile::KernelType winograd(const NativeTarget& target);
compile::KernelType implicit_wgrad(const NativeTarget& target);
compile::KernelType winograd_wgrad(const NativeTarget& target);
compile::KernelType wgmma_attention(const NativeTarget& target);
std::vector<NativeKernel> depthwise_kernels(const NativeTarget& target);
std::vector<NativeKernel> toeplitz_kernels(const NativeTarget& target);
std::vector<NativeKernel> gemm_kernels(const NativeTarget& target);
std::vector<NativeKernel> block_kernels(const NativeTarget& target);
std::vector<NativeKernel> back_to_back_kernels(const NativeTarget& target);
std::vector<NativeKernel> first_layer_kernels(const NativeTarget& target);
std::vector<NativeKernel> pooled_kernels(const NativeTarget& target);

inline constexpr int warp_threads = 32;
// Each tiling fills a multiprocessor with at least this many warps.
inline constexpr int least_warps = 8;
// With so many pieces of work for each block, cutting them smaller gains nothing.
inline constexpr int enough_rounds = 4;

using kernels::implicit_gemm::parts_of;
// Whether wgmma, TMA and clusters may be used.
bool has_hoppers_instructions(const NativeTarget& target);
// How many blocks the card runs at once; none, if they would leave it too empty.
int wave(const kernels::BlockShape& block, const NativeTarget& target);
// The fewest blocks that take no more rounds than `most` would.
int balanced(int pieces, int most);

// In fp32, a 3x3 window without a stride, with enough channels to repay the passes of Winograd's method.
bool suits_winograd(const Convolution& shape);
// The kernels count pixels in 31 bits, with a patch's halo.
bool has_few_enough_pixels(const Convolution& shape);
bool is_depthwise(const Convolution& shape);
// This holds in int8 too, whose results and steps are in fp16.
inline bool has_16_bits(const Convolution& shape) { return shape.element() != kernels::Element::f32; }
// Steps see a tensor as pixels of channels. A convolution may see cells, or one long row, and cannot take
// them then.
inline bool has_channels(const Match& match, TensorId tensor, int channels) {
  return match.type(tensor).padded_channels == channels;
}

// The convolution of the images, without any space to depth. It goes with its held weights.
Convolution as_defined(const compile::StepGraph& graph, const op::Convolve& first);
kernels::implicit_gemm::Problem problem_of(const Convolution& shape);
conv::Geometry geometry_of(const Match& match, const Convolution& shape);
// One of a weight gradient's two tensors, which may be a view, and its pitch.
std::pair<const void*, int> take_operand(Match& match, TensorId tensor, int channels);

// The statistics of a result with these channels, if the region has them.
layers::BatchStatistics take_statistics(Match& match, TensorId result, int channels);
// The last step of the backward pass of the norm that read the convolution's output, if the region has it.
// Sets `before` but for its `dinput`, and `doutput`.
void take_norm_gradient(Match& match, const op::Convolve& convolve, conv::Backward& task);
void* partial_sums(Match& match, int channels);

// A candidate for each tiling. `finish` may be null.
template <class Task>
void offer_tilings(Match& match, const NativeTarget& target, Task task,
                   const std::function<std::vector<Tiling>()>& tilings,
                   void (*run)(const Task&, cudaStream_t),
                   std::function<void(const Task&, cudaStream_t)> finish = {}) {
  match.require(fits_32_bits(match));
  match.goes(compile::Direction::either);
  match.offer_each([=]() mutable {
    std::vector<compile::Candidate> candidates;
    for (const Tiling& tiling : tilings()) {
      task.tiling = tiling;
      task.tiling.block.shared_bytes =
          padded_shared_bytes(tiling.block.shared_bytes, target.card, target.shared_limit);
      compile::Candidate& candidate = candidates.emplace_back();
      candidate.block = task.tiling.block;
      candidate.run = [=](const Call& call) mutable {
        task.tiling.backwards = call.backwards;
        run(task, call.stream);
      };
      if (finish) candidate.finish = [=](const Call& call) { finish(task, call.stream); };
    }
    return candidates;
  });
}

}  // namespace cnnbench::providers::native
