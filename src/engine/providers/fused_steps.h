// Any run of steps beside a convolution or a pool, as a list that its kernel reads.
#pragma once

#include "engine/providers/steps.h"

namespace cnnbench::providers {

void fill_fused(Match& match, kernels::FusedSteps& list, const Run& run, int channels,
                kernels::Repertoire kinds);
// The steps after a convolution's result, with the stores of all that is needed.
void fill_epilogue(Match& match, const Run& after, int filters, kernels::FusedSteps& list,
                   kernels::Repertoire kinds);
// The same for all of the region's. Returns their result.
TensorId take_fused_epilogue(Match& match, TensorId result, int filters, kernels::FusedSteps& list,
                             kernels::Repertoire kinds = kernels::Repertoire::common);
// An operand that nothing else in the region reads is loaded by the thread that then stores over it.
void overwrite_residual(Match& match, TensorId convolved, TensorId result);
// Removes a first step that only adds a value to each channel, and returns those values. Null if there is
// none.
const float* take_bias(kernels::FusedSteps& steps);

// Such kernels count vectors in 32 bits.
bool fits_32_bits(const Match& match);

}  // namespace cnnbench::providers
