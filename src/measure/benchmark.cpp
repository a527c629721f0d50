#include "measure/benchmark.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "engine/calibration/calibration.h"
#include "hardware/monitor/monitor.h"
#include "measure/dump.h"
#include "measure/input_images.h"
#include "measure/output_error.h"
#include "measure/plan.h"
#include "measure/protocol_run.h"
#include "measure/recording.h"
#include "measure/stability.h"
#include "measure/warm_up.h"
#include "network/reference/check.h"
#include "record/field_json.h"
#include "support/stopwatch.h"

namespace cnnbench {
namespace {

constexpr double most_gpu_warm_up_seconds = 5;
constexpr double most_cpu_warm_up_seconds = 0.2;

// One attempt at a case, from a plan to a record.
class Benchmark {
 public:
  Benchmark(const Case& subject, const RunOptions& options, const Machine& machine, const Plan& plan,
            Progress& progress, ProcessGroup& group)
      : subject_(subject),
        options_(options),
        factory_(machine.load(subject.engine)),
        config_(plan.config),
        progress_(progress),
        group_(group),
        start_(machine.starting_state_of(*subject.workload, options.seed)) {
    if (needs_calibration(config_)) quantize();
    if (options.dump) dump_.emplace(*options.dump, config_);
    engine_ = factory_.create(config_);
    run_ = begin_record(subject, options, plan, factory_.libraries(*config_.workload), machine.survey);
    run_.engine_revision = factory_.revision();
  }

  // Running out of memory before the clock starts passes through, since a smaller plan may do.
  Outcome run(const Stopwatch& since_start) {
    try {
      if (check()) measure(since_start);
      EngineReport report = engine_->report();
      report.skipped_updates += earlier_skipped_updates_;
      record_engine_report(run_, report, progress_);
    } catch (const std::exception& error) {
      if (!run_.warmup_seconds && dynamic_cast<const OutOfMemory*>(&error) != nullptr) throw;
      if (dynamic_cast<const NoValueError*>(&error) != nullptr) throw;
      group_.give_up(diagnosis_of(subject_, error));
      record_failure(run_, diagnosis_of(subject_, error));
      trained_ = false;
    }

    dump([&](const Dump& files) { files.write_tensors(*engine_, start_, losses_); });
    if (options_.profile && run_.images_per_second) take_profile();
    if (wants_output_error()) measure_output_error();
    engine_.reset();
    if (!options_.brief) record_peaks(run_, subject_, progress_);
    group_.combine(run_);
    flag_settings_and_times(run_, subject_.card.has_value());
    dump([&](const Dump& files) { files.write_record(run_json(run_)); });
    return {.record = run_, .error = dump_error_.empty() ? profile_error_ : dump_error_, .profile = profile_};
  }

 private:
  // From here on `config_` and `start_` are the quantised network's.
  void quantize() {
    progress_.stage("calibrating");
    CalibratedWorkload calibrated = calibrate(factory_, config_, start_);
    config_.workload = &quantized_.emplace(std::move(calibrated.workload));
    unquantized_start_ = std::exchange(start_, std::move(calibrated.start));
    progress_.stage("preparing");
  }

  bool check() {
    progress_.stage("checking");
    const Stopwatch clock;
    CheckResult result = check_engine(
        *engine_, config_, start_, {.sum_over_ranks = [&](std::span<double> values) { group_.sum(values); }});
    if (!result.passed()) blame_the_images_if_due(result, config_, start_);
    const bool all_passed = !group_.any(!result.passed());
    if (!all_passed && config_.schedule.ranks > 1) result = trace_failure(result);
    check_seconds_ = clock.seconds();
    run_.checked = all_passed;
    if (std::isfinite(result.worst().ratio())) run_.check_error = result.worst().ratio();
    if (!result.passed()) {
      record_failure(run_,
                     "The check failed: " + result.describe() + (subject_.card ? unhealthy_card_advice : ""));
    }
    return all_passed;
  }

  // One rank's wrong gradient spoils every rank's sum. Checked alone, only that rank fails.
  CheckResult trace_failure(const CheckResult& together) {
    EngineConfig alone = config_;
    const Schedule& schedule = config_.schedule;
    alone.schedule = {schedule.batch + schedule.local_images() % schedule.batch, schedule.batch};
    alone.exchange = nullptr;
    engine_.reset();
    engine_ = factory_.create(alone);
    const CheckResult own = check_engine(*engine_, alone, start_);
    if (group_.any(!own.passed())) return own;
    progress_.note(
        "Every rank passes the check alone, so the fault is rare, or lies in the links between them.");
    return together;
  }

