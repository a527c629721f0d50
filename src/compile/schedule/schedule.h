#pragma once

#include <limits>

#include "compile/plan/planner.h"
#include "compile/schedule/program.h"

namespace cnnbench::compile {

struct ScheduleRequest {
  std::vector<int> batches;  // the sizes that will be launched
  // If above 0, the gradients are summed over the ranks in buckets of at least this size.
  std::int64_t bucket_values = 0;
  // Without one the program cannot be launched, and gives each kernel the most workspace that it may ask for.
  Chooser* chooser = nullptr;
  bool overlaps_branches = false;  // needs the chooser
  // In training, the streams overlap less round the peak if that brings the arena down to this size.
  std::int64_t wanted_bytes = std::numeric_limits<std::int64_t>::max();
};

// Picks each kernel's candidates, and gives its launches their streams and their memory. Throws where a
// kernel has no candidate that works: OutOfMemory, if that was the cause.
Program schedule(std::shared_ptr<const StepGraph> graph, std::vector<Kernel> kernels,
                 const ScheduleRequest& request);

}  // namespace cnnbench::compile
