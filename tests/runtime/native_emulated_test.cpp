#include <gmock/gmock.h>

#include <utility>

#include "tests/compile/programs.h"
#include "tests/emulator/emulator.h"
#include "tests/faults/small_networks.h"
#include "tests/runtime/emulated.h"
#include "tests/runtime/native_test.h"
#include "tests/runtime/networks.h"

namespace cnnbench::runtime {

bool can_run_native(Precision /*precision*/) { return true; }

std::shared_ptr<void> ask_for_much_shared_memory() {
  const auto before = std::exchange(emulator::card().shared_bytes, 227 * 1024);
  return {nullptr, [before](void* /*nothing*/) { emulator::card().shared_bytes = before; }};
}

std::unique_ptr<GraphEngine> native_engine(const EngineConfig& config, const NativeTarget& card,
                                           const compile::Timer& timer) {
  return Emulated(config, /*in_cells=*/true, card, timer).engine;
}

namespace {

TEST(NativeEmulated, TheReportNamesTheKernelsAndTheirOccupancy) {
  const EngineConfig config = config_for(small_mobilenet(), Precision::fp32, {2, 2});
  const EngineReport report = native_engine(config, native_target(config),
                                            eager_timer(0, {"depthwise_forward", "depthwise_backward"}))
                                  ->report();
  EXPECT_THAT(report.path, testing::EndsWith(", own kernels 6"));
  EXPECT_THAT(report.occupancy,
              testing::ElementsAre(testing::FieldsAre("depthwise_backward", 8, testing::_),
                                   testing::FieldsAre("depthwise_forward", 16, testing::_)));
}

TEST(NativeEmulated, TheLeastMemoryOfTheGraphEngineSuffices) {
  for (const Workload* workload : small_workloads()) {
    EngineConfig config = config_for(*workload, Precision::bf16, {2, 2});
    config.memory_limit = least_memory(config);
    const Emulated run(config, /*in_cells=*/false, native_target(config), eager_timer(0));
    EXPECT_TRUE(run.check().passed()) << workload->name;
  }
}

}  // namespace
}  // namespace cnnbench::runtime
