#include "engine/cpu/ops/int8.h"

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
  weights_.resize(weights.size());
  FilterRuns(network, value).for_each([&](int filter, std::int64_t first, std::int64_t count) {
    for (std::int64_t i = first; i < first + count; ++i)
      weights_[i] = std::rint(weights[i] / scales_[filter]);
  });
}

template <class Real>
void IntegerConvolution::run(Call<Real>& call) {
  Planes<double> integers;
  integers.resize(call.images(), call.input().shape);
  for_each_plane(integers, [&](int n, int c) {
    std::ranges::transform(call.input().plane(n, c), integers.plane(n, c).begin(),
                           [input = input_](Real x) { return input.integer_of(x); });
  });
  Call<double> sums{.node = call.node, .inputs = {&integers}, .parameters = {weights_}};
  sums.output.resize(call.images(), call.output.shape);
  if (const auto* plain = call.node->template as<ops::Convolution>()) {
    forward(*plain, sums);
  } else {
    forward(std::get<ops::TransposedConvolution>(call.node->op), sums);
  }
  for_each_plane(call.output, [&](int n, int c) {
    const double scale = double{input_.scale} * scales_[c];
    std::ranges::transform(sums.output.plane(n, c), call.output.plane(n, c).begin(),
                           [scale](double sum) { return static_cast<Real>(sum * scale); });
  });
}

template void IntegerConvolution::run(Call<float>&);
template void IntegerConvolution::run(Call<double>&);

}  // namespace cnnbench::cpu
