#include "kernels/layers/products.h"

#include "engine/providers/passes/passes.h"

namespace cnnbench::providers::passes {
namespace {

// The kernels take each window as an image.
kernels::StridedTensor in_windows(kernels::StridedTensor tensor, const op::Products& products) {
  tensor.image_stride /= products.windows;
  return tensor;
}

kernels::StridedTensor read_whole(Match& match, TensorId tensor, const op::Products& products) {
  return in_windows(read_strided(match, tensor, match.type(tensor).shape), products);
}

// Attention may store its result as bytes. Their padding may hold anything, so it is left out.
kernels::StridedTensor take_quantized_output(Match& match, TensorId output) {
  const Run after = match.take_run_after(output);
  if (after.links.empty()) return write_strided(match, output);
  match.takes_quantized_tensors();
  const std::vector<kernels::ElementwiseStep> steps = step_list(match, after);
  if (!match.require(steps.size() == 1 && steps.front().kind == kernels::StepKind::store)) return {};
  kernels::StridedTensor stored = steps.front().operand;
  match.require(stored.levels.exist() && stored.in_vectors &&
                stored.padded_channels >= match.type(output).padded_channels);
  stored.padded_channels = match.type(output).padded_channels;
  return stored;
}

// All but the output.
layers::Products products_of(Match& match, const op::Products& products) {
  const TensorType& queries = match.type(products.queries);
  return {match.element(),
          match.images() * products.windows,
          queries.shape.height,
          queries.shape.width / products.windows,
          match.type(products.keys).shape.width / products.windows,
          queries.padded_channels,
          read_whole(match, products.queries, products),
          read_whole(match, products.keys, products)};
}

}  // namespace

void matmul(Match& match) {
  const auto* found = match.take<op::Products>([](const op::Products& any) { return !any.values.exists(); });
  if (found == nullptr) return;
  layers::Products task = products_of(match, *found);
  task.output = write_strided(match, found->output);
  match.offer([task](const Call& call) { layers::matmul(task, call.stream); });
}

std::optional<layers::Attention> take_attention(Match& match) {
  const auto* found = match.take<op::Products>([](const op::Products& any) { return any.values.exists(); });
  if (found == nullptr) return std::nullopt;
  layers::Attention task{
      products_of(match, *found), read_whole(match, found->values, *found), {}, found->scale, found->windows};
  if (found->bias.exists())
    task.bias =
        read_strided(match, found->bias, {task.of.keys, found->windows * task.of.heads, task.of.queries});
  task.of.output = in_windows(take_quantized_output(match, found->output), *found);
  return task;
}

void attention(Match& match) {
  if (const std::optional<layers::Attention> task = take_attention(match))
    match.offer([task = *task](const Call& call) { layers::attention(task, call.stream); });
}

}  // namespace cnnbench::providers::passes
