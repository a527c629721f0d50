#include "measure/sizing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace cnnbench {
namespace {

constexpr std::int64_t most_logged_steps = 200'000'000;

// The largest count up to `most` that fits, or 0.
template <class Fits>
std::int64_t largest_fitting(std::int64_t most, Fits fits) {
  std::int64_t low = 0;
  while (low < most) {
    const std::int64_t middle = most - (most - low) / 2;
    if (fits(middle)) {
      low = middle;
    } else {
      most = middle - 1;
    }
  }
  return low;
}

class MemoryModel {
 public:
  MemoryModel(const EngineConfig& config, const WorkingBytes& working_bytes, const MemoryBudget& budget)
      : config_(config), workload_(*config.workload), working_bytes_(working_bytes), budget_(budget) {}

  // No step is larger than the data set, so the engine need not make room for one.
  [[nodiscard]] Schedule schedule(std::int64_t images, std::int64_t batch) const {
    Schedule result = config_.schedule;
    result.rank = 0;  // whose shard is the largest, so that all ranks reach one answer
    result.images = images;
    result.batch = static_cast<int>(std::min(batch, images));
    return result;
  }

  [[nodiscard]] std::int64_t needed(std::int64_t images, std::int64_t batch) const {
    EngineConfig config = config_;
    config.schedule = schedule(images, batch);
    return config.schedule.local_images() * workload_.held_bytes_per_image() + working_bytes_(config);
  }

  [[nodiscard]] bool fits(std::int64_t images, std::int64_t batch) const {
    return needed(images, batch) <= budget_.usable;
  }

  // They fill at least one batch, or else it is 0. They are whole hundreds, unless a file's images or outputs
  // are so large that only fewer fit.
  [[nodiscard]] std::int64_t most_images() const {
    const std::int64_t bound =
        budget_.usable / workload_.held_bytes_per_image() * config_.schedule.ranks / 100;
    std::int64_t images =
        100 * largest_fitting(bound, [&](std::int64_t hundreds) { return fits(100 * hundreds, batch()); });
    if (images < batch() && workload_.weights)
      images = largest_fitting(images + 99, [&](std::int64_t trial) { return fits(trial, batch()); });
    return images >= batch() ? images : 0;
  }

  [[noreturn]] void refuse(std::int64_t images, bool images_follow_batch) const {
    std::string message = fmt::format(
        "{} at batch {} with {} images does not fit: it needs {:.0f} MB of {} memory, and {:.0f} MB is free.",
        workload_.name, batch(), images, std::ceil(megabytes(needed(images, batch()))),
        budget_.on_gpu ? "GPU" : "host", std::floor(megabytes(budget_.usable)));
    const std::int64_t fewer = most_images();
    const std::int64_t smaller = largest_fitting(
        batch(), [&](std::int64_t trial) { return fits(images_follow_batch ? trial : images, trial); });
    if (fewer % 100 != 0) {
      message += fmt::format(" --images {} fits.", fewer);
    } else if (fewer > 0) {
      message += fmt::format(" --size {:.0f} fits.",
                             std::ceil(megabytes(fewer * workload_.nominal_bytes_per_image())));
    }
    if (smaller > 0) message += fmt::format(" The largest batch that fits is --batch {}.", smaller);
    if (fewer == 0 && smaller == 0) message += " Lower both --size and --batch, or free some memory.";
    throw OutOfMemory(budget_.owner.empty() ? message : budget_.owner + " has too little memory. " + message);
  }

  [[nodiscard]] int batch() const { return config_.schedule.batch; }

 private:
  const EngineConfig& config_;
  const Workload& workload_;
  const WorkingBytes& working_bytes_;
  MemoryBudget budget_;
};

Sizing size_from_memory(const MemoryModel& model, const EngineConfig& config, const MemoryBudget& budget,
                        bool fill) {
  const Workload& workload = *config.workload;
  // A file's default may be only a few dozen images, and must not cut a larger batch short.
  const std::int64_t least = workload.weights ? model.batch() : 0;
  const std::int64_t automatic =
      std::max(workload.default_images.value_or(automatic_images(workload.network, budget.total)), least) *
      config.schedule.ranks;
  if (!fill && model.fits(automatic, model.batch())) return {model.schedule(automatic, model.batch())};
  const std::int64_t images = model.most_images();
  if (images == 0)
    model.refuse(workload.weights ? least : std::int64_t{model.batch() + 99} / 100 * 100, true);
  Sizing sizing{model.schedule(images, model.batch())};
  if (!fill) {
    sizing.note = fmt::format("Only {:.0f} MB is free, so the data set has {} images, not the automatic {}.",
                              megabytes(budget.usable), images, automatic);
  }
  return sizing;
}

}  // namespace

