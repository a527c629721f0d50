// A kernel type's view of a region. The kernel takes the operations that it implements, and asks for the
// address of each tensor that it reads or writes. From those calls alone the planner learns whether the whole
// region is covered, and what the launch does to memory; so a kernel cannot use a buffer that is not planned.
#pragma once

#include <algorithm>

#include "compile/plan/kernel.h"
#include "compile/plan/runs.h"

namespace cnnbench::compile {

class Match {
 public:
  Match(const StepGraph& graph, const Limits& limits, const Region& region, const Binding& binding)
      : graph_(graph), limits_(limits), region_(region), binding_(binding), left_(region.operations) {}

  [[nodiscard]] const StepGraph& graph() const { return graph_; }
  [[nodiscard]] const TensorType& type(TensorId tensor) const { return graph_.type(tensor); }
  [[nodiscard]] kernels::Element element() const { return graph_.layout.element(); }
  [[nodiscard]] const Limits& limits() const { return limits_; }
  [[nodiscard]] const Binding& binding() const { return binding_; }
  // Of this launch. Tilings and scratch must follow from `graph().images` instead, the most in any launch.
  [[nodiscard]] int images() const { return binding_.images; }

  // The region's first operation of this kind that passes the test, and has not been taken. Null if none.
  template <class Kind, class Test>
  const Kind* take(const Test& passes) {
    const auto found = std::ranges::find_if(left_, [&](int operation) {
      const Kind* candidate = graph_.as<Kind>(operation);
      return candidate != nullptr && passes(*candidate);
    });
    if (found == left_.end()) return nullptr;
    const Kind* taken = graph_.as<Kind>(*found);
    left_.erase(found);
    return taken;
  }
  template <class Kind>
  const Kind* take() {
    return take<Kind>([](const Kind& /*any*/) { return true; });
  }
  // What makes this tensor, if that is in the region and of this kind. It may have been taken before.
  template <class Kind>
  const Kind* take_producer(TensorId tensor) {
    if (!makes(tensor) || graph_.producer<Kind>(tensor) == nullptr) return nullptr;
    std::erase(left_, graph_[tensor].producer);
    return graph_.producer<Kind>(tensor);
  }
  // These take as many of the region's steps as they can.
  Run take_run_before(TensorId result);
  Run take_run_after(TensorId source);
  // For a region that has nothing but steps. None for any other.
  std::optional<Run> take_pass();

  [[nodiscard]] bool makes(TensorId tensor) const;
  [[nodiscard]] bool stores(TensorId tensor) const { return std::ranges::count(region_.stored, tensor) > 0; }

  // Before this call, a kernel is refused if it asks for a quantised tensor.
  void takes_quantized_tensors() { takes_quantized_ = true; }
  // Likewise for a tensor in Space::outputs, to which the kernel must add the step's first image.
  void writes_outputs() { writes_outputs_ = true; }

  // Each gives null for a tensor that is absent.
  template <class T = void>
  const T* read(TensorId tensor) {
    require(!makes(tensor));
    return static_cast<const T*>(use(needs_.reads, tensor));
  }
  // For weights that every candidate rearranges, after which they need no memory.
  const void* read_to_pack(TensorId weights) { return read(needs_.packed.emplace_back(weights)); }
  // Null also where the region need not store it.
  template <class T = void>
  T* write_if_stored(TensorId tensor) {
    return stores(tensor) ? write<T>(tensor) : nullptr;
  }
  template <class T = void>
  T* write(TensorId tensor) {
    return static_cast<T*>(use(needs_.writes, tensor));
  }
  float* update(TensorId tensor) { return static_cast<float*>(use(needs_.updates, tensor)); }
  float* write_at_finish(TensorId tensor) { return static_cast<float*>(use(needs_.finishes, tensor)); }
  void* scratch(std::int64_t bytes);

  // The same for kernels that follow no strides.
  const void* read_dense(TensorId tensor) {
    require(tensor == no_tensor || type(tensor).is_dense());
    return read(tensor);
  }
  void* write_dense(TensorId tensor) {
    require(type(tensor).is_dense());
    return write(tensor);
  }

  // The output takes the input's place in memory if the two are alike, and nothing reads the input later.
  // Call it after all reads.
  void may_overwrite(TensorId output, TensorId input);
  void goes(Direction direction) { needs_.direction = direction; }
  void needs_workspace_of_at_most(std::int64_t bytes) { needs_.most_workspace_bytes = bytes; }

  // Returns its argument. If that is ever false, the kernel does not accept the region.
  bool require(bool holds) {
    refused_ |= !holds;
    return holds;
  }
  // `make` is called only if the candidates are to be timed or launched, and before the Match ends.
  void offer_each(std::function<std::vector<Candidate>()> make) { make_candidates_ = std::move(make); }
  void offer(std::function<void(const Call&)> run);
  void offer_no_launch();

  [[nodiscard]] bool is_complete() const;
  [[nodiscard]] const Needs& needs() const { return needs_; }
  [[nodiscard]] std::vector<Candidate> candidates() const { return make_candidates_(); }

 private:
  void* use(std::vector<TensorId>& list, TensorId tensor);
  [[nodiscard]] bool is_left(int operation) const { return std::ranges::count(left_, operation) > 0; }
  [[nodiscard]] bool reads_all_filter_scales() const;
  Run taken(Run run);

  const StepGraph& graph_;
  const Limits& limits_;
  const Region& region_;
  const Binding& binding_;
  std::vector<int> left_;
  Needs needs_;
  std::function<std::vector<Candidate>()> make_candidates_;
  bool takes_quantized_ = false;
  bool writes_outputs_ = false;
  bool refused_ = false;
};

}  // namespace cnnbench::compile
