#include "kernels/conv/toeplitz_planes.cuh"
#include "kernels/steps/apply.cuh"
#include "kernels/steps/pixel_vectors.cuh"
#include "kernels/tile/dependent_launch.cuh"
#include "kernels/tile/mma.cuh"
#include "kernels/tile/shared.cuh"

namespace cnnbench::kernels::conv {
namespace {

constexpr int threads = Toeplitz::block.threads;
constexpr int side = Toeplitz::side;
constexpr int most_rows = Toeplitz::most_rows;
constexpr int warp_channels = Toeplitz::slice_channels / (threads / warp_size);
constexpr int diagonals = 16;

// A lane's part of B depends only on its diagonal: 2 * member - group, counted from -7.
template <class T>
__global__ void pack_toeplitz_kernel(implicit_gemm::Problem problem, const T* weights, Array<T, 4>* packed) {
  const int channel = static_cast<int>(blockIdx.x);
  const int y = static_cast<int>(threadIdx.x) / diagonals;
  const int taps = problem.rows.size * problem.columns.size;
  Array<T, 4> terms;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int distance = static_cast<int>(threadIdx.x) % diagonals - 7 + i % 2 + i / 2 * 8;
    const int x = distance / problem.columns.dilation;
    const bool exists = channel < problem.channels && y < problem.rows.size && distance >= 0 &&
                        distance % problem.columns.dilation == 0 && x < problem.columns.size;
    const int tap = y * problem.columns.size + x;
    terms[i] = exists ? weights[channel * taps + (problem.is_data_gradient ? taps - 1 - tap : tap)]
                      : static_cast<T>(0.0F);
  }
  packed[channel * most_rows * diagonals + threadIdx.x] = terms;
}

// Shared memory holds a plane for each channel, and then the sums on their way back to NHWC.
template <class T>
class ToeplitzTile {
 public:
  using Weights = uint2[warp_channels][most_rows];

  __device__ __forceinline__ ToeplitzTile(const Toeplitz& task, const ToeplitzGrid& grid, unsigned tile)
      : task_(task),
        grid_(grid),
        corner_(TileCorner::of(grid, task.backwards ? grid.tiles - 1 - tile : tile)),
        thread_(not_hoisted(threadIdx.x)) {}

  __device__ __forceinline__ void load_planes() const {
    PatchPlanes<threads> planes;
    planes.load(task_, corner_, thread_);
    __syncthreads();  // the last tile's sums have been read
    planes.store(task_, thread_);
    __syncthreads();
  }

  // For each channel, the left and the right half of the tile share the middle of three blocks of columns.
  __device__ __forceinline__ void multiply(const Weights& weights) const {
    const unsigned warp = thread_ / warp_size;
    const unsigned lane = thread_ % warp_size;
    Accumulators sums[warp_channels][2] = {};
#pragma unroll
    for (int y = 0; y < most_rows; ++y) {
      if (y >= task_.problem.rows.size) break;
      const unsigned row = (y * task_.problem.rows.dilation + lane % 16) * plane_row_bytes;
#pragma unroll
      for (int first = 0; first < warp_channels; first += 2) {
        const unsigned in_vector = warp % 2 * warp_channels + first;
        const uint4 last = ldmatrix(plane(warp / 2, in_vector + lane / 16) + (row + 32));
#pragma unroll
        for (int i = 0; i < 2; ++i) {
          const uint4 left = ldmatrix(plane(warp / 2, in_vector + i) + (row + lane / 16 * 16));
          const uint2 b = weights[first + i][y];
          mma<T>(sums[first + i][0], left, b.x, b.y);
          mma<T>(sums[first + i][1],
                 make_uint4(left.z, left.w, i == 0 ? last.x : last.z, i == 0 ? last.y : last.w), b.x, b.y);
        }
      }
    }
    __syncthreads();
#pragma unroll
    for (int part = 0; part < 4; ++part) {
      layers::Floats<T> two_pixels;
#pragma unroll
      for (int i = 0; i < layers::lanes<T>; ++i)
        two_pixels.at[i] = sums[i % warp_channels][part % 2][part / 2 * 2 + i / warp_channels];
      *sums_of(warp, part / 2 * 8 + lane / 4, part % 2 * 8 + lane % 4 * 2) = layers::pack<T>(two_pixels);
    }
    __syncthreads();
  }

  __device__ __forceinline__ void finish() const {
    Values<T, thread_pixels, 1> values;
    values.for_each([&](int row, int /*column*/, layers::Floats<T>& vector) {
      const auto part = [&](unsigned i) {
        return sums_of(thread_ % slice_vectors * 2 + i, y_of(row), x()).template as<uint2>();
      };
      vector = layers::unpack<T>(bits_as<uint4>(Array<uint2, 2>{{part(0), part(1)}}));
    });
    if (has_channels()) apply_steps<Repertoire::common>(task_.epilogue, values, *this);
  }

