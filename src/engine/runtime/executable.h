#pragma once

#include "compile/schedule/program.h"
#include "engine/runtime/model.h"
#include "kernels/step.h"

namespace cnnbench::runtime {

// A program with its memory. It knows no kernel: each gets its addresses from here, and launches itself.
class Executable {
 public:
  // Where a step's results go, beyond the model.
  struct Destinations {
    GradientExchange* exchange = nullptr;
    std::byte* outputs = nullptr;  // of all images, in inference
  };

  Executable(const compile::Program& program, const Model& model, Destinations destinations,
             gpu::MemoryLedger& ledger);

  // Uploads the tables and inference's variables, and runs the preparations for both sizes of batch.
  void prepare(const FlatVariables& variables, const kernels::Step& step, const kernels::Step& last_step,
               cudaStream_t stream) const;
  // Leaves the instruction's waits to the caller.
  void launch(const compile::Instruction& instruction, const kernels::Step& step, cudaStream_t stream) const;
  [[nodiscard]] std::byte* address(int buffer) const;

 private:
  const compile::Program& program_;
  const Model& model_;
  Destinations destinations_;
  gpu::DeviceBuffer<std::byte> arena_;
};

}  // namespace cnnbench::runtime
