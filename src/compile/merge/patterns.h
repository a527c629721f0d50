// What each of our own kernels can make of a convolution. Each gives every choice, for the stopwatch to
// decide.
#pragma once

#include "compile/merge/listing.h"

namespace cnnbench::compile {

// For the pass at this place, which a library has.
std::vector<Merge> gemm_merges(Listing& listing, int place);
// In training, all three passes go together, and are offered at the data gradient.
std::vector<Merge> depthwise_merges(Listing& listing, int place);

bool suits_depthwise_kernels(const Convolution& shape);

}  // namespace cnnbench::compile
