#pragma once

#include "kernels/steps/apply.cuh"
#include "kernels/steps/pixel_vectors.cuh"
#include "kernels/tile/shared.cuh"

namespace cnnbench::kernels {

// The `Places` of kernels/steps/apply.cuh, for a thread that has any `Rows` pixels, and of each every fourth
// run of vectors from its first on. A run of two is 16 bytes of a quantised tensor.
template <class T, int Rows, int Columns, int Run = 1, bool Stages = false>
struct PixelPlaces {
  static constexpr unsigned nowhere = ~0U;
  static constexpr int lanes = layers::lanes<T>;
  static constexpr int run = Run;
  using Bytes = Array<uint2, Run>;

  __device__ __forceinline__ static constexpr int offset(int column) {
    return column / Run * 4 * Run + column % Run;
  }

  const PixelGrid& grid;
  unsigned first_vector;
  unsigned end_vector;
  unsigned pixels[Rows];
  unsigned stored_rows = ~0U;  // a bit for each; another thread stores the rest
  SharedAddress staged{};      // this thread's first vector of the operands that wait in shared memory

  __device__ __forceinline__ PixelPlaces(const PixelGrid& its_grid, unsigned first, unsigned end)
      : grid(its_grid), first_vector(first), end_vector(end) {}
  // In a copy nvcc loses sight of where `grid` lies, and reads it with slower loads.
  PixelPlaces(const PixelPlaces&) = delete;

  [[nodiscard]] __device__ __forceinline__ int vector(int column) const {
    return static_cast<int>(min(first_vector + offset(column), end_vector - 1));
  }
  [[nodiscard]] __device__ __forceinline__ bool has(int row, int column) const {
    return (pixels[row] != nowhere) & (first_vector + offset(column) < end_vector);
  }
  [[nodiscard]] __device__ __forceinline__ bool stores(int row, int column) const {
    return has(row, column) & ((stored_rows >> row & 1U) != 0);
  }

  [[nodiscard]] __device__ __forceinline__ uint4* address(const StridedTensor& tensor, int row,
                                                          int column) const {
    return PixelVectors<T>(tensor, grid.area).at(pixels[row], first_vector) + offset(column);
  }
  [[nodiscard]] __device__ __forceinline__ uint4 load(const ElementwiseStep& step, int row,
                                                      int column) const {
    const bool is_staged = Stages && step.stage > 0;
    uint4 vector = load_if(address(step.operand, row, column), has(row, column) & !is_staged);
    if constexpr (Stages) load_into_if(vector, staged_at(step.stage - 1, row, column), is_staged);
    return vector;
  }

  [[nodiscard]] __device__ __forceinline__ SharedAddress staged_at(int operand, int row, int column) const {
    return staged + ((operand * Rows + row) * Columns + column) * warp_size * layers::vector_bytes;
  }
  // A thread copies what it will read itself, so it needs no barrier.
  __device__ __forceinline__ void start_staging(const StridedTensor& tensor, int operand) const {
#pragma unroll
    for (int i = 0; i < Rows * Columns; ++i) {
      const int row = i / Columns;
      const int column = i % Columns;
      cp_async(staged_at(operand, row, column), address(tensor, row, column), 0, has(row, column));
    }
  }

  __device__ __forceinline__ void zero_the_padding(Values<T, Rows, Columns>& values) const {
    if (grid.used_channels == static_cast<int>(grid.vectors) * lanes) return;
    const int used = grid.used_channels - static_cast<int>(first_vector) * lanes;
    values.for_each([&](int, int column, layers::Floats<T>& own) {
#pragma unroll
      for (int i = 0; i < lanes; ++i) own.at[i] = offset(column) * lanes + i < used ? own.at[i] : 0;
    });
  }

  __device__ __forceinline__ void store(const StridedTensor& tensor, Values<T, Rows, Columns>& values) const {
    zero_the_padding(values);
    values.for_each([&](int row, int column, const layers::Floats<T>& own) {
      store_if(address(tensor, row, column), layers::pack<T>(own), stores(row, column));
    });
  }

  // These are for the first column of a run. A quantised tensor is padded to whole runs.
  [[nodiscard]] __device__ __forceinline__ Word<sizeof(Bytes)>* bytes_at(const StridedTensor& tensor, int row,
                                                                         int column) const {
    return reinterpret_cast<Word<sizeof(Bytes)>*>(
        PixelVectors<T>(tensor, grid.area).bytes_at(pixels[row], first_vector) + offset(column));
  }
  [[nodiscard]] __device__ __forceinline__ Bytes load_bytes(const StridedTensor& tensor, int row,
                                                            int column) const {
    if constexpr (Run == 1) {
      return {{load_pair_if(bytes_at(tensor, row, column), has(row, column))}};
    } else {
      return bits_as<Bytes>(load_if(bytes_at(tensor, row, column), has(row, column)));
    }
  }

  __device__ __forceinline__ void store_quantized(const StridedTensor& tensor,
                                                  Values<T, Rows, Columns>& values) const {
    zero_the_padding(values);
    const float factor = fast_reciprocal(tensor.levels.scale);
    const auto store_as = [&](auto is_signed) {
      Bytes bytes;
      values.for_each([&](int row, int column, const layers::Floats<T>& own) {
        bytes[column % Run] =
            layers::rounded_to_bytes<decltype(is_signed)::value>(layers::scaled(own, factor));
        const int first = column + 1 - Run;
        if (column % Run == Run - 1)
          store_if(bytes_at(tensor, row, first), bits_as<Word<sizeof(Bytes)>>(bytes), stores(row, first));
      });
    };
    tensor.levels.is_signed ? store_as(std::true_type{}) : store_as(std::false_type{});
  }

  [[nodiscard]] __device__ __forceinline__ unsigned load_mask(const std::uint8_t* mask, int row,
                                                              int column) const {
    return load_byte_if(mask + (pixels[row] * grid.vectors + first_vector) + offset(column),
                        has(row, column));
  }
  __device__ __forceinline__ void store_mask(std::uint8_t* mask, int row, int column, unsigned passed) const {
    store_byte_if(mask + (pixels[row] * grid.vectors + first_vector) + offset(column), passed,
                  stores(row, column));
  }

  // Calls `use` with the places in an operand that may hold only every second row and column.
  template <class Use>
  __device__ __forceinline__ void with_sampling(int sampling, const Use& use) const {
    PixelPlaces places(grid, first_vector, end_vector);
    places.staged = staged;
#pragma unroll
    for (int row = 0; row < Rows; ++row) places.pixels[row] = pixels[row];
    if (sampling > 1) {
#pragma unroll
      for (unsigned& pixel : places.pixels) {
        unsigned image = pixel;
        unsigned y = grid.area.take_from(image);
        const unsigned x = grid.width.take_from(y);
        const bool is_held = (pixel != nowhere) & ((x | y) % 2 == 0);
        // Its own image stride goes with the grid's area.
        pixel = is_held ? image * grid.area.value + y / 2 * ((grid.width.value + 1) / 2) + x / 2 : nowhere;
      }
    }
    use(places);
  }
};

}  // namespace cnnbench::kernels