  // These three are the `Places` of kernels/steps/apply.cuh.
  [[nodiscard]] __device__ __forceinline__ int vector(int /*column*/) const {
    return static_cast<int>(own_vector());
  }

  [[nodiscard]] __device__ __forceinline__ uint4 load(const ElementwiseStep& step, int row,
                                                      int /*column*/) const {
    return load_if(address(step.operand, row), has(row));
  }

  template <class All>
  __device__ __forceinline__ void store(const StridedTensor& tensor, All& values) const {
    values.for_each([&](int row, int /*column*/, layers::Floats<T>& own) {
      layers::keep_lanes(own, task_.used_channels - vector(0) * layers::lanes<T>);
      store_if(address(tensor, row), layers::pack<T>(own), has(row));
    });
  }

 private:
  static constexpr int thread_pixels = side * side * slice_vectors / threads;

  __device__ __forceinline__ static SharedAddress plane(unsigned vector, unsigned in_vector) {
    return PatchPlanes<threads>::plane(SharedAddress::of_vector(0), vector, in_vector);
  }
  // This order keeps a warp's accesses in different banks.
  __device__ __forceinline__ static SharedAddress sums_of(unsigned warp, unsigned y, unsigned x) {
    constexpr unsigned row_bytes = 192;
    return SharedAddress::of_vector(0) + (warp * (side * row_bytes + 16) + y * row_bytes + x * 8);
  }

  [[nodiscard]] __device__ __forceinline__ unsigned own_vector() const {
    return blockIdx.x * slice_vectors + thread_ % slice_vectors;
  }
  [[nodiscard]] __device__ __forceinline__ bool has_channels() const {
    return own_vector() * layers::lanes<T> < task_.problem.channels;
  }
  [[nodiscard]] __device__ __forceinline__ unsigned x() const { return thread_ / slice_vectors % side; }
  [[nodiscard]] __device__ __forceinline__ unsigned y_of(int row) const {
    return thread_ / slice_vectors / side + row * (side / thread_pixels);
  }
  [[nodiscard]] __device__ __forceinline__ bool has(int row) const {
    return (corner_.top + y_of(row) < task_.problem.rows.positions) &
           (corner_.left + x() < task_.problem.columns.positions);
  }
  [[nodiscard]] __device__ __forceinline__ uint4* address(const StridedTensor& tensor, int row) const {
    const unsigned pixel = corner_.image * grid_.area.value +
                           (corner_.top + y_of(row)) * task_.problem.columns.positions + corner_.left + x();
    return PixelVectors<T>(tensor, grid_.area).at(pixel, own_vector(), corner_.image);
  }

  const Toeplitz& task_;
  const ToeplitzGrid& grid_;
  TileCorner corner_;
  unsigned thread_;
};

template <class T>
__global__ void __launch_bounds__(threads, target_architecture >= ampere ? 2 : 1)
    toeplitz_kernel(const CNNBENCH_GRID_CONSTANT Toeplitz task, const ToeplitzGrid grid) {
  if constexpr (target_architecture >= ampere) {
    const uint2* packed = static_cast<const uint2*>(task.packed_weights) +
                          blockIdx.x * Toeplitz::slice_channels * most_rows * diagonals;
    prefetch(packed, Toeplitz::slice_channels * most_rows * diagonals * sizeof(uint2));
    wait_for_earlier_kernels();
    typename ToeplitzTile<T>::Weights weights;
#pragma unroll
    for (int i = 0; i < warp_channels * most_rows; ++i)
      weights[i / most_rows][i % most_rows] =
          packed[(warp_index() * warp_channels * most_rows + i) * diagonals + 2 * group_member() -
                 lane_group() + 7];
#pragma unroll 1
    for (unsigned index = blockIdx.y; index < grid.tiles; index += gridDim.y) {
      const ToeplitzTile<T> tile(task, grid, index);
      tile.load_planes();
      tile.multiply(weights);
      if (index + gridDim.y >= grid.tiles) let_next_kernel_start();
      tile.finish();
    }
  }
}

}  // namespace

void pack_toeplitz(const Toeplitz& task, const void* weights, cudaStream_t stream) {
  const auto pack = [&](auto type) {
    using T = decltype(type);
    launch(pack_toeplitz_kernel<T>, task.slices() * Toeplitz::slice_channels, most_rows * diagonals, 0,
           stream, task.problem, static_cast<const T*>(weights),
           static_cast<Array<T, 4>*>(task.packed_weights));
  };
  task.problem.element == Element::f16 ? pack(__half{}) : pack(__nv_bfloat16{});
}

void toeplitz(const Toeplitz& task, cudaStream_t stream) {
  launch_early(
      task.problem.element == Element::f16 ? toeplitz_kernel<__half> : toeplitz_kernel<__nv_bfloat16>,
      dim3(task.slices(), std::min(task.blocks, task.tiles())), threads, task.shared_bytes, stream, task,
      ToeplitzGrid(task));
}

}  // namespace cnnbench::kernels::conv
