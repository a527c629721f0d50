// What a network says about int8. A quantised network is an ordinary one with Quantize nodes and `quantized`
// convolutions. Floating-point kernels compute nearly the same from it, and an engine that runs in int8 may
// keep a quantised value in a byte and multiply integers.
#pragma once

#include <optional>

#include "network/graph/network.h"

namespace cnnbench {

// Whether each value that it makes is one of its inputs' values, or zero: a max pool, a view, a concat or a
// resize to the nearest pixel.
bool only_moves_values(const Operator& op);

// The levels that this value is known to lie on. It has them if it is a Quantize's, or is moved from values
// that all have the same ones.
std::optional<ops::Quantize> quantization_of(const Network& network, ValueId value);

bool is_quantized(const Network& network);

// Whether it is a convolution, transposed or not, whose weights are `quantized`. Its input then has a
// quantisation too, and its sums fit in 32 bits.
bool is_int8_convolution(const Node& node);

// The filter that each weight of a convolution belongs to. Neighbouring weights share one, in runs.
class FilterRuns {
 public:
  FilterRuns(const Network& network, ValueId convolution);

  // Calls `visit(filter, place of the run's first weight, number of weights)`.
  template <class Visit>
  void for_each(Visit visit) const {
    for (std::int64_t run = 0; run < runs_; ++run) {
      visit(static_cast<int>(run / runs_in_group_ * filters_in_group_ + run % filters_in_group_),
            run * length_, length_);
    }
  }

 private:
  std::int64_t length_ = 1;
  std::int64_t runs_ = 0;
  std::int64_t runs_in_group_ = 1;
  int filters_in_group_ = 1;
};

}  // namespace cnnbench
