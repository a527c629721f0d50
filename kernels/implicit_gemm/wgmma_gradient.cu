// The weight gradient on Hopper. wgmma transposes both operands where TMA has left them. A warpgroup takes a
// row of the window as one wide product, whose boxes of channels lie a pixel apart in the patch.
#include "kernels/implicit_gemm/gradient_arguments.cuh"
#include "kernels/implicit_gemm/tma_boxes.cuh"
#include "kernels/tile/wgmma.cuh"

namespace cnnbench::kernels::implicit_gemm {
namespace {

constexpr unsigned filter_row_bytes = chunk_vectors * layers::vector_bytes;

// A distance in each operand.
struct Distances {
  unsigned filters;
  unsigned input;
};

struct TmaGradientArguments : GradientArguments {
  Divisor stages_across;
  Divisor stages_down;
  unsigned copied_bytes;  // of a stage
  unsigned box_distance;
  unsigned row_distance;  // from one warpgroup's row of the window to the next's
  // A product takes two runs of eight pixels. These are the bytes between the two, and the vectors to each
  // product's first.
  Distances between_runs{};
  Distances products[most_gradient_stage_pixels / gradient_stage_pixels] = {};
  TmaArguments::Corner corners[most_planes] = {};

  explicit TmaGradientArguments(const GradientArguments& common)
      : GradientArguments(common), stages_across(layout.stages_across), stages_down(layout.stages_down) {
    const Problem& problem = task.problem;
    const GradientTiling& tiling = task.tiling;
    const unsigned pixel_bytes = 2 * tiling.box_channels;
    copied_bytes =
        layout.filter_planes * layout.filter_plane_bytes +
        layout.input_planes * layout.patch_width * layout.patch_height * tiling.images * pixel_bytes;
    box_distance = layout.box_distance(problem, tiling);
    row_distance = layout.shares_patch ? problem.rows.dilation * layout.patch_width * pixel_bytes
                                       : problem.columns.size * layout.input_plane_bytes;
    for (int plane = 0; plane < layout.input_planes; ++plane) {
      const int tap = problem.taps() > 1 ? plane : 0;
      corners[plane] = {(plane - tap) * tiling.box_channels,
                        tap % problem.columns.size * problem.columns.dilation - problem.columns.pad,
                        tap / problem.columns.size * problem.rows.dilation - problem.rows.pad};
    }
    const auto distances = [&](int run, int y, int image) {
      return Distances{((image * tiling.height + y) * tiling.width + 8 * run) * filter_row_bytes,
                       ((image * layout.patch_height + y) * layout.patch_width + 8 * run) * pixel_bytes};
    };
    // The two runs lie along the first axis that has an even number.
    const int across = tiling.width / 8 % 2 == 0 ? 2 : 1;
    const int down = across == 1 && tiling.height % 2 == 0 ? 2 : 1;
    const int deep = 2 / (across * down);
    between_runs = distances(across - 1, down - 1, deep - 1);
    Distances* next = products;
    for (int image = 0; image < tiling.images; image += deep) {
      for (int y = 0; y < tiling.height; y += down) {
        for (int run = 0; run < tiling.width / 8; run += across) {
          const Distances bytes = distances(run, y, image);
          *next++ = {bytes.filters / layers::vector_bytes, bytes.input / layers::vector_bytes};
        }
      }
    }
  }
};

struct GradientMaps {
  TensorMap doutput;
  TensorMap input;
};

template <class T, int Products>
class TmaGradientBlock {
 public:
  __device__ __forceinline__ explicit TmaGradientBlock(const TmaGradientArguments& arguments)
      : arguments_(arguments),
        tiling_(arguments.task.tiling),
        layout_(arguments.layout),
        memory_(aligned_for_tma()) {}

  __device__ __forceinline__ void run(const GradientMaps& maps) const {
    const unsigned warp = __shfl_sync(whole_warp, warp_index(), 0);
    const unsigned warps = blockDim.x / warp_size - 1;
    if (threadIdx.x < tiling_.pipeline) {
      filled(threadIdx.x).init(1);
      emptied(threadIdx.x).init(warps);
    }
    __syncthreads();
    if (warp < warps) {
      multiply(warp);
    } else if (lane_index() == 0) {
      copy(maps);
    }
  }

 private:
  [[nodiscard]] __device__ __forceinline__ SharedAddress stage_at(unsigned slot) const {
    return memory_ + slot * layout_.stage_bytes;
  }
  [[nodiscard]] __device__ __forceinline__ Mbarrier filled(unsigned slot) const {
    return {stage_at(tiling_.pipeline) + 2 * slot * Mbarrier::bytes};
  }
  [[nodiscard]] __device__ __forceinline__ Mbarrier emptied(unsigned slot) const {
    return {filled(slot).place + Mbarrier::bytes};
  }

