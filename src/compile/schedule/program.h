// A step as a list of launches on numbered buffers. Its memory and its streams' waits are worked out from
// what each launch reads and writes.
#pragma once

#include <map>
#include <memory>

#include "compile/plan/kernel.h"

namespace cnnbench::compile {

// Weight gradients run on the side, as do short branches in inference. In training, a kernel's weights are
// packed beside the kernel before it.
enum class Stream { side, exchange, packing, main };
inline constexpr int stream_count = 4;

struct Instruction {
  // A kernel may take three launches. The last two belong to no kernel: one sums a bucket of gradients over
  // the ranks, and the other is the optimiser's step.
  enum class Part { run, prepare, finish, exchange, update };
  Part part = Part::run;
  int kernel = -1;  // in Program::kernels
  Uses uses;
  Stream stream = Stream::main;
  std::vector<int> waits;  // earlier instructions, on other streams, that must finish first
  int frees = -1;          // a side instruction that it waits for only so that its buffers come free
  std::vector<InPlace> in_place;
  bool backwards = false;
  std::vector<std::pair<TensorId, Label>> shows;  // what a probe may read once it has run
  // Of an exchange, in the flat buffer of gradients.
  std::int64_t first_value = 0;
  std::int64_t values = 0;
};

struct PlannedKernel {
  struct Variant {
    int images;
    Search search;
    int candidate;
  };

  Kernel kernel;
  std::map<int, Variant> variants;  // for each size of batch
  Candidate facts;                  // of the full batch's, without its functions
  std::vector<int> scratch;         // these three are buffers
  int workspace = -1;
  std::map<int, int> constants;  // for each size of batch
};

struct Program {
  std::shared_ptr<const StepGraph> graph;
  std::vector<PlannedKernel> kernels;
  // These run once for each set of weights, and every step may read what they write.
  std::vector<Instruction> preparations;
  std::vector<Instruction> instructions;
  std::vector<Buffer> buffers;
  std::int64_t arena_bytes = 0;
};

}  // namespace cnnbench::compile
