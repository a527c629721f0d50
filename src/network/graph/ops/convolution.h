#pragma once

#include <cmath>

#include "network/graph/ops/signature.h"
#include "network/graph/window.h"

namespace cnnbench::ops {

inline void require_filters_to_fit(const Shape& input, int filters, const Window& window, int groups) {
  require(window.valid(), "its window has a size, stride, dilation or padding out of range");
  require(groups > 0 && input.channels % groups == 0 && filters % groups == 0,
          "its groups must divide both its channels and its filters");
}

// Cross-correlation with zero padding, and no bias. The weight is [filters, channels / groups, rows,
// columns]. A linear layer is one whose window covers its input, which flattens it in C, H, W order.
// Backward: dweight from the input and the output's gradient; dinput from that gradient and the weight.
struct Convolution {
  static constexpr std::string_view kind = "convolution";
  int filters = 0;
  Window window;
  int groups = 1;
  bool quantized = false;  // see `with_filter_scales`

  [[nodiscard]] Signature signature(Inputs inputs) const {
    const Shape& input = only_input(inputs);
    require_filters_to_fit(input, filters, window, groups);
    const Shape output = window.output(filters, input);
    const std::int64_t fan_in = std::int64_t{input.channels} / groups * window.taps();
    const Variable weight{".weight",
                          {filters, input.channels / groups, window.rows.size, window.columns.size},
                          Initializer::uniform(1 / std::sqrt(fan_in))};
    return {.output = output,
            .parameters = with_filter_scales(weight, quantized, output),
            .multiply_adds = output.values() * fan_in};
  }
  bool operator==(const Convolution&) const = default;
};

}  // namespace cnnbench::ops
