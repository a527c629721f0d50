// The ways to multiply one stage. Each gives a lane the same accumulators: as in kernels/tile/mma.cuh, two
// rows by two columns of each fragment and product. A stage's weights are a row of filters for each vector of
// K.
#pragma once

#include "kernels/implicit_gemm/arguments.h"
#include "kernels/tile/mma.cuh"
#include "kernels/tile/shared.cuh"

namespace cnnbench::kernels::implicit_gemm {

template <class T, int Fragments, int Products>
struct MmaLoop {
  using Type = T;
  static constexpr WarpTile tile{MainLoop::mma, Fragments, Products};
  static constexpr int oldest_architecture = std::is_same_v<T, __half> || sizeof(T) == 1 ? turing : ampere;

  static constexpr unsigned row_lanes = 0b11100;

  // A lane names one row of each fragment to ldmatrix, and one of the two vectors of K.
  static constexpr int addresses = Fragments;
  __device__ __forceinline__ static int addressed_row(int index) { return 16 * index + lane_index() % 16; }
  __device__ __forceinline__ static int row_lane() { return lane_group(); }
  __device__ __forceinline__ static int column_lane() { return group_member(); }

  __device__ __forceinline__ static unsigned k_offset(const Arguments& arguments, int pair) {
    return __byte_perm(arguments.offsets[pair], 0, lane_index() < 16 ? 0x4410 : 0x4432) *
           layers::vector_bytes;
  }

  template <class Input>
  __device__ __forceinline__ static void multiply(AccumulatorsOf<T> (&sums)[Fragments][Products],
                                                  const Arguments& arguments,
                                                  const unsigned (&rows)[Fragments], SharedAddress patch,
                                                  SharedAddress weights) {
    const unsigned row_bytes = arguments.layout.tile_filters * layers::vector_bytes;
    weights = weights + (lane_index() / 8 % 2 * row_bytes +
                         (lane_index() / 16 * 8 + lane_index() % 8) * layers::vector_bytes);
    int pair = 0;
    const auto multiply_pair = [&] {
      const SharedAddress tap = patch + k_offset(arguments, pair++);
      uint4 a[Fragments];
      uint4 b[Products / 2];
#pragma unroll
      for (int i = 0; i < Products / 2; ++i) b[i] = ldmatrix(weights + 16 * i * layers::vector_bytes);
#pragma unroll
      for (int fragment = 0; fragment < Fragments; ++fragment) a[fragment] = ldmatrix(tap + rows[fragment]);
#pragma unroll
      for (int fragment = 0; fragment < Fragments; ++fragment) {
        uint4& own = a[fragment];
        if constexpr (sizeof(T) == 4) own = rounded_for_tf32(own);
#pragma unroll
        for (int i = 0; i < Products / 2; ++i) {
          mma<Input>(sums[fragment][2 * i], own, b[i].x, b[i].y);
          mma<Input>(sums[fragment][2 * i + 1], own, b[i].z, b[i].w);
        }
      }
      weights = weights + 2 * row_bytes;
    };
    // With no branch between them, one pair's loads overlap the products of the pair before.
    const int pairs = arguments.layout.k_vectors / 2;
#pragma unroll 1
    while (pair + 3 <= pairs) {
      multiply_pair();
      multiply_pair();
      multiply_pair();
    }
#pragma unroll 1
    while (pair < pairs) multiply_pair();
  }
};

// A 16-byte load from shared memory takes half as long where neighbouring lanes, or lanes two apart, ask for
// the same address. So the first kind share their rows, and the second their columns.
struct FmaLanes {
  static constexpr unsigned row_lanes = 0b11010;
  __device__ __forceinline__ static int row_lane() { return lane_index() / 8 * 2 + lane_index() / 2 % 2; }
  __device__ __forceinline__ static int column_lane() { return lane_index() / 4 % 2 * 2 + lane_index() % 2; }
};

// Its vectors of weights hold four filters for one value of K, with neighbours exchanged. A sum and its
// weight then lie in different banks of registers, which four values of K in a row would not allow. In int8 a
// word has four values of K, and counts as one.
template <class T, int Fragments, int Products>
struct FmaLoop : FmaLanes {
  using Type = T;
  static constexpr WarpTile tile{MainLoop::fma, Fragments, Products};
  static constexpr int oldest_architecture = sizeof(T) == 1 ? 61 : 0;
  static constexpr int addresses = 2 * Fragments;

