// Quantisation, and convolutions of integers.
#pragma once

#include <algorithm>
#include <variant>

#include "engine/cpu/call.h"

namespace cnnbench::cpu {

template <class Real>
void forward(const ops::Quantize& op, Call<Real>& call) {
  for_each_plane(call.output, [&](int n, int c) {
    std::ranges::transform(call.input().plane(n, c), call.output.plane(n, c).begin(),
                           [op](Real x) { return op.integer_of(x) * op.scale; });
  });
}

// An int8 convolution, with the exact sums of a GPU's 32-bit accumulators. It holds its integers in a
// floating-point type in which every such product and sum is exact too, so that the usual convolution can
// serve.
class IntegerConvolution {
 public:
  // `parameters` are all of the network's.
  IntegerConvolution(const Network& network, ValueId value, std::span<const float> parameters);

  template <class Real>
  void run(Call<Real>& call);

 private:
  template <class Sum, class Real>
  void run_with(std::span<Sum> weights, Call<Real>& call) const;

  ops::Quantize input_;
  std::variant<std::vector<float>, std::vector<double>> weights_;
  std::vector<float> scales_;
};

}  // namespace cnnbench::cpu
