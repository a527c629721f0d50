// Several layers that one of our own kernels can run together, in inference. Any of their convolutions may be
// our own already.
#pragma once

#include "compile/merge/listing.h"

namespace cnnbench::compile {

// Those whose first convolution is at this place.
std::vector<Merge> block_merges(const Listing& listing, int place);

}  // namespace cnnbench::compile
