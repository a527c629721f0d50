#pragma once

#include "compile/buffer.h"
#include "compile/passes/variables.h"
#include "engine/engine.h"
#include "hardware/cuda/memory.h"
#include "kernels/layers/update.h"

namespace cnnbench::runtime {

// A model's flat spaces on the host.
struct FlatVariables {
  std::vector<float> parameters;
  std::vector<std::uint16_t> rounded_parameters;
  std::vector<float> statistics;

  // From there to the end of its space.
  [[nodiscard]] std::span<const std::byte> bytes_at(const compile::VariablePlace& place) const;
};

// The parameters, their gradients and the running statistics on the device, each in one flat buffer.
// Inference has none of those buffers: its variables are in the arena, where most are needed only until they
// are packed.
class Model {
 public:
  static std::int64_t bytes(const compile::NetworkLayout& layout);

  Model(const compile::NetworkLayout& layout, const EngineConfig& config, gpu::MemoryLedger& ledger,
        cudaStream_t stream);

  // For inference it uploads nothing, and returns the folded variables.
  [[nodiscard]] FlatVariables load(const ModelState& state);
  void clear_gradients() const { gradients_.fill_bytes(0, stream_); }
  void enqueue_update() const;

  // These wait for the stream.
  [[nodiscard]] ModelState state() const;
  [[nodiscard]] std::vector<float> gradients() const;
  [[nodiscard]] kernels::layers::LossScale loss_scale() const;

  // Where a space other than the arena starts.
  [[nodiscard]] void* data(compile::Space space) const;
  // Null when the loss is not scaled.
  [[nodiscard]] const float* device_loss_scale() const;

 private:
  compile::NetworkLayout layout_;
  kernels::Element element_;
  float learning_rate_;
  float initial_scale_;
  cudaStream_t stream_;
  compile::FlatLayout parameter_layout_;
  compile::FlatLayout statistic_layout_;
  ModelState unfolded_;
  gpu::DeviceBuffer<float> parameters_;
  gpu::DeviceBuffer<float> gradients_;
  gpu::DeviceBuffer<float> statistics_;
  gpu::DeviceBuffer<std::uint16_t> rounded_;
  gpu::DeviceBuffer<kernels::layers::LossScale> loss_scale_;
};

}  // namespace cnnbench::runtime
