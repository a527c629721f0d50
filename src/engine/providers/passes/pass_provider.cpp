#include "engine/providers/passes/passes.h"
#include "engine/providers/provider.h"

namespace cnnbench::providers {
namespace {

class PassProvider final : public Provider {
 public:
  // A pass is not timed against another: the first that accepts a region runs it, so the most general is
  // last.
  std::vector<compile::KernelType> kernel_types() override {
    const auto type = [](std::string_view name, void (*match)(Match&)) {
      return compile::KernelType{name, "cnnbench", match};
    };
    return {type("view", passes::view),
            type("load_images", passes::load_images),
            type("map_weights", passes::map_weights),
            type("strided_copy", passes::strided_copy),
            type("statistics", passes::statistics),
            type("sum_gradient", passes::sum_gradient),
            type("layer_norm", passes::layer_norm),
            type("layer_norm_gradient", passes::layer_norm_gradient),
            type("softmax", passes::softmax),
            type("loss", passes::loss),
            type("group_statistics", passes::group_statistics),
            type("matmul", passes::matmul),
            type("attention", passes::attention),
            type("channel_pool", passes::channel_pool),
            type("max_pool", passes::max_pool),
            type("max_pool_gradient", passes::max_pool_gradient),
            type("sum_images", passes::sum_images),
            type("resample", passes::resample),
            type("resample_with_steps", passes::resample_with_steps),
            type("activate", passes::activate),
            type("norm_gradient", passes::norm_gradient),
            type("elementwise", passes::elementwise)};
  }
};

}  // namespace

std::shared_ptr<Provider> pass_provider() { return std::make_shared<PassProvider>(); }

}  // namespace cnnbench::providers
