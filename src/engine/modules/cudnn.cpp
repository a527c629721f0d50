// The `cudnn` engine leaves every convolution to NVIDIA's libraries.
#include "engine/modules/graph_factory.h"
#include "engine/providers/nvidia/nvidia_library.h"

extern "C" cnnbench::NvidiaLibraries* cnnbench_nvidia_libraries() {
  namespace providers = cnnbench::providers;
  static cnnbench::NvidiaLibraries libraries{providers::nvidia_library_bytes,
                                             providers::nvidia_library_versions,
                                             [](int device) { return providers::nvidia_library(device); }};
  return &libraries;
}

namespace cnnbench {
namespace {

class CudnnFactory final : public GraphFactory {
 public:
  [[nodiscard]] int revision() const override { return 3; }

 private:
  [[nodiscard]] const NvidiaLibraries& nvidia() const override { return *cnnbench_nvidia_libraries(); }
  [[nodiscard]] providers::Providers further_providers(const EngineConfig& /*config*/) const override {
    return {};
  }
};

}  // namespace
}  // namespace cnnbench

extern "C" cnnbench::EngineFactory* cnnbench_engine_factory() {
  static cnnbench::CudnnFactory factory;
  return &factory;
}
