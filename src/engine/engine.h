#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "engine/probe.h"
#include "network/workload/data.h"
#include "network/workload/precision.h"
#include "network/workload/schedule.h"
#include "network/workload/workload.h"
#include "support/library_version.h"
#include "support/out_of_memory.h"

namespace cnnbench {

// The hook between a step's gradients and its update.
class GradientExchange {
 public:
  virtual ~GradientExchange() = default;

  // Replaces the values by their sum over all ranks. An engine may call it for several ranges of its flat
  // gradient buffer. A GPU engine passes device memory and a cudaStream_t, which may be capturing a graph.
  virtual void sum(float* values, std::int64_t count, void* stream) = 0;
  // A GPU engine puts these round the part of a step in which that stream only waits for sums.
  virtual void start_waiting(void* /*stream*/) {}
  virtual void stop_waiting(void* /*stream*/) {}
};

struct EngineConfig {
  const Workload* workload = nullptr;
  Precision precision = Precision::fp32;
  Schedule schedule;
  int epochs = 1;  // the most that will be trained between two resets
  std::uint64_t seed = 0;
  double learning_rate = standard_learning_rate;
  int device = 0;                            // CUDA's ordinal
  bool deterministic = false;                // only algorithms that repeat bit for bit
  std::optional<std::int64_t> memory_limit;  // bytes, data set included; what is free bounds it too
  std::optional<int> shared_memory_limit;    // bytes a multiprocessor: run as a card of that size would
  GradientExchange* exchange = nullptr;
  bool search = true;  // time the candidates for each kernel; otherwise take the first that works
};

// Where fp16's loss scale starts, and the most that it grows to. The gradients of activations shrink as a
// step's labels grow in number, so the scale grows too, to keep them clear of fp16's subnormals. Those of the
// weights do not, and the cap keeps them from overflowing.
inline float initial_loss_scale(const EngineConfig& config) {
  constexpr int for_each_label = 32;
  constexpr int most = 16384;
  const std::int64_t labels = config.schedule.global_batch(0) * config.workload->network.labels_per_image();
  int scale = 128;
  while (scale < most && scale < for_each_label * labels) scale *= 2;
  return static_cast<float>(scale);
}

// How many of a kernel's warps a multiprocessor holds at once.
struct KernelOccupancy {
  std::string kernel;
  int warps = 0;
  int most_warps = 0;  // of any kernel
};

struct EngineReport {
  std::string path;                  // which kernels or library interface ran
  std::vector<std::string> notes;    // such as a plan that a lack of memory changed
  std::int64_t peak_bytes = 0;       // the most that the engine held at once, data set included
  std::int64_t skipped_updates = 0;  // for fp16 overflow, since the reset
  std::vector<KernelOccupancy> occupancy;
  std::int64_t int8_multiply_adds = 0;  // of one image: Node::multiply_adds of those that multiply integers
  std::optional<std::int64_t> held_bytes;  // of an engine whose search may have set its peak
};

// One kernel of a step, as timed on the card.
struct KernelProfile {
  std::string kernel;
  std::string provider;
  std::string kind;                // such as "convolution", "elementwise", "pooling" or "copy"
  std::vector<std::string> nodes;  // the model's own names for the layers that it computes
  double seconds = 0;
  double flops = 0;
  double bytes = 0;               // that it must read and write
  double overlapped_seconds = 0;  // of its time, what it spends beside earlier kernels; in inference only
};

// What the steps since the last reset did, as counted where they ran.
struct TrainingLog {
  std::vector<float> losses;  // this rank's share of each step's mean loss
  std::int64_t images = 0;    // this rank's
};

// Trains one network on a data set that it generates and holds. Steps count from 0 within an epoch.
//
// For an inference workload a step is the forward pass alone: it writes its images' outputs, logs a loss of
// 0, and leaves the state as `reset` was given it. There are no gradients.
class Engine {
 public:
  virtual ~Engine() = default;

