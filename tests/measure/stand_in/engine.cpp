// Poses as a GPU engine's module. STAND_IN_FAULT names a fault to plant, and STAND_IN_FAULTY_CARD
// the only ordinal that has it.
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <map>
#include <thread>

#include "engine/cpu/cpu_engine.h"
#include "tests/faults/planted_faults.h"

namespace cnnbench {
namespace {

constexpr bool is_cudnn = std::string_view(STAND_IN_ENGINE) == "cudnn";

// Strikes once more steps are logged than the check ever trains between resets.
Fault after_the_check(const std::function<void()>& strike) {
  return {.before_step = [=](Engine& engine, std::int64_t /*step*/) {
    if (engine.log().losses.size() > 1) strike();
    return true;
  }};
}

Fault late_wrong_bit() {
  const auto late = std::make_shared<bool>();
  Fault fault = after_the_check([=] { *late = true; });
  fault.state = [=](const ModelState& /*start*/, ModelState& state) {
    if (*late) state.parameters.back() = std::nextafter(state.parameters.back(), 1.0F);
  };
  return fault;
}

Fault planted(const EngineConfig& config) {
  const auto steps = std::make_shared<std::size_t>();
  const Fault overflow{.log = [=](TrainingLog& log) { *steps = log.losses.size(); },
                       .report = [=](EngineReport& report) { report.skipped_updates = *steps > 1 ? 2 : 0; }};
  const std::map<std::string, Fault> faults{
      {"skipped update", skipped_update(find_workload("cnn").network.parameters.at(2))},
      {"dropped last batch", dropped_last_batch(config.schedule)},
      {"nan", {.weights = [](std::vector<float>& all) { all.back() = std::nanf(""); }}},
      {"late nan",
       {.log =
            [](TrainingLog& log) {
              if (log.losses.size() > 2) log.losses[2] = std::nanf("");
            }}},
      {"overflow", overflow},
      {"late wrong bit", late_wrong_bit()},
      {"wrong gradient", {.gradients = [](std::vector<float>& all) { all.back() += 1; }}},
      {"hang", after_the_check([] { pause(); })},
      {"out of memory", after_the_check([] { throw OutOfMemory("out of memory"); })},
      {"needs more than planned", after_the_check([images = config.schedule.images] {
         if (images != 21'900) throw OutOfMemory("cuDNN is out of memory");
         throw std::runtime_error("began with " + std::to_string(images) + " images");
       })},
      {"cuda error",
       after_the_check([] { throw std::runtime_error("uncorrectable ECC error encountered"); })},
      {"crash", after_the_check([] {
         if (is_cudnn) std::raise(SIGKILL);
       })},
      {"database lost",
       after_the_check([] { std::ofstream(std::getenv("CNNBENCH_DB")) << std::string(200, 'x'); })}};
  const char* name = std::getenv("STAND_IN_FAULT");
  const char* card = std::getenv("STAND_IN_FAULTY_CARD");
  const bool spared = card != nullptr && card != std::to_string(config.device);
  return name != nullptr && !spared ? faults.at(name) : Fault{};
}

class StandInEngine : public FaultyEngine {
 public:
  using FaultyEngine::FaultyEngine;

  bool infer_from_host() override {
    if (std::getenv("STAND_IN_NO_PINNED_MEMORY") != nullptr) throw OutOfMemory("No pinned memory.");
    usleep(20'000);
    train(0, 1);
    return true;
  }

  std::vector<KernelProfile> profile() override {
    if (std::getenv("STAND_IN_NO_PROFILE") != nullptr) throw std::runtime_error("The timer broke.");
    ModelState spoiled = state();
    std::ranges::fill(spoiled.parameters, std::nanf(""));
    reset(spoiled);
    const double overlapped = std::getenv("STAND_IN_OVERLAP") != nullptr ? 30e-6 : 0;
    return {{"implicit_gemm", STAND_IN_ENGINE, "convolution", {"conv1", "relu\x1b[2J"}, 100e-6, 1e8, 1e3},
            {"max_pool", "native", "pooling", {"pool"}, 250e-6, 1e3, 5e6},
            {"gemm", STAND_IN_ENGINE, "convolution", {"fc\xff"}, 50e-6, 1e3, 4e6, overlapped}};
  }
};

// Keeps a made-up clock, by which it trains at STAND_IN_SPEED images/s and infers four times as fast. The
// process's first STAND_IN_DRIFTS engines get slower as they go.
class PacedEngine : public FaultyEngine {
 public:
  PacedEngine(const EngineConfig& config, const Fault& fault, double speed)
      : FaultyEngine(cpu_engine_factory().create(config), fault),
        step_seconds_(config.schedule.batch / speed / (config.workload->task == Task::infer ? 4 : 1)) {
    static int made = 0;
    const char* drifts = std::getenv("STAND_IN_DRIFTS");
    drifts_ = drifts != nullptr && made++ < std::atoi(drifts);
  }

  void reset(const ModelState& state) override {
    FaultyEngine::reset(state);
    since_reset_ = 0;
  }
  void train(std::int64_t first_step, std::int64_t steps) override {
    FaultyEngine::train(first_step, steps);
    // Energy is measured only over half a second of real time or more.
    std::this_thread::sleep_for(
        std::chrono::duration<double>(0.35 * step_seconds_ * static_cast<double>(steps)));
    since_reset_ +=
        static_cast<double>(steps) * step_seconds_ * (drifts_ ? 1 + std::min(since_reset_, 2.0) / 4 : 1);
  }
  int mark() override {
    marks_.push_back(since_reset_);
    return static_cast<int>(marks_.size()) - 1;
  }
  double wait_for(int mark) override { return marks_.at(mark); }

 private:
  double step_seconds_;
  bool drifts_ = false;
  double since_reset_ = 0;
  std::vector<double> marks_;
};

class StandInFactory : public EngineFactory {
 public:
  [[nodiscard]] int revision() const override { return 7; }
  [[nodiscard]] bool runs_by_default(const Workload& workload) const override {
    return is_cudnn || workload.name == "cnn";
  }
  // Ordinal 0 is the stand-in driver's RTX 4090, and 1 its Tesla M40.
  [[nodiscard]] std::vector<Precision> precisions(int device) const override {
    return {floating_precisions.begin(),
            device == 0 ? floating_precisions.end() : floating_precisions.begin() + 1};
  }
  [[nodiscard]] std::vector<LibraryVersion> libraries(const Workload& workload) const override {
    if (is_cudnn || workload.name != "cnn")
      return {{"cuda", "12.9"}, {"cudnn", "9.10.2"}, {"cublas", "12.9.1"}};
    return {{"cuda", "12.9"}};
  }
  [[nodiscard]] std::int64_t working_bytes(const EngineConfig& config) const override {
    return cpu_engine_factory().working_bytes(config);
  }
  [[nodiscard]] std::unique_ptr<Engine> create(const EngineConfig& config) const override {
    if (std::getenv("NVIDIA_TF32_OVERRIDE") != nullptr) throw std::runtime_error("TF32 is overridden");
    Fault fault = planted(config);
    if (const std::optional<int> bytes = config.shared_memory_limit) {
      fault.report = [=](EngineReport& report) { report.occupancy = {{"forward", *bytes / 8192, 48}}; };
    }
    // The engine that a run compares its outputs with.
    if (!config.search && config.precision == Precision::fp32) {
      fault.outputs = [](std::span<float> outputs) {
        for (float& output : outputs) output *= 2;
      };
    }
    if (const char* speed = std::getenv("STAND_IN_SPEED"))
      return std::make_unique<PacedEngine>(config, fault, std::atof(speed));
    return std::make_unique<StandInEngine>(cpu_engine_factory().create(config), fault);
  }
};

}  // namespace
}  // namespace cnnbench

extern "C" cnnbench::EngineFactory* cnnbench_engine_factory() {
  static cnnbench::StandInFactory factory;
  return &factory;
}
