#include "compile/schedule/branches.h"

#include <algorithm>
#include <array>

namespace cnnbench::compile {
namespace {

constexpr double longest_short_kernel = 12e-6;
constexpr double crossing_seconds = 2.5e-6;  // that a wait for another stream costs

// When something is done on the main stream, and on the side one; never, for a negative time.
using Times = std::array<double, 2>;
constexpr Times never{-1, -1};

void include(Times& times, const Times& other) {
  times = {std::max(times[0], other[0]), std::max(times[1], other[1])};
}

}  // namespace

// Each instruction in turn goes where it could start soonest, by the times that were measured.
void overlap_branches(Program& program, Chooser& chooser) {
  std::vector<Times> written(program.buffers.size(), never);
  std::vector<Times> used = written;
  Times free{};
  for (Instruction& instruction : program.instructions) {
    const Kernel& kernel = program.kernels[instruction.kernel].kernel;
    Times ready = never;
    for (const Use& use : instruction.uses) include(ready, (use.writes() ? used : written)[use.buffer]);
    const auto start_on = [&](int own) {
      return std::max(free.at(own), ready.at(1 - own) + crossing_seconds);
    };
    const double seconds = chooser.seconds(kernel);
    // The side stream starts from the main one, and ends in it. A view stays with what it looks at.
    const bool may_move =
        ready != never && &instruction != &program.instructions.back() && seconds <= longest_short_kernel;
    const bool moves =
        may_move && (kernel.needs().launches ? start_on(1) < start_on(0) : ready[1] > ready[0]);
    if (moves) {
      instruction.stream = Stream::side;
      instruction.in_place.clear();
    }
    Times end = never;
    const int own = moves ? 1 : 0;
    end.at(own) = free.at(own) = start_on(own) + seconds;
    for (const Use& use : instruction.uses) {
      include(used[use.buffer], end);
      if (use.writes()) written[use.buffer] = end;
    }
  }
}

}  // namespace cnnbench::compile
