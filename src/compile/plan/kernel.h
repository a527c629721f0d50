// What a provider gives the planner: types of kernel, each of which owns the test of the regions that it
// runs.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "compile/step_graph.h"
#include "kernels/multiprocessors.h"

struct CUstream_st;
namespace cnnbench::kernels {
struct Step;
}

namespace cnnbench::compile {

// Operations that run as one kernel: at most a few anchors, with the steps before and after them. A step may
// be in several regions, each of which then works it out for itself.
struct Region {
  std::vector<int> operations;   // in order
  std::vector<TensorId> stored;  // of their outputs, those that have to reach memory

  bool operator==(const Region&) const = default;
};

struct Call {
  CUstream_st* stream;
  void* workspace;
  void* constants;  // what `prepare` wrote
  bool backwards;   // for a kernel that can start at either end
};

// One way to launch a kernel: a tiling of ours, or an algorithm of a library's.
struct Candidate {
  std::function<void(const Call&)> run;
  std::string interface;  // such as "cuBLAS"; none for our own
  std::string variant;
  std::int64_t workspace_bytes = 0;
  std::int64_t constant_bytes = 0;
  // Rearranges the weights: once in inference, and in every step in training.
  std::function<void(const Call&)> prepare;
  // Ends a weight gradient, on the stream of the other weight gradients.
  std::function<void(const Call&)> finish;
  std::optional<kernels::BlockShape> block;
};

// How many of a library's algorithms to try. The last resort is for when none of the others worked.
enum class Search { thorough, brief, last_resort };

struct Limits {
  std::int64_t workspace_bytes = 0;
  bool deterministic = false;
};

// The addresses and the batch of one launch. While a step is planned there are no addresses yet.
struct Binding {
  int images = 0;
  Search search = Search::thorough;
  std::function<void*(int buffer)> address;
  std::function<void*(int index)> scratch;
  const kernels::Step* step = nullptr;
  const float* loss_scale = nullptr;
};

class Match;

struct KernelType {
  std::string_view name;
  std::string_view provider;
  // Takes the region's operations and tensors from the Match, and offers it candidates if it can run them. It
  // is called again for each launch, then with real addresses, and must decide the same each time.
  std::function<void(Match&)> match;
  // Set for a kernel that is built round a convolution: whether the first one may have this shape.
  std::function<bool(const Convolution&)> suits;
  // Its candidates depend on the size of the batch, so an epoch's shorter last batch is searched apart.
  bool depends_on_batch = false;
};

// Which way a kernel goes through its tensors. One that starts where the one before it stopped finds that
// part still in the L2 cache.
enum class Direction { forwards, backwards, either };

// What a kernel that accepts a region does to memory.
struct Needs {
  std::vector<TensorId> reads;
  std::vector<TensorId> packed;  // those of them that only Candidate::prepare reads
  std::vector<TensorId> writes;
  std::vector<TensorId> updates;
  std::vector<TensorId> finishes;     // written by Candidate::finish, which reads the last scratch
  std::vector<std::int64_t> scratch;  // bytes
  std::int64_t most_workspace_bytes = 0;
  std::vector<std::pair<TensorId, TensorId>> overwrites;  // an output, and an input whose place it may take
  Direction direction = Direction::forwards;
  bool launches = true;
};

// A type of kernel on a region that it accepts.
class Kernel {
 public:
  static std::optional<Kernel> match(const StepGraph& graph, const Limits& limits, const KernelType& type,
                                     const Region& region);

  [[nodiscard]] const StepGraph& graph() const { return *graph_; }
  [[nodiscard]] const KernelType& type() const { return *type_; }
  [[nodiscard]] const Region& region() const { return region_; }
  [[nodiscard]] const Needs& needs() const { return needs_; }
  [[nodiscard]] std::vector<Candidate> candidates(const Binding& binding) const;

  // Its first convolution, or else its last operation that is no step, or else its last.
  [[nodiscard]] const Operation& anchor() const;
  [[nodiscard]] double flops() const;
  // Each tensor that it reads or writes, once.
  [[nodiscard]] std::int64_t bytes(int images) const;
  // Equal for two kernels just when they have the same candidates, which take the same time.
  [[nodiscard]] std::string signature() const;

 private:
  Kernel(const StepGraph& graph, const Limits& limits, const KernelType& type, Region region, Needs needs)
      : graph_(&graph), limits_(limits), type_(&type), region_(std::move(region)), needs_(std::move(needs)) {}

  const StepGraph* graph_;
  Limits limits_;
  const KernelType* type_;
  Region region_;
  Needs needs_;
};

}  // namespace cnnbench::compile
