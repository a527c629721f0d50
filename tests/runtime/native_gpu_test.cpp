#include "engine/providers/library/library_provider.h"
#include "engine/providers/nvidia/nvidia_library.h"
#include "hardware/cuda/device.h"
#include "tests/runtime/native_test.h"

namespace cnnbench::runtime {

bool can_run_native(Precision precision) {
  int cards = 0;
  return cudaGetDeviceCount(&cards) == cudaSuccess && cards > 0 &&
         card_has_precision(gpu::compute_capability(0), precision);
}

std::shared_ptr<void> ask_for_much_shared_memory() { return {}; }

// The older interface has no kernels to compile first.
std::unique_ptr<GraphEngine> native_engine(const EngineConfig& config, const NativeTarget& card,
                                           const compile::Timer& timer) {
  static const auto* library = new auto(nvidia_library(0, CudnnInterfaces::descriptor_api));
  return std::make_unique<GraphEngine>(config, Providers{library_provider(*library), native_provider(card)},
                                       GraphOptions{.timer = timer});
}

}  // namespace cnnbench::runtime