  // Sets the weights, and clears the log, the marks and the loss scale.
  virtual void reset(const ModelState& state) = 0;

  // Queues these steps of an epoch. It may return before they have run.
  virtual void train(std::int64_t first_step, std::int64_t steps) = 0;
  // Trains one step with the kernels of `train`, and shows its tensors.
  virtual void observe(std::int64_t step, Probe& probe) = 0;
  // These two spare the check some steps, for an engine whose steps take seconds. The first says what
  // `observe` will show, which the check otherwise learns from a step. The second says that every step,
  // observed or not, is one function of its images, with no graph and no cursor.
  [[nodiscard]] virtual std::vector<std::pair<ValueId, Signal>> tensors_to_show() const { return {}; }
  [[nodiscard]] virtual bool steps_are_alike() const { return false; }
  // How many full steps `train` may launch together, which is another path than that of a single step.
  [[nodiscard]] virtual int steps_at_once() const { return 1; }

  // In inference: queues step 0, with its images copied from pinned host memory and its outputs copied there.
  // An engine that computes on the host has nothing to copy: it queues nothing, and returns false.
  virtual bool infer_from_host() { return false; }

  // The kernels of one full step, in launch order. It spoils the weights until the next reset.
  virtual std::vector<KernelProfile> profile() { return {}; }

  // Queues a timestamp, and returns its number.
  virtual int mark() = 0;
  // Waits for that mark alone, and returns the seconds from mark 0 to it.
  virtual double wait_for(int mark) = 0;

  // These wait for all that is queued.
  virtual ModelState state() = 0;
  virtual std::vector<float> gradients() = 0;  // the last step's, laid out as ModelState::parameters
  virtual TrainingLog log() = 0;
  virtual EngineReport report() = 0;
  // In inference: the network's first output, from a local image on, in N, C, H, W order. It is NaN for an
  // image that no step has written since the reset.
  virtual void read_outputs(std::int64_t /*first_image*/, std::span<float> /*outputs*/) {
    throw std::logic_error("this engine has no inference");
  }

  // The data set as held, from a local index on. Pixels are in N, C, H, W order, and labels in N, H, W.
  virtual void read_data(std::int64_t first_image, std::span<float> pixels,
                         std::span<std::int64_t> labels) = 0;
  // The first local image whose pixels or label differ from the generator's in any bit.
  virtual std::optional<std::int64_t> find_corrupt_image() = 0;
  // Flips the lowest bit of one value of the data set, to prove that `find_corrupt_image` would see it.
  virtual void flip_pixel_bit(std::int64_t value) = 0;
};

class EngineFactory {
 public:
  virtual ~EngineFactory() = default;

  // Goes up whenever a change moves the engine's speed.
  [[nodiscard]] virtual int revision() const = 0;
  // Whether a run that names no engine gives it this workload.
  [[nodiscard]] virtual bool runs_by_default(const Workload& /*workload*/) const { return true; }
  // Those that this build can run on this device.
  [[nodiscard]] virtual std::vector<Precision> precisions(int device) const = 0;
  // For fp16, on this device.
  [[nodiscard]] virtual bool uses_tensor_cores(int /*device*/) const { return false; }
  // Those that it uses for this workload. Throws a ModuleError if one is missing.
  [[nodiscard]] virtual std::vector<LibraryVersion> libraries(const Workload& /*workload*/) const {
    return {};
  }
  // The least memory that it can work in beyond the data set. It touches no device.
  [[nodiscard]] virtual std::int64_t working_bytes(const EngineConfig& config) const = 0;
  // Generates the data set, searches for algorithms and captures graphs. Call `reset` before training.
  [[nodiscard]] virtual std::unique_ptr<Engine> create(const EngineConfig& config) const = 0;
};

// Exported by the modules "fused" and "cudnn", for `module_entry<EngineFactory>`.
inline constexpr const char* engine_factory_symbol = "cnnbench_engine_factory";

}  // namespace cnnbench
