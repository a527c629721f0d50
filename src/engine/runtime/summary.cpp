#include "engine/runtime/summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace cnnbench::runtime {

using compile::PlannedKernel;
using Part = compile::Instruction::Part;

std::string describe_interfaces(const compile::Program& program) {
  std::map<std::string, int> counts;
  for (const PlannedKernel& planned : program.kernels) {
    if (planned.kernel.type().suits)
      ++counts[planned.facts.interface.empty() ? "own kernels" : planned.facts.interface];
  }
  std::string text;
  for (const auto& [interface, count] : counts)
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", interface, count);
  return text;
}

std::vector<KernelOccupancy> least_occupancy(const compile::Program& program,
                                             const kernels::Multiprocessors& card, int most_threads) {
  constexpr int warp_threads = 32;
  std::map<std::string_view, int> least_threads;
  for (const PlannedKernel& planned : program.kernels) {
    const std::optional<kernels::BlockShape>& block = planned.facts.block;
    if (!block) continue;
    const int threads = resident_blocks(*block, card, card.shared_bytes) * block->threads;
    int& least = least_threads.try_emplace(planned.kernel.type().name, threads).first->second;
    least = std::min(least, threads);
  }
  std::vector<KernelOccupancy> occupancy;
  for (const auto& [kernel, threads] : least_threads)
    occupancy.push_back({std::string(kernel), threads / warp_threads, most_threads / warp_threads});
  return occupancy;
}

std::int64_t int8_multiply_adds(const compile::StepGraph& graph) {
  std::int64_t total = 0;
  for (const compile::Operation& operation : graph.operations) {
    const auto* convolve = operation.as<compile::op::Convolve>();
    if (convolve != nullptr && convolve->shape.precision == Precision::int8)
      total += graph.layout.network()[operation.node].multiply_adds;
  }
  return total;
}

std::vector<double> overlapped_seconds(std::span<const compile::Instruction> instructions,
                                       std::span<const double> seconds, double saved) {
  std::map<compile::Stream, double> free;
  std::vector<double> ends;
  std::vector<double> overlapped;
  double latest = 0;
  for (const compile::Instruction& instruction : instructions) {
    double start = free[instruction.stream];
    for (const int awaited : instruction.waits) start = std::max(start, ends[awaited]);
    const double own = seconds[ends.size()];
    overlapped.push_back(std::min(own, latest - start));
    ends.push_back(free[instruction.stream] = start + own);
    latest = std::max(latest, ends.back());
  }
  const double at_best = std::reduce(overlapped.begin(), overlapped.end());
  for (double& part : overlapped) part *= at_best > 0 ? std::clamp(saved / at_best, 0.0, 1.0) : 0;
  return overlapped;
}

KernelProfile describe_launch(const compile::Program& program, const compile::Instruction& instruction) {
  KernelProfile entry{.provider = "cnnbench"};
  if (instruction.part == Part::update) {
    entry.kernel = entry.kind = "update";
    for (const compile::Use& use : instruction.uses) {
      const bool exists = program.buffers[use.buffer].space != compile::Space::rounded_parameters ||
                          program.graph->layout.element() != kernels::Element::f32;
      if (exists)
        entry.bytes += static_cast<double>(program.buffers[use.buffer].bytes) *
                       (use.access == compile::Access::read_and_write ? 2 : 1);
    }
    return entry;
  }
  const PlannedKernel& planned = program.kernels.at(instruction.kernel);
  const compile::Kernel& kernel = planned.kernel;
  const compile::StepGraph& graph = kernel.graph();
  entry.kernel = kernel.type().name;
  entry.kind = std::visit([](const auto& any) { return any.kind; }, kernel.anchor().does);
  if (!planned.facts.interface.empty()) {
    constexpr std::array passes{"forward", "data_gradient", "weight_gradient"};
    entry.kernel =
        passes.at(static_cast<std::size_t>(kernel.anchor().as<compile::op::Convolve>()->shape.pass));
    entry.provider = planned.facts.interface;
  }
  for (const int operation : kernel.region().operations) {
    const std::string& name = graph.layout.network()[graph.operations[operation].node].name;
    if (std::ranges::count(entry.nodes, name) == 0) entry.nodes.push_back(name);
  }
  if (instruction.part != Part::run) {
    entry.kernel += instruction.part == Part::prepare ? " (packing weights)" : " (last sums)";
    return entry;
  }
  if (!planned.facts.variant.empty()) entry.kernel += fmt::format(" ({})", planned.facts.variant);
  entry.flops = kernel.flops();
  entry.bytes = static_cast<double>(kernel.bytes(graph.images));
  return entry;
}

}  // namespace cnnbench::runtime
