// The ways to multiply sixteen pixels of a weight gradient's stage. Both operands lie pixel by pixel, so
// each loop transposes them in its own way. `place` says which of a warp's filters and columns an accumulator
// then stands for.
#pragma once

#include "kernels/implicit_gemm/gradient_layout.h"
#include "kernels/implicit_gemm/main_loops.cuh"

namespace cnnbench::kernels::implicit_gemm {

struct WarpPlace {
  unsigned filter;
  unsigned column;
};

// A warp's vectors of one operand, which lie in planes of eight.
struct WarpOperand {
  SharedAddress planes;
  unsigned plane_bytes;
  unsigned first_vector;

  [[nodiscard]] __device__ __forceinline__ SharedAddress at(unsigned vector) const {
    vector += first_vector;
    return planes + (vector / chunk_vectors * plane_bytes + vector % chunk_vectors * layers::vector_bytes);
  }
};

// A lane multiplies a few vectors of filters by a few of channels, one pixel at a time.
struct FmaGradientLoop {
  using Type = float;
  static constexpr int oldest_architecture = 0;
  static constexpr unsigned pitch = gradient_pitch(MainLoop::fma, 4);

  __device__ __forceinline__ static WarpPlace place(unsigned products, unsigned four, unsigned value) {
    const unsigned row = four / (products / 2);
    return {row / 4 * 32 + 4 * FmaLanes::row_lane() + row % 4,
            four % (products / 2) * 16 + 4 * FmaLanes::column_lane() + value};
  }

  template <int Fragments, int Products>
  __device__ __forceinline__ static void multiply(Accumulators (&sums)[Fragments][Products],
                                                  const WarpOperand& filters, const WarpOperand& columns) {
    [[maybe_unused]] constexpr int at_once = Fragments * Products > 16 ? 8 : gradient_stage_pixels;
#pragma unroll at_once
    for (unsigned pixel = 0; pixel < gradient_stage_pixels; ++pixel) {
      layers::Floats<float> a[Fragments / 2];
      layers::Floats<float> b[Products / 2];
#pragma unroll
      for (int i = 0; i < Fragments / 2; ++i)
        a[i] = layers::unpack<float>((filters.at(8 * i + FmaLanes::row_lane()) + pixel * pitch).load());
#pragma unroll
      for (int i = 0; i < Products / 2; ++i)
        b[i] = layers::unpack<float>((columns.at(4 * i + FmaLanes::column_lane()) + pixel * pitch).load());
#pragma unroll
      for (int i = 0; i < 4 * Fragments * Products; ++i) {
        const int row = i / (2 * Products);
        const int column = i % (2 * Products);
        float& sum = sums[i / 4 / Products][i / 4 % Products][i % 4];
        sum = fmaf(a[row / 4].at[row % 4], b[column / 4].at[column % 4], sum);
      }
    }
  }
};

// ldmatrix transposes 16-bit values. wgmma's accumulators have the same places.
template <class T>
struct MmaGradientLoop {
  using Type = T;
  static constexpr int oldest_architecture = std::is_same_v<T, __half> ? turing : ampere;
  static constexpr unsigned pitch = gradient_pitch(MainLoop::mma, 8);

  __device__ __forceinline__ static WarpPlace place(unsigned products, unsigned four, unsigned value) {
    return {four / products * 16 + value / 2 * 8 + lane_group(),
            four % products * 8 + 2 * group_member() + value % 2};
  }

  template <int Fragments, int Products>
  __device__ __forceinline__ static void multiply(Accumulators (&sums)[Fragments][Products],
                                                  const WarpOperand& filters, const WarpOperand& columns) {
    const unsigned lane = lane_index();
    uint4 b[Products / 2];
#pragma unroll
    for (int i = 0; i < Products / 2; ++i)
      b[i] = ldmatrix<true>(columns.at(2 * i + lane / 16) + lane % 16 * pitch);
#pragma unroll
    for (int fragment = 0; fragment < Fragments; ++fragment) {
      const uint4 a =
          ldmatrix<true>(filters.at(2 * fragment + lane / 8 % 2) + (lane / 16 * 8 + lane % 8) * pitch);
#pragma unroll
      for (int i = 0; i < Products / 2; ++i) {
        mma<T>(sums[fragment][2 * i], a, b[i].x, b[i].y);
        mma<T>(sums[fragment][2 * i + 1], a, b[i].z, b[i].w);
      }
    }
  }
};

// Nothing transposes tf32, but the order of rows and of columns is free. So the four values of a lane's
// vector go to two fragments, or to four products.
struct Tf32GradientLoop {
  using Type = float;
  static constexpr int oldest_architecture = ampere;
  static constexpr unsigned pitch = gradient_pitch(MainLoop::mma, 4);

  __device__ __forceinline__ static WarpPlace place(unsigned products, unsigned four, unsigned value) {
    const unsigned fragment = four / products;
    const unsigned product = four % products;
    return {fragment / 2 * 32 + 4 * lane_group() + fragment % 2 * 2 + value / 2,
            product / 4 * 32 + 4 * (2 * group_member() + value % 2) + product % 4};
  }

  template <int Fragments, int Products>
  __device__ __forceinline__ static void multiply(Accumulators (&sums)[Fragments][Products],
                                                  const WarpOperand& filters, const WarpOperand& columns) {
#pragma unroll
    for (unsigned first = 0; first < gradient_stage_pixels; first += 8) {
      const auto load = [&](const WarpOperand& operand, int index) {
        const SharedAddress own = operand.at(8 * index + lane_group()) + (first + group_member()) * pitch;
        return bits_as<Array<unsigned, 8>>(
            Array<uint4, 2>{{rounded_for_tf32(own.load()), rounded_for_tf32((own + 4 * pitch).load())}});
      };
      Array<unsigned, 8> b[Products / 4];
#pragma unroll
      for (int i = 0; i < Products / 4; ++i) b[i] = load(columns, i);
#pragma unroll
      for (int pair = 0; pair < Fragments / 2; ++pair) {
        const Array<unsigned, 8> a = load(filters, pair);
#pragma unroll
        for (int i = 0; i < 2 * Products; ++i) {
          const int upper = i / Products * 2;
          const int product = i % Products;
          mma<float>(sums[2 * pair + i / Products][product],
                     make_uint4(a[upper], a[upper + 1], a[upper + 4], a[upper + 5]),
                     b[product / 4][product % 4], b[product / 4][product % 4 + 4]);
        }
      }
    }
  }
};

// Calls `use(loop)` with the one that has this tiling's places.
template <class Use>
void with_gradient_loop(const Problem& problem, const WarpTile& warp, const Use& use) {
  if (warp.loop == MainLoop::fma) return use(FmaGradientLoop{});
  if (problem.element == Element::f32) return use(Tf32GradientLoop{});
  if (problem.element == Element::f16) return use(MmaGradientLoop<__half>{});
  use(MmaGradientLoop<__nv_bfloat16>{});
}

}  // namespace cnnbench::kernels::implicit_gemm
