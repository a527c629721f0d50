#include "network/reference/rules/batch_norm.h"

#include <algorithm>
#include <cmath>

namespace cnnbench::check {
namespace {

enum BatchNormMemo { moments_memo, gradient_sums_memo };

class BatchNormRule final : public Rule {
 public:
  BatchNormRule(const Network& graph, ValueId value, const ops::BatchNorm& op)
      : Rule(graph, value), epsilon_(op.epsilon) {}

  Plane forward(Recomputation& step, int channel) const override {
    const double weight = step.parameter(node, 0)[channel];
    const Estimate bias = Estimate::term(step.parameter(node, 1)[channel]);
    Plane plane = normalised(step, channel);
    for (Estimate& x : plane) x = x * weight + bias;
    return plane;
  }

  Plane saved(Recomputation& step, Signal signal, int channel) const override {
    if (signal == Signal::dweight || signal == Signal::dbias)
      return {gradient_sums(step, channel)[signal == Signal::dweight ? 0 : 1]};
    const Moments moments = batch_moments(step, self, channel);
    const double mean_square = moments.variance + moments.mean * moments.mean;
    if (signal == Signal::mean) return {{moments.mean, mean_square}};
    // The variance rounds as the mean square does, and moves the result by this slope.
    const double rstd = 1 / std::sqrt(moments.variance + epsilon_);
    return {{rstd, std::pow(mean_square * rstd * rstd * rstd / 2, 2)}};
  }

  Plane backward(Recomputation& step, int /*input*/, int channel) const override {
    const auto count = static_cast<double>(step.whole().batch * node.shape.area());
    const Estimate slope = known(step, Signal::dweight, channel).term() * (1 / count);
    const Estimate mean = known(step, Signal::dbias, channel).term() * (1 / count);
    const double gain = step.parameter(node, 0)[channel] * known(step, Signal::rstd, channel).value;
    const Plane x = normalised(step, channel);
    Plane plane = step.gradient(self, channel);
    for (std::size_t i = 0; i < plane.size(); ++i) plane[i] = (plane[i].term() - mean - x[i] * slope) * gain;
    return plane;
  }

  Plane parameter_gradient(Recomputation& step, int parameter, const ParameterPiece& piece) const override {
    return {gradient_sums(step, piece.channel)[parameter]};
  }

 private:
  // The engine's own, where it showed it, which spares a pass over the whole batch.
  [[nodiscard]] Estimate known(Recomputation& step, Signal signal, int channel) const {
    if (step.is_shown({self, signal})) return {step.shown_for_batch({self, signal}, channel)};
    return saved(step, signal, channel).front();
  }

  [[nodiscard]] Plane normalised(Recomputation& step, int channel) const {
    const double mean = known(step, Signal::mean, channel).value;
    const double scale = known(step, Signal::rstd, channel).value;
    Plane plane = step.value(source(), channel);
    for (Estimate& x : plane) x = (x.term() - Estimate::term(mean)) * scale;
    return plane;
  }

  // dweight and dbias.
  [[nodiscard]] Plane gradient_sums(Recomputation& step, int channel) const {
    return step.once_for_batch({self, gradient_sums_memo, channel}, [&] {
      Estimate dbias;
      const Estimate dweight = step.sum_over_batch(self, [&](Recomputation& chunk) {
        Plane gradient = chunk.gradient_terms(self, channel);
        for (const Estimate& image : sum_each_image(gradient, node.shape.area())) dbias += image.term();
        return std::move(gradient) * normalised(chunk, channel);
      });
      return Plane{dweight, dbias};
    });
  }

  double epsilon_;
};

}  // namespace

std::unique_ptr<Rule> make_rule(const ops::BatchNorm& op, const Network& network, ValueId value) {
  return std::make_unique<BatchNormRule>(network, value, op);
}

Moments batch_moments(Recomputation& step, ValueId norm, int channel) {
  const Node& node = step.whole().network[norm];
  if (const CheckedStep& whole = step.whole(); whole.infers) {
    const auto running = [&](int index) {
      return whole.state.statistics[whole.network.statistics[node.statistics[index]].offset + channel];
    };
    return {.mean = running(0), .variance = running(1)};
  }
  const Plane sums = step.once_for_batch({norm, moments_memo, channel}, [&] {
    Estimate sum;
    step.for_each_chunk(Cut::whole_batch, node.shape.area(), [&](Recomputation& chunk) {
      for (const Estimate& x : chunk.value(node.inputs.front(), channel)) sum += Estimate::term(x.value);
    });
    return Plane{sum};
  });
  const auto count = static_cast<double>(step.whole().batch * node.shape.area());
  const double mean = sums.front().value / count;
  return {count, mean, std::max(sums.front().squares / count - mean * mean, 0.0)};
}

}  // namespace cnnbench::check
