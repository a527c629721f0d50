// For sums along the rows of a Matrix, a team of up to a warp takes each row. Its size is a power of two.
#pragma once

#include "kernels/layers/vector.cuh"

namespace cnnbench::kernels::layers {

// About how many each member takes.
inline constexpr int vectors_per_thread = 4;

inline int team_size(const Matrix& matrix) {
  int team = 1;
  while (team < warp_size && team * vectors_per_thread * vector_lanes(matrix.element) < matrix.channels)
    team *= 2;
  return team;
}

inline unsigned team_blocks(const Matrix& matrix) {
  return static_cast<unsigned>(divide_up(matrix.rows, block_threads / team_size(matrix)));
}

// Every member gets it. The whole warp calls this.
__device__ __forceinline__ float team_sum(float value, int size) {
  for (int distance = size / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(whole_warp, value, distance);
  return value;
}

template <class T>
struct RowTeam {
  int size;
  int member;
  int columns;
  bool has_row;  // a team beyond the last row repeats it, since its warp's shuffles need it
  int row;

  __device__ __forceinline__ RowTeam(const Matrix& matrix, int team)
      : size(team), member(static_cast<int>(threadIdx.x) & (team - 1)), columns(matrix.channels / lanes<T>) {
    const int place =
        static_cast<int>((std::uint64_t{blockIdx.x} * block_threads + threadIdx.x) >> __popc(team - 1));
    has_row = place < matrix.rows;
    row = min(place, matrix.rows - 1);
  }

  // Returns a function that calls `use(column, fetch(index))` for this thread's vectors, with their loads in
  // flight together. It can be called again, and then loads nothing unless the row is too long for registers.
  template <class Fetch>
  __device__ __forceinline__ auto vectors(const Fetch& fetch) const {
    struct Fetched {
      decltype(fetch(std::int64_t{})) at[vectors_per_thread];
      bool is_whole_row = false;
    };
    return [this, fetch, fetched = Fetched{}](const auto& use) mutable {
      for (int first = member; first < columns; first += vectors_per_thread * size) {
#pragma unroll
        for (int i = 0; i < vectors_per_thread; ++i) {
          if (!fetched.is_whole_row && first + i * size < columns)
            fetched.at[i] = fetch(index(first + i * size));
        }
#pragma unroll
        for (int i = 0; i < vectors_per_thread; ++i) {
          if (first + i * size < columns) use(first + i * size, fetched.at[i]);
        }
      }
      fetched.is_whole_row = columns <= vectors_per_thread * size;
    };
  }

  __device__ __forceinline__ std::int64_t index(int column) const {
    return std::int64_t{row} * columns + column;
  }

  // Every member gets these.
  __device__ __forceinline__ float sum(float value) const { return team_sum(value, size); }

  __device__ __forceinline__ float largest(float value) const {
    for (int distance = size / 2; distance > 0; distance /= 2)
      value = fmaxf(value, __shfl_xor_sync(whole_warp, value, distance));
    return value;
  }
};

// A vector of each of two tensors.
struct VectorPair {
  uint4 values;
  uint4 doutput;
};

}  // namespace cnnbench::kernels::layers