MemoryBudget memory_budget(const CardMemory& memory, bool on_gpu, const RunOptions& options) {
  constexpr std::int64_t megabyte = 1 << 20;
  const std::int64_t reserve = std::clamp(memory.total_bytes / 32, 256 * megabyte, 1024 * megabyte);
  std::int64_t usable = std::max<std::int64_t>(memory.free_bytes - reserve, 0);
  if (options.memory_limit_mb) {
    usable = std::min(usable, static_cast<std::int64_t>(*options.memory_limit_mb * bytes_in_megabyte));
  }
  return {usable, memory.total_bytes, on_gpu};
}

MemoryBudget without_the_hosts_share(MemoryBudget budget, const CardMemory& host) {
  const std::int64_t share = std::max(host.total_bytes / 4, std::int64_t{1536} << 20);
  budget.usable = std::clamp<std::int64_t>(host.free_bytes - share, 0, budget.usable);
  return budget;
}

std::int64_t automatic_images(const Network& network, std::int64_t card_bytes) {
  return card_bytes / network.bytes_per_image() / 100 * 70;
}

std::optional<std::int64_t> requested_images(const RunOptions& options, const Workload& workload) {
  if (!options.size_mb) return options.images;
  const std::int64_t images = images_in_megabytes(workload, *options.size_mb);
  if (images > 0) return images;
  throw UsageError(
      fmt::format("--size {} holds fewer than 100 images. Use --size {:.0f} or more, or --images.",
                  *options.size_mb, std::ceil(megabytes(100 * workload.nominal_bytes_per_image()))));
}

Sizing size_run(const RunOptions& options, EngineConfig config, const WorkingBytes& working_bytes,
                const MemoryBudget& budget) {
  const MemoryModel model(config, working_bytes, budget);
  std::optional<std::int64_t> images = requested_images(options, *config.workload);
  if (!images && !budget.on_gpu) images = 2 * config.schedule.stride();
  // A built-in network's size is part of its definition. A file's is only an upper bound.
  if (!images && !options.soak_minutes && config.workload->default_images && !config.workload->weights) {
    images = *config.workload->default_images * config.schedule.ranks;
  }
  const Sizing sizing = images ? Sizing{model.schedule(*images, model.batch())}
                               : size_from_memory(model, config, budget, options.soak_minutes.has_value());
  if (sizing.schedule.steps_per_epoch() * config.epochs > most_logged_steps) {
    throw UsageError(fmt::format("That is over {} steps. Lower --epochs or the size, or raise --batch.",
                                 most_logged_steps));
  }
  if (images && !model.fits(*images, model.batch())) model.refuse(*images, false);
  return sizing;
}

std::int64_t forward_multiply_adds(const Network& network) {
  std::int64_t sum = 0;
  for (const Node& node : network.nodes) sum += node.multiply_adds;
  return sum;
}

double flops_for_each_image(const Workload& workload) {
  const Network& network = workload.network;
  return 2.0 * static_cast<double>(workload.task == Task::train ? network.training_multiply_adds()
                                                                : forward_multiply_adds(network));
}

int cpu_batch(const Workload& workload) {
  constexpr double flops_in_a_step = 32e9;
  const double affordable = flops_in_a_step / std::max(flops_for_each_image(workload), 1.0);
  return static_cast<int>(std::min<double>(std::max(affordable, 2.0), workload.batch));
}

double size_in_megabytes(const Workload& workload, std::int64_t images) {
  return std::round(100 * megabytes(images * workload.nominal_bytes_per_image())) / 100;
}

}  // namespace cnnbench
