// From a region of the graph to the general convolution's arguments, but for its tiling.
#pragma once

#include "engine/providers/native/implicit_gemm_tilings.h"
#include "engine/providers/native/native.h"
#include "kernels/implicit_gemm/implicit_gemm.h"

namespace cnnbench::providers::native {

using FinishSums = std::function<void(int chunks, cudaStream_t)>;

// A region, as either way to convolve takes it.
struct Convolving {
  Convolution shape;
  gemm::Task task{};
  Loading loading = Loading::plain;
  const void* weights = nullptr;
  gemm::ChainedWeights chained{};
  FinishSums finish_sums;

  explicit Convolving(Match& match);
};

}  // namespace cnnbench::providers::native
