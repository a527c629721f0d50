#include "engine/providers/fused_steps.h"

#include "kernels/implicit_gemm/problem.h"

namespace cnnbench::providers {

// The kernel knows a pixel by its place in its image, and not by its row and its column.
void fill_fused(Match& match, kernels::FusedSteps& list, const Run& run, int channels,
                kernels::Repertoire kinds) {
  const std::vector<kernels::ElementwiseStep> steps = step_list(match, run);
  const Shape& shape = match.type(run.result()).shape;
  match.require(steps.empty() || TensorType::dense(match.element(), shape).padded_channels == channels);
  for (const kernels::ElementwiseStep& step : steps) {
    const kernels::StridedTensor& tensor = step.operand;
    const int width = kernels::implicit_gemm::parts_of(shape.width, std::max(step.sampling, 1));
    const bool has_even_pixels =
        tensor.pixel_stride >= 0 && (shape.height == 1 || tensor.row_stride == width * tensor.pixel_stride);
    match.require(is_in(kinds, step) && (tensor.data == nullptr || (tensor.in_vectors && has_even_pixels)));
  }
  fill(match, list, steps);
}

void fill_epilogue(Match& match, const Run& after, int filters, kernels::FusedSteps& list,
                   kernels::Repertoire kinds) {
  const TensorId result = after.source;
  fill_fused(match, list, after, filters, kinds);
  if (match.stores(result) && match.require(list.count < kernels::FusedSteps::most)) {
    std::copy_backward(list.at, list.at + list.count, list.at + list.count + 1);
    ++list.count;
    list.at[0] = {.kind = kernels::StepKind::store, .operand = write_strided(match, result)};
    // In cells, or as one long row, the result has other pixels than its tensor says.
    list.at[0].operand.pixel_stride = filters;
  }
}

TensorId take_fused_epilogue(Match& match, TensorId result, int filters, kernels::FusedSteps& list,
                             kernels::Repertoire kinds) {
  const Run after = match.take_run_after(result);
  fill_epilogue(match, after, filters, list, kinds);
  return after.result();
}

void overwrite_residual(Match& match, TensorId convolved, TensorId result) {
  const compile::StepGraph& graph = match.graph();
  const auto is_here = [&](int operation) {
    return std::ranges::any_of(graph.operations[operation].operands.outputs,
                               [&](TensorId any) { return match.makes(any); });
  };
  for (const Link& link :
       run_after(graph, convolved, [&](const Link& any) { return is_here(any.operation); }).links) {
    if (link.other != no_tensor && match.stores(result) &&
        std::ranges::count_if(graph[link.other].readers, is_here) == 1)
      return match.may_overwrite(result, link.other);
  }
}

const float* take_bias(kernels::FusedSteps& steps) {
  if (steps.count == 0 || steps.at[0].kind != kernels::StepKind::affine ||
      steps.at[0].affine.scale != nullptr)
    return nullptr;
  const float* bias = steps.at[0].affine.shift;
  std::copy(steps.at + 1, steps.at + steps.count--, steps.at);
  return bias;
}

bool fits_32_bits(const Match& match) {
  constexpr std::int64_t most_bytes = std::int64_t{layers::vector_bytes} << 32;
  const auto fits = [&](TensorId tensor) {
    return match.graph().buffers[match.graph()[tensor].buffer].bytes <
           most_bytes / (match.type(tensor).is_quantized() ? 2 : 1);
  };
  return std::ranges::all_of(match.needs().reads, fits) && std::ranges::all_of(match.needs().writes, fits);
}

}  // namespace cnnbench::providers