  // Returns the seconds that a step takes.
  double warm_engine(std::optional<Monitor>& monitor) {
    progress_.stage("warming up");
    WarmUpRules rules{.most_seconds = subject_.card ? most_gpu_warm_up_seconds : most_cpu_warm_up_seconds,
                      .steps_to_time = [&](double step_seconds) { return timed_steps(step_seconds); },
                      .largest_of_ranks = [&](double own) { return group_.largest(own); }};
    bool explained = false;
    if (monitor) {
      rules.card_is_changing = [&](double seconds) {
        const std::optional<std::string> reason = monitor->watch_warm_up(seconds);
        // A soak is there to show how the card goes from cold to hot.
        if (!reason || options_.soak_minutes) return false;
        if (options_.most_settling_seconds && seconds > *options_.most_settling_seconds) return false;
        if (seconds > most_gpu_warm_up_seconds && !std::exchange(explained, true)) {
          progress_.note(fmt::format("Waiting {}for the card to settle: {}.",
                                     options_.most_settling_seconds ? "" : "up to a minute ", *reason));
          progress_.stage("warming up");
        }
        return true;
      };
    }
    const WarmUp warm = warm_up(*engine_, config_, start_, rules);
    run_.warmup_seconds = warm.seconds;
    return warm.step_seconds;
  }

  [[nodiscard]] std::int64_t timed_steps(double step_seconds) const {
    return steps_to_time(config_, options_, subject_.card.has_value(), step_seconds);
  }

  [[nodiscard]] bool infers() const { return subject_.workload->task == Task::infer; }

  void measure(const Stopwatch& since_start) {
    Engine& engine = *engine_;
    std::optional<Monitor> monitor;
    if (subject_.card) monitor.emplace(*subject_.card);
    const double step_seconds = warm_engine(monitor);
    if (!options_.brief)
      progress_.note(fmt::format("Passed the check in {:.1f} s. Timing starts after {:.1f} s.",
                                 check_seconds_, since_start.seconds()));
    // Before the throughput, whose outputs a dump wants.
    if (infers() && !options_.brief) {
      progress_.stage("timing batches");
      record_latency(run_, measure_latency(engine, config_, start_, subject_.card.has_value(), progress_),
                     progress_);
      time_copies();
    }
    progress_.stage(options_.soak_minutes ? "soaking" : infers() ? "inferring" : "training");
    group_.start_timing();
    if (monitor) monitor->start();
    const Stopwatch clock;
    Measurement measurement =
        options_.soak_minutes
            ? measure_soak(engine, config_, start_, step_seconds, 60 * *options_.soak_minutes, progress_)
            : measure_run(engine, config_, start_, timed_steps(step_seconds), step_seconds, progress_);
    if (options_.soak_minutes) run_.soak_seconds = clock.seconds();
    const std::optional<Conditions> conditions = monitor ? std::optional(monitor->stop()) : std::nullopt;
    progress_.stage("finishing");
    group_.finish_timing(engine);
    if (dump_) keep_losses();
    trained_ = true;
    earlier_skipped_updates_ = measurement.earlier_skipped_updates;

    if (!measurement.failure && measurement.unchecked_steps > 0) {
      measurement.failure = find_training_fault(engine, config_, measurement.unchecked_steps);
    }
    record_measurement(run_, measurement, *subject_.workload);
    if (conditions) record_conditions(run_, *conditions, progress_);
    if (measurement.failure) {
      record_training_fault(run_, subject_, *measurement.failure);
    } else if (!infers()) {
      run_.final_loss = engine.log().losses.back();
    }
  }

  void leave_out(const char* figure, std::string_view reason) {
    run_.plan_notes.push_back(fmt::format("There is no {}. {}", figure, reason));
    progress_.note(run_.plan_notes.back());
  }

  void time_copies() {
    try {
      run_.latency_with_copies_ms = measure_latency_with_copies_ms(*engine_, start_);
    } catch (const OutOfMemory& error) {
      leave_out("latency with copies", error.what());
    }
  }

  [[nodiscard]] bool wants_output_error() const {
    return !options_.brief && infers() && subject_.precision != Precision::fp32 && run_.images_per_second;
  }

  // It ends the engine, to make room for the one in fp32. Nothing here fails the run: the check does that.
  void measure_output_error() {
    progress_.stage("comparing with fp32");
    const Network& network = subject_.workload->network;
    try {
      const std::vector<float> outputs = sample_outputs(*engine_, config_, start_);
      engine_.reset();
      EngineConfig as_given = config_;
      as_given.workload = subject_.workload;
      const ModelState& weights = quantized_ ? unquantized_start_ : start_;
      run_.output_error = output_error(outputs, sample_fp32_outputs(factory_, as_given, weights),
                                       network[network.logits()].shape.values());
      if (!run_.output_error) throw Error("It needs two or more images whose outputs differ.");
    } catch (const std::exception& error) {
      leave_out("output error", error.what());
    }
  }

