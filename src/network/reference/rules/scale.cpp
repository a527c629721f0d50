#include "network/reference/recomputation.h"

namespace cnnbench::check {
namespace {

class ScaleRule final : public Rule {
 public:
  using Rule::Rule;

  Plane forward(Recomputation& step, int channel) const override {
    return step.value(source(), channel) * step.parameter(node, 0)[channel];
  }

  Plane backward(Recomputation& step, int /*input*/, int channel) const override {
    return step.gradient(self, channel) * step.parameter(node, 0)[channel];
  }

  Plane parameter_gradient(Recomputation& step, int /*parameter*/,
                           const ParameterPiece& piece) const override {
    return {step.sum_over_batch(self, [&](Recomputation& chunk) {
      return chunk.gradient_terms(self, piece.channel) * chunk.value(source(), piece.channel);
    })};
  }
};

}  // namespace

std::unique_ptr<Rule> make_rule(const ops::Scale& /*op*/, const Network& network, ValueId value) {
  return std::make_unique<ScaleRule>(network, value);
}

}  // namespace cnnbench::check
