// A depthwise convolution at stride 1 on tensor cores, in 16 bits. For one channel, a row of the window is a
// Toeplitz matrix that takes 16 columns of the image to 8. Most of it is zeros, but from a 5x5 window on that
// is still faster than multiply-adds.
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/implicit_gemm/problem.h"
#include "kernels/steps/steps.h"

namespace cnnbench::kernels::conv {

struct ToeplitzSizes {
  static constexpr int most_rows = 7;  // of the window
  static constexpr int longest_span = 9;
  // A block takes a square of pixels at a time, for a slice of the channels.
  static constexpr int side = 16;
  static constexpr int patch_side = side + longest_span - 1;
  static constexpr int slice_channels = 32;

  // Neighbouring planes start eight banks apart.
  CNNBENCH_HOST_DEVICE static constexpr int plane_bytes(int rows) { return rows * 2 * patch_side + 32; }
};

struct Toeplitz : ToeplitzSizes {
  static constexpr BlockShape block{256, slice_channels* plane_bytes(patch_side), 512};

  implicit_gemm::Problem problem;
  int blocks;  // that share a slice's tiles
  int shared_bytes;
  const void* input;
  int input_pitch;
  int used_channels;
  void* packed_weights;
  bool backwards;  // starts at the last pixels
  FusedSteps epilogue;

  [[nodiscard]] int slices() const { return implicit_gemm::parts_of(problem.channels, slice_channels); }
  [[nodiscard]] int tiles() const {
    return problem.images * implicit_gemm::parts_of(problem.rows.positions, side) *
           implicit_gemm::parts_of(problem.columns.positions, side);
  }
  [[nodiscard]] std::int64_t packed_weight_bytes() const {
    return std::int64_t{slices()} * slice_channels * most_rows * 128;
  }
};

// The weight gradient of such a forward pass, of which it uses neither the weights nor the epilogue.
struct ToeplitzGradient {
  static constexpr BlockShape block{
      512, Toeplitz::block.shared_bytes + Toeplitz::slice_channels* Toeplitz::plane_bytes(Toeplitz::side),
      512};

  Toeplitz of;
  const void* doutput;
  int doutput_pitch;
  float* partial_dweights;  // for each of `of.blocks`
  float* dweights;
};

void toeplitz_gradient(const ToeplitzGradient& task, cudaStream_t stream);
void pack_toeplitz(const Toeplitz& task, const void* weights, cudaStream_t stream);
void toeplitz(const Toeplitz& task, cudaStream_t stream);

}  // namespace cnnbench::kernels::conv