  void keep_losses() {
    const std::vector<float> own = engine_->log().losses;
    std::vector<double> all(own.begin(), own.end());
    all.resize(static_cast<std::size_t>(group_.largest(static_cast<double>(own.size()))));
    group_.sum(all);
    losses_.assign(all.begin(), all.end());
  }

  // It spoils the weights, so it comes after the dump. A profile that fails must not take the result with it.
  void take_profile() {
    progress_.stage("profiling");
    try {
      engine_->reset(start_);
      profile_ = engine_->profile();
      if (profile_.empty()) throw Error("The engine lists no kernels.");
    } catch (const std::exception& error) {
      profile_error_ = fmt::format("There is no profile. {}", error.what());
    }
  }

  // A dump that fails must not take the result with it.
  template <class Write>
  void dump(Write write) {
    if (!dump_ || !trained_ || !dump_error_.empty()) return;
    progress_.stage("dumping");
    try {
      write(*dump_);
    } catch (const std::exception& error) {
      dump_error_ = fmt::format("The dump is not whole. {}", error.what());
    }
  }

  const Case& subject_;
  const RunOptions& options_;
  const EngineFactory& factory_;
  std::optional<Workload> quantized_;
  EngineConfig config_;
  Progress& progress_;
  ProcessGroup& group_;
  ModelState start_;
  ModelState unquantized_start_;
  std::optional<Dump> dump_;
  std::unique_ptr<Engine> engine_;
  RunRecord run_;
  double check_seconds_ = 0;
  std::int64_t earlier_skipped_updates_ = 0;
  std::vector<float> losses_;
  bool trained_ = false;
  std::string dump_error_;
  Profile profile_;
  std::string profile_error_;
};

Outcome plan_and_run(const Case& subject, const RunOptions& options, const Machine& machine,
                     Progress& progress, ProcessGroup& group) {
  const Stopwatch since_start;
  progress.stage("preparing");
  const EngineFactory& factory = machine.load(subject.engine);
  EngineConfig unsized = unsized_config(subject, options);
  group.join(unsized);
  const CardMemory host = machine.memory_of_host();
  const MemoryBudget budget = group.common_budget(
      budget_for(subject, options, subject.card ? machine.memory_of(subject.card->ordinal) : host, host));
  // An engine's searches use what is free, which here belongs to another rank or to the host.
  if (unsized.schedule.ranks > 1 || (subject.card && subject.card->integrated))
    unsized.memory_limit = budget.usable;

  Plan plan;
  try {
    plan = make_plan(options, unsized, std::bind_front(&EngineFactory::working_bytes, &factory), budget);
  } catch (const OutOfMemory& error) {
    return {.error = error.what(), .did_not_fit = true};  // all ranks refuse alike, and none is left waiting
  }
  for (int attempt = 1;; ++attempt) {
    if (plan.note) progress.note(*plan.note);
    progress.stage("preparing");
    try {
      return Benchmark(subject, options, machine, plan, progress, group).run(since_start);
    } catch (const OutOfMemory&) {
      const std::optional<Plan> smaller = plan_with_fewer_images(plan, options, budget);
      if (!smaller || attempt == most_plans_to_try) throw;
      plan = *smaller;
    }
  }
}

}  // namespace

Outcome run_case(const Case& subject, const RunOptions& options, const Machine& machine, Progress& progress) {
  ProcessGroup alone;
  return run_case(subject, options, machine, progress, alone);
}

Outcome run_case(const Case& subject, const RunOptions& options, const Machine& machine, Progress& progress,
                 ProcessGroup& group) {
  Outcome outcome;
  try {
    if (const Protocol* protocol = find_engine(subject.engine).protocol)
      return run_protocol(*protocol, subject, options, machine, progress);
    return plan_and_run(subject, options, machine, progress, group);
  } catch (const UsageError&) {
    throw;
  } catch (const OutOfMemory& error) {
    outcome = {.error = diagnosis_of(subject, error), .did_not_fit = true};
  } catch (const NoValueError& error) {
    outcome = {.error = error.what()};
  } catch (const DumpError& error) {
    outcome = {.error = error.what()};
  } catch (const std::exception& error) {
    outcome = {.error = diagnosis_of(subject, error)};
  }
  group.give_up(outcome.error);
  return outcome;
}

}  // namespace cnnbench
