#include <cmath>

#include "engine/cpu/cpu_engine.h"
#include "engine/cpu/starting_state.h"
#include "tests/faults/matchers.h"
#include "tests/faults/planted_faults.h"
#include "tests/faults/random_network.h"
#include "tests/faults/small_networks.h"

namespace cnnbench {
namespace {

class Inferring {
 public:
  Inferring(Workload workload, Schedule schedule, Precision precision = Precision::fp32)
      : workload_(for_inference(std::move(workload))),
        config{.workload = &workload_, .precision = precision, .schedule = schedule, .seed = 3} {}

  [[nodiscard]] CheckResult check(const Fault& fault = {}) const {
    FaultyEngine faulty(*engine, fault);
    return check_engine(faulty, config, start);
  }

  [[nodiscard]] std::vector<float> outputs() const {
    const Network& network = workload_.network;
    engine->reset(start);
    engine->train(0, config.schedule.steps_per_epoch());
    std::vector<float> values(config.schedule.images * network[network.logits()].shape.values());
    engine->read_outputs(0, values);
    return values;
  }

 private:
  Workload workload_;

 public:
  EngineConfig config;
  ModelState start = starting_state(workload_, config.seed);
  std::unique_ptr<Engine> engine = cpu_engine_factory().create(config);
};

TEST(Inference, AnImagesOutputsDoNotDependOnItsBatch) {
  for (const Workload* workload : small_workloads()) {
    const Inferring together(*workload, {7, 5});
    EXPECT_THAT(together.outputs(),
                testing::Pointwise(testing::FloatNear(1e-5F), Inferring(*workload, {7, 1}).outputs()));
    EXPECT_EQ(together.engine->state().statistics, together.start.statistics);
    EXPECT_EQ(together.engine->log().images, 7);
  }
}

// A FaultyEngine by itself is checked as a GPU engine is. This one hands on what the cpu engine says of its
// steps.
TEST(Inference, TheCheckOfTheCpuEngineFindsFaultsWithOneStep) {
  class Counting : public FaultyEngine {
   public:
    Counting(Engine& healthy, const Fault& fault) : FaultyEngine(healthy, fault), healthy_(healthy) {}
    void train(std::int64_t first_step, std::int64_t count) override {
      steps += count;
      FaultyEngine::train(first_step, count);
    }
    void observe(std::int64_t step, Probe& probe) override {
      ++steps;
      FaultyEngine::observe(step, probe);
    }
    [[nodiscard]] std::vector<std::pair<ValueId, Signal>> tensors_to_show() const override {
      return healthy_.tensors_to_show();
    }
    [[nodiscard]] bool steps_are_alike() const override { return healthy_.steps_are_alike(); }

    std::int64_t steps = 0;

   private:
    Engine& healthy_;
  };
  for (const Workload* trained : small_workloads()) {
    for (const Workload& workload : {*trained, for_inference(*trained)}) {
      for (const int images : {8, 7}) {
        const EngineConfig config{.workload = &workload, .schedule = {images, 4}, .seed = 3};
        const ModelState start = starting_state(workload, config.seed);
        const auto engine = cpu_engine_factory().create(config);
        engine->reset(start);
        Counting healthy(*engine, {});
        EXPECT_THAT(check_engine(healthy, config, start), Passes()) << workload.name;
        // A short last batch is a step of another kind.
        EXPECT_EQ(healthy.steps, images == 8 ? 1 : 2) << workload.name;
        const std::vector<PlantedFault> faults = planted_faults(*engine, config);
        Counting faulty(*engine, combined(faults));
        const CheckResult result = check_engine(faulty, config, start);
        for (const PlantedFault& planted : faults)
          EXPECT_THAT(result, FailsAt(planted.layer, planted.signal))
              << workload.name << ": " << planted.name;
      }
    }
  }
}

// Inference then normalises those images as training does, but for the unbiased variance.
TEST(Inference, StartsFromTheStatisticsOfTheFirstEightImages) {
  const Inferring run(small_unet(), {8, 8});
  const auto training =
      cpu_engine_factory().create({.workload = &small_unet(), .schedule = {8, 8}, .seed = 3});
  const ModelState fresh = initial_state(small_unet().network, 3);
  training->reset(fresh);
  training->train(0, 1);
  const std::vector<float> moved = training->state().statistics;
  for (std::size_t i = 0; i < moved.size(); ++i) {
    EXPECT_NEAR(moved[i], 0.9 * fresh.statistics[i] + 0.1 * run.start.statistics[i], 1e-6);
  }
}

TEST(Inference, PassesTheCheckWhenAllButTheConvolutionsInputsIsFused) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const Inferring run(random_network(seed, Operators::all), {5, 3});
    const Network& network = run.config.workload->network;
    const Fault fused{.hides = [&](ValueId value, Signal signal) {
      const std::vector<ValueId>& readers = network[value].readers;
      return signal != Signal::value || (!readers.empty() && network[readers.front()].multiply_adds == 0);
    }};
    EXPECT_THAT(run.check(seed % 2 == 0 ? fused : Fault{}), Passes()) << seed;
  }
}

TEST(Inference, EachPlantedFaultFailsTheCheck) {
  std::vector<const Workload*> workloads = small_workloads();
  workloads.push_back(&small_transformer());
  for (const Workload* workload : workloads) {
    const Inferring run(*workload, {4, 4}, Precision::bf16);
    EXPECT_THAT(run.check(), Passes());
    const std::vector<PlantedFault> faults = planted_faults(*run.engine, run.config);
    const CheckResult result = run.check(combined(faults));
    for (const PlantedFault& planted : faults)
      EXPECT_THAT(result, FailsAt(planted.layer, planted.signal)) << planted.name;
  }
}

TEST(Inference, ANormThatIgnoresItsParametersFailsTheCheck) {
  const Inferring run(small_resnet(), {4, 4}, Precision::bf16);
  const Fault ignoring{.weights = [&](std::vector<float>& all) { all = run.start.parameters; }};
  EXPECT_THAT(run.check(ignoring), FailsAt("bn1 (batch norm)", "output"));
}

TEST(Inference, ATimedStepThatWritesNothingOrTheWrongImagesFailsTheCheck) {
  const Inferring run(small_resnet(), {6, 4}, Precision::bf16);
  EXPECT_THAT(run.check(dropped_last_batch(run.config.schedule)), FailsAt("step", "outputs when replayed"));
  bool replaying = false;
  std::vector<float> previous(10);
  const Fault shifted{.hides = [&](ValueId, Signal) { return replaying = false; },
                      .outputs =
                          [&](std::span<float> all) {
                            if (replaying) std::ranges::swap_ranges(all, previous);
                          },
                      .before_step = [&](Engine&, std::int64_t) { return replaying = true; }};
  EXPECT_THAT(run.check(shifted), FailsAt("step", "outputs when replayed"));
}

}  // namespace
}  // namespace cnnbench
