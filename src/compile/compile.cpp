#include "compile/compile.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compile/lower/lower.h"
#include "compile/passes/commuting.h"

namespace cnnbench::compile {
namespace {

struct TimedKernels {
  std::shared_ptr<const StepGraph> graph;
  std::vector<Kernel> kernels;
};

class Compilation {
 public:
  Compilation(const NetworkLayout& layout, const StepRequest& request, const MemoryStrategy& strategy)
      : request_(request),
        strategy_(strategy),
        limits_{strategy.workspace_bytes, request.deterministic},
        room_(std::max(request.available_bytes, untimed_bytes(layout))),
        chooser_(request.timer),
        best_(plan(layout)) {}

  // Tries space to depth for each convolution of a few channels, and the other order for each pool that has
  // one.
  void choose_layout() {
    for (const ValueId node : best_.graph->layout.convolutions()) {
      for (const SpaceToDepth option : best_.graph->layout.space_to_depth_options(node)) {
        NetworkLayout layout = best_.graph->layout;
        layout.set_space_to_depth(node, option);
        keep_if_faster(layout);
      }
    }
    for (const std::vector<CommutingPool>& pairs : commuting_pools(best_.graph->layout)) {
      NetworkLayout layout = best_.graph->layout;
      for (const auto& [pool, convolution] : pairs) layout.commute(pool, convolution);
      keep_if_faster(layout);
    }
  }

  // Fused kernels may hold more tensors at once, and packing is greedy, so the arena need not be smaller.
  Program finish(std::vector<std::string>& notes) {
    for (const bool overlaps_branches : {request_.searches, false}) {
      Program program = scheduled(best_.kernels, overlaps_branches);
      if (program.arena_bytes <= room_) return program;
    }
    notes.emplace_back("for lack of memory, no convolution was fused with its neighbours");
    return scheduled(plan_kernels(*best_.graph, limits_, request_.types), false);
  }

 private:
  void keep_if_faster(const NetworkLayout& layout) {
    if (untimed_bytes(layout) > room_) return;
    TimedKernels tried = plan(layout);
    if (seconds_saved(tried) > 0) best_ = std::move(tried);
  }

  [[nodiscard]] std::int64_t untimed_bytes(const NetworkLayout& layout) const {
    return untimed_program(layout, request_.images, strategy_, request_.types, request_.bucket_values)
        .arena_bytes;
  }

  // A prologue cannot write over its input as a pass does, so our own convolutions may raise training's peak.
  // With them, the memory is held to what the tensors of the step without fusions take.
  [[nodiscard]] std::int64_t wanted_bytes(const std::vector<Kernel>& kernels) const {
    const auto is_our_own = [](const Kernel& kernel) {
      return kernel.type().suits && !kernel.type().depends_on_batch;
    };
    if (best_.graph->layout.infers() || std::ranges::none_of(kernels, is_our_own))
      return ScheduleRequest{}.wanted_bytes;
    return schedule(best_.graph, plan_kernels(*best_.graph, {}, request_.types),
                    {.bucket_values = request_.bucket_values})
        .arena_bytes;
  }

  [[nodiscard]] std::vector<int> batches() const {
    if (request_.last_images == 0 || request_.last_images == request_.images) return {request_.images};
    return {request_.images, request_.last_images};
  }

  TimedKernels plan(const NetworkLayout& layout) {
    const auto graph = std::make_shared<const StepGraph>(lower_step(layout, request_.images, strategy_));
    std::vector<Convolution> convolutions;
    for (const Operation& operation : graph->operations) {
      if (const auto* convolve = operation.as<op::Convolve>()) convolutions.push_back(convolve->shape);
    }
    if (request_.expect) request_.expect(convolutions, limits_);
    return {graph, plan_kernels(*graph, limits_, request_.types, request_.searches ? &chooser_ : nullptr)};
  }

  // What the two plans have in common need not be timed.
  double seconds_saved(const TimedKernels& tried) {
    std::map<std::string, std::pair<const Kernel*, int>> surplus;
    for (const auto& [plan, sign] : {std::pair(&std::as_const(best_), 1), std::pair(&tried, -1)}) {
      for (const Kernel& kernel : plan->kernels)
        surplus.try_emplace(kernel.signature(), &kernel, 0).first->second.second += sign;
    }
    double saved = 0;
    for (const auto& [signature, counted] : surplus) {
      if (counted.second != 0) saved += counted.second * chooser_.seconds(*counted.first);
    }
    return saved;
  }

