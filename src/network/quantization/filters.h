// Turns a convolution's weights into whole multiples of a scale for each filter.
#pragma once

#include <optional>
#include <vector>

#include "network/workload/data.h"

namespace cnnbench::quantization {

// A convolution, with the biases, scales and batch norms that follow it folded in.
struct IntegerFilters {
  ValueId last = 0;  // the node whose value they and the bias give
  std::vector<float> weights;
  std::vector<float> scales;
  std::vector<float> bias;  // empty if nothing was folded in
};

// Whether it is a convolution, transposed or not, whose sums of products of bytes cannot overflow 32 bits.
bool sums_fit_in_32_bits(const Network& network, ValueId value);

// Each filter's largest weight becomes 127 or -127.
IntegerFilters rounded_filters(const Network& network, const ModelState& state, ValueId convolution);

// For weights that were quantised before. None unless every filter already consists of such multiples.
std::optional<IntegerFilters> recognised_filters(const Network& network, const ModelState& state,
                                                 ValueId convolution);

}  // namespace cnnbench::quantization
