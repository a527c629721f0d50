#include "compile/schedule/schedule.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "compile/schedule/arena.h"
#include "compile/schedule/branches.h"
#include "compile/schedule/streams.h"
#include "support/out_of_memory.h"

namespace cnnbench::compile {
namespace {

using Part = Instruction::Part;

[[noreturn]] void refuse(const Kernel& kernel, const Choice& choice) {
  if (choice.out_of_memory) throw OutOfMemory(choice.failure);
  const auto* convolve = kernel.anchor().as<op::Convolve>();
  throw Error(fmt::format(
      "no algorithm ran the {} ({}); try a smaller --batch, and `cnnbench doctor` to check the libraries",
      convolve != nullptr ? convolve->shape.describe() : std::string(kernel.type().name), choice.failure));
}

class Scheduler {
 public:
  Scheduler(std::shared_ptr<const StepGraph> graph, const ScheduleRequest& request)
      : graph_(*graph), request_(request), program_{.graph = std::move(graph), .buffers = graph_.buffers} {}

  void add(Kernel kernel) {
    PlannedKernel planned{std::move(kernel)};
    for (const std::int64_t bytes : planned.kernel.needs().scratch)
      planned.scratch.push_back(new_buffer(bytes));
    planned.workspace =
        new_buffer(request_.chooser == nullptr ? planned.kernel.needs().most_workspace_bytes : 0);
    if (request_.chooser != nullptr) choose_variants(planned);
    program_.kernels.push_back(std::move(planned));
    emit(program_.kernels.back());
  }

  Program finish() {
    if (!graph_.layout.infers()) {
      if (request_.bucket_values > 0) insert_exchanges();
      add_update();
    }
    if (request_.overlaps_branches && graph_.layout.infers()) overlap_branches(program_, *request_.chooser);
    choose_directions();
    order_streams(program_);
    // Each wait costs time, and only the first few are at the peak.
    constexpr int most_waits = 16;
    Peak peak = place_buffers(program_);
    for (int waits = 0; waits < most_waits && program_.arena_bytes > request_.wanted_bytes; ++waits) {
      if (!overlap_less_at(program_, peak.time)) break;
      peak = place_buffers(program_);
    }
    return std::move(program_);
  }

 private:
  int new_buffer(std::int64_t bytes) {
    program_.buffers.push_back({.bytes = bytes});
    return static_cast<int>(program_.buffers.size()) - 1;
  }

  [[nodiscard]] PlannedKernel::Variant variant_for(const Kernel& kernel, int images) const {
    if (!kernel.type().suits) return {images, Search::thorough, 0};
    Chooser& choose = *request_.chooser;
    const Choice& of_full_batch = choose(kernel, graph_.images);
    if (of_full_batch.candidate < 0) refuse(kernel, of_full_batch);
    const Choice& choice = kernel.type().depends_on_batch ? choose(kernel, images) : of_full_batch;
    if (choice.candidate >= 0) return {images, choice.search, choice.candidate};
    // Images do not mix in the other passes, so those may as well work on the rest of their buffers too.
    if (kernel.anchor().as<op::Convolve>()->shape.pass == Pass::weight_gradient) refuse(kernel, choice);
    return {graph_.images, of_full_batch.search, of_full_batch.candidate};
  }

  void choose_variants(PlannedKernel& planned) {
    for (const int images : request_.batches) {
      const PlannedKernel::Variant variant = planned.variants[images] = variant_for(planned.kernel, images);
      const Candidate candidate =
          planned.kernel.candidates({variant.images, variant.search}).at(variant.candidate);
      std::int64_t& workspace_bytes = program_.buffers[planned.workspace].bytes;
      workspace_bytes = std::max(workspace_bytes, candidate.workspace_bytes);
      if (images == graph_.images) planned.facts = candidate;
      if (!candidate.prepare) continue;
      const bool shares = !planned.kernel.type().depends_on_batch && !planned.constants.empty();
      const int buffer = shares ? planned.constants.begin()->second : new_buffer(candidate.constant_bytes);
      planned.constants[images] = buffer;
    }
    planned.facts.run = planned.facts.prepare = planned.facts.finish = {};
  }

  void use(Instruction& instruction, const std::vector<TensorId>& tensors, Access access) const {
    for (const TensorId tensor : tensors) instruction.uses.push_back({graph_[tensor].buffer, access});
  }

  // In inference, what packs a kernel's weights may read any of its constants. In training it reads the
  // weights alone.
  void emit_preparation(const PlannedKernel& planned, Instruction& run) {
    Instruction prepare{Part::prepare, run.kernel};
    std::vector<TensorId> weights = planned.kernel.needs().packed;
    weights.push_back(planned.kernel.anchor().as<op::Convolve>()->weights);
    for (const TensorId tensor : planned.kernel.needs().reads) {
      if (std::ranges::count(weights, tensor) > 0 ||
          (graph_[tensor].constant && graph_.type(tensor).image_stride == 0))
        use(prepare, {tensor}, Access::read);
    }
    for (const auto& [images, buffer] : planned.constants) {
      prepare.uses.push_back({buffer, Access::write});
      run.uses.push_back({buffer, Access::read});
    }
    if (graph_.layout.infers()) return program_.preparations.push_back(prepare);
    std::vector<Instruction>& all = program_.instructions;
    const auto is_a_launch = [&](const Instruction& any) {
      return any.stream == Stream::main && any.part == Part::run &&
             program_.kernels[any.kernel].kernel.needs().launches;
    };
    // A stream joins a captured graph by waiting for an earlier launch.
    const auto before = std::find_if(all.rbegin(), all.rend(), is_a_launch);
    const auto is_made_in_the_step = [&](TensorId tensor) { return graph_[tensor].producer >= 0; };
    if (std::ranges::any_of(weights, is_made_in_the_step) || before == all.rend() ||
        std::none_of(before + 1, all.rend(), is_a_launch))
      return all.push_back(prepare);
    prepare.stream = Stream::packing;
    all.insert(before.base() - 1, prepare);
  }

