// The weight gradient on any card. A block's threads gather each tap's pixels for themselves, which serves
// every window, stride and dilation alike.
#include "kernels/implicit_gemm/gradient_arguments.cuh"
#include "kernels/implicit_gemm/gradient_loops.cuh"
#include "kernels/tile/mbarrier.cuh"

namespace cnnbench::kernels::implicit_gemm {
namespace {

// Eight threads copy a plane's vectors of one pixel. With eight warps, each four take every second plane.
constexpr int copying_threads = chunk_vectors * gradient_stage_pixels;

// Where a vector of the tile's columns lies from a window's corner. One that is dropped lies far below it.
struct alignas(8) Tap {
  int offset;
  short y;
  short x;
};

template <class Loop, int Fragments, int Products>
class GradientBlock {
  static constexpr unsigned lanes = layers::lanes<typename Loop::Type>;

 public:
  __device__ __forceinline__ explicit GradientBlock(const GradientArguments& arguments)
      : arguments_(arguments), task_(arguments.task), layout_(arguments.layout) {}

  __device__ __forceinline__ void run() const {
    fill_table();
    unsigned column_warp = warp_index();
    const unsigned row_warp = arguments_.row_warps.take_from(column_warp);
    const unsigned pipeline = task_.tiling.pipeline;
    Accumulators sums[Fragments][Products] = {};
    // The first rounds only fill the pipeline.
    const unsigned ahead = (pipeline - 1) * gridDim.y;
    Turn slot;
#pragma unroll 1
    for (unsigned arriving = blockIdx.y; arriving < layout_.stages + ahead; arriving += gridDim.y) {
      if (arriving >= ahead) {
        cp_async_wait_for_stage(pipeline);
        __syncthreads();
      }
      if (arriving < layout_.stages) start_copies(arriving, stage_at(slot.index));
      cp_async_commit();
      slot.advance(pipeline);
      if (arriving < ahead) continue;
#pragma unroll 1
      for (unsigned pixel = 0; pixel < task_.tiling.width; pixel += gradient_stage_pixels) {
        const SharedAddress first = stage_at(slot.index) + pixel * Loop::pitch;
        const unsigned bytes = layout_.filter_plane_bytes;
        Loop::multiply(sums, {first, bytes, row_warp * 16 * Fragments / lanes},
                       {first + layout_.filter_planes * bytes, bytes, column_warp * 8 * Products / lanes});
      }
    }
    store_partial_gradient(arguments_, sums);
  }

 private:
  [[nodiscard]] __device__ __forceinline__ SharedAddress stage_at(unsigned slot) const {
    return SharedAddress::of_vector(0) + slot * layout_.stage_bytes;
  }
  [[nodiscard]] __device__ __forceinline__ Tap& tap_of(unsigned vector) const {
    return (stage_at(task_.tiling.pipeline) + vector * sizeof(Tap)).template as<Tap>();
  }

  __device__ __forceinline__ void fill_table() const {
    const Problem& problem = task_.problem;
    const GradientTile tile(arguments_, blockIdx.x);
    for (unsigned vector = threadIdx.x; vector < layout_.input_planes * chunk_vectors; vector += blockDim.x) {
      const GradientColumn column(arguments_, tile.first_column + vector * lanes);
      const unsigned channel = tile.slice * layout_.slice_channels + column.channel;
      const bool exists = vector * lanes < layout_.tile_columns && column.channel < layout_.slice_channels &&
                          channel < problem.channels;
      const int y = column.y * problem.rows.dilation;
      const int x = column.x * problem.columns.dilation;
      tap_of(vector) = {
          static_cast<int>((y * problem.columns.extent + x) * (task_.input_pitch / lanes) + channel / lanes),
          static_cast<short>(exists ? y : -1), static_cast<short>(x)};
    }
    __syncthreads();
  }

