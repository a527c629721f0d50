#include "engine/runtime/kernel_timer.h"

#include <algorithm>
#include <utility>

#include "hardware/cuda/timing.h"
#include "kernels/architecture.h"
#include "kernels/early_launches.h"
#include "kernels/layers/convert.h"
#include "support/out_of_memory.h"

namespace cnnbench::runtime {

using compile::Candidate;
using compile::Choice;
using compile::Kernel;
using compile::TensorId;

struct KernelTimer::Operands {
  std::map<int, std::byte*> buffers;
  std::vector<std::byte*> scratch;
  std::byte* constants = nullptr;
  std::byte* workspace = nullptr;
};

KernelTimer::Operands KernelTimer::place_operands(const Kernel& kernel,
                                                  std::span<const Candidate> candidates) {
  const compile::StepGraph& graph = kernel.graph();
  const compile::Needs& needs = kernel.needs();
  std::int64_t end = 0;
  const auto place = [&](std::int64_t bytes) {
    return std::exchange(end, end + compile::round_up(bytes, compile::buffer_alignment));
  };
  std::map<int, std::int64_t> offsets;
  const auto place_all = [&](const std::vector<TensorId>& tensors) {
    for (const TensorId tensor : tensors) {
      const int buffer = graph[tensor].buffer;
      if (!offsets.contains(buffer)) offsets[buffer] = place(graph.buffers[buffer].bytes);
    }
  };
  place_all(needs.reads);
  // As the arena is likely to have them.
  for (const auto& [output, input] : needs.overwrites) {
    if (graph[input].readers.back() <= kernel.region().operations.back())
      offsets.try_emplace(graph[output].buffer, offsets.at(graph[input].buffer));
  }
  for (const auto* tensors : {&needs.writes, &needs.updates, &needs.finishes}) place_all(*tensors);
  const std::int64_t random_bytes = end;
  std::vector<std::int64_t> scratch;
  for (const std::int64_t bytes : needs.scratch) scratch.push_back(place(bytes));
  const std::int64_t constants =
      place(std::ranges::max(candidates, {}, &Candidate::constant_bytes).constant_bytes);
  const std::int64_t workspace =
      place(std::ranges::max(candidates, {}, &Candidate::workspace_bytes).workspace_bytes);

  if (memory_.size() < end) {
    memory_ = {};
    memory_ = {ledger_, end};
  }
  const kernels::Element element = graph.layout.element();
  kernels::layers::fill_random(element, random_bytes / kernels::layers::element_bytes(element),
                               memory_.data(), stream_.get());
  Operands operands{.constants = memory_.data() + constants, .workspace = memory_.data() + workspace};
  for (const std::int64_t offset : scratch) operands.scratch.push_back(memory_.data() + offset);
  for (const auto& [buffer, offset] : offsets) {
    std::byte* address = operands.buffers[buffer] = memory_.data() + offset;
    if (const auto& table = graph.buffers[buffer].contents)
      gpu::upload<std::byte>(address, *table, stream_.get());
  }
  return operands;
}

bool KernelTimer::is_finite(const Kernel& kernel, const Operands& operands) const {
  flag_.fill_bytes(0, stream_.get());
  for (const TensorId tensor : kernel.needs().writes) {
    const kernels::Element element = kernel.graph().type(tensor).element;
    const int buffer = kernel.graph()[tensor].buffer;
    kernels::layers::find_non_finite(
        element, kernel.graph().buffers[buffer].bytes / kernels::layers::element_bytes(element),
        operands.buffers.at(buffer), flag_.data(), stream_.get());
  }
  return flag_.download(stream_.get()).front() == 0;
}

Choice KernelTimer::fastest(const Kernel& kernel, int images, compile::Search search) {
  Choice best{.search = search};
  compile::Binding binding{images, search};
  const std::vector<Candidate> unbound = kernel.candidates(binding);
  if (unbound.empty()) return best;
  const Operands operands = place_operands(kernel, unbound);
  binding.address = [&](int buffer) { return operands.buffers.at(buffer); };
  binding.scratch = [&](int index) { return operands.scratch.at(index); };
  binding.step = &step_;
  const std::vector<Candidate> candidates = kernel.candidates(binding);
  const compile::Call call{stream_.get(), operands.workspace, operands.constants, false};
  const bool infers = kernel.graph().layout.infers();
  const kernels::EarlyLaunches early(infers);
  // In a step ours fetch their weights while the kernel before them ends. The libraries' kernels cannot,
  // which does not show here, where the weights are in the L2 cache already. This is what it costs on an
  // H100.
  const double library_handicap = infers && kernels::can_launch_early() ? 1.3e-6 : 0;

  for (int index = 0; index < std::ssize(candidates) && (searches_ || best.candidate < 0); ++index) {
    const Candidate& candidate = candidates[index];
    const auto run = [&] {
      candidate.run(call);
      if (candidate.finish) candidate.finish(call);
    };
    try {
      // That runs once, or beside another kernel.
      if (candidate.prepare) candidate.prepare(call);
      const double seconds = gpu::seconds_of_each(stream_.get(), run, searches_ ? best.seconds : -1) +
                             (candidate.interface.empty() ? 0 : library_handicap);
      if (seconds >= best.seconds) continue;
      // Some of cuDNN's algorithms give NaN on some cards, for which the check would blame the card.
      if (!candidate.interface.empty() && !is_finite(kernel, operands))
        throw Error(candidate.variant + " gave no finite result");
      best.candidate = index;
      best.seconds = seconds;
    } catch (const std::runtime_error& error) {
      if (!best.out_of_memory) best.failure = error.what();
      best.out_of_memory |= dynamic_cast<const OutOfMemory*>(&error) != nullptr;
      cudaGetLastError();
      stream_.synchronize();  // throws if the fault was the card's, not the candidate's
    }
  }
  return best;
}

Choice KernelTimer::operator()(const Kernel& kernel, int images, compile::Search search) {
  try {
    return fastest(kernel, images, search);
  } catch (const OutOfMemory& error) {
    // A fused kernel holds more tensors at once than its parts do, and the step can do without it.
    return {.search = search, .failure = error.what(), .out_of_memory = true};
  }
}

}  // namespace cnnbench::runtime
