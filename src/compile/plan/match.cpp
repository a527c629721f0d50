#include "compile/plan/match.h"

namespace cnnbench::compile {
namespace {

// Stands for every address while a step is planned. Kernels only ask whether an address is null.
void* some_address() {
  alignas(buffer_alignment) static std::byte place;
  return &place;
}

}  // namespace

bool Match::makes(TensorId tensor) const {
  return tensor != no_tensor && std::ranges::binary_search(region_.operations, graph_[tensor].producer);
}

Run Match::taken(Run run) {
  for (const Link& link : run.links) std::erase(left_, link.operation);
  return run;
}

Run Match::take_run_before(TensorId result) {
  return taken(run_before(graph_, result, [&](int operation) { return is_left(operation); }));
}

Run Match::take_run_after(TensorId source) {
  return taken(run_after(graph_, source, [&](const Link& link) { return is_left(link.operation); }));
}

std::optional<Run> Match::take_pass() {
  if (!std::ranges::all_of(left_, [&](int operation) { return graph_.as<op::Step>(operation) != nullptr; }))
    return std::nullopt;
  return take_run_before(graph_.as<op::Step>(left_.back())->output);
}

void* Match::use(std::vector<TensorId>& list, TensorId tensor) {
  if (tensor == no_tensor) return nullptr;
  require(takes_quantized_ || !type(tensor).is_quantized());
  require(writes_outputs_ || !graph_.is_in_outputs(tensor));
  if (std::ranges::count(list, tensor) == 0) list.push_back(tensor);
  if (!binding_.address) return some_address();
  return static_cast<std::byte*>(binding_.address(graph_[tensor].buffer)) +
         type(tensor).offset * kernels::layers::element_bytes(type(tensor).element);
}

void* Match::scratch(std::int64_t bytes) {
  needs_.scratch.push_back(bytes);
  return binding_.scratch ? binding_.scratch(static_cast<int>(needs_.scratch.size()) - 1) : some_address();
}

void Match::may_overwrite(TensorId output, TensorId input) {
  if (std::ranges::count(needs_.reads, input) == 0 || !type(input).is_dense()) return;
  TensorType like = type(input);
  if (like.is_quantized() && type(output).is_quantized())
    std::tie(like.element, like.scale) = std::tie(type(output).element, type(output).scale);
  if (type(output) != like) return;
  // Through another view of the input, one thread would read what another has written over.
  const auto is_another_view = [&](TensorId read) {
    return read != input && graph_[read].buffer == graph_[input].buffer;
  };
  if (std::ranges::none_of(needs_.reads, is_another_view)) needs_.overwrites.emplace_back(output, input);
}

void Match::offer(std::function<void(const Call&)> run) {
  offer_each([run = std::move(run)] { return std::vector<Candidate>{{run}}; });
}

void Match::offer_no_launch() {
  needs_.launches = false;
  offer({});
}

// A kernel that takes in the copy before an int8 convolution asks for no quantised tensor, so `use` does not
// refuse it. But only a kernel that knows int8 asks for the filters' scales.
bool Match::reads_all_filter_scales() const {
  return std::ranges::all_of(region_.operations, [&](int operation) {
    const auto* convolve = graph_.as<op::Convolve>(operation);
    return convolve == nullptr || !convolve->filter_scales.exists() ||
           std::ranges::count(needs_.reads, convolve->filter_scales.id) > 0;
  });
}

bool Match::is_complete() const {
  return !refused_ && make_candidates_ && left_.empty() && reads_all_filter_scales() &&
         std::ranges::all_of(region_.stored, [&](TensorId tensor) {
           return std::ranges::count(needs_.writes, tensor) + std::ranges::count(needs_.finishes, tensor) > 0;
         });
}

}  // namespace cnnbench::compile
