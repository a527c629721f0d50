#include "compile/plan/kernel.h"

#include <fmt/core.h>

#include <algorithm>

#include "compile/plan/match.h"

namespace cnnbench::compile {
namespace {

std::string attributes(const Window& window) {
  std::string text;
  for (const WindowAxis& axis : {window.rows, window.columns})
    text += fmt::format("{} {} {} {} {} ", axis.size, axis.stride, axis.pad_before, axis.pad_after,
                        axis.dilation);
  return text;
}

// Whatever bears on an operation's time, beyond the types of its tensors.
template <class Kind>
std::string attributes(const Kind& any) {
  if constexpr (std::is_same_v<Kind, op::Convolve>) {
    return any.shape.describe() + attributes(any.shape.window);
  } else if constexpr (std::is_same_v<Kind, op::Step>) {
    return fmt::format("{} {} {} {} {} {}", static_cast<int>(any.does), static_cast<int>(any.function),
                       static_cast<int>(any.op), any.factor, any.sampling, any.affine.scale.exists());
  } else if constexpr (std::is_same_v<Kind, op::StridedCopy>) {
    return fmt::format("{} {} {}", any.axes.count, any.axes.move_vectors, any.only_pads);
  } else if constexpr (std::is_same_v<Kind, op::Resample>) {
    return fmt::format("{} {}", any.repeats, any.halves);
  } else if constexpr (std::is_same_v<Kind, op::Products>) {
    return std::to_string(any.windows);
  } else if constexpr (requires { any.window; }) {
    return attributes(any.window);
  } else {
    return {};
  }
}

std::string describe(const Tensor& tensor) {
  const TensorType& type = tensor.type;
  return fmt::format("{} {} {} {} {} {} {} {} {}", static_cast<int>(type.element), type.shape.describe(),
                     type.padded_channels, type.offset % type.lanes(), type.image_stride, type.row_stride,
                     type.pixel_stride, type.channel_stride, tensor.cells ? tensor.cells->cell_bits : 0);
}

}  // namespace

std::optional<Kernel> Kernel::match(const StepGraph& graph, const Limits& limits, const KernelType& type,
                                    const Region& region) {
  const Binding binding{graph.images};
  Match match(graph, limits, region, binding);
  type.match(match);
  if (!match.is_complete()) return std::nullopt;
  return Kernel(graph, limits, type, region, match.needs());
}

std::vector<Candidate> Kernel::candidates(const Binding& binding) const {
  Match match(*graph_, limits_, region_, binding);
  type_->match(match);
  return match.candidates();
}

const Operation& Kernel::anchor() const {
  const Operation* found = &graph_->operations[region_.operations.back()];
  for (const int index : region_.operations) {
    const Operation& operation = graph_->operations[index];
    if (operation.as<op::Convolve>() != nullptr) return operation;
    if (operation.as<op::Step>() == nullptr) found = &operation;
  }
  return *found;
}

double Kernel::flops() const {
  double total = 0;
  const Network& network = graph_->layout.network();
  for (const int index : region_.operations) {
    const Operation& operation = graph_->operations[index];
    const bool multiplies =
        std::visit([](const auto& any) { return any.kind; }, operation.does) == op::Convolve::kind ||
        operation.as<op::Products>() != nullptr;
    if (multiplies)
      total += 2.0 * static_cast<double>(network[operation.node].multiply_adds) * graph_->images;
  }
  return total;
}

std::int64_t Kernel::bytes(int images) const {
  std::int64_t total = 0;
  for (const auto* tensors : {&needs_.reads, &needs_.writes, &needs_.finishes}) {
    for (const TensorId tensor : *tensors) total += graph_->type(tensor).bytes(images);
  }
  return needs_.launches ? total : 0;
}

std::string Kernel::signature() const {
  std::string text(type_->name);
  std::vector<TensorId> seen;
  for (const int index : region_.operations) {
    const Operation& operation = graph_->operations[index];
    text += fmt::format("\n{}: ", operation.does.index());
    text += std::visit([](const auto& any) { return attributes(any); }, operation.does);
    for (const auto* tensors : {&operation.operands.inputs, &operation.operands.outputs}) {
      for (const TensorId tensor : *tensors) {
        const auto number = std::ranges::find(seen, tensor) - seen.begin();
        text += fmt::format(", #{}", number);
        if (number < std::ssize(seen)) continue;
        seen.push_back(tensor);
        text += fmt::format(" {} {} {}", describe((*graph_)[tensor]),
                            std::ranges::count(region_.stored, tensor), graph_->is_in_outputs(tensor));
      }
    }
  }
  return text;
}

}  // namespace cnnbench::compile
