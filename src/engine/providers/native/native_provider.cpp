#include "engine/providers/native/native.h"

namespace cnnbench::providers {
namespace {

class NativeProvider final : public Provider {
 public:
  explicit NativeProvider(const NativeTarget& target) : target_(target) {}

  std::vector<compile::KernelType> kernel_types() override {
    std::vector<compile::KernelType> types;
    for (const auto kernels_of :
         {native::depthwise_kernels, native::toeplitz_kernels, native::gemm_kernels, native::block_kernels,
          native::back_to_back_kernels, native::first_layer_kernels, native::pooled_kernels}) {
      for (const native::NativeKernel& kernel : kernels_of(target_)) {
        types.push_back({kernel.name, "cnnbench",
                         [this, kernel](Match& match) { kernel.match(match, target_); }, kernel.suits});
      }
    }
    // A region that another's trial changes goes to the first type that takes it, and these take nearly all.
    for (const auto type_of : {native::implicit_gemm, native::winograd, native::implicit_wgrad,
                               native::winograd_wgrad, native::wgmma_attention})
      types.push_back(type_of(target_));
    return types;
  }

 private:
  NativeTarget target_;
};

}  // namespace

std::shared_ptr<Provider> native_provider(const NativeTarget& target) {
  return std::make_shared<NativeProvider>(target);
}

}  // namespace cnnbench::providers
