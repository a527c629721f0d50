// Which convolutions of a floating-point network run in int8, and where its values are quantised for them.
#pragma once

#include <vector>

#include "network/quantization/quantize.h"

namespace cnnbench::quantization {

struct Role {
  // It reads its inputs' quantised values: an int8 convolution, or a node that moves values on the way to
  // one.
  bool takes_bytes = false;
  // A Quantize follows it.
  bool is_quantized = false;
  // All of its readers then take the quantised value, so that only the bytes are stored.
  bool is_replaced = false;
  // Values that meet in a concat have the same number here, and share a scale and a zero point.
  ValueId group = 0;
};

// One for each node.
std::vector<Role> choose_roles(const Network& network, FloatingSpeed speed);

}  // namespace cnnbench::quantization
