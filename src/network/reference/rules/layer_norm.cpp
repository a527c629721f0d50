#include <cmath>

#include "network/reference/recomputation.h"

namespace cnnbench::check {
namespace {

class LayerNormRule final : public Rule {
 public:
  LayerNormRule(const Network& graph, ValueId value, const ops::LayerNorm& op)
      : Rule(graph, value), epsilon_(op.epsilon), centres_(op.centres), share_(1.0 / node.shape.channels) {}

  Plane forward(Recomputation& step, int channel) const override {
    const double weight = step.parameter(node, 0)[channel];
    const Estimate bias = Estimate::term(step.parameter(node, 1)[channel]);
    Plane plane = normalised(step, channel);
    for (Estimate& x : plane) x = x * weight + bias;
    return plane;
  }

  Plane saved(Recomputation& step, Signal signal, int channel) const override {
    const Plane& means = mean_over_channels(step, input_memo, [&](int each) {
      return centres_ ? step.value(source(), each) : step.zeros(node.shape);
    });
    if (signal == Signal::mean) return means;
    if (signal != Signal::rstd) return Rule::saved(step, signal, channel);
    Plane plane = mean_over_channels(step, square_memo, [&](int each) {
      const Plane x = step.value(source(), each);
      return x * x;
    });
    for (std::size_t i = 0; i < plane.size(); ++i) {
      const double rstd = 1 / std::sqrt(plane[i].value - means[i].value * means[i].value + epsilon_);
      // The variance rounds as the mean square does, and moves the result by this slope.
      plane[i] = {rstd, plane[i].term().squares * std::pow(rstd * rstd * rstd / 2, 2)};
    }
    return plane;
  }

  Plane backward(Recomputation& step, int /*input*/, int channel) const override {
    const auto weighted = [&](int each) { return step.gradient(self, each) * step.parameter(node, 0)[each]; };
    const Plane& means = mean_over_channels(step, gradient_memo, weighted);
    const Plane& slopes = mean_over_channels(
        step, slope_memo, [&](int each) { return weighted(each) * normalised(step, each); });
    const Plane x = normalised(step, channel);
    Plane plane = weighted(channel);
    for (std::size_t i = 0; i < plane.size(); ++i)
      plane[i] = plane[i].term() - means[i].term() - x[i] * slopes[i];
    return std::move(plane) * step.get({self, Signal::rstd}, 0);
  }

  Plane parameter_gradient(Recomputation& step, int parameter, const ParameterPiece& piece) const override {
    return {step.sum_over_batch(self, [&](Recomputation& chunk) {
      Plane gradient = chunk.gradient_terms(self, piece.channel);
      return parameter == 0 ? std::move(gradient) * normalised(chunk, piece.channel) : gradient;
    })};
  }

 private:
  enum Mean { input_memo, square_memo, gradient_memo, slope_memo };

  const Plane& mean_over_channels(Recomputation& step, Mean which,
                                  const std::function<Plane(int)>& terms) const {
    return step.once_for_chunk({self, which, 0}, [&] {
      Plane sums = step.zeros(node.shape);
      for (int channel = 0; channel < node.shape.channels; ++channel) {
        const Plane plane = terms(channel);
        for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += plane[i].term();
      }
      return std::move(sums) * share_;
    });
  }

  [[nodiscard]] Plane normalised(Recomputation& step, int channel) const {
    const Plane means = step.get({self, Signal::mean}, 0);
    const Plane rstds = step.get({self, Signal::rstd}, 0);
    Plane plane = step.value(source(), channel);
    for (std::size_t i = 0; i < plane.size(); ++i)
      plane[i] = (plane[i].term() - means[i].term()) * rstds[i].value;
    return plane;
  }

  double epsilon_;
  bool centres_;
  double share_;
};

}  // namespace

std::unique_ptr<Rule> make_rule(const ops::LayerNorm& op, const Network& network, ValueId value) {
  return std::make_unique<LayerNormRule>(network, value, op);
}

}  // namespace cnnbench::check
