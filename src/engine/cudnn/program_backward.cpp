#include "engine/cudnn/program_builder.h"
#include "kernels/layers/gradient.h"

namespace cnnbench::cudnn {
namespace {

// How many layers the side stream may fall behind. Each keeps its input and gradient alive that much longer.
constexpr std::size_t most_running_weight_gradients = 3;

}  // namespace

void ProgramBuilder::backward(int index) {
  const Buffer gradient = product_gradient(index);
  show(index, Signal::product_gradient, gradient);
  convolution_gradients(index, gradient);
}

// Leaves one term: the sum, when it is `stored`, which two terms always are.
Operation ProgramBuilder::sum_of_terms(int index, Action action, bool stored) {
  std::vector<Term>& terms = saved(index).terms;
  // The newest term is the likeliest to be in the cache, so the sum replaces it where it can.
  if (terms.size() == 2 && terms[1].disposable && terms[1].sampling == 1) std::swap(terms[0], terms[1]);
  Operation operation{.action = action, .layer = index, .gradient = terms.front().buffer};
  if (terms.size() == 2) {
    operation.second = terms[1].buffer;
    operation.second_sampling = terms[1].sampling;
  }
  if (stored || terms.size() == 2) {
    operation.output =
        terms.front().disposable ? operation.gradient : buffer(program_.buffer_bytes.at(operation.gradient));
    terms = {{operation.output}};
  }
  return operation;
}

void ProgramBuilder::add_term(int index, Term term) {
  if (saved(index).terms.size() == 2) emit(sum_of_terms(index, Action::add_gradients, true));
  saved(index).terms.push_back(term);
}

Buffer ProgramBuilder::product_gradient(int index) {
  const Layer& layer = layer_at(index);
  const bool pools_max = layer.pooling == Pooling::max;
  Saved& own = saved(index);
  if (layer.pooling == Pooling::global_average) {
    if (own.terms.size() == 2) emit(sum_of_terms(index, Action::add_gradients, true));
    const Buffer pooled = own.terms.front().buffer;
    show(index, Signal::output_gradient, pooled);
    own.terms = {{tensor(layout_.product(index))}};
    emit({.action = Action::average_pool_gradient,
          .layer = index,
          .output = own.terms.front().buffer,
          .gradient = pooled});
  }

  // Where only the norm's second pass reads the masked gradient, masking again is cheaper than storing it.
  const bool masked_again = layer.norm && !layer.residual && !pools_max;
  Operation sum = sum_of_terms(index, Action::sum_gradient, layer.relu && !masked_again);
  sum.mask = own.mask;
  if (layer.norm || layer.bias) sum.scratch = partial_sums(index);
  if (layer.norm) {
    sum.product = pools_max ? own.winning_products : own.product;
    sum.factors = own.factors;
    sum.slopes = per_channel(index, kernels::layers::norm_slope_count);
  }
  if (sum.output != no_buffer || sum.scratch != no_buffer) emit(sum);
  const Buffer gradient = own.terms.front().buffer;
  if (layer.pooling != Pooling::global_average) show(index, Signal::output_gradient, gradient);

  Buffer result = layer.norm ? own.product : gradient;
  Term residual_term{.buffer = gradient, .disposable = false};
  if (pools_max) {
    if (!layer.norm) result = tensor(layout_.product(index));
    residual_term = {layer.residual ? tensor(layout_.product(index)) : no_buffer};
    emit({.action = Action::max_pool_gradient,
          .layer = index,
          .product = result,
          .residual = residual_term.buffer,
          .winners = own.winners,
          .gradient = gradient,
          .slopes = sum.slopes});
  } else if (layer.norm) {
    emit({.action = Action::norm_gradient,
          .layer = index,
          .product = result,
          .mask = sum.output == no_buffer ? own.mask : no_buffer,
          .gradient = gradient,
          .slopes = sum.slopes});
  }
  if (layer.residual) add_term(*layer.residual, residual_term);
  return result;
}

// A weight gradient starts beside what follows it. A norm's backward pass suits it best, since that leaves
// the multipliers idle. Without one, the data gradient is the only long companion.
void ProgramBuilder::convolution_gradients(int index, Buffer gradient) {
  const int input = layer_at(index).input;
  const bool norm_follows = input != network_input && layer_at(input).norm;
  if (norm_follows) data_gradient(index, gradient);
  weight_gradient(index, gradient);
  if (!norm_follows && input != network_input) data_gradient(index, gradient);
  if (economy_.overlap) running_weight_gradients_.push_back(index);
  await_weight_gradients(most_running_weight_gradients - 1);
}

void ProgramBuilder::data_gradient(int index, Buffer gradient) {
  const Buffer term = buffer(layout_.convolution(index, Pass::data_gradient, images_).operand_bytes()[0]);
  convolve(index, Pass::data_gradient, term, saved(index).weights, gradient);
  add_term(layer_at(index).input, {.buffer = term, .sampling = layout_.gradient_sampling(index)});
}

void ProgramBuilder::weight_gradient(int index, Buffer gradient) {
  const Layer& layer = layer_at(index);
  Saved& source = saved(layer.input);
  if (source.dropped) {
    source.output = tensor(layout_.output(layer.input));
    source.dropped = false;
    emit({.action = Action::recompute,
          .layer = layer.input,
          .product = source.product,
          .factors = source.factors,
          .output = source.output});
  }
  Buffer folded = no_buffer;
  if (layout_.fold(index).any()) {
    folded = buffer(layout_.convolution(index, Pass::weight_gradient, 1).operand_bytes()[1]);
  }
  convolve(index, Pass::weight_gradient, source.output, folded, gradient);
}

void ProgramBuilder::await_weight_gradients(std::size_t left_running) {
  for (; running_weight_gradients_.size() > left_running; running_weight_gradients_.pop_front()) {
    emit({.action = Action::await_weight_gradient, .layer = running_weight_gradients_.front()});
  }
}

}  // namespace cnnbench::cudnn
