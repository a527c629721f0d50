// While some of a block's teams multiply, the others run their steps.
#pragma once

#include "kernels/implicit_gemm/block_part.cuh"
#include "kernels/implicit_gemm/chained.cuh"
#include "kernels/implicit_gemm/weight_ring.cuh"
#include "kernels/layers/row_norm.cuh"
#include "kernels/steps/pixel_places.cuh"
#include "kernels/tile/dependent_launch.cuh"
#include "kernels/tile/wgmma.cuh"

namespace cnnbench::kernels::implicit_gemm {

struct BackToBackArguments {
  BackToBack task;
  BackToBackLayout layout;
  PixelGrid grids[2];
  unsigned pixels;
  // For each layer, the first tensor that its steps read. It is brought to the L2 cache ahead of them.
  StridedTensor operands[2];

  explicit BackToBackArguments(const BackToBack& its_task);
};

void launch_wgmma_back_to_back(const BackToBackArguments& arguments, cudaStream_t stream);

template <class Input, MainLoop Loop, int Products>
class BackToBackWarp {
  static constexpr bool is_int8 = sizeof(Input) == 1;
  static constexpr bool uses_wgmma = Loop == MainLoop::wgmma;
  static constexpr int chunk_products = BackToBack::chunk_filters / 8;
  static constexpr unsigned slice_bytes = BackToBackLayout::pixel_slice_bytes;
  using T = std::conditional_t<is_int8, __half, Input>;
  using Places = PixelPlaces<T, 2, 2, is_int8 ? 2 : 1>;
  using ChunkSums = AccumulatorsOf<Input>[1][chunk_products];
  using NarrowSums = AccumulatorsOf<Input>[1][Products];
  using Wide = ChainedInput<T, is_int8, 1, 2>;

 public:
  __device__ __forceinline__ explicit BackToBackWarp(const BackToBackArguments& arguments)
      : arguments_(arguments),
        task_(arguments.task),
        layout_(arguments.layout),
        // The shuffle tells the compiler that a warp's lanes agree, which wgmma's descriptors need.
        team_(__shfl_sync(whole_warp, threadIdx.x / BackToBack::team_threads, 0)) {}

  __device__ __forceinline__ void run() const {
    const unsigned step = task_.tiling.teams * gridDim.x;
    for (unsigned i = threadIdx.x; i < layout_.table_bytes / layers::vector_bytes; i += blockDim.x)
      *SharedAddress::of_vector(i) =
          layers::load(task_.packed_weights, layout_.weight_bytes() / layers::vector_bytes + i);
    WeightRing<uses_wgmma> ring(task_, layout_, divide_up(layout_.tiles - blockIdx.x, step));
    wait_for_earlier_kernels();
    unsigned tile = team_ * gridDim.x + blockIdx.x;
    fetch_pixels(tile);
#pragma unroll 1
    for (; tile < layout_.tiles; tile += step) run_tile(tile, tile + step, ring);
    let_next_kernel_start();
    // A team that has no tile in the block's last lap still has to leave each slot.
    if (layout_.keeps_weights || tile - team_ * gridDim.x >= layout_.tiles) return;
#pragma unroll 1
    for (unsigned piece = 0; piece <= layout_.chunks; ++piece) {
      static_cast<void>(ring.wait());
      ring.leave(piece);
    }
  }

 private:
  [[nodiscard]] __device__ __forceinline__ SharedAddress team_pixels() const {
    return SharedAddress::of_vector(0) + (layout_.pixels + team_ * layout_.k_vectors * slice_bytes);
  }
  // Of the lane's two rows, among the team's.
  [[nodiscard]] __device__ __forceinline__ static unsigned row_of(unsigned lower) {
    return not_hoisted(threadIdx.x) % BackToBack::team_threads / warp_size * 16 + lane_group() + 8 * lower;
  }
  [[nodiscard]] __device__ __forceinline__ unsigned pixel_of(unsigned tile, unsigned lower) const {
    const unsigned pixel =
        (task_.backwards ? layout_.tiles - 1 - tile : tile) * BackToBack::team_pixels + row_of(lower);
    return tile < layout_.tiles && pixel < arguments_.pixels ? pixel : Places::nowhere;
  }

