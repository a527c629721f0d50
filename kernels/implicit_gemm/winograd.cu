// In each of these passes a thread takes one vector of channels of one tile.
#include "kernels/implicit_gemm/packing.cuh"
#include "kernels/implicit_gemm/winograd_matrices.cuh"
#include "kernels/layers/sweep.cuh"
#include "kernels/steps/pixel_places.cuh"
#include "kernels/tile/warp.cuh"

namespace cnnbench::kernels::implicit_gemm {
namespace {

using winograd::Vector;

constexpr int groups = winograd_points * winograd_points;
// A thread holds a whole tile, and small blocks keep one's loads beside another's stores.
constexpr int tile_threads = 128;

// A tensor of pixels, cut into tiles, beside its transform.
struct Tiles {
  PixelGrid grid;
  unsigned height;
  int top;  // of the first tile
  int left;
  unsigned count;
  Divisor across;
  Divisor down;
  Divisor vectors;
  uint4* transformed;
  bool backwards;
  unsigned first_image;  // of the tensor of pixels, at which the transform starts

  Tiles(const Problem& products, const PixelGrid& its_grid, int pad_above, int pad_left,
        void* its_transformed, bool is_backwards, int its_first_image = 0)
      : grid(its_grid),
        height(grid.area.value / grid.width.value),
        top(-pad_above),
        left(-pad_left),
        count(products.positions()),
        across(products.columns.positions),
        down(products.rows.positions),
        vectors(grid.vectors),
        transformed(static_cast<uint4*>(its_transformed)),
        backwards(is_backwards),
        first_image(its_first_image) {}
};

class Tile {
 public:
  __device__ __forceinline__ Tile(const Tiles& tiles, unsigned index, unsigned vector)
      : tiles_(tiles), image_(tiles.backwards ? tiles.count - 1 - index : index) {
    transformed_ = tiles.transformed + (std::int64_t{image_} * groups * tiles.grid.vectors + vector);
    left_ = tiles.across.take_from(image_) * winograd_side + tiles.left;
    top_ = tiles.down.take_from(image_) * winograd_side + tiles.top;
    image_ += tiles.first_image;
  }

  // Or nowhere.
  [[nodiscard]] __device__ __forceinline__ unsigned pixel(int y, int x) const {
    const unsigned width = tiles_.grid.width.value;
    return (top_ + y < tiles_.height) & (left_ + x < width)
               ? (image_ * tiles_.height + top_ + y) * width + left_ + x
               : ~0U;
  }
  [[nodiscard]] __device__ __forceinline__ uint4& transformed(int y, int x) const {
    return transformed_[(y * winograd_points + x) * tiles_.grid.vectors];
  }

 private:
  const Tiles& tiles_;
  unsigned image_;
  unsigned top_;  // these two wrap round in the padding
  unsigned left_;
  uint4* transformed_;
};

struct Source {
  const void* data;
  int pitch;
  FusedSteps steps;
};

template <class Of>
__global__ void __launch_bounds__(tile_threads, 2)
    transform_tiles_kernel(const CNNBENCH_GRID_CONSTANT Tiles tiles,
                           const CNNBENCH_GRID_CONSTANT Source source) {
  constexpr int side = Of::matrix().columns;
  follow_earlier_kernels();
  unsigned index = blockIdx.x * tile_threads + threadIdx.x;
  const unsigned vector = tiles.vectors.take_from(index);
  if (index >= tiles.count) return;
  const Tile tile(tiles, index, vector);
  Values<float, side, 1> rows[side];
#pragma unroll
  for (int i = 0; i < side * side; ++i) {
    const unsigned pixel = tile.pixel(i / side, i % side);
    rows[i / side].at[i % side][0] = layers::unpack<float>(load_if(
        static_cast<const uint4*>(source.data) + (pixel * (source.pitch / 4U) + vector), pixel != ~0U));
  }
  // The rows move up through one copy of the steps' code.
#pragma unroll 1
  for (int y = 0; std::is_same_v<Of, winograd::OfInput> && y < side && source.steps.count > 0; ++y) {
    PixelPlaces<float, side, 1> places(tiles.grid, vector, vector + 1);
#pragma unroll
    for (int x = 0; x < side; ++x) places.pixels[x] = tile.pixel(y, x);
    places.stored_rows = static_cast<unsigned>(y + tiles.top) < winograd_side ? 0xFU << -tiles.left : 0U;
    Values<float, side, 1> row = rows[0];
    apply_steps<Repertoire::prologue>(source.steps, row, places);
    places.zero_the_padding(row);
#pragma unroll
    for (int i = 1; i < side; ++i) rows[i - 1] = rows[i];
    row.for_each(
        [&](int x, int, const Vector& own) { rows[side - 1].at[x][0] = places.has(x, 0) ? own : Vector{}; });
  }
  winograd::transform<Of>(
      [&](int y) { return [&, y](int x) { return rows[y].at[x][0]; }; },
      [&](int y, int x, const Vector& value) { tile.transformed(y, x) = layers::pack<float>(value); });
}

struct OutputPlaces : PixelPlaces<float, winograd_side * winograd_side, 1> {
  using PixelPlaces::PixelPlaces;
  mutable Vector sums{};
  mutable Vector moments{};

