#include "network/reference/recomputation.h"

namespace cnnbench::check {
namespace {

class BiasRule final : public Rule {
 public:
  using Rule::Rule;

  Plane forward(Recomputation& step, int channel) const override {
    const Estimate bias = Estimate::term(step.parameter(node, 0)[channel]);
    Plane plane = step.value(source(), channel);
    for (Estimate& value : plane) value = value.term() + bias;
    return plane;
  }

  Plane backward(Recomputation& step, int /*input*/, int channel) const override {
    return step.gradient(self, channel);
  }

  Plane parameter_gradient(Recomputation& step, int /*parameter*/,
                           const ParameterPiece& piece) const override {
    return {step.sum_over_batch(
        self, [&](Recomputation& chunk) { return chunk.gradient_terms(self, piece.channel); })};
  }
};

}  // namespace

std::unique_ptr<Rule> make_rule(const ops::Bias& /*op*/, const Network& network, ValueId value) {
  return std::make_unique<BiasRule>(network, value);
}

}  // namespace cnnbench::check
