// What the two GPU engines share. They differ in their providers.
#pragma once

#include "engine/providers/library/library_provider.h"
#include "engine/runtime/graph_engine.h"
#include "hardware/cuda/device.h"

namespace cnnbench {

// cuDNN and cuBLAS, as the module "cudnn" exports them. The other module links neither.
struct NvidiaLibraries {
  static constexpr const char* symbol = "cnnbench_nvidia_libraries";
  // What their handles and kernels take from the card, beyond the CUDA context.
  std::int64_t reserved_bytes;
  std::vector<LibraryVersion> (*versions)();
  std::shared_ptr<providers::ConvolutionLibrary> (*open)(int device);
};

class GraphFactory : public EngineFactory {
 public:
  [[nodiscard]] std::vector<Precision> precisions(int device) const override {
    std::vector<Precision> precisions;
    for (const Precision precision : floating_precisions) {
      if (card_has_precision(gpu::compute_capability(device), precision)) precisions.push_back(precision);
    }
    return precisions;
  }

  [[nodiscard]] bool uses_tensor_cores(int device) const override { return gpu::has_tensor_cores(device); }

  [[nodiscard]] std::vector<LibraryVersion> libraries(const Workload& /*workload*/) const override {
    std::vector<LibraryVersion> versions = nvidia().versions();
    versions.insert(versions.begin(), gpu::runtime_version());
    return versions;
  }

  [[nodiscard]] std::int64_t working_bytes(const EngineConfig& config) const override {
    return runtime::GraphEngine::working_bytes(config) + nvidia().reserved_bytes;
  }

  [[nodiscard]] std::unique_ptr<Engine> create(const EngineConfig& config) const override {
    providers::Providers all{providers::library_provider(nvidia().open(config.device))};
    std::ranges::copy(further_providers(config), std::back_inserter(all));
    return std::make_unique<runtime::GraphEngine>(config, all);
  }

 private:
  [[nodiscard]] virtual const NvidiaLibraries& nvidia() const = 0;
  [[nodiscard]] virtual providers::Providers further_providers(const EngineConfig& config) const = 0;
};

}  // namespace cnnbench
