#include "network/reference/check.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <stdexcept>

#include "network/reference/data_set.h"
#include "network/reference/step_check.h"
#include "network/reference/update.h"
#include "network/reference/varied_state.h"

namespace cnnbench {
namespace check {
namespace {

constexpr int most_overflows = 24;

void append(std::vector<Comparison>& all, const std::vector<Comparison>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

class EngineCheck {
 public:
  EngineCheck(Engine& engine, const EngineConfig& config, const ModelState& start,
              const CheckOptions& options)
      : engine_(engine),
        config_(config),
        options_(options),
        state_(varied_state(*config.workload, start, config.seed)) {
    for (const auto& [value, signal] : engine.tensors_to_show()) foreseen_.insert({value, signal});
  }

  std::vector<Comparison> check_step(std::int64_t step) {
    std::vector<Comparison> comparisons = engine_.steps_are_alike() ? check_without_replay(step)
                                          : infers()                ? check_inference(step)
                                                                    : check_training(step);
    for (Comparison& comparison : comparisons) comparison.batch = config_.schedule.local_batch(step);
    return comparisons;
  }

 private:
  [[nodiscard]] bool infers() const { return config_.workload->task == Task::infer; }

  std::vector<Comparison> check_without_replay(std::int64_t step) {
    std::optional<StepCheck> check;
    const StepOutcome observed = observe(step, check);
    std::vector<Comparison> comparisons = check->compare(statistics_, observed, options_);
    if (!infers()) append(comparisons, compare_update(config_, state_, observed, "update"));
    return comparisons;
  }

  std::vector<Comparison> check_inference(std::int64_t step) {
    const StepOutcome replayed = replay(step);
    std::optional<StepCheck> check;
    const StepOutcome observed = observe(step, check);
    std::vector<Comparison> comparisons = check->compare(statistics_, observed, options_);
    append(comparisons,
           compare_inference_replay(config_, config_.schedule.local_batch(step), observed, replayed));
    if (step == 0 && engine_.steps_at_once() > 1) comparisons.push_back(check_steps_at_once());
    return comparisons;
  }

  // The last of the steps that are launched together must give what it gives alone.
  Comparison check_steps_at_once() {
    const int steps = engine_.steps_at_once();
    const StepOutcome alone = replay(steps - 1);
    engine_.reset(state_);
    const TrainingLog before = engine_.log();
    engine_.train(0, steps);
    return compare_inference_replay(config_, config_.schedule.local_batch(0), alone,
                                    outcome_of(steps - 1, before))
        .front();
  }

  std::vector<Comparison> check_training(std::int64_t step) {
    StepOutcome replayed = replay(step);
    const std::vector<Comparison> replayed_update =
        compare_update(config_, state_, replayed, "update when replayed");
    replayed.state.parameters = std::vector<float>();  // frees their memory

    std::optional<StepCheck> check;
    const StepOutcome observed = observe(step, check);
    std::vector<Comparison> comparisons = check->compare(statistics_, observed, options_);
    const int batch = config_.schedule.local_batch(step);
    append(comparisons, compare_update(config_, state_, observed, "update"));
    const bool forward_differs =
        on_any_rank(observed.loss != replayed.loss || observed.state.statistics != replayed.state.statistics);
    append(comparisons, compare_replay(config_, batch, observed, replayed, !forward_differs));
    append(comparisons, replayed_update);
    return comparisons;
  }

  // What the one step did that the engine has run since its log was `before`.
  StepOutcome outcome_of(std::int64_t step, const TrainingLog& before) {
    const TrainingLog log = engine_.log();
    const bool logged = log.losses.size() == before.losses.size() + 1;
    StepOutcome outcome{.loss = logged ? log.losses.back() : std::nanf(""),
                        .images = log.images - before.images};
    if (infers()) {
      const Network& network = config_.workload->network;
      const Shape& shape = network[network.outputs.front()].shape;
      const std::vector<int> images = Sampling(config_, step, options_.effort).images_with_outputs(shape);
      outcome.outputs.resize(images.size() * shape.values());
      for (std::size_t i = 0; i < images.size(); ++i) {
        engine_.read_outputs(step * config_.schedule.batch + images[i],
                             std::span(outcome.outputs).subspan(i * shape.values(), shape.values()));
      }
    } else {
      outcome.state = engine_.state();
      outcome.gradients = engine_.gradients();
    }
    return outcome;
  }

  // Every step exchanges gradients, so all ranks must train the same ones.
  [[nodiscard]] bool on_any_rank(bool holds) const {
    double ranks = holds ? 1 : 0;
    if (config_.schedule.ranks > 1) options_.sum_over_ranks({&ranks, 1});
    return ranks > 0;
  }

  // fp16 may skip some updates while its loss scale comes down. The step to check is the first after those.
  StepOutcome replay(std::int64_t step) {
    engine_.reset(state_);
    for (overflows_ = 0;; ++overflows_) {
      const TrainingLog before = engine_.log();
      engine_.train(step, 1);
      if (overflows_ == most_overflows || !on_any_rank(engine_.report().skipped_updates > overflows_)) {
        return outcome_of(step, before);
      }
    }
  }

  // What to copy from a tensor depends on which others are shown, so a step that shows other tensors than
  // were foreseen, as the first does unless the engine names them, is observed again.
  StepOutcome observe(std::int64_t step, std::optional<StepCheck>& check) {
    const bool idle = config_.schedule.local_batch(step) == 0;
    if (idle) foreseen_.clear();
    for (int attempt = 0; attempt < 2; ++attempt) {
      engine_.reset(state_);
      for (int i = 0; i < overflows_; ++i) engine_.train(step, 1);
      statistics_ = overflows_ > 0 ? engine_.state().statistics : state_.statistics;
      const TrainingLog before = engine_.log();
      check.emplace(config_, step, overflows_, state_, options_.effort, foreseen_);
      engine_.observe(step, check->probe());
      const std::set<Tensor>& shown = check->probe().shown();
      if (!idle && shown.empty()) throw Error("the engine showed the check no tensors");
      if (!on_any_rank(shown != foreseen_)) return outcome_of(step, before);
      foreseen_ = shown;
    }
    throw Error("the engine showed the check different tensors each time that it ran one step");
  }

  Engine& engine_;
  const EngineConfig& config_;
  const CheckOptions& options_;
  const ModelState state_;
  std::set<Tensor> foreseen_;
  int overflows_ = 0;
  std::vector<float> statistics_;  // as the observed step found them
};

}  // namespace
}  // namespace check

CheckResult check_engine(Engine& engine, const EngineConfig& config, const ModelState& start,
                         const CheckOptions& options) {
  if (config.schedule.ranks > 1 && !options.sum_over_ranks) {
    throw std::logic_error("a check of several ranks needs CheckOptions::sum_over_ranks");
  }
  const std::int64_t last = config.schedule.steps_per_epoch() - 1;
  // Where the first step and the last are alike, the last takes the samples of both.
  const bool skips_first = last > 0 && engine.steps_are_alike() &&
                           config.schedule.global_batch(last) == config.schedule.global_batch(0);
  CheckOptions scaled = options;
  if (skips_first) scaled.effort *= 2;
  check::EngineCheck steps(engine, config, start, scaled);
  CheckResult result{check::compare_data_set(engine, config)};
  if (!skips_first) check::append(result.comparisons, steps.check_step(0));
  if (last > 0) check::append(result.comparisons, steps.check_step(last));
  engine.reset(start);
  return result;
}

}  // namespace cnnbench
