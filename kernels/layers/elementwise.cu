#include "kernels/layers/elementwise.h"
#include "kernels/layers/strided.cuh"
#include "kernels/steps/apply.cuh"
#include "kernels/tile/dependent_launch.cuh"
#include "kernels/tile/divisor.h"

namespace cnnbench::kernels::layers {
namespace {

// A thread takes the same vector of channels from this many pixels, so that its loads overlap.
constexpr int thread_pixels = 4;

struct Grid {
  Divisor vectors;  // of a pixel
  Divisor width;
  Divisor height;
  unsigned pixels;
  unsigned pixels_apart;  // from one of a thread's pixels to its next
};

template <class T, bool MayHaveLevels>
class PassPlaces {
 public:
  // A block's threads cover `pixels_apart` whole pixels, or a part of one.
  __device__ __forceinline__ PassPlaces(const Elementwise& task, const Grid& grid)
      : task_(task), grid_(grid) {
    unsigned pixel = threadIdx.x + blockIdx.y * block_threads;
    vector_ = static_cast<int>(grid.vectors.take_from(pixel));
    const unsigned block = task.backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
    first_ = pixel < grid.pixels_apart ? block * thread_pixels * grid.pixels_apart + pixel : grid.pixels;
#pragma unroll
    for (int row = 0; row < thread_pixels; ++row) {
      pixels_[row].image = place(row);
      pixels_[row].x = grid.width.take_from(pixels_[row].image);
      pixels_[row].y = grid.height.take_from(pixels_[row].image);
    }
  }

  [[nodiscard]] __device__ __forceinline__ bool has(int row) const {
    return first_ + row * grid_.pixels_apart < grid_.pixels;
  }
  [[nodiscard]] __device__ __forceinline__ int vector(int /*column*/) const { return vector_; }
  [[nodiscard]] __device__ __forceinline__ unsigned load_mask(const std::uint8_t* mask, int row,
                                                              int /*column*/) const {
    return mask[mask_index(row)];
  }
  __device__ __forceinline__ void store_mask(std::uint8_t* mask, int row, int /*column*/,
                                             std::uint8_t passed) const {
    if (has(row)) mask[mask_index(row)] = passed;
  }

  [[nodiscard]] __device__ __forceinline__ uint4 load(const StridedTensor& tensor, const Pixel& pixel) const {
    return load_vector<T, MayHaveLevels>(tensor, pixel, vector_ * lanes<T>, task_.channels);
  }
  [[nodiscard]] __device__ __forceinline__ uint4 load_input(int row) const {
    return load(task_.input, pixels_[row]);
  }
  [[nodiscard]] __device__ __forceinline__ uint4 load(const ElementwiseStep& step, int row,
                                                      int /*column*/) const {
    Pixel pixel = pixels_[row];
    if (const unsigned stride = step.sampling; stride > 1) {
      if (pixel.y % stride != 0 || pixel.x % stride != 0) return {};
      pixel = {pixel.image, pixel.y / stride, pixel.x / stride};
    }
    return load(step.operand, pixel);
  }

  __device__ __forceinline__ void store(const StridedTensor& tensor,
                                        Values<T, thread_pixels, 1>& values) const {
    const unsigned first_image = tensor.is_outputs ? task_.cursor->first_image : 0;
    values.for_each([&](int row, int /*column*/, const Floats<T>& vector) {
      const Pixel pixel{first_image + pixels_[row].image, pixels_[row].y, pixels_[row].x};
      store_vector<T, MayHaveLevels>(tensor, pixel, vector_ * lanes<T>, task_.channels, vector, has(row));
    });
  }

 private:
  // A row beyond the end repeats the first pixel, so that no load needs a condition.
  [[nodiscard]] __device__ __forceinline__ unsigned place(int row) const {
    return has(row) ? first_ + row * grid_.pixels_apart : 0;
  }

  [[nodiscard]] __device__ __forceinline__ std::int64_t mask_index(int row) const {
    return std::int64_t{place(row)} * grid_.vectors.value + vector_;
  }

  const Elementwise& task_;
  const Grid& grid_;
  int vector_;
  unsigned first_;
  Pixel pixels_[thread_pixels];
};

template <class T, Repertoire Kinds, bool MayHaveLevels = false>
__global__ void __launch_bounds__(block_threads, Kinds == Repertoire::pass ? 1 : 3)
    elementwise_kernel(const CNNBENCH_GRID_CONSTANT Elementwise task, const Grid grid) {
  follow_earlier_kernels();
  const PassPlaces<T, MayHaveLevels> places(task, grid);
  uint4 inputs[thread_pixels];
#pragma unroll
  for (int row = 0; row < thread_pixels; ++row) inputs[row] = places.load_input(row);
  Values<T, thread_pixels, 1> values;
  values.for_each([&](int row, int, Floats<T>& vector) { vector = unpack<T>(inputs[row]); });
  apply_steps<Kinds>(task.steps, values, places);
}

}  // namespace

void elementwise(const Elementwise& task, cudaStream_t stream) {
  const unsigned vectors = divide_up(task.channels, vector_lanes(task.element));
  const Grid grid{Divisor(vectors), Divisor(task.width), Divisor(task.height),
                  static_cast<unsigned>(task.images * task.height * task.width),
                  std::max(block_threads / vectors, 1U)};
  const dim3 blocks(divide_up(grid.pixels, thread_pixels * grid.pixels_apart),
                    divide_up<unsigned>(vectors, block_threads));
  std::size_t shared_bytes = 0;
  for (const ElementwiseStep& step : task.steps) {
    if (step.kind == StepKind::store) shared_bytes = std::max(shared_bytes, bytes_to_store(step.operand));
  }
  // The common steps need fewer registers, which leaves room for more threads.
  const bool common = task.steps.are_in(Repertoire::common);
  if (task.input.levels.exist() ||
      std::any_of(task.steps.begin(), task.steps.end(),
                  [](const ElementwiseStep& step) { return step.operand.levels.exist(); })) {
    return launch_early(common ? elementwise_kernel<__half, Repertoire::common, true>
                               : elementwise_kernel<__half, Repertoire::pass, true>,
                        blocks, block_threads, shared_bytes, stream, task, grid);
  }
  with_type(task.element, [&](auto type) {
    using T = decltype(type);
    launch_early(common ? elementwise_kernel<T, Repertoire::common> : elementwise_kernel<T, Repertoire::pass>,
                 blocks, block_threads, shared_bytes, stream, task, grid);
  });
}

}  // namespace cnnbench::kernels::layers
