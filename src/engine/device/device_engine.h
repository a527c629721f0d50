#pragma once

#include "engine/device/device_dataset.h"
#include "engine/engine.h"
#include "hardware/cuda/graph.h"
#include "hardware/cuda/memory.h"
#include "hardware/cuda/owner.h"
#include "hardware/cuda/stream.h"
#include "kernels/gather.h"
#include "kernels/multiprocessors.h"
#include "kernels/step.h"

namespace cnnbench {

// Of the current device, whose ordinal this is.
kernels::Multiprocessors multiprocessors_of(int device);

// What the GPU engines share: the data set, the log, the marks, and steps replayed as CUDA graphs.
class DeviceEngine : public Engine {
 public:
  // The device memory that this class takes beyond the data set.
  static std::int64_t bookkeeping_bytes(const EngineConfig& config);

  void reset(const ModelState& state) final;
  void train(std::int64_t first_step, std::int64_t steps) final;
  void observe(std::int64_t step, Probe& probe) final;
  bool infer_from_host() final;
  [[nodiscard]] int steps_at_once() const final { return steps_per_graph_; }
  int mark() final;
  double wait_for(int mark) final;
  TrainingLog log() final;
  void read_data(std::int64_t first_image, std::span<float> pixels, std::span<std::int64_t> labels) final;
  std::optional<std::int64_t> find_corrupt_image() final;
  void flip_pixel_bit(std::int64_t value) final;

 protected:
  // Makes the device current, and generates the data set.
  explicit DeviceEngine(const EngineConfig& config);

  virtual void load_state(const ModelState& state) = 0;
  // Queues a whole step on `stream()`, `kernels::close_step` included. With no probe it is being captured.
  virtual void enqueue_step(const kernels::Step& step, Probe* probe) = 0;

  // In inference: the device memory that holds the outputs once step 0 has run, a range for each output.
  [[nodiscard]] virtual std::vector<std::span<const std::byte>> first_batch_outputs() const { return {}; }

  // For the end of a derived constructor. Very short steps want several to a graph, to hide the launch.
  void capture_graphs(int steps_per_graph = 1);

  // Waits for `stream()`. Values are multiplied by `scale`.
  [[nodiscard]] TensorReader reader(const kernels::TensorView& tensor, float scale = 1) const;

  [[nodiscard]] const EngineConfig& config() const { return config_; }
  [[nodiscard]] const Network& network() const { return config_.workload->network; }
  [[nodiscard]] const gpu::Stream& stream() const { return stream_; }
  [[nodiscard]] gpu::MemoryLedger& ledger() { return ledger_; }
  [[nodiscard]] kernels::Step step_at(std::int64_t step) const;

 private:
  void seek(std::int64_t step) const;

  EngineConfig config_;
  gpu::MemoryLedger ledger_;
  gpu::Stream stream_;
  DeviceDataset dataset_;
  gpu::DeviceBuffer<kernels::StepCursor> cursor_;
  gpu::DeviceBuffer<float> image_losses_;
  gpu::DeviceBuffer<float> loss_log_;
  gpu::DeviceBuffer<int> gather_indices_;
  gpu::DeviceBuffer<float> gathered_;
  int steps_per_graph_ = 1;
  std::optional<gpu::Graph> several_steps_;
  std::optional<gpu::Graph> full_step_;
  std::optional<gpu::Graph> short_step_;
  std::vector<gpu::Event> marks_;
  gpu::Owner<void*, cudaFreeHost> pinned_;  // step 0's images, and then room for its outputs
};

}  // namespace cnnbench
