#include "engine/cudnn/program_builder.h"
#include "kernels/layers/statistics.h"

namespace cnnbench::cudnn {

void ProgramBuilder::forward(int index) {
  const Layer& layer = layer_at(index);
  Saved& own = saved(index);
  if (layout_.fold(index).any()) {
    own.weights = buffer(layout_.convolution(index, Pass::forward, 1).operand_bytes()[1]);
    emit({.action = Action::fold_weights, .layer = index, .weights = own.weights});
  }
  own.product = tensor(layout_.product(index));
  convolve(index, Pass::forward, saved(layer.input).output, own.weights, own.product);
  show(index, Signal::product, own.product);
  if (layer.norm) {
    own.factors = per_channel(index, kernels::layers::norm_factor_count);
    emit({.action = Action::statistics,
          .layer = index,
          .product = own.product,
          .factors = own.factors,
          .scratch = partial_sums(index)});
  }
  activate(index);
}

// A projection shortcut's output would be written only to be read once, by a kernel that can as well apply
// the norm itself.
bool ProgramBuilder::normalized_by_reader(int index) const {
  const Layer& layer = layer_at(index);
  const std::vector<int>& readers = layout_.readers(index);
  return layer.norm && !layer.relu && !layer.residual && layer.pooling == Pooling::none &&
         readers.size() == 1 && layer_at(readers.front()).residual == index &&
         layer_at(readers.front()).pooling != Pooling::max;
}

bool ProgramBuilder::is_recomputable(int index) const {
  const Layer& layer = layer_at(index);
  return layer.norm && !layer.residual && layer.pooling == Pooling::none && !normalized_by_reader(index);
}

// By size. Dropping these makes up for the masks and the gradients, which PyTorch does not hold at its peak.
// The first layers' are the largest, so they take the fewest launches to recompute.
bool ProgramBuilder::is_in_first_third(int index) const {
  std::int64_t before = 0;
  std::int64_t all = 0;
  for (int other = 0; other < std::ssize(layout_.network().layers); ++other) {
    if (!is_recomputable(other)) continue;
    all += layout_.output(other).image_values();
    if (other <= index) before = all;
  }
  return 3 * before <= all;
}

void ProgramBuilder::activate(int index) {
  const Layer& layer = layer_at(index);
  const bool pools_max = layer.pooling == Pooling::max;
  const Layout written = pools_max ? layout_.output(index) : layout_.product(index);
  const std::int64_t values = images_ * written.image_values();
  Saved& own = saved(index);
  if (layer.relu) own.mask = buffer(values / kernels::layers::vector_lanes(layout_.element()));
  if (pools_max) own.winners = buffer(values);
  if (pools_max && layer.norm) own.winning_products = tensor(written);

  Operation operation{.action = pools_max ? Action::max_pool : Action::activate,
                      .layer = index,
                      .only_for_probe = normalized_by_reader(index),
                      .product = own.product,
                      .factors = own.factors,
                      .output = tensor(written),
                      .mask = own.mask,
                      .winners = own.winners,
                      .winning_products = own.winning_products};
  if (layer.residual) {
    const Saved& shortcut = saved(*layer.residual);
    const bool unwritten = shortcut.output == no_buffer;
    operation.residual = unwritten ? shortcut.product : shortcut.output;
    if (unwritten) operation.residual_factors = shortcut.factors;
  }
  emit(operation);

  Buffer output = operation.output;
  if (layer.pooling == Pooling::global_average) {
    output = tensor(layout_.output(index));
    emit({.action = Action::average_pool, .layer = index, .input = operation.output, .output = output});
  }
  show(index, Signal::output, output);
  if (pools_max) show(index, Signal::winners, own.winners);
  if (!operation.only_for_probe) own.output = output;
  own.dropped = is_recomputable(index) && (economy_.recompute_all || is_in_first_third(index));
}

}  // namespace cnnbench::cudnn
