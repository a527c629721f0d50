#include "compile/merge/merge.h"

#include <limits>

#include "compile/merge/blocks.h"
#include "compile/merge/patterns.h"

namespace cnnbench::compile {
namespace {

constexpr double forever = std::numeric_limits<double>::infinity();

class Merger {
 public:
  Merger(Program& program, const NetworkLayout& layout, const MergeTarget& target,
         const Stopwatch& seconds_of)
      : program_(program), listing_(program, layout), target_(target), seconds_of_(seconds_of) {}

  // In the step's order, so that each convolution finds its neighbours as the one before left them.
  void merge_convolutions() {
    std::vector<std::pair<ValueId, Pass>> passes;
    for (const Instruction& instruction : program_.instructions) {
      if (const auto* convolve = instruction.as<launch::Convolve>())
        passes.emplace_back(convolve->node, convolve->shape.pass);
    }
    for (const auto& [node, pass] : passes) {
      const std::optional<int> place = listing_.find(node, pass);
      if (!place) continue;
      const bool grouped = listing_.as<launch::Convolve>(place)->shape.groups > 1;
      apply_fastest(grouped ? depthwise_merges(listing_, *place) : gemm_merges(listing_, *place));
    }
  }

  // Last, so that a block has to beat the best way to run its layers one by one.
  void merge_blocks() {
    for (const ValueId node : listing_.layout().convolutions()) {
      const auto runs_it = [&](const Instruction& instruction) {
        return instruction.convolution() != nullptr && instruction.convolution()->node == node;
      };
      const std::vector<Instruction>& all = program_.instructions;
      if (const auto found = std::ranges::find_if(all, runs_it); found != all.end())
        apply_fastest(block_merges(listing_, static_cast<int>(found - all.begin())));
    }
  }

 private:
  [[nodiscard]] double seconds(const Instruction& instruction) const {
    return instruction.as<launch::Show>() != nullptr ? 0 : seconds_of_(program_, instruction);
  }

  // Gives the group its fastest tiling, and returns its time.
  double tune(Merge::Group& group) const {
    double least = forever;
    Instruction tried = group.merged;
    for (const launch::Tiling& tiling : tilings_of(tried.launch, target_)) {
      *tried.tiling() = tiling;
      if (const double taken = seconds(tried); taken < least) {
        least = taken;
        group.merged = tried;
      }
    }
    if (least == forever) return least;
    for (Instruction& following : group.following) {
      if (following.tiling() != nullptr) *following.tiling() = *group.merged.tiling();
      least += seconds(following);
    }
    return least;
  }

  double seconds_saved(Merge& merge) const {
    double saved = 0;
    for (Merge::Group& group : merge.groups) {
      saved -= tune(group);
      if (saved == -forever) return saved;
      for (const int member : group.members) saved += seconds(listing_[member]);
    }
    for (const int place : merge.dropped) saved += seconds(listing_[place]);
    for (const auto& [place, instruction] : merge.changed)
      saved += seconds(listing_[place]) - seconds(instruction);
    return saved;
  }

  void apply_fastest(std::vector<Merge> merges) {
    const Merge* fastest = nullptr;
    double most_saved = 0;
    for (Merge& merge : merges) {
      if (const double saved = listing_.allows(merge) ? seconds_saved(merge) : 0; saved > most_saved) {
        most_saved = saved;
        fastest = &merge;
      }
    }
    if (fastest != nullptr) listing_.apply(*fastest);
  }

  Program& program_;
  Listing listing_;
  const MergeTarget& target_;
  const Stopwatch& seconds_of_;
};

// Each starts at the end where the launch before it stopped, which is still in the L2 cache. Of the others,
// only the summing kernels run backwards.
void choose_directions(Program& program) {
  bool stopped_at_end = true;
  for (Instruction& instruction : program.instructions) {
    if (instruction.stream != Stream::main || instruction.as<launch::Show>() != nullptr ||
        instruction.as<launch::FinishWeightGradient>() != nullptr) {
      continue;
    }
    bool backwards = instruction.as<launch::BatchStatistics>() != nullptr ||
                     instruction.as<launch::SumGradient>() != nullptr;
    if (instruction.tiling() != nullptr) backwards = instruction.tiling()->backwards = stopped_at_end;
    stopped_at_end = !backwards;
  }
}

}  // namespace

void merge_launches(Program& program, const NetworkLayout& layout, const MergeTarget& target,
                    const Stopwatch& seconds_of) {
  Merger merger(program, layout, target, seconds_of);
  merger.merge_convolutions();
  merger.merge_blocks();
  choose_directions(program);
}

}  // namespace cnnbench::compile