  __device__ __forceinline__ void copy(const GradientMaps& maps) const {
    const Problem& problem = arguments_.task.problem;
    fence_proxy_async();
    const GradientTile tile(arguments_, blockIdx.x);
    const GradientColumn column(arguments_, tile.first_column);
    const int filter = tile.slice * layout_.slice_filters + tile.first_filter;
    const int channel = tile.slice * layout_.slice_channels + column.channel;
    Turn slot{0, 1};
#pragma unroll 1
    for (unsigned stage = blockIdx.y; stage < layout_.stages;
         stage += gridDim.y, slot.advance(tiling_.pipeline)) {
      unsigned image = stage;
      const int x = arguments_.stages_across.take_from(image) * tiling_.width;
      const int y = arguments_.stages_down.take_from(image) * tiling_.height;
      image *= tiling_.images;
      const Mbarrier arrival = filled(slot.index);
      emptied(slot.index).wait(slot.parity);
      arrival.arrive_and_expect(arguments_.copied_bytes);
      SharedAddress to = stage_at(slot.index);
#pragma unroll 1
      for (int plane = 0; plane < layout_.input_planes; ++plane, to = to + layout_.input_plane_bytes) {
        const TmaArguments::Corner& corner = arguments_.corners[plane];
        copy_box(to, maps.input, channel + corner.channel, x * problem.columns.stride + corner.x,
                 y * problem.rows.stride + column.y * problem.rows.dilation + corner.y, image, arrival);
      }
#pragma unroll 1
      for (int plane = 0; plane < layout_.filter_planes; ++plane, to = to + layout_.filter_plane_bytes)
        copy_box(to, maps.doutput, filter + 64 * plane, x, y, image, arrival);
    }
  }

  __device__ __forceinline__ void multiply(unsigned warp) const {
    const unsigned row_warp = arguments_.row_warps.take_from(warp);
    const auto filters =
        MatrixDescriptor::of_transposed(memory_ + (layout_.input_planes * layout_.input_plane_bytes +
                                                   row_warp / group_warps * layout_.filter_plane_bytes),
                                        filter_row_bytes, 0, arguments_.between_runs.filters);
    const auto input =
        MatrixDescriptor::of_transposed(memory_ + warp * arguments_.row_distance, 2 * tiling_.box_channels,
                                        arguments_.box_distance, arguments_.between_runs.input);
    const int products = tiling_.width * tiling_.height * tiling_.images / gradient_stage_pixels;
    Accumulators sums[1][Products] = {};
    pin(sums);
    Turn slot;
    unsigned last_slot = 0;
#pragma unroll 1
    for (unsigned stage = blockIdx.y; stage < layout_.stages;
         stage += gridDim.y, slot.advance(tiling_.pipeline)) {
      const unsigned first = slot.index * (layout_.stage_bytes / 16U);
      filled(slot.index).wait(slot.parity);
      int index = 0;
      const auto start_some = [&](auto count) {
        wgmma_fence();
#pragma unroll
        for (int i = 0; i < decltype(count)::value; ++i, ++index) {
          const Distances& own = arguments_.products[index];
          wgmma<T, true>(sums[0], filters + (first + own.filters), input + (first + own.input));
        }
        wgmma_commit();
      };
      // The last stage's slot is freed once this one's first product is under way.
      start_some(std::integral_constant<int, 1>{});
      wgmma_wait<1>();
      if (stage != blockIdx.y && lane_index() == 0) emptied(last_slot).arrive();
#pragma unroll 1
      while (index + 3 <= products) start_some(std::integral_constant<int, 3>{});
#pragma unroll 1
      while (index < products) start_some(std::integral_constant<int, 1>{});
      last_slot = slot.index;
    }
    wgmma_wait();
    pin(sums);
    store_partial_gradient(arguments_, sums);
  }

  const TmaGradientArguments& arguments_;
  const GradientTiling& tiling_;
  const GradientLayout& layout_;
  SharedAddress memory_;
};

template <class T, int Products>
__global__ void __launch_bounds__(gradient_threads(WarpTile{MainLoop::wgmma, 1, Products}, hopper), 1)
    tma_gradient_kernel(const CNNBENCH_GRID_CONSTANT GradientMaps maps,
                        const CNNBENCH_GRID_CONSTANT TmaGradientArguments arguments) {
  if constexpr (is_built_for_wgmma) TmaGradientBlock<T, Products>(arguments).run(maps);
}

}  // namespace

void launch_gradient_with_tma(const GradientArguments& common, cudaStream_t stream) {
  const TmaGradientArguments arguments(common);
  const GradientTask& task = arguments.task;
  const Problem& problem = task.problem;
  const GradientTiling& tiling = task.tiling;
  const GradientLayout& layout = arguments.layout;
  const Axis& rows = problem.rows;
  const Axis& columns = problem.columns;
  const GradientMaps maps{
      tensor_map(boxes_of(
          problem, {task.doutput, task.doutput_pitch, problem.filters, columns.positions, rows.positions},
          {64, tiling.width, tiling.height, tiling.images}, false)),
      tensor_map(
          boxes_of(problem, {task.input, task.input_pitch, problem.channels, columns.extent, rows.extent},
                   {tiling.box_channels, layout.patch_width, layout.patch_height, tiling.images}, true))};
  with_warp_tile<wgmma_gradient_tiles>(tiling.warp, [&](auto /*fragments*/, auto products) {
    launch(problem.element == Element::f16 ? tma_gradient_kernel<__half, products()>
                                           : tma_gradient_kernel<__nv_bfloat16, products()>,
           dim3(layout.tiles(), arguments.splits), tiling.threads(), task.shared_bytes, stream, maps,
           arguments);
  });
}

}  // namespace cnnbench::kernels::implicit_gemm