  __device__ __forceinline__ void start_copies(unsigned stage, SharedAddress planes) const {
    const Problem& problem = task_.problem;
    const unsigned thread = not_hoisted(threadIdx.x);
    const unsigned first_vector = thread % chunk_vectors + thread / copying_threads * chunk_vectors;
    const unsigned planes_apart = blockDim.x / copying_threads;
    const unsigned bytes_apart = planes_apart * layout_.filter_plane_bytes;
    const GradientTile tile(arguments_, blockIdx.x);
    const unsigned first_filter = tile.slice * layout_.slice_filters + tile.first_filter;
    const unsigned filter_vectors =
        min(static_cast<unsigned>(layout_.tile_filters),
            problem.filters - min(first_filter, static_cast<unsigned>(problem.filters))) /
        lanes;
#pragma unroll 1
    for (unsigned own = thread % copying_threads / chunk_vectors; own < task_.tiling.width;
         own += gradient_stage_pixels) {
      unsigned pixel = stage * task_.tiling.width + own;
      const bool exists = pixel < arguments_.positions;
      const SharedAddress first =
          planes + (own * Loop::pitch + thread % chunk_vectors * layers::vector_bytes +
                    thread / copying_threads * layout_.filter_plane_bytes);
      SharedAddress to = first;
      const unsigned of_filters = pixel * (task_.doutput_pitch / lanes) + first_filter / lanes;
#pragma unroll 2
      for (unsigned vector = first_vector; vector < filter_vectors;
           vector += planes_apart * chunk_vectors, to = to + bytes_apart)
        cp_async(to, task_.doutput, of_filters + vector, exists);

      // In the padding these wrap round, and so lie beyond the image.
      unsigned top = 0;
      unsigned left = 0;
      if (!arguments_.is_pointwise) {
        left = arguments_.column_positions.take_from(pixel) * problem.columns.stride - problem.columns.pad;
        top = arguments_.row_positions.take_from(pixel) * problem.rows.stride - problem.rows.pad;
        pixel = (pixel * problem.rows.extent + top) * problem.columns.extent + left;
      }
      const unsigned corner = pixel * (task_.input_pitch / lanes);
      const unsigned height = exists ? problem.rows.extent : 0;
      to = first + layout_.filter_planes * layout_.filter_plane_bytes;
#pragma unroll 2
      for (unsigned vector = first_vector; vector < layout_.input_planes * chunk_vectors;
           vector += planes_apart * chunk_vectors, to = to + bytes_apart) {
        const Tap tap = load_shared<Tap>(&tap_of(vector));
        cp_async_if(tap.y >= 0, to, task_.input, corner + tap.offset,
                    (top + tap.y < height) & (left + tap.x < problem.columns.extent));
      }
    }
  }

  const GradientArguments& arguments_;
  const GradientTask& task_;
  const GradientLayout& layout_;
};

template <class Loop, MainLoop Kind, int Fragments, int Products>
__global__ void __launch_bounds__(gradient_threads(WarpTile{Kind, Fragments, Products}, target_architecture),
                                  1)
    weight_gradient_kernel(const CNNBENCH_GRID_CONSTANT GradientArguments arguments) {
  if constexpr (target_architecture >= Loop::oldest_architecture)
    GradientBlock<Loop, Fragments, Products>(arguments).run();
}

template <class Loop, const auto& Tiles>
void launch_one_of(const GradientArguments& arguments, cudaStream_t stream) {
  const GradientTask& task = arguments.task;
  with_warp_tile<Tiles>(task.tiling.warp, [&](auto fragments, auto products) {
    launch(weight_gradient_kernel<Loop, Tiles[0].loop, fragments(), products()>,
           dim3(arguments.layout.tiles(), arguments.splits), task.tiling.threads(), task.shared_bytes, stream,
           arguments);
  });
}

}  // namespace

void launch_gradient_with_loads(const GradientArguments& arguments, cudaStream_t stream) {
  with_gradient_loop(arguments.task.problem, arguments.task.tiling.warp, [&](auto loop) {
    using Loop = decltype(loop);
    if constexpr (std::is_same_v<Loop, FmaGradientLoop>) {
      launch_one_of<Loop, fma_gradient_tiles>(arguments, stream);
    } else {
      launch_one_of<Loop, mma_gradient_tiles>(arguments, stream);
    }
  });
}

}  // namespace cnnbench::kernels::implicit_gemm