  // Each lane asks for one line of 128 bytes, which is two chunks for each of a warp's rows.
  __device__ __forceinline__ void prefetch_operand(int layer, unsigned tile, unsigned first_chunk) const {
    const StridedTensor& operand = arguments_.operands[layer];
    if (operand.data == nullptr) return;
    const PixelGrid& grid = arguments_.grids[layer];
    const unsigned pixel = pixel_of(tile, group_member() % 2);
    const bool has_bytes = is_int8 && operand.levels.exist();
    const unsigned vector = 8 * (first_chunk + group_member() / 2);
    if (pixel == Places::nowhere || vector >= grid.vectors) return;
    const PixelVectors<T> vectors(operand, grid.area);
    prefetch_line(has_bytes ? static_cast<void*>(vectors.bytes_at(pixel, vector))
                            : vectors.at(pixel, vector));
  }

  // A warp copies only its own rows, and only it reads them.
  __device__ __forceinline__ void fetch_pixels(unsigned tile) const {
    if (tile >= layout_.tiles) return;
    SharedAddress to = team_pixels() + row_of(0) * layers::vector_bytes;
#pragma unroll 1
    for (int index = 0; index < task_.source_count; ++index) {
      const BackToBack::Source& source = task_.sources[index];
      unsigned starts[2];
      bool exist[2];
#pragma unroll
      for (int lower = 0; lower < 2; ++lower) {
        unsigned image = pixel_of(tile, lower);
        exist[lower] = image != Places::nowhere;
        unsigned y = arguments_.grids[0].area.take_from(image);
        const unsigned x = arguments_.grids[0].width.take_from(y);
        starts[lower] = ((image * source.height + y * source.stride) * source.width + x * source.stride) *
                        (source.pitch / layers::lanes<Input>);
      }
#pragma unroll 1
      for (unsigned vector = group_member(); vector < layout_.source_vectors[index]; vector += 4) {
#pragma unroll
        for (int lower = 0; lower < 2; ++lower) {
          const bool exists = exist[lower] & (vector * layers::lanes<Input> < source.weights.channels);
          cp_async(to + (vector * slice_bytes + lower * 8 * layers::vector_bytes), source.data,
                   exists ? starts[lower] + vector : 0, exists);
        }
      }
      to = to + layout_.source_vectors[index] * slice_bytes;
    }
    cp_async_commit();
    prefetch_operand(0, tile, 0);
  }

  // The four lanes of a group share two rows, and each changes the vectors that it copied.
  __device__ __forceinline__ void normalize_pixels() const {
    const layers::RowNorm& norm = task_.norm;
    const SharedAddress own = team_pixels() + row_of(0) * layers::vector_bytes;
    const auto for_each_vector = [&](const auto& use) {
#pragma unroll 1
      for (int column = group_member(); 8 * column < norm.used_channels; column += 4) {
        const layers::Floats<T> bias = layers::load_floats<T>(norm.input_bias, column);
        const SharedAddress upper = own + column * slice_bytes;
        const SharedAddress places[] = {upper, upper + 8 * layers::vector_bytes};
        use(column, places, bias);
      }
    };
    layers::RowSums sums[2];
#pragma unroll
    for (int lower = 0; lower < 2; ++lower) {
      const float first =
          group_member() == 0 ? (own + lower * 8 * layers::vector_bytes).template as<T>() : T{};
      sums[lower] = layers::RowSums::from(norm, __shfl_sync(whole_warp, first, lane_index() / 4 * 4));
    }
    for_each_vector([&](int column, const auto& places, const auto& bias) {
#pragma unroll
      for (int lower = 0; lower < 2; ++lower) sums[lower].add(norm, column, places[lower].load(), bias);
    });
    const float2 moments[] = {sums[0].moments(norm, 4), sums[1].moments(norm, 4)};
    for_each_vector([&](int column, const auto& places, const auto& bias) {
      const layers::AffineLanes<T> affine({norm.weight, norm.bias, false}, column);
#pragma unroll
      for (int lower = 0; lower < 2; ++lower)
        *places[lower] =
            layers::pack<T>(affine(layers::normalized(places[lower].load(), bias, moments[lower])));
    });
  }

