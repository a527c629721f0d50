#include "network/reference/recomputation.h"

namespace cnnbench::check {
namespace {

class ConstantRule final : public ForwardRule {
 public:
  using ForwardRule::ForwardRule;

  Plane forward(Recomputation& step, int channel) const override {
    const std::span<const float> values = step.parameter(node, 0).subspan(channel * area(), area());
    Plane plane = step.zeros(node.shape);
    for_each_pixel(step, node.shape, [&](std::size_t place, int /*image*/, int y, int x) {
      plane[place] = Estimate::term(values[y * node.shape.width + x]);
    });
    return plane;
  }

  std::vector<ParameterPiece> sample_parameters(const Sampling& sampling) const override {
    std::vector<ParameterPiece> pieces = Rule::sample_parameters(sampling);
    for (ParameterPiece& piece : pieces)
      piece = {piece.channel, 0, piece.channel * area(), static_cast<int>(area())};
    return pieces;
  }

  Plane parameter_gradient(Recomputation& step, int /*parameter*/,
                           const ParameterPiece& piece) const override {
    Plane sums(area());
    step.for_each_chunk(Cut::whole_batch, area(), [&](Recomputation& chunk) {
      const Plane gradient =
          chunk.as_terms(chunk.gradient(self, piece.channel), node.shape, step.whole().batch);
      for (std::size_t i = 0; i < gradient.size(); ++i) sums[i % area()] += gradient[i].term();
    });
    return sums;
  }

  std::int64_t parameter_terms(Precision /*precision*/) const override { return 1; }

 private:
  [[nodiscard]] std::int64_t area() const { return node.shape.area(); }
};

}  // namespace

std::unique_ptr<Rule> make_rule(const ops::Constant& /*op*/, const Network& network, ValueId value) {
  return std::make_unique<ConstantRule>(network, value);
}

}  // namespace cnnbench::check
