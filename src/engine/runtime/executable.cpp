#include "engine/runtime/executable.h"

#include <set>

#include "kernels/early_launches.h"

namespace cnnbench::runtime {

using compile::Instruction;
using Part = Instruction::Part;

Executable::Executable(const compile::Program& program, const Model& model, Destinations destinations,
                       gpu::MemoryLedger& ledger)
    : program_(program), model_(model), destinations_(destinations), arena_(ledger, program.arena_bytes) {}

// A buffer's place may be another's until its first use, so it is uploaded no sooner.
void Executable::prepare(const FlatVariables& variables, const kernels::Step& step,
                         const kernels::Step& last_step, cudaStream_t stream) const {
  std::set<int> uploaded;
  const auto upload_for = [&](const Instruction& instruction) {
    for (const compile::Use& use : instruction.uses) {
      const compile::Buffer& buffer = program_.buffers[use.buffer];
      if (!buffer.is_uploaded() || !uploaded.insert(use.buffer).second) continue;
      gpu::upload(
          address(use.buffer),
          buffer.variable ? variables.bytes_at(*buffer.variable).first(buffer.bytes) : *buffer.contents,
          stream);
    }
  };
  for (const Instruction& preparation : program_.preparations) {
    upload_for(preparation);
    launch(preparation, step, stream);
    // The last batch may run another of a library's algorithms, with constants of its own.
    if (preparation.part == Part::prepare && last_step.batch != step.batch)
      launch(preparation, last_step, stream);
  }
  for (const Instruction& instruction : program_.instructions) upload_for(instruction);
}

std::byte* Executable::address(int buffer) const {
  const compile::Buffer& found = program_.buffers.at(buffer);
  if (found.space == compile::Space::arena) return arena_.data() + found.offset;
  if (found.space == compile::Space::outputs) return destinations_.outputs;
  return static_cast<std::byte*>(model_.data(found.space)) + found.offset;
}

void Executable::launch(const Instruction& instruction, const kernels::Step& step,
                        cudaStream_t stream) const {
  if (instruction.part == Part::update) return model_.enqueue_update();
  if (instruction.part == Part::exchange) {
    auto* gradients = static_cast<float*>(model_.data(compile::Space::gradients));
    return destinations_.exchange->sum(gradients + instruction.first_value, instruction.values, stream);
  }
  const compile::PlannedKernel& planned = program_.kernels.at(instruction.kernel);
  if (step.batch == 0 || !planned.kernel.needs().launches) return;
  const compile::PlannedKernel::Variant& variant = planned.variants.at(step.batch);
  const compile::Binding binding{.images = variant.images,
                                 .search = variant.search,
                                 .address = [&](int buffer) { return address(buffer); },
                                 .scratch = [&](int index) { return address(planned.scratch.at(index)); },
                                 .step = &step,
                                 .loss_scale = model_.device_loss_scale()};
  const compile::Candidate candidate = planned.kernel.candidates(binding).at(variant.candidate);
  const auto constants = planned.constants.find(step.batch);
  const compile::Call call{stream, address(planned.workspace),
                           constants != planned.constants.end() ? address(constants->second) : nullptr,
                           instruction.backwards};
  const kernels::EarlyLaunches early(program_.graph->layout.infers() ||
                                     instruction.stream == compile::Stream::main);
  if (instruction.part == Part::run) candidate.run(call);
  if (instruction.part == Part::finish) candidate.finish(call);
  if (instruction.part == Part::prepare && candidate.prepare) candidate.prepare(call);
}

}  // namespace cnnbench::runtime
