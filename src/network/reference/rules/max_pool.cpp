#include "network/reference/rules/max_pool.h"

#include <cmath>
#include <limits>

namespace cnnbench::check {
namespace {

// Where a tap of one window lies in a plane of the input.
std::int64_t place_of_tap(const Window& window, const Patch& input, std::int64_t image, int y, int x,
                          int tap) {
  const int row = window.rows.source(y, tap / window.columns.size);
  const int column = window.columns.source(x, tap % window.columns.size);
  return input.has(row, column) ? input.place(image, row, column) : no_place;
}

// The pixels of a pool's input that its own patch needs.
Patch patch_under(const Recomputation& step, const Node& pool) {
  const Shape& input = step.whole().network[pool.inputs.front()].shape;
  const Patch own = step.patch_of(pool.shape);
  return own == Patch::whole(pool.shape) ? Patch::whole(input)
                                         : pool.as<ops::MaxPool>()->window.reach(own, input);
}

// Rounding may settle a near tie either way, so the backward pass follows the engine's argmax.
class MaxPoolRule final : public Rule {
 public:
  MaxPoolRule(const Network& graph, ValueId value, const ops::MaxPool& op)
      : Rule(graph, value), window_(op.window) {}

  Plane forward(Recomputation& step, int channel) const override {
    const Plane input = pool_input(step, self, channel);
    const Patch under = patch_under(step, node);
    step.count_work(step.patch_of(node.shape).area() * window_.taps());
    Plane output = step.zeros(node.shape);
    for_each_pixel(step, node.shape, [&](std::size_t out, int image, int y, int x) {
      Estimate best{-std::numeric_limits<double>::infinity()};
      double doubt = 0;  // a doubtful value may win although it seems to lose
      for (int tap = 0; tap < window_.taps(); ++tap) {
        const std::int64_t in = place_of_tap(window_, under, image, y, x, tap);
        if (in == no_place) continue;
        if (input[in].value > best.value || std::isnan(input[in].value)) best = input[in];
        doubt = std::max(doubt, input[in].doubt);
      }
      output[out] = {best.value, best.squares, doubt};
    });
    return output;
  }

  bool backward_needs_whole_planes() const override { return true; }

  Plane backward(Recomputation& step, int /*input*/, int channel) const override {
    const std::vector<std::int64_t> places = argmax_places(step, self, channel);
    const Plane gradient = step.gradient(self, channel);
    Plane sums = step.zeros(input_shape());
    for (std::size_t out = 0; out < places.size(); ++out) {
      if (places[out] != no_place) sums[places[out]] += gradient[out].term();
    }
    return sums;
  }

 private:
  Window window_;
};

}  // namespace

std::unique_ptr<Rule> make_rule(const ops::MaxPool& op, const Network& network, ValueId value) {
  return std::make_unique<MaxPoolRule>(network, value, op);
}

Plane pool_input(Recomputation& step, ValueId pool, int channel) {
  const Node& node = step.whole().network[pool];
  const ValueId input = node.inputs.front();
  return step.within(patch_under(step, node), step.whole().network[input].shape).value(input, channel);
}

std::vector<std::int64_t> argmax_places(Recomputation& step, ValueId pool, int channel) {
  const Node& node = step.whole().network[pool];
  const Patch input = patch_under(step, node);
  const Window& window = node.as<ops::MaxPool>()->window;
  const Plane argmax = step.get({pool, Signal::argmax}, channel);
  std::vector<std::int64_t> places(argmax.size(), no_place);
  for_each_pixel(step, node.shape, [&](std::size_t out, int image, int y, int x) {
    const double tap = argmax[out].value;
    if (tap >= 0 && tap < window.taps())
      places[out] = place_of_tap(window, input, image, y, x, static_cast<int>(tap));
  });
  return places;
}

}  // namespace cnnbench::check
