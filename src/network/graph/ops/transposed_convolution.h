#pragma once

#include <cmath>

#include "network/graph/ops/convolution.h"

namespace cnnbench::ops {

// The data gradient of a Convolution with this window, whose input is this operator's output. The weight is
// [channels, filters / groups, rows, columns]. There is no bias.
// Backward: dinput is that Convolution of the output's gradient, and dweight is its weight gradient.
struct TransposedConvolution {
  static constexpr std::string_view kind = "transposed convolution";
  int filters = 0;
  Window window;
  int groups = 1;
  bool quantized = false;  // see `with_filter_scales`

  [[nodiscard]] Signature signature(Inputs inputs) const {
    const Shape& input = only_input(inputs);
    require_filters_to_fit(input, filters, window, groups);
    const auto extent = [](const WindowAxis& axis, int positions) {
      return (positions - 1) * axis.stride + axis.span() - axis.pad_before - axis.pad_after;
    };
    const std::int64_t fan_out = std::int64_t{filters} / groups * window.taps();
    const Shape output{filters, extent(window.rows, input.height), extent(window.columns, input.width)};
    const Variable weight{".weight",
                          {input.channels, filters / groups, window.rows.size, window.columns.size},
                          Initializer::uniform(1 / std::sqrt(fan_out))};
    return {.output = output,
            .parameters = with_filter_scales(weight, quantized, output),
            .multiply_adds = input.values() * fan_out};
  }
  bool operator==(const TransposedConvolution&) const = default;
};

}  // namespace cnnbench::ops