  __device__ __forceinline__ void add_sums(int /*column*/, const Vector& first, const Vector& second) const {
    layers::add_to(sums, first);
    layers::add_to(moments, second);
  }
};

struct Results {
  const float* bias;
  void* partial_sums;
  FusedSteps steps;
};

__global__ void __launch_bounds__(layers::block_threads, 1)
    output_tiles_kernel(const CNNBENCH_GRID_CONSTANT Tiles tiles,
                        const CNNBENCH_GRID_CONSTANT Results results) {
  follow_earlier_kernels();
  const unsigned vector = layers::sweep_column();
  OutputPlaces places(tiles.grid, vector, vector + 1);
#pragma unroll 1
  for (unsigned index = blockIdx.y * blockDim.y + threadIdx.y;
       index < tiles.count && vector < tiles.grid.vectors; index += gridDim.y * blockDim.y) {
    const Tile tile(tiles, index, vector);
    const Vector bias = layers::load_floats<float>(results.bias, vector);
    Values<float, winograd_side * winograd_side, 1> values;
    winograd::transform<winograd::Transposed<winograd::OfOutput>>(
        [&](int y) {
          Array<uint4, winograd_points> row;
#pragma unroll
          for (int x = 0; x < winograd_points; ++x) row[x] = layers::load_once(&tile.transformed(y, x), 0);
          return [row](int x) { return layers::unpack<float>(row[x]); };
        },
        [&](int y, int x, Vector value) {
          layers::add_to(value, bias);
          values.at[y * winograd_side + x][0] = value;
        });
#pragma unroll 1
    for (int step = 0; step < results.steps.count; ++step) {
#pragma unroll
      for (int i = 0; i < winograd_side * winograd_side; ++i)
        places.pixels[i] = not_hoisted(tile.pixel(i / winograd_side, i % winograd_side));
      apply_step<Repertoire::epilogue>(results.steps.at[step], values, places);
    }
  }
  if (results.partial_sums != nullptr)
    layers::store_block_sums(places.sums, places.moments, 4 * tiles.grid.vectors,
                             static_cast<float2*>(results.partial_sums));
}

// A thread takes one place of the first group's packed weights, and fills it in every group.
__global__ void __launch_bounds__(tile_threads)
    pack_winograd_kernel(const Packing packing, const Problem problem, const float* weights, uint4* packed,
                         unsigned vectors) {
  packing.clear_counters(packed + std::int64_t{groups} * vectors);
  const unsigned index = blockIdx.x * tile_threads + threadIdx.x;
  if (index >= vectors) return;
  Vector window[9];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const PackedWeight weight = packing.at<4>(index, i);
#pragma unroll
    for (int tap = 0; tap < 9; ++tap) {
      const int held = problem.is_data_gradient
                           ? (weight.channel * 9 + 8 - tap) * problem.filters + weight.filter
                           : (weight.filter * 9 + tap) * problem.channels + weight.channel;
      window[tap].at[i] = load_float_if(weights + held, weight.exists);
    }
  }
  winograd::transform<winograd::OfWeights>([&](int y) { return [&, y](int x) { return window[3 * y + x]; }; },
                                           [&](int y, int x, const Vector& value) {
                                             packed[std::int64_t{y * winograd_points + x} * vectors + index] =
                                                 layers::pack<float>(value);
                                           });
}

__global__ void __launch_bounds__(tile_threads)
    output_weights_kernel(const uint4* transformed, Divisor channel_vectors, unsigned vectors,
                          float* dweights) {
  const unsigned index = blockIdx.x * tile_threads + threadIdx.x;
  if (index >= vectors) return;
  unsigned filter = index;
  const unsigned vector = channel_vectors.take_from(filter);
  winograd::transform<winograd::Transposed<winograd::OfWeights>>(
      [&](int y) {
        return [&, y](int x) {
          return layers::unpack<float>(
              load_global<uint4>(transformed + (std::int64_t{y * winograd_points + x} * vectors + index)));
        };
      },
      [&](int y, int x, const Vector& value) {
        layers::store<float>(dweights, (filter * 9 + 3 * y + x) * channel_vectors.value + vector, value);
      });
}

template <class Of>
void transform_tiles(const Tiles& tiles, const Source& source, cudaStream_t stream) {
  launch_early(transform_tiles_kernel<Of>,
               divide_up<unsigned>(tiles.count * tiles.grid.vectors, tile_threads), tile_threads, 0, stream,
               tiles, source);
}

// Each of the three launches starts at the end where the one before it stopped.
int convolve_images(const Task& task, int first_image, int images, cudaStream_t stream) {
  Problem products = winograd_products(task.problem);
  products.images = images;
  const WinogradWorkspace places(products, false);
  auto* workspace = static_cast<char*>(task.workspace);
  transform_tiles<winograd::OfInput>({products, input_grid(task), task.problem.rows.pad,
                                      task.problem.columns.pad, workspace, task.backwards, first_image},
                                     {task.input, task.input_pitch, task.prologue}, stream);

  Task multiply{products,          task.tiling,       task.shared_bytes, workspace,
                products.channels, products.channels, products.filters};
  multiply.packed_weights = task.packed_weights;
  multiply.workspace = workspace + places.rest;
  multiply.has_constant_weights = task.has_constant_weights;
  multiply.backwards = !task.backwards;
  multiply.epilogue.count = 1;
  multiply.epilogue.at[0].kind = StepKind::store;
  StridedTensor& result = multiply.epilogue.at[0].operand;
  result.data = workspace + places.output;
  result.pixel_stride = products.filters;
  result.image_stride = std::int64_t{products.filters} * products.rows.positions * products.columns.positions;
  convolve(multiply, stream);

  const layers::SweepShape shape =
      layers::sweep_shape({Element::f32, products.positions(), task.problem.filters}, 1,
                          task.problem.has_sums ? layers::summing_blocks : 1 << 30);
  launch_early(output_tiles_kernel, dim3(shape.tiles, shape.chunks), dim3(shape.width, shape.height),
               task.problem.has_sums ? layers::block_sum_bytes<float> : 0, stream,
               Tiles(products, result_grid(task), 0, 0, result.data, task.backwards, first_image),
               Results{task.bias, task.partial_sums, task.epilogue});
  return shape.chunks;
}

}  // namespace

