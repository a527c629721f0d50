// The `fused` engine may use any kernel. It runs `cnn` with kernels written for that network, and loads
// NVIDIA's libraries only for the other workloads.
#include "engine/lenet/lenet_factory.h"
#include "engine/modules/graph_factory.h"
#include "engine/providers/native/native_provider.h"
#include "record/engine_names.h"
#include "support/module.h"

namespace cnnbench {
namespace {

class FusedFactory final : public GraphFactory {
 public:
  [[nodiscard]] int revision() const override { return 5; }
  [[nodiscard]] bool runs_by_default(const Workload& workload) const override {
    return workload.task == Task::train && is_lenet(workload);
  }

  [[nodiscard]] std::vector<Precision> precisions(int device) const override {
    std::vector<Precision> all = GraphFactory::precisions(device);
    if (card_has_precision(gpu::compute_capability(device), Precision::int8)) all.push_back(Precision::int8);
    return all;
  }

  [[nodiscard]] std::vector<LibraryVersion> libraries(const Workload& workload) const override {
    return is_lenet(workload) ? std::vector{gpu::runtime_version()} : GraphFactory::libraries(workload);
  }
  [[nodiscard]] std::int64_t working_bytes(const EngineConfig& config) const override {
    // A run in int8 is sized before its network is quantised.
    return is_lenet(*config.workload) && config.precision != Precision::int8
               ? lenet_working_bytes(config)
               : GraphFactory::working_bytes(config);
  }
  [[nodiscard]] std::unique_ptr<Engine> create(const EngineConfig& config) const override {
    return is_lenet(*config.workload) ? create_lenet_engine(config) : GraphFactory::create(config);
  }

 private:
  [[nodiscard]] const NvidiaLibraries& nvidia() const override {
    return module_entry<NvidiaLibraries>(engine_name::cudnn, NvidiaLibraries::symbol);
  }
  [[nodiscard]] providers::Providers further_providers(const EngineConfig& config) const override {
    return {providers::native_provider(providers::native_target(config))};
  }
};

}  // namespace
}  // namespace cnnbench

extern "C" cnnbench::EngineFactory* cnnbench_engine_factory() {
  static cnnbench::FusedFactory factory;
  return &factory;
}