  __device__ __forceinline__ static int addressed_row(int index) { return 8 * index + row_lane(); }

  // Operands are loaded a turn ahead of their products, since few warps are there to hide the wait.
  template <class Input>
  __device__ __forceinline__ static void multiply(AccumulatorsOf<T> (&sums)[Fragments][Products],
                                                  const Arguments& arguments,
                                                  const unsigned (&rows)[addresses], SharedAddress patch,
                                                  SharedAddress weights) {
    const unsigned row_bytes = arguments.layout.tile_filters * layers::vector_bytes;
    const int pairs = arguments.layout.k_vectors / 2;
    Pixels a[has_room_for_two ? 2 : 1];
    Filters b[2];
    const auto load_pixels = [&](Pixels& to, unsigned offset) {
      const SharedAddress tap = patch + offset * layers::vector_bytes;
#pragma unroll
      for (int row = 0; row < addresses; ++row) to[row] = layers::unpack<float>((tap + rows[row]).load());
    };
    const auto load_filters = [&](Filters& to, int k) {
#pragma unroll
      for (int i = 0; i < Products / 2; ++i)
        to[i] = layers::unpack<float>((weights + (16 * i + 4 * k) * layers::vector_bytes).load());
    };
    weights = weights + column_lane() * layers::vector_bytes;
    unsigned offsets = arguments.offsets[0];
    if (has_room_for_two) load_pixels(a[0], offsets & 0xFFFFU);
    load_filters(b[0], 0);
#pragma unroll 1
    for (int pair = 1; pair <= pairs; ++pair) {
      // The last turn loads what it already has.
      const unsigned next_offsets = arguments.offsets[min(pair, pairs - 1)];
#pragma unroll
      for (int turn = 0; turn < 8; ++turn) {
        const int half = turn / 4;
        const int k = turn % 4;
        if (!has_room_for_two && k == 0) load_pixels(a[0], offsets >> 16 * half & 0xFFFFU);
        if (k == 3) weights = weights + (half == 0 || pair < pairs ? row_bytes : 0);
        load_filters(b[1 - k % 2], (k + 1) % 4);
        if constexpr (has_room_for_two) {
          if (k == 2) load_pixels(a[1 - half], half == 0 ? offsets >> 16 : next_offsets & 0xFFFFU);
        }
        add_products<Input>(sums, a[has_room_for_two ? half : 0], k, b[k % 2]);
      }
      offsets = next_offsets;
    }
  }

 private:
  using Pixels = layers::Floats<float>[addresses];
  using Filters = layers::Floats<float>[Products / 2];
  static constexpr bool has_room_for_two = tile.accumulators() <= 64;

  template <class Input>
  __device__ __forceinline__ static void add_products(AccumulatorsOf<T> (&sums)[Fragments][Products],
                                                      const Pixels& a, int k, const Filters& b) {
#pragma unroll
    for (int row = 0; row < addresses; ++row) {
#pragma unroll
      for (int i = 0; i < 2 * Products; ++i) {
        // Each row starts at the column where the last one ended, which is still in the operand cache.
        const int column = row % 2 == 0 ? i : 2 * Products - 1 - i;
        auto& sum = sums[row / 2][column / 2][row % 2 * 2 + column % 2];
        const float weight = b[column / 4].at[(column % 4) ^ 1];
        if constexpr (sizeof(T) == 1) {
          sum = dp4a<Input>(__float_as_uint(a[row].at[k]), __float_as_uint(weight), sum);
        } else {
          sum = fmaf(a[row].at[k], weight, sum);
        }
      }
    }
  }
};

}  // namespace cnnbench::kernels::implicit_gemm