void pack_winograd_weights(const Task& task, const void* weights, cudaStream_t stream) {
  const Packing packing(winograd_products(task.problem), task.tiling);
  const unsigned vectors = packing.vectors() / groups;
  launch(pack_winograd_kernel, divide_up<unsigned>(vectors, tile_threads), tile_threads, 0, stream, packing,
         task.problem, static_cast<const float*>(weights), static_cast<uint4*>(task.packed_weights), vectors);
}

int winograd_convolve(const Task& task, int images_at_once, cudaStream_t stream) {
  const int images = task.problem.images;
  int chunks = 0;
  for (int done = 0; done < images; done += images_at_once) {
    const int count = std::min(images_at_once, images - done);
    chunks = convolve_images(task, task.backwards ? images - done - count : done, count, stream);
  }
  return chunks;
}

void winograd_weight_gradient(const GradientTask& task, cudaStream_t stream) {
  const Problem& problem = task.problem;
  const Problem products = winograd_products(problem);
  const WinogradWorkspace places(products, true);
  auto* workspace = static_cast<char*>(task.workspace);
  const PixelGrid input(problem.rows.extent, problem.columns.extent, problem.channels / 4, problem.channels);
  const PixelGrid output(problem.rows.positions, problem.columns.positions, problem.filters / 4,
                         problem.filters);
  transform_tiles<winograd::OfOutput>({products, output, 0, 0, workspace + places.output, true},
                                      {task.doutput, task.doutput_pitch}, stream);
  transform_tiles<winograd::OfInput>(
      {products, input, problem.rows.pad, problem.columns.pad, workspace, true},
      {task.input, task.input_pitch}, stream);
  auto* transformed = reinterpret_cast<float*>(workspace + places.weights);
  weight_gradient({products, task.tiling, task.shared_bytes, workspace, products.channels,
                   workspace + places.output, products.filters, workspace + places.rest, transformed},
                  stream);
  const unsigned vectors = problem.filters * input.vectors;
  launch(output_weights_kernel, divide_up<unsigned>(vectors, tile_threads), tile_threads, 0, stream,
         reinterpret_cast<const uint4*>(transformed), Divisor(input.vectors), vectors, task.dweights);
}

}  // namespace cnnbench::kernels::implicit_gemm