  Program scheduled(const std::vector<Kernel>& kernels, bool overlaps_branches) {
    std::vector<Convolution> of_last_batch;
    for (const Kernel& kernel : kernels) {
      if (kernel.type().depends_on_batch)
        of_last_batch.push_back(kernel.anchor().as<op::Convolve>()->shape.of_images(batches().back()));
    }
    if (request_.expect) request_.expect(of_last_batch, limits_);
    return schedule(best_.graph, kernels,
                    {batches(), request_.bucket_values, &chooser_, overlaps_branches, wanted_bytes(kernels)});
  }

  const StepRequest& request_;
  MemoryStrategy strategy_;
  Limits limits_;
  std::int64_t room_;
  Chooser chooser_;
  TimedKernels best_;
};

}  // namespace

std::span<const MemoryStrategy> memory_strategies() {
  constexpr std::int64_t megabyte = 1 << 20;
  static constexpr std::array all{
      MemoryStrategy{.workspace_bytes = 1024 * megabyte},
      MemoryStrategy{.workspace_bytes = 256 * megabyte},
      MemoryStrategy{.overlap = false, .workspace_bytes = 256 * megabyte},
      MemoryStrategy{.recompute_all = true, .workspace_bytes = 256 * megabyte},
      MemoryStrategy{.recompute_all = true, .overlap = false, .workspace_bytes = 256 * megabyte},
      MemoryStrategy{.recompute_all = true, .overlap = false, .workspace_bytes = 32 * megabyte}};
  return all;
}

Program untimed_program(const NetworkLayout& layout, int images, const MemoryStrategy& strategy,
                        KernelTypes types, std::int64_t bucket_values) {
  const auto graph = std::make_shared<const StepGraph>(lower_step(layout, images, strategy));
  return schedule(graph, plan_kernels(*graph, {strategy.workspace_bytes}, types),
                  {.bucket_values = bucket_values});
}

MemoryStrategy choose_memory_strategy(const NetworkLayout& layout, int images, KernelTypes types,
                                      std::int64_t available_bytes) {
  for (const MemoryStrategy& strategy : memory_strategies()) {
    if (untimed_program(layout, images, strategy, types).arena_bytes <= available_bytes) return strategy;
  }
  return memory_strategies().back();
}

std::vector<std::string> memory_notes(const NetworkLayout& layout, int images, KernelTypes types,
                                      const MemoryStrategy& strategy) {
  const MemoryStrategy& fastest = memory_strategies().front();
  // A strategy that leaves the buffers as they are costs this network nothing.
  const auto differs_from = [&](const MemoryStrategy& other) {
    return !std::ranges::equal(untimed_program(layout, images, other, types).buffers,
                               untimed_program(layout, images, strategy, types).buffers, {}, &Buffer::bytes,
                               &Buffer::bytes);
  };
  std::vector<std::string> notes;
  if (strategy.recompute_all && differs_from({false, strategy.overlap, strategy.workspace_bytes}))
    notes.emplace_back("for lack of memory, all normalised activations were recomputed in the backward pass");
  if (!strategy.overlap && !layout.infers())
    notes.emplace_back("for lack of memory, weight gradients were not overlapped");
  if (strategy.workspace_bytes < fastest.workspace_bytes &&
      differs_from({strategy.recompute_all, strategy.overlap, fastest.workspace_bytes})) {
    notes.push_back(fmt::format("for lack of memory, convolutions were held to {} MB of workspace",
                                strategy.workspace_bytes >> 20));
  }
  return notes;
}

CompiledStep compile_step(const NetworkLayout& layout, const StepRequest& request) {
  const MemoryStrategy strategy =
      choose_memory_strategy(layout, request.images, request.types, request.available_bytes);
  CompiledStep step{.notes = memory_notes(layout, request.images, request.types, strategy)};
  // A rank with no images launches nothing but the exchanges and the update.
  if (request.images == 0) {
    step.program = untimed_program(layout, 0, {}, request.types, request.bucket_values);
    return step;
  }
  Compilation compilation(layout, request, strategy);
  if (request.searches) compilation.choose_layout();
  step.program = compilation.finish(step.notes);
  return step;
}

}  // namespace cnnbench::compile
