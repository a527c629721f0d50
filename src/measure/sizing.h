// How many images to train on, and whether they fit. Pure functions.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "engine/engine.h"
#include "hardware/cards/cards.h"
#include "measure/options.h"

namespace cnnbench {

struct MemoryBudget {
  std::int64_t usable = 0;  // by the data set and the engine together
  std::int64_t total = 0;
  bool on_gpu = true;
  std::string owner;  // among several ranks, the one with the least
};

// Leaves room for the code that CUDA's libraries load as they go, and keeps within --memory-limit.
MemoryBudget memory_budget(const CardMemory& memory, bool on_gpu, const RunOptions& options);

// On a Jetson or a GB10 the card's memory is the host's. This leaves the host a quarter of it, or 1.5 GB.
MemoryBudget without_the_hosts_share(MemoryBudget budget, const CardMemory& host);

// The least memory that an engine can work in, beyond the data set.
using WorkingBytes = std::function<std::int64_t(const EngineConfig&)>;

struct Sizing {
  Schedule schedule;
  std::optional<std::string> note;
};

// `config` is complete but for its number of images. Throws OutOfMemory, with a size and a batch that do fit.
Sizing size_run(const RunOptions& options, EngineConfig config, const WorkingBytes& working_bytes,
                const MemoryBudget& budget);

// benchmark_cnn's rule: about 70% of the card.
std::int64_t automatic_images(const Network& network, std::int64_t card_bytes);

// What --size or --images asks for. Throws a UsageError when that is no image at all.
std::optional<std::int64_t> requested_images(const RunOptions& options, const Workload& workload);

// Of a training step, or of the forward pass alone.
double flops_for_each_image(const Workload& workload);
// Of one image.
std::int64_t forward_multiply_adds(const Network& network);

// The workload's own batch where a CPU trains that in a second or so, and otherwise a smaller one.
int cpu_batch(const Workload& workload);

// With two decimals.
double size_in_megabytes(const Workload& workload, std::int64_t images);

}  // namespace cnnbench
