#include <cmath>

#include "network/graph/quantization.h"
#include "network/reference/rules/activation.h"

namespace cnnbench::check {
namespace {

// An engine's input differs from the exact one by its rounding errors, so a value near the middle of two
// levels may go to either. Where the engine shows the levels, this rule leaves the values unrounded, and
// LevelMeter asks how far the engine's inputs must have been from them. Where it does not, the rule rounds
// them, and marks those that may have gone the other way as doubtful.
class QuantizeRule final : public ForwardRule {
 public:
  QuantizeRule(const Network& graph, ValueId value, const ops::Quantize& op)
      : ForwardRule(graph, value),
        step_(op.scale),
        least_(-op.zero_point),
        most_(ops::Quantize::highest_level - op.zero_point) {}

  Plane forward(Recomputation& step, int channel) const override {
    Plane plane = step.value(source(), channel);
    if (is_shown_as_levels(step, self)) {
      for (Estimate& x : plane) x.value = std::clamp(x.value, least_ * step_, most_ * step_);
      return plane;
    }
    const double rounding = squared_rounding(step);
    // Winograd and FFT spread their errors over a tile, as in ErrorMeter.
    double typical = 0;
    for (const Estimate& x : plane) typical += x.squares / static_cast<double>(plane.size());
    for (Estimate& x : plane) {
      const double margin = std::sqrt(rounding * (x.squared_scale() + typical)) + 2 * std::sqrt(x.doubt);
      const double level = rounded(x.value);
      const double furthest = std::max(rounded(x.value + margin) - level, level - rounded(x.value - margin));
      x = {.value = level, .doubt = furthest * furthest};
    }
    return plane;
  }

 private:
  // Moving values and rounding them can be done in either order.
  [[nodiscard]] bool is_shown_as_levels(const Recomputation& step, ValueId value) const {
    if (step.is_shown({value})) return quantization_of(network, value).has_value();
    return std::ranges::all_of(network[value].readers, [&](ValueId reader) {
      return only_moves_values(network[reader].op) && is_shown_as_levels(step, reader);
    });
  }

  [[nodiscard]] double rounded(double x) const {
    return std::clamp(std::nearbyint(x / step_), least_, most_) * step_;
  }

  double step_;
  double least_;
  double most_;
};

}  // namespace

std::unique_ptr<Rule> make_rule(const ops::Quantize& op, const Network& network, ValueId value) {
  return std::make_unique<QuantizeRule>(network, value, op);
}

}  // namespace cnnbench::check
