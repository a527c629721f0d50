#pragma once

#include "engine/engine.h"

namespace cnnbench {

// A GPU engine that exists only on paper: enough to choose cases and sizes with.
struct DescribedFactory : EngineFactory {
  bool only_cnn = false;
  std::function<void()> load_cudnn;  // for the other workloads
  std::vector<Precision> on_each_card{floating_precisions.begin(), floating_precisions.end()};
  std::vector<LibraryVersion> versions;
  std::int64_t bytes_for_each_image_of_a_batch = 1000;

  [[nodiscard]] int revision() const override { return 1; }
  [[nodiscard]] bool runs_by_default(const Workload& workload) const override {
    return !only_cnn || workload.name == "cnn";
  }
  [[nodiscard]] std::vector<Precision> precisions(int /*device*/) const override { return on_each_card; }
  [[nodiscard]] std::vector<LibraryVersion> libraries(const Workload& workload) const override {
    if (!runs_by_default(workload) && load_cudnn) load_cudnn();
    return versions;
  }
  [[nodiscard]] std::int64_t working_bytes(const EngineConfig& config) const override {
    return config.schedule.batch * bytes_for_each_image_of_a_batch;
  }
  [[nodiscard]] std::unique_ptr<Engine> create(const EngineConfig& /*config*/) const override {
    return nullptr;
  }
};

}  // namespace cnnbench
