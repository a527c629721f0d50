// Stand-ins for the timer, which force the planner's choices.
#pragma once

#include <algorithm>
#include <memory>
#include <random>

#include "compile/plan/planner.h"

namespace cnnbench {

// Picks a candidate at random, and gives it the time that `seconds(kernel, a draw below 1)` says.
inline compile::Timer random_timer(unsigned seed,
                                   const std::function<double(const compile::Kernel&, double)>& seconds) {
  return [=, random = std::make_shared<std::mt19937>(seed)](const compile::Kernel& kernel, int images,
                                                            compile::Search search) {
    const std::size_t count = kernel.candidates({images, search}).size();
    if (count == 0) return compile::Choice{.search = search};
    const auto candidate = static_cast<int>((*random)() % count);
    return compile::Choice{candidate, seconds(kernel, static_cast<double>((*random)() % 1000) / 1000),
                           search};
  };
}

// Fuses all that can be, on our own convolutions: on those that are named, if any are.
inline compile::Timer eager_timer(unsigned seed, const std::vector<std::string_view>& only = {}) {
  return random_timer(seed, [=](const compile::Kernel& kernel, double draw) {
    const compile::KernelType& type = kernel.type();
    if (type.depends_on_batch) return 3.0;
    if (!type.suits) return 1.0;
    if (only.empty() || std::ranges::count(only, type.name) > 0) return 1 + 1e-3 * draw;
    // The others gain nothing by taking a second layer.
    const auto is_a_layer = [&](int operation) {
      return kernel.graph().as<compile::op::Step>(operation) == nullptr;
    };
    return 100.0 * static_cast<double>(std::ranges::count_if(kernel.region().operations, is_a_layer));
  });
}

// Makes any of the choices, fusing nothing among them.
inline compile::Timer fickle_timer(unsigned seed) {
  return random_timer(seed, [](const compile::Kernel& kernel, double draw) {
    if (kernel.type().depends_on_batch) return draw * draw;
    return kernel.type().suits ? 0.3 + draw : 0.1 * draw;
  });
}

}  // namespace cnnbench
