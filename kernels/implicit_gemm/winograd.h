// Winograd's F(4x4, 3x3) in fp32, as Lavin and Gray (2016) apply it to convolutions: a quarter of the
// multiplications, for a pass over memory on either side. Those two passes take the prologue and the
// epilogue. Between them lie 36 GEMMs, which the general convolution runs as one 1x1 convolution of 36
// groups.
#pragma once

#include "kernels/implicit_gemm/implicit_gemm.h"
#include "kernels/implicit_gemm/weight_gradient.h"

namespace cnnbench::kernels::implicit_gemm {

inline constexpr int winograd_side = 4;    // of a tile of the output
inline constexpr int winograd_points = 6;  // along each axis

// Its pixels are the tiles.
inline Problem winograd_products(const Problem& problem) {
  constexpr int groups = winograd_points * winograd_points;
  const auto tiles_of = [](const Axis& axis) {
    const int tiles = parts_of(axis.positions, winograd_side);
    return Axis{tiles, tiles, 1, 1, 0, 1, 1, 0, tiles, 1};
  };
  return {Element::f32,
          false,
          problem.images,
          tiles_of(problem.rows),
          tiles_of(problem.columns),
          groups * problem.channels,
          groups * problem.filters,
          groups};
}

// The workspace has these first: the transformed input, the transformed output or its gradient, and for a
// weight gradient that of the transformed weights. The products' own workspace follows.
struct WinogradWorkspace {
  std::int64_t output;
  std::int64_t weights;
  std::int64_t rest;

  WinogradWorkspace(const Problem& products, bool is_weight_gradient)
      : output(std::int64_t{4} * products.positions() * products.channels),
        weights(output + std::int64_t{4} * products.positions() * products.filters),
        rest(weights + (is_weight_gradient
                            ? std::int64_t{4} * products.filters * (products.channels / products.groups)
                            : 0)) {}
};

// Each takes the 3x3 problem, with a tiling of its products.
void pack_winograd_weights(const Task& task, const void* weights, cudaStream_t stream);
// The workspace need hold only `images_at_once`. A problem with sums must take all of its images at once.
int winograd_convolve(const Task& task, int images_at_once, cudaStream_t stream);
void winograd_weight_gradient(const GradientTask& task, cudaStream_t stream);

}  // namespace cnnbench::kernels::implicit_gemm
