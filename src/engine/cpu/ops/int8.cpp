#include "engine/cpu/ops/int8.h"

#include <cmath>
#include <limits>

#include "engine/cpu/ops/convolution.h"
#include "network/graph/quantization.h"

namespace cnnbench::cpu {

IntegerConvolution::IntegerConvolution(const Network& network, ValueId value,
                                       std::span<const float> parameters)
    : input_(quantization_of(network, network[value].inputs.front()).value()) {
  const auto parameter = [&](int place) {
    const Variable& variable = network.parameters[network[value].parameters[place]];
    return parameters.subspan(variable.offset, variable.size);
  };
  const std::span<const float> weights = parameter(0);
  scales_.assign(parameter(1).begin(), parameter(1).end());
  std::vector<float> integers(weights.size());
  std::vector<double> largest_sums(scales_.size());
  FilterRuns(network, value).for_each([&](int filter, std::int64_t first, std::int64_t count) {
    for (std::int64_t i = first; i < first + count; ++i) {
      integers[i] = std::rint(weights[i] / scales_[filter]);
      largest_sums[filter] += std::abs(integers[i]) * ops::Quantize::highest_level;
    }
  });
  // Floats take half the time and memory. They suit short filters, which are those of the largest images.
  if (std::ranges::max(largest_sums) <= 1 << std::numeric_limits<float>::digits) {
    weights_ = std::move(integers);
  } else {
    weights_ = std::vector<double>(integers.begin(), integers.end());
  }
}

template <class Real>
void IntegerConvolution::run(Call<Real>& call) {
  std::visit([&](auto& weights) { this->run_with(std::span(weights), call); }, weights_);
}

template <class Sum, class Real>
void IntegerConvolution::run_with(std::span<Sum> weights, Call<Real>& call) const {
  Planes<Sum> integers;
  integers.resize(call.images(), call.input().shape);
  for_each_plane(integers, [&](int n, int c) {
    std::ranges::transform(call.input().plane(n, c), integers.plane(n, c).begin(),
                           [input = input_](Real x) { return static_cast<Sum>(input.integer_of(x)); });
  });
  Call<Sum> sums{.node = call.node, .inputs = {&integers}, .parameters = {weights}};
  constexpr bool sums_in_the_output = std::is_same_v<Sum, Real>;
  if constexpr (sums_in_the_output) sums.output = std::move(call.output);
  sums.output.resize(integers.images, call.node->shape);
  if (const auto* plain = call.node->template as<ops::Convolution>()) {
    forward(*plain, sums);
  } else {
    forward(std::get<ops::TransposedConvolution>(call.node->op), sums);
  }
  Planes<Real>* results = &call.output;
  if constexpr (sums_in_the_output) results = &sums.output;
  for_each_plane(*results, [&](int n, int c) {
    const double scale = double{input_.scale} * scales_[c];
    std::ranges::transform(sums.output.plane(n, c), results->plane(n, c).begin(),
                           [scale](double sum) { return static_cast<Real>(sum * scale); });
  });
  if constexpr (sums_in_the_output) call.output = std::move(sums.output);
}

template void IntegerConvolution::run(Call<float>&);
template void IntegerConvolution::run(Call<double>&);

}  // namespace cnnbench::cpu
