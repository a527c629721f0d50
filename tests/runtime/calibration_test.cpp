// Calibration on the GPU's engine, in the emulator.
#include <gtest/gtest.h>

#include "tests/faults/int8_networks.h"
#include "tests/faults/random_network.h"
#include "tests/faults/small_networks.h"
#include "tests/runtime/emulated.h"

namespace cnnbench::runtime {
namespace {

struct EmulatedFactory : EngineFactory {
  [[nodiscard]] int revision() const override { return 1; }
  [[nodiscard]] std::vector<Precision> precisions(int /*device*/) const override { return {}; }
  [[nodiscard]] std::int64_t working_bytes(const EngineConfig& /*config*/) const override { return 0; }
  [[nodiscard]] std::unique_ptr<Engine> create(const EngineConfig& config) const override {
    return Emulated(config).engine;
  }
};

TEST(EmulatedCalibration, FindsTheCpuEnginesScales) {
  std::vector<Workload> workloads{small_transformer()};
  for (const Workload* trained : small_workloads()) workloads.push_back(for_inference(*trained));
  for (unsigned seed = 0; seed < 6; ++seed) workloads.push_back(random_network(seed, Operators::inference));
  for (const Workload& workload : workloads) {
    const Workload expected = calibrated_on_the_cpu(workload).workload;
    const Network found =
        calibrate(EmulatedFactory(), {.workload = &workload, .schedule = {8, 8}}, starting_state(workload, 0))
            .workload.network;
    for (ValueId value = 0; value < found.size(); ++value) {
      const auto* quantize = expected.network[value].as<ops::Quantize>();
      if (quantize == nullptr) continue;
      EXPECT_NEAR(std::get<ops::Quantize>(found[value].op).scale / quantize->scale, 1, 1e-3) << workload.name;
    }
  }
}

}  // namespace
}  // namespace cnnbench::runtime
