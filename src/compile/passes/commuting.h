// A 1x1 convolution mixes channels and an average pool mixes pixels, so in inference either may go first. The
// pool is cheaper on the side with fewer channels. No order is offered that would spare the convolution any
// of its multiplications.
//
// - A pool that keeps the image's size, as in Inception, may go after a convolution that narrows.
// - A global pool, as in SE-ResNet, may go before one that widens. The gate is then known before the
//   convolution starts, and can be a step of its epilogue.
#pragma once

#include "compile/passes/layout.h"

namespace cnnbench::compile {

struct CommutingPool {
  ValueId pool;
  ValueId convolution;
};

// All such pairs. Those of one list have the same shapes, and so gain or lose alike.
std::vector<std::vector<CommutingPool>> commuting_pools(const NetworkLayout& layout);

}  // namespace cnnbench::compile
