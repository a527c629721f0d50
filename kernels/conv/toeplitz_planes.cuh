// A tile of an NHWC tensor, as a plane for each channel in shared memory.
#pragma once

#include "kernels/conv/toeplitz.h"
#include "kernels/tile/divisor.h"
#include "kernels/tile/shared.cuh"

namespace cnnbench::kernels::conv {

inline constexpr int slice_vectors = Toeplitz::slice_channels / 8;
inline constexpr unsigned plane_row_bytes = 48;

struct ToeplitzGrid {
  Divisor across;
  Divisor down;
  Divisor area;
  unsigned tiles;

  explicit ToeplitzGrid(const Toeplitz& task)
      : across(divide_up(task.problem.columns.positions, Toeplitz::side)),
        down(divide_up(task.problem.rows.positions, Toeplitz::side)),
        area(task.problem.rows.positions * task.problem.columns.positions),
        tiles(task.tiles()) {}
};

struct TileCorner {
  unsigned image;
  unsigned top;
  unsigned left;

  __device__ __forceinline__ static TileCorner of(const ToeplitzGrid& grid, unsigned tile) {
    const unsigned left = grid.across.take_from(tile) * Toeplitz::side;
    const unsigned top = grid.down.take_from(tile) * Toeplitz::side;
    return {tile, top, left};
  }
};

struct PlaneSource {
  const void* data;
  int pitch;
  int channels;
  int height;
  int width;
};

// Of the block's slice of channels, with up to `Rows` rows of so many pairs of pixels. A thread takes a
// vector of two neighbouring pixels, and leaves a word in each of eight planes.
template <int Threads, int Rows, int RowPairs>
class Planes {
  static constexpr int pairs_at_once = Threads / slice_vectors;
  static constexpr int rounds = (Rows * RowPairs + pairs_at_once - 1) / pairs_at_once;

 public:
  static constexpr unsigned plane_bytes = Toeplitz::plane_bytes(Rows);

  // This order keeps a warp's accesses in different banks.
  __device__ __forceinline__ static SharedAddress plane(SharedAddress first, unsigned vector,
                                                        unsigned in_vector) {
    return first + (in_vector * slice_vectors + vector) * plane_bytes;
  }

  // Into registers. A corner in the padding wraps round, and so lies beyond the image.
  __device__ __forceinline__ void load(const PlaneSource& source, const TileCorner& corner, unsigned rows,
                                       unsigned thread) {
    const unsigned vector = blockIdx.x * slice_vectors + thread % slice_vectors;
    const unsigned pitch = static_cast<unsigned>(source.pitch) / 8;
#pragma unroll
    for (int round = 0; round < rounds; ++round) {
      const unsigned pair = thread / slice_vectors + round * pairs_at_once;
      const unsigned y = corner.top + pair / RowPairs;
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const unsigned x = corner.left + pair % RowPairs * 2 + i;
        vectors_[round][i] =
            load_if(static_cast<const uint4*>(source.data) +
                        (((corner.image * source.height + y) * source.width + x) * pitch + vector),
                    (pair < rows * RowPairs) & (y < source.height) & (x < source.width) &
                        (8 * vector < source.channels));
      }
    }
  }

  __device__ __forceinline__ void store(SharedAddress first, unsigned rows, unsigned thread) const {
#pragma unroll
    for (int round = 0; round < rounds; ++round) {
      const unsigned pair = thread / slice_vectors + round * pairs_at_once;
      if (pair >= rows * RowPairs) break;
      const unsigned place = 4 * pair + pair / RowPairs * (plane_row_bytes - 4 * RowPairs);
      const auto left = bits_as<Array<unsigned, 4>>(vectors_[round][0]);
      const auto right = bits_as<Array<unsigned, 4>>(vectors_[round][1]);
#pragma unroll
      for (int i = 0; i < 8; ++i)
        (plane(first, thread % slice_vectors, i) + place).template as<unsigned>() =
            __byte_perm(left[i / 2], right[i / 2], i % 2 == 0 ? 0x5410 : 0x7632);
    }
  }

 private:
  uint4 vectors_[rounds][2];
};

// The input under a tile's windows.
template <int Threads>
class PatchPlanes : public Planes<Threads, Toeplitz::patch_side, Toeplitz::patch_side / 2> {
  using Base = Planes<Threads, Toeplitz::patch_side, Toeplitz::patch_side / 2>;

 public:
  __device__ __forceinline__ void load(const Toeplitz& task, const TileCorner& tile, unsigned thread) {
    const implicit_gemm::Problem& problem = task.problem;
    Base::load({task.input, task.input_pitch, problem.channels, problem.rows.extent, problem.columns.extent},
               {tile.image, tile.top - problem.rows.pad, tile.left - problem.columns.pad}, rows(task),
               thread);
  }
  __device__ __forceinline__ void store(const Toeplitz& task, unsigned thread) const {
    Base::store(SharedAddress::of_vector(0), rows(task), thread);
  }

 private:
  __device__ __forceinline__ static unsigned rows(const Toeplitz& task) {
    return Toeplitz::side + (task.problem.rows.size - 1) * task.problem.rows.dilation;
  }
};

}  // namespace cnnbench::kernels::conv
