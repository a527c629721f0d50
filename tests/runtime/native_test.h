// The tests of the fused engine's own convolutions run in the emulator, and on a card where there is one.
#pragma once

#include "engine/cpu/starting_state.h"
#include "engine/providers/native/implicit_gemm_tilings.h"
#include "engine/providers/native/native_provider.h"
#include "engine/runtime/graph_engine.h"
#include "network/reference/check.h"
#include "tests/compile/programs.h"
#include "tests/runtime/loops.h"

namespace cnnbench::runtime {

// Each of the two programs defines these.
bool can_run_native(Precision precision);
// The emulator's card has an H100's shared memory for as long as the result lives. A real one keeps its own.
std::shared_ptr<void> ask_for_much_shared_memory();
std::unique_ptr<GraphEngine> native_engine(const EngineConfig& config, const NativeTarget& card,
                                           const compile::Timer& timer);

// A P100 has fp16, and so has a newer card that runs its PTX, but the general convolution has no loop for it.
inline bool has_main_loop(Precision precision) {
  return can_run_native(precision) && (precision == Precision::fp32 ||
                                       providers::native::has_mma(precision, native_target(EngineConfig{})));
}

struct NativeRun {
  NativeRun(const EngineConfig& its_config, const compile::Timer& timer,
            void (*restrict_card)(NativeTarget&) = nullptr)
      : config(its_config) {
    // So few multiprocessors that each block takes several tiles.
    NativeTarget target = native_target(config);
    target.card.count = 2;
    if (restrict_card != nullptr) restrict_card(target);
    engine = native_engine(config, target, timer);
    engine->reset(start);
  }

  [[nodiscard]] CheckResult check() const { return check_engine(*engine, config, start); }
  [[nodiscard]] int launches(std::string_view kernel) const { return launches_of(engine->program())[kernel]; }

  // For a failure's message, since a card and the emulator may choose differently.
  [[nodiscard]] std::string plan() const {
    std::string text;
    for (const KernelProfile& kernel : engine->profile())
      text += "\n" + kernel.kernel + (kernel.nodes.empty() ? "" : ": " + kernel.nodes.back());
    return text;
  }

  EngineConfig config;
  ModelState start = starting_state(*config.workload, config.seed);
  std::unique_ptr<GraphEngine> engine;
};

}  // namespace cnnbench::runtime