  void emit(const PlannedKernel& planned) {
    const Needs& needs = planned.kernel.needs();
    const std::vector<int>& operations = planned.kernel.region().operations;
    const auto is_on_the_side = [&](int operation) { return graph_.operations[operation].on_the_side; };
    Instruction run{Part::run, static_cast<int>(program_.kernels.size()) - 1};
    for (const TensorId tensor : needs.reads) {
      // Before the search there are no packed weights, so these stand in for them.
      if (std::ranges::count(needs.packed, tensor) == 0 || planned.constants.empty())
        use(run, {tensor}, Access::read);
    }
    // A view's values are there already.
    if (needs.launches) use(run, needs.writes, Access::write);
    use(run, needs.updates, Access::read_and_write);
    for (const int buffer : planned.scratch) run.uses.push_back({buffer, Access::write});
    run.uses.push_back({planned.workspace, Access::write});
    if (planned.kernel.anchor().on_the_side && needs.finishes.empty()) run.stream = Stream::side;
    for (const auto& [output, input] : needs.overwrites)
      run.in_place.push_back({graph_[output].buffer, graph_[input].buffer});
    if (planned.kernel.anchor().constant) return program_.preparations.push_back(run);

    for (const TensorId tensor : planned.kernel.region().stored) {
      for (const Label& label : graph_[tensor].labels) {
        if (shown_.insert(label).second) run.shows.emplace_back(tensor, label);
      }
    }
    if (!planned.constants.empty()) emit_preparation(planned, run);
    program_.instructions.push_back(run);
    if (needs.finishes.empty()) return;
    Instruction finish{Part::finish, run.kernel, {{planned.scratch.back(), Access::read}}};
    use(finish, needs.finishes, Access::write);
    if (std::ranges::any_of(operations, is_on_the_side)) finish.stream = Stream::side;
    program_.instructions.push_back(finish);
  }

  [[nodiscard]] std::vector<int> buffers_in(Space space) const {
    std::vector<int> found;
    for (int buffer = 0; buffer < std::ssize(program_.buffers); ++buffer) {
      if (program_.buffers[buffer].space == space) found.push_back(buffer);
    }
    return found;
  }

  // Buckets follow from the network and the precision alone, and leave from the last to the first, so that
  // all ranks agree whatever each has fused. Each leaves as soon as it is complete and the one before it has
  // left.
  void insert_exchanges() {
    std::vector<Instruction>& instructions = program_.instructions;
    std::vector<std::size_t> written_by(program_.buffers.size());
    for (std::size_t i = 0; i < instructions.size(); ++i) {
      for (const Use& used : instructions[i].uses) {
        if (used.writes()) written_by[used.buffer] = i;
      }
    }
    std::size_t complete = 0;
    std::size_t inserted = 0;
    const Instruction empty{.part = Part::exchange, .stream = Stream::exchange};
    Instruction bucket = empty;
    const std::vector<int> gradients = buffers_in(Space::gradients);
    for (auto buffer = gradients.rbegin(); buffer != gradients.rend(); ++buffer) {
      constexpr std::int64_t value_bytes = sizeof(float);
      bucket.first_value = program_.buffers[*buffer].offset / value_bytes;
      bucket.values += program_.buffers[*buffer].bytes / value_bytes;
      bucket.uses.push_back({*buffer, Access::read_and_write});
      complete = std::max(complete, written_by[*buffer]);
      if (bucket.values < request_.bucket_values && bucket.first_value > 0) continue;
      instructions.insert(instructions.begin() + static_cast<std::ptrdiff_t>(complete + ++inserted),
                          std::exchange(bucket, empty));
    }
  }

  void add_update() {
    Instruction update{Part::update};
    for (const int buffer : buffers_in(Space::gradients)) update.uses.push_back({buffer, Access::read});
    for (const int buffer : buffers_in(Space::parameters))
      update.uses.push_back({buffer, Access::read_and_write});
    for (const int buffer : buffers_in(Space::rounded_parameters))
      update.uses.push_back({buffer, Access::write});
    program_.instructions.push_back(update);
  }

  void choose_directions() {
    bool stopped_at_end = true;
    for (Instruction& instruction : program_.instructions) {
      if (instruction.stream != Stream::main || instruction.part != Part::run) continue;
      const Needs& needs = program_.kernels[instruction.kernel].kernel.needs();
      if (!needs.launches) continue;
      instruction.backwards =
          needs.direction == Direction::either ? stopped_at_end : needs.direction == Direction::backwards;
      stopped_at_end = !instruction.backwards;
    }
  }

  const StepGraph& graph_;
  const ScheduleRequest& request_;
  Program program_;
  std::set<Label> shown_;
};

}  // namespace

Program schedule(std::shared_ptr<const StepGraph> graph, std::vector<Kernel> kernels,
                 const ScheduleRequest& request) {
  Scheduler scheduler(std::move(graph), request);
  for (Kernel& kernel : kernels) scheduler.add(std::move(kernel));
  return scheduler.finish();
}

}  // namespace cnnbench::compile
