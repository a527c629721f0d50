#include "measure/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "measure/latency.h"
#include "measure/stability.h"

namespace cnnbench {

EngineConfig unsized_config(const Case& subject, const RunOptions& options) {
  EngineConfig config{.workload = subject.workload,
                      .precision = subject.precision,
                      .schedule = {.batch = subject.batch},
                      .epochs = options.epochs.value_or(options.soak_minutes ? 1 : subject.workload->epochs),
                      .seed = options.seed,
                      .learning_rate = options.learning_rate,
                      .device = subject.card ? subject.card->ordinal : 0,
                      .deterministic = options.soak_minutes.has_value()};
  if (options.memory_limit_mb) {
    config.memory_limit = static_cast<std::int64_t>(*options.memory_limit_mb * bytes_in_megabyte);
  }
  if (options.shared_memory_limit_kb) config.shared_memory_limit = *options.shared_memory_limit_kb * 1024;
  return config;
}

MemoryBudget budget_for(const Case& subject, const RunOptions& options, const CardMemory& own,
                        const CardMemory& host) {
  const MemoryBudget budget = memory_budget(own, subject.card.has_value(), options);
  return subject.card && subject.card->integrated ? without_the_hosts_share(budget, host) : budget;
}

Plan make_plan(const RunOptions& options, const EngineConfig& unsized, const WorkingBytes& working_bytes,
               const MemoryBudget& budget) {
  const Sizing sizing = size_run(options, unsized, working_bytes, budget);
  Plan plan{unsized, sizing.note};
  plan.config.schedule = sizing.schedule;
  plan.config.schedule.rank = unsized.schedule.rank;
  if (unsized.workload->task == Task::infer) {
    // Room in the engine's log, so that timing single batches needs no reset.
    const std::int64_t epochs = (most_latency_batches + 1) / sizing.schedule.steps_per_epoch() + 1;
    plan.config.epochs = std::max(plan.config.epochs, static_cast<int>(epochs));
  }
  return plan;
}

std::int64_t steps_to_time(const EngineConfig& config, const RunOptions& options, bool on_gpu,
                           double step_seconds) {
  constexpr double default_cpu_seconds = 2;
  constexpr double speed_margin = 1.1;  // the run may be this much faster than its warm-up
  step_seconds = std::max(step_seconds, 1e-7);
  if (options.seconds) return std::max<std::int64_t>(std::llround(*options.seconds / step_seconds), 1);

  const std::int64_t epoch = config.schedule.steps_per_epoch();
  const double epoch_seconds = step_seconds * static_cast<double>(epoch);
  if (options.epochs) return epoch * *options.epochs;
  if (config.workload->task == Task::infer)
    return epoch * std::llround(std::ceil(speed_margin * least_inference_seconds / epoch_seconds));
  if (on_gpu || options.images || options.size_mb) return epoch * config.epochs;
  return epoch *
         std::clamp<std::int64_t>(std::llround(default_cpu_seconds / epoch_seconds), 1, config.epochs);
}

std::optional<Plan> plan_with_fewer_images(Plan failed, const RunOptions& options,
                                           const MemoryBudget& budget) {
  constexpr std::int64_t most_bytes_to_drop = std::int64_t{1} << 30;
  Schedule& schedule = failed.config.schedule;
  // One rank of several cannot shrink alone.
  if (options.size_mb || options.images || schedule.ranks > 1) return std::nullopt;

  const Workload& workload = *failed.config.workload;
  const std::int64_t bytes = schedule.images * workload.nominal_bytes_per_image();
  // Whole hundreds, like every other size.
  const std::int64_t least_images = images_in_megabytes(workload, least_data_set_mb) + 100;
  const std::int64_t images =
      std::max(images_in_megabytes(workload, megabytes(bytes - std::min(bytes / 2, most_bytes_to_drop))),
               least_images);
  if (images >= schedule.images || images < schedule.batch) return std::nullopt;

  // Or the engine would spend all that is freed on workspace.
  const std::int64_t freed = (schedule.images - images) * workload.held_bytes_per_image();
  failed.config.memory_limit =
      std::min(failed.config.memory_limit.value_or(budget.usable), budget.usable) - freed / 2;
  schedule.images = images;
  failed.note = fmt::format("The card ran out of memory, so the data set was cut to {} images.", images);
  return failed;
}

}  // namespace cnnbench
