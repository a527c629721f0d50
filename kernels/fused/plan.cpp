#include <algorithm>
#include <cmath>

#include "kernels/fused/paths.h"

namespace cnnbench::kernels::fused {
namespace {

// Brings a logit's gradient to at most 16 to 32, whatever the batch: far from both ends of fp16's range.
float fp16_loss_scale(float loss_weight) { return std::exp2(std::ceil(-std::log2(loss_weight)) + 4); }

}  // namespace

Plan make_plan(Variant variant, const Step& step, int multiprocessors) {
  const auto pieces = [&](int images) { return (step.batch + images - 1) / images; };
  const bool wide = stored_bytes(variant) == 4;
  Plan plan{};
  plan.variant = variant;
  if (uses_tensor_cores(variant)) {
    const int forward = wide ? tensor_forward_blocks<4> : tensor_forward_blocks<2>;
    plan.forward_blocks = std::min(pieces(tensor_images), forward * multiprocessors);
    plan.conv_groups = std::min(pieces(tensor_images), tensor_backward_blocks * multiprocessors);
  } else {
    plan.forward_blocks = plan.conv_groups = std::min(step.batch, portable_blocks * multiprocessors);
  }
  const int linear_blocks = uses_tensor_cores(variant) ? linear_gradient_blocks : portable_linear_blocks;
  plan.linear_slices = std::min(pieces(linear_gradient_images),
                                std::max(1, linear_blocks * multiprocessors / linear_gradient_tiles));
  plan.classifier_images = uses_tensor_cores(variant) && pieces(8) > multiprocessors ? 16 : 8;
  const bool fp16 = variant == Variant::portable_fp16 || variant == Variant::tensor_fp16;
  plan.loss_scale = fp16 ? fp16_loss_scale(step.loss_weight) : 1;
  return plan;
}

void convolve_forward(const Plan& plan, const Step& step, const Buffers& buffers, cudaStream_t stream) {
  (uses_tensor_cores(plan.variant) ? tensor_forward : portable_forward)(plan, step, buffers, stream);
}

void convolve_backward(const Plan& plan, const Step& step, const Buffers& buffers, cudaStream_t stream) {
  (uses_tensor_cores(plan.variant) ? tensor_backward : portable_backward)(plan, step, buffers, stream);
}

}  // namespace cnnbench::kernels::fused