  // The second layer's chunks follow the first's, so that the code of the steps is compiled once.
  __device__ __forceinline__ void run_tile(unsigned tile, unsigned next_tile,
                                           WeightRing<uses_wgmma>& ring) const {
    for (unsigned chunk = 0; chunk < layout_.last_chunks; chunk += 2) prefetch_operand(1, tile, chunk);
    cp_async_wait<0>();
    if constexpr (!is_int8) {
      if (task_.norm.weight != nullptr) normalize_pixels();
    }
    if constexpr (uses_wgmma) fence_proxy_async();
    __syncwarp();
    NarrowSums narrow{};
    Wide wide;
#pragma unroll 1
    for (unsigned chunk = 0; chunk < layout_.chunks + layout_.last_chunks; ++chunk) {
      const bool is_narrow = chunk >= layout_.chunks;
      ChunkSums sums;
      for_each_filter(
          chunk, [&](int product, int i, float bias, float) { sums[0][product][i] = is_int8 ? 0 : bias; });
      if (chunk % 2 == 0 && chunk + 2 < layout_.chunks) prefetch_operand(0, tile, chunk + 2);
      if (chunk <= layout_.chunks) {
        multiply(sums, narrow, wide, chunk, ring.wait());
        ring.leave(chunk);
      }
      if (chunk + 1 == layout_.chunks) {
        __syncwarp();
        fetch_pixels(next_tile);
      }
#pragma unroll
      for (int first = 0; first < Products; first += chunk_products) {
        if (chunk != layout_.chunks + first / chunk_products) continue;
#pragma unroll
        for (int i = 0; i < 4 * min(chunk_products, Products - first); ++i)
          sums[0][i / 4][i % 4] += narrow[0][first + i / 4][i % 4];
      }
      Values<T, 2, 2> values;
      const auto value = [&](int product, int i) -> float& {
        return values.at[i / 2][product / 4].at[product % 4 * 2 + i % 2];
      };
      for_each_filter(chunk, [&](int product, int i, float bias, float scale) {
        const auto sum = static_cast<float>(sums[0][product][i]);
        value(product, i) = is_int8 ? fmaf(sum, scale, bias) : sum;
      });
      apply_steps(values, tile, is_narrow ? 1 : 0, is_narrow ? chunk - layout_.chunks : chunk);
      wide = Wide(values, task_.layers[1].input);
    }
  }

  // Calls `use(product, index, bias, scale)` for each of a lane's sums.
  template <class Use>
  __device__ __forceinline__ void for_each_filter(unsigned chunk, const Use& use) const {
    const SharedAddress table = SharedAddress::of_vector(16 * chunk + 2 * Places::run * group_member());
#pragma unroll
    for (int pair = 0; pair < chunk_products / 2; ++pair) {
      const SharedAddress own = table + (2 * Places::offset(pair / 2) + pair % 2) * layers::vector_bytes;
      const auto biases = bits_as<Accumulators>(own.load());
      const auto scales = bits_as<Accumulators>(is_int8 ? (own + 4 * layout_.table_filters).load() : uint4{});
#pragma unroll
      for (int i = 0; i < 8; ++i)
        use(2 * pair + i / 4, i % 4, biases[i / 4 * 2 + i % 2], scales[i / 4 * 2 + i % 2]);
    }
  }

  __device__ __forceinline__ void apply_steps(Values<T, 2, 2>& values, unsigned tile, int layer,
                                              unsigned chunk) const {
    const FusedSteps& steps = task_.layers[layer].steps;
    const PixelGrid& grid = arguments_.grids[layer];
    const unsigned vector = 8 * chunk + Places::run * group_member();
    const unsigned pixels[] = {pixel_of(tile, 0), pixel_of(tile, 1)};
#pragma unroll 1
    for (int index = 0; index < steps.count; ++index) {
      // The compiler would work out what every kind of step needs before the first, and spill for it.
      Places places(grid, not_hoisted(vector), grid.vectors);
#pragma unroll
      for (int row = 0; row < 2; ++row) places.pixels[row] = not_hoisted(pixels[row]);
      apply_step<is_int8 ? Repertoire::int8 : Repertoire::common>(steps.at[index], values, places);
    }
    // A step may have made the spare filters' zeros infinite, which their weights of zero would not cancel.
    if (!is_int8 && grid.used_channels < BackToBack::chunk_filters * static_cast<int>(chunk + 1)) {
      values.for_each([&](int, int column, layers::Floats<T>& own) {
        layers::keep_lanes(own, grid.used_channels - 8 * static_cast<int>(vector + Places::offset(column)));
      });
    }
  }

  template <class Use>
  __device__ __forceinline__ void with_input_of(int layer, const Use& use) const {
    if constexpr (is_int8) {
      if (task_.layers[layer].input.is_signed) return use(std::int8_t{});
    }
    use(Input{});
  }

