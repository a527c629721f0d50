#pragma once

#include "engine/providers/native/implicit_gemm_tilings.h"
#include "kernels/implicit_gemm/gradient_layout.h"

namespace cnnbench::providers::native {

// The tilings of a weight gradient that are worth timing, the likeliest first.
std::vector<gemm::GradientTiling> gradient_tilings(const gemm::Problem& problem, Precision precision,
                                                   const NativeTarget& target);
kernels::BlockShape block_of(const gemm::Problem& problem, const gemm::GradientTiling& tiling,
                             const NativeTarget& target);

}  // namespace cnnbench::providers::native
