// The passes that make a network for int8 inference. network/graph/quantization.h says what one is, and
// docs/int8.md gives the reasons for the rules.
#pragma once

#include <map>

#include "network/workload/data.h"

namespace cnnbench {

struct QuantizedModel {
  Network network;
  ModelState state;
};

// The values that a tensor was seen to take, and zero.
struct ValueRange {
  float least = 0;
  float most = 0;
};
using ValueRanges = std::map<ValueId, ValueRange>;

// How the engine multiplies in floating point, which decides what is worth quantising.
enum class FloatingSpeed { ordinary, tensor_cores };

// The values whose ranges `quantize` needs.
std::vector<ValueId> values_to_calibrate(const Network& network, FloatingSpeed speed);

// Of a floating-point network. It adds the Quantize nodes, and rounds the weights of the convolutions that
// read them, once their batch norms are folded in.
QuantizedModel quantize(const Network& network, const ModelState& state, const ValueRanges& ranges,
                        FloatingSpeed speed);

// Of a file's network, which has its own Quantize nodes. It marks each convolution as `quantized` whose input
// and weights allow that, and drops each Quantize whose input already has its levels. The function that the
// network computes stays the same.
QuantizedModel with_int8_convolutions(const Network& network, const ModelState& state);

}  // namespace cnnbench