  // Narrows the chunk before this one, and widens this one.
  __device__ __forceinline__ void multiply(ChunkSums& sums, NarrowSums& narrow, Wide& wide, unsigned chunk,
                                           SharedAddress piece) const {
    if constexpr (uses_wgmma) {
      pin(sums);
      pin(narrow);
    }
    if (chunk > 0) {
      with_input_of(1, [&](auto type) {
        if constexpr (uses_wgmma) wgmma_fence();
#pragma unroll
        for (int slice = 0; slice < Wide::slices; ++slice)
          add_products<decltype(type)>(narrow[0], wide.slice(slice),
                                       piece + slice * 16 * Products * layers::vector_bytes);
        if constexpr (uses_wgmma) wgmma_commit();
      });
    }
    if (chunk < layout_.chunks)
      with_input_of(0, [&](auto type) { widen<decltype(type)>(sums, piece + layout_.narrowing_bytes); });
    if constexpr (uses_wgmma) {
      wgmma_wait();
      pin(sums);
      pin(narrow);
    }
  }

  template <class Type>
  __device__ __forceinline__ void widen(ChunkSums& sums, SharedAddress weights) const {
    constexpr unsigned pair_bytes = 2 * BackToBack::chunk_filters * layers::vector_bytes;
    SharedAddress pixels = team_pixels();
    if (!uses_wgmma)
      pixels = pixels + ((warp_index() % 4 * 16 + lane_index() % 16) * layers::vector_bytes +
                         lane_index() / 16 * slice_bytes);
    int left = layout_.k_vectors / 2;
    const auto take_some = [&](auto count) {
      if constexpr (uses_wgmma) wgmma_fence();
#pragma unroll
      for (int i = 0; i < decltype(count)::value; ++i, --left) {
        if constexpr (uses_wgmma) {
          wgmma<Type>(sums[0], MatrixDescriptor::of_slices(pixels, slice_bytes),
                      MatrixDescriptor::of_slices(weights, pair_bytes / 2));
        } else {
          add_products<Type>(sums[0], ldmatrix(pixels), weights);
        }
        pixels = pixels + 2 * slice_bytes;
        weights = weights + pair_bytes;
      }
      if constexpr (uses_wgmma) wgmma_commit();
    };
#pragma unroll 1
    while (left >= 2) take_some(std::integral_constant<int, 2>{});
    if (left > 0) take_some(std::integral_constant<int, 1>{});
  }

  // Over two vectors of K.
  template <class Type, int Count>
  __device__ __forceinline__ static void add_products(AccumulatorsOf<Input> (&sums)[Count], const uint4& rows,
                                                      SharedAddress weights) {
    constexpr unsigned slice = 8 * Count * layers::vector_bytes;
    if constexpr (uses_wgmma) {
      wgmma<Type>(sums, rows, MatrixDescriptor::of_slices(weights, slice));
    } else {
      const unsigned lane = lane_index();
      weights = weights + ((lane % 8 + lane / 16 * 8) * layers::vector_bytes + lane / 8 % 2 * slice);
#pragma unroll
      for (int product = 0; product < Count; product += 2) {
        const uint4 columns = ldmatrix(weights + 8 * product * layers::vector_bytes);
        mma<Type>(sums[product], rows, columns.x, columns.y);
        mma<Type>(sums[product + 1], rows, columns.z, columns.w);
      }
    }
  }

  const BackToBackArguments& arguments_;
  const BackToBack& task_;
  const BackToBackLayout& layout_;
  unsigned team_;
};

template <class Input, MainLoop Loop, int Products>
__global__ void __launch_bounds__(BackToBack::budgeted_threads(Products), 1)
    back_to_back_kernel([[maybe_unused]] const CNNBENCH_GRID_CONSTANT BackToBackArguments arguments) {
  if constexpr (Loop == MainLoop::wgmma ? is_built_for_wgmma : target_architecture >= ampere)
    BackToBackWarp<Input, Loop, Products>(arguments).run();
}

template <const auto& Tiles>
void launch_back_to_back(const BackToBackArguments& arguments, cudaStream_t stream) {
  static_assert(sizeof(BackToBackArguments) <= most_argument_bytes);
  const BackToBack& task = arguments.task;
  with_warp_tile<Tiles>(task.tiling.warp, [&](auto /*fragments*/, auto products) {
    constexpr int count = products();
    const auto launch_for = [&](auto type) {
      if constexpr (has_narrowing_tile(count, sizeof(type) == 1))
        launch_early(back_to_back_kernel<decltype(type), Tiles[0].loop, count>,
                     std::min(task.tiling.blocks, arguments.layout.tiles),
                     task.tiling.teams * BackToBack::team_threads, task.tiling.shared_bytes, stream,
                     arguments);
    };
    if (task.is_int8()) return launch_for(std::uint8_t{});
    task.element == Element::f16 ? launch_for(__half{}) : launch_for(__nv_bfloat16{});
  });
}

}  // namespace cnnbench::kernels::implicit_gemm
