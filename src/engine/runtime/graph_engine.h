// Runs any Network on the kernels of a list of providers. docs/developers/engines.md has the design.
#pragma once

#include "compile/compile.h"
#include "engine/device/device_engine.h"
#include "engine/providers/provider.h"
#include "engine/runtime/executable.h"

namespace cnnbench::runtime {

struct GraphOptions {
  // 16 MB: large enough to fill a link, and small enough that most buckets leave early in the backward pass.
  std::int64_t bucket_values = 1 << 22;
  compile::Timer timer;  // for tests; if empty, candidates are timed on the card
};

class GraphEngine final : public DeviceEngine {
 public:
  // As EngineFactory::working_bytes, without what a provider reserves.
  static std::int64_t working_bytes(const EngineConfig& config);

  // `providers` come after that of the passes, which every engine has.
  GraphEngine(const EngineConfig& config, providers::Providers providers, const GraphOptions& options = {});
  GraphEngine(const GraphEngine&) = delete;
  GraphEngine& operator=(const GraphEngine&) = delete;
  ~GraphEngine() override;

  ModelState state() override { return model_.state(); }
  std::vector<float> gradients() override { return model_.gradients(); }
  EngineReport report() override;
  std::vector<KernelProfile> profile() override;
  void read_outputs(std::int64_t first_image, std::span<float> outputs) override;
  [[nodiscard]] std::vector<std::span<const std::byte>> first_batch_outputs() const override;

  [[nodiscard]] const compile::Program& program() const { return compiled_.program; }

 private:
  compile::CompiledStep compile(const GraphOptions& options);
  void load_state(const ModelState& state) override;
  void enqueue_step(const kernels::Step& step, Probe* probe) override;
  void enqueue_instructions(const kernels::Step& step, Probe* probe);
  void enqueue_waits(const compile::Instruction& instruction) const;
  void show(const compile::Instruction& instruction, const kernels::Step& step, Probe& probe) const;
  [[nodiscard]] double seconds_saved_by_branches(const kernels::Step& step);
  [[nodiscard]] cudaStream_t stream_of(const compile::Instruction& instruction) const;
  [[nodiscard]] TensorReader reader_of(const void* data, const compile::Tensor& tensor,
                                       float scale = 1) const;

  providers::Providers providers_;
  std::vector<compile::KernelType> kernel_types_;
  Model model_;
  compile::CompiledStep compiled_;
  // Of all images, in inference. It comes after the search, so that the two do not add up in the peak.
  gpu::DeviceBuffer<std::byte> outputs_;
  Executable executable_;
  gpu::Stream side_stream_;
  gpu::Stream packing_stream_{gpu::Stream::Priority::high};
  gpu::Stream exchange_stream_{gpu::Stream::Priority::high};
  std::map<int, gpu::Event> finished_;  // for each instruction that another waits for
};

}  // namespace cnnbench::runtime
