// While some of a block's teams multiply, the others run their steps.
#pragma once

#include "kernels/implicit_gemm/back_to_back_sums.cuh"
#include "kernels/implicit_gemm/packing.cuh"
#include "kernels/implicit_gemm/weight_ring.cuh"
#include "kernels/tile/dependent_launch.cuh"
#include "kernels/tile/wgmma.cuh"

namespace cnnbench::kernels::implicit_gemm {

struct BackToBackArguments {
  BackToBack task;
  BackToBackLayout layout;
  PixelGrid grid;
  unsigned pixels;
  int blocks;
  StridedTensor operand;  // the first that the epilogue reads, which is brought to the L2 cache ahead of it

  explicit BackToBackArguments(const BackToBack& its_task);
};

void launch_wgmma_back_to_back(const BackToBackArguments& arguments, cudaStream_t stream);

template <class Input, MainLoop Loop, int Products, bool Trains>
class BackToBackWarp {
  static constexpr bool is_int8 = sizeof(Input) == 1;
  static constexpr bool uses_wgmma = Loop == MainLoop::wgmma;
  static constexpr int chunk_products = BackToBack::chunk_filters / 8;
  static constexpr unsigned slice_bytes = BackToBackLayout::pixel_slice_bytes;
  using T = std::conditional_t<is_int8, __half, Input>;
  static constexpr int run_vectors = is_int8 ? 2 : 1;
  static constexpr unsigned nowhere = ~0U;
  using ChunkSums = AccumulatorsOf<Input>[1][chunk_products];
  using NarrowSums = AccumulatorsOf<Input>[1][Products];
  // A lane's part of a chunk as it lies in memory: for each of its two rows, 16 bytes at a time.
  static constexpr int chunk_words = is_int8 ? 1 : 2;
  using Packed = Array<uint4, 2 * chunk_words>;

 public:
  __device__ __forceinline__ explicit BackToBackWarp(const BackToBackArguments& arguments)
      : arguments_(arguments),
        task_(arguments.task),
        layout_(arguments.layout),
        // The shuffle tells the compiler that a warp's lanes agree, which wgmma's descriptors need.
        team_(__shfl_sync(whole_warp, threadIdx.x / BackToBack::team_threads, 0)) {}

  __device__ __forceinline__ void run() const {
    const unsigned step = task_.tiling.teams * gridDim.x;
    // Only inference's weights are constant, and can be fetched while the kernel before this one ends.
    if constexpr (Trains) {
      wait_for_earlier_kernels();
      warp_sums().start();
    }
    fill_table();
    if (task_.norm.weight != nullptr)
      layers::stage_arrays(task_.norm, task_.sources[0].weights.channels, norm_arrays());
    WeightRing<uses_wgmma> ring(task_, layout_, divide_up(layout_.tiles - blockIdx.x, step));
    if constexpr (!Trains) wait_for_earlier_kernels();
    unsigned tile = team_ * gridDim.x + blockIdx.x;
    fetch_pixels(tile);
#pragma unroll 1
    for (; tile < layout_.tiles; tile += step) run_tile(tile, tile + step, ring);
    let_next_kernel_start();
    // A team that has no tile in the block's last lap still has to leave each slot.
    if (!layout_.keeps_weights && tile - team_ * gridDim.x < layout_.tiles) {
#pragma unroll 1
      for (unsigned piece = 0; piece <= layout_.chunks; ++piece) {
        static_cast<void>(ring.wait());
        ring.leave(piece);
      }
    }
    if constexpr (Trains) warp_sums().finish();
  }

 private:
  __device__ __forceinline__ void fill_table() const {
    const int wide_filters = layout_.chunks * BackToBack::chunk_filters;
#pragma unroll 2
    for (int index = threadIdx.x; index < layout_.table_filters; index += blockDim.x) {
      const bool is_narrow = index >= wide_filters;
      const BackToBack::Layer& layer = task_.layers[is_narrow ? 1 : 0];
      const int filter = is_narrow ? filter_of_column(index - wide_filters, Products, layers::lanes<Input>)
                                   : filter_of_column(index, chunk_products, layers::lanes<Input>);
      const auto at = [&](const float* array) {
        return load_float_if(array + filter, (array != nullptr) & (filter < layer.filters));
      };
      const float bias = is_narrow ? at(task_.narrowing.bias)
                                   : at(task_.sources[0].weights.bias) + at(task_.sources[1].weights.bias);
      float* entry = shared_memory<float>() + index / 2 * 4 + index % 2;
      entry[0] = bias;
      entry[2] = is_int8 ? at(layer.filter_scales) * layer.input.scale
                         : (Trains && !is_narrow ? at(task_.training.shift) : bias);
    }
  }

  [[nodiscard]] __device__ __forceinline__ BackToBackSums<T> warp_sums() const { return {task_, layout_}; }
  [[nodiscard]] __device__ __forceinline__ SharedAddress team_pixels() const {
    return SharedAddress::of_vector(0) + (layout_.pixels + team_ * layout_.k_vectors * slice_bytes);
  }
  [[nodiscard]] __device__ __forceinline__ float* norm_arrays() const {
    return shared_memory<float>() + layout_.norm / 4;
  }
  // Of the lane's two rows, among the team's.
  [[nodiscard]] __device__ __forceinline__ static unsigned row_of(unsigned lower) {
    return not_hoisted(threadIdx.x) % BackToBack::team_threads / warp_size * 16 + lane_group() + 8 * lower;
  }
  [[nodiscard]] __device__ __forceinline__ unsigned pixel_of(unsigned tile, unsigned lower) const {
    const unsigned pixel =
        (task_.backwards ? layout_.tiles - 1 - tile : tile) * BackToBack::team_pixels + row_of(lower);
    return tile < layout_.tiles && pixel < arguments_.pixels ? pixel : nowhere;
  }

  // A lane asks for one line of 128 bytes, so a warp gets two lines of each of its rows.
  __device__ __forceinline__ void prefetch_lines(const StridedTensor& tensor, unsigned tile,
                                                 unsigned first_line, int channels) const {
    const unsigned pixel = pixel_of(tile, group_member() % 2);
    const unsigned value_bytes = is_int8 && tensor.levels.exist() ? 1 : 2;
    const unsigned byte = 128 * (first_line + group_member() / 2);
    prefetch_line(static_cast<const char*>(tensor.data) +
                      (std::uint64_t{pixel} * (tensor.pixel_stride * value_bytes) + byte),
                  (pixel != nowhere) & (byte < channels * value_bytes));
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
        exist[lower] = image != nowhere;
        unsigned y = arguments_.grid.area.take_from(image);
        const unsigned x = arguments_.grid.width.take_from(y);
        starts[lower] = ((image * source.height + y * source.stride) * source.width + x * source.stride) *
                        (source.pitch / layers::lanes<Input>);
      }
#pragma unroll 1
      for (unsigned first = 0; first < layout_.source_vectors[index]; first += 4) {
        const unsigned vector = first + group_member();
#pragma unroll
        for (int lower = 0; lower < 2; ++lower) {
          const bool exists = exist[lower] & (vector * layers::lanes<Input> < source.weights.channels);
          cp_async_if(vector < layout_.source_vectors[index],
                      to + (vector * slice_bytes + lower * 8 * layers::vector_bytes), source.data,
                      exists ? starts[lower] + vector : 0, exists);
        }
      }
      to = to + layout_.source_vectors[index] * slice_bytes;
    }
    cp_async_commit();
    if (task_.between.operand.data != nullptr)
      prefetch_lines(task_.between.operand, tile, 0, task_.layers[0].filters);
  }

  // The four lanes of a group share two rows, and each changes the vectors that it copied.
  __device__ __forceinline__ void normalize_pixels(const unsigned (&pixels)[2]) const {
    const layers::RowNorm norm =
        layers::with_arrays_at(task_.norm, task_.sources[0].weights.channels, norm_arrays());
    const SharedAddress own = team_pixels() + row_of(0) * layers::vector_bytes;
    const auto for_each_vector = [&](const auto& use) {
#pragma unroll 1
      for (int column = group_member(); 8 * column < norm.used_channels; column += 4) {
        const SharedAddress upper = own + column * slice_bytes;
        const uint4 inputs[] = {upper.load(), (upper + 8 * layers::vector_bytes).load()};
        use(column, upper, inputs);
      }
    };
    layers::RowSums sums[2];
#pragma unroll
    for (int lower = 0; lower < 2; ++lower) {
      const uint4 first = group_member() == 0 ? (own + lower * 8 * layers::vector_bytes).load() : uint4{};
      sums[lower] = {
          __shfl_sync(whole_warp, layers::RowSums::origin_of<T>(norm, first), lane_index() / 4 * 4)};
    }
    for_each_vector([&](int column, SharedAddress, const auto& inputs) {
#pragma unroll
      for (int lower = 0; lower < 2; ++lower)
        sums[lower].add(sums[lower].distances_of<T>(norm, column, inputs[lower]));
    });
    const float2 moments[] = {sums[0].moments(norm, 4), sums[1].moments(norm, 4)};
#pragma unroll
    for (int lower = 0; Trains && lower < 2; ++lower)
      store_if(reinterpret_cast<uint2*>(task_.training.moments) + pixels[lower],
               bits_as<uint2>(make_float2(sums[lower].origin + moments[lower].x, moments[lower].y)),
               (pixels[lower] != nowhere) & (group_member() == 0));
    for_each_vector([&](int column, SharedAddress upper, const auto& inputs) {
      const auto output = [&](int lower) {
        return layers::pack<T>(layers::norm_output(
            norm, column, sums[lower].distances_of<T>(norm, column, inputs[lower]), moments[lower]));
      };
      const uint4 outputs[] = {output(0), output(1)};
#pragma unroll
      for (int lower = 0; lower < 2; ++lower) {
        *(upper + lower * 8 * layers::vector_bytes) = outputs[lower];
        if constexpr (Trains)
          store_if(static_cast<uint4*>(task_.training.normalized) +
                       (pixels[lower] * (task_.sources[0].weights.channels / 8U) + column),
                   outputs[lower], pixels[lower] != nowhere);
      }
    });
  }

  __device__ __forceinline__ void run_tile(unsigned tile, unsigned next_tile,
                                           WeightRing<uses_wgmma>& ring) const {
    const BackToBack::Between& between = task_.between;
    if (arguments_.operand.data != nullptr) {
      for (unsigned line = 0; 8 * line < Products; line += 2)
        prefetch_lines(arguments_.operand, tile, line, task_.layers[1].filters);
    }
    const unsigned pixels[] = {keep_in_register(pixel_of(tile, 0)), keep_in_register(pixel_of(tile, 1))};
    cp_async_wait<0>();
    if constexpr (!is_int8) {
      if (task_.norm.weight != nullptr) normalize_pixels(pixels);
    }
    if constexpr (uses_wgmma) fence_proxy_async();
    __syncwarp();
    SharedAddress table = keep_in_register(SharedAddress::of_vector(group_member()));
    NarrowSums narrow;
    start(narrow[0], table + 4 * layout_.chunks * chunk_products * layers::vector_bytes);
    ChunkSums sums;
    start(sums[0], table);
    begin_products(sums, narrow);
    widen(sums, ring.wait());
#pragma unroll 1
    for (unsigned chunk = 0;; ++chunk) {
      Packed packed{};
      // Calls `use(which word, its address, whether it exists)`.
      const auto for_each_word = [&](const StridedTensor& tensor, const auto& use) {
#pragma unroll
        for (int i = 0; i < 2 * chunk_words; ++i) {
          const unsigned pixel = pixels[i / chunk_words];
          const unsigned vector = 4 * chunk_words * chunk + group_member();
          const unsigned pitch = static_cast<unsigned>(tensor.pixel_stride) / layers::lanes<Input>;
          use(i, static_cast<uint4*>(tensor.data) + (pixel * pitch + vector) + i % chunk_words * 4,
              (pixel != nowhere) &
                  ((vector + i % chunk_words * 4) * layers::lanes<Input> < task_.layers[0].filters));
        }
      };
      const auto store = [&](const StridedTensor& tensor, const Packed& words) {
        for_each_word(tensor, [&](int i, uint4* to, bool exists) { store_if(to, words[i], exists); });
      };
      const bool has_operand = between.operand.data != nullptr && chunk < layout_.chunks;
      if (has_operand) {
        for_each_word(between.operand,
                      [&](int i, const uint4* from, bool exists) { packed[i] = load_if(from, exists); });
        if (chunk * chunk_words % 4 == 0)
          prefetch_lines(between.operand, tile, chunk * chunk_words / 2 + 2, task_.layers[0].filters);
      }
      end_products(sums, narrow);
      ring.leave(chunk);
      if (chunk == layout_.chunks) break;
      if (chunk + 1 == layout_.chunks) {
        __syncwarp();
        fetch_pixels(next_tile);
      }
      Values<T, 2, 2> values = values_of<2>(sums[0], table);
      if constexpr (Trains) {
        if (task_.training.before_function.data != nullptr)
          store(task_.training.before_function, rounded(values, chunk));
        apply_function_or_slope(values, packed, table);
      } else {
        if (has_operand) add_residual(values, packed);
        if (between.function != Function::identity)
          apply_common_activation(between.function, between.alpha, between.beta, values);
      }
      packed = rounded(values, chunk);
      if (between.stored.data != nullptr) store(between.stored, packed);
#pragma unroll
      for (int column = 0; Trains && column < 2; ++column) {
        if (task_.training.wide_sums != nullptr)
          warp_sums().add_wide(8 * chunk + 4 * column + group_member(), packed[column], packed[2 + column]);
      }
      table = table + 4 * chunk_products * layers::vector_bytes;
      start(sums[0], table);
      const SharedAddress piece = ring.wait();
      begin_products(sums, narrow);
      narrow_chunk(narrow, packed, piece);
      if (chunk + 1 < layout_.chunks) widen(sums, piece);
    }
    finish(narrow, table, pixels);
  }

  // Floating-point sums start from the bias.
  template <int Count>
  __device__ __forceinline__ static void start(AccumulatorsOf<Input> (&sums)[Count], SharedAddress table) {
#pragma unroll
    for (int product = 0; product < Count; ++product) {
      uint4 terms = is_int8 ? uint4{} : (table + 4 * product * layers::vector_bytes).load();
      if constexpr (Trains) terms = make_uint4(terms.x, terms.y, terms.x, terms.y);
      sums[product] = bits_as<AccumulatorsOf<Input>>(terms);
    }
  }

  template <int Columns>
  __device__ __forceinline__ static Values<T, 2, Columns> values_of(
      const AccumulatorsOf<Input> (&sums)[4 * Columns], SharedAddress table) {
    Values<T, 2, Columns> values;
#pragma unroll
    for (int product = 0; product < 4 * Columns; ++product) {
      const auto terms =
          bits_as<Accumulators>(is_int8 ? (table + 4 * product * layers::vector_bytes).load() : uint4{});
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const auto sum = static_cast<float>(sums[product][i]);
        values.at[i / 2][product / 4].at[product % 4 * 2 + i % 2] =
            is_int8 ? fmaf(sum, terms[2 + i % 2], terms[i % 2]) : sum;
      }
    }
    return values;
  }

  __device__ __forceinline__ void add_residual(Values<T, 2, 2>& values, const Packed& residual) const {
    values.for_each([&](int row, int column, layers::Floats<T>& own) {
      if constexpr (is_int8) {
        const layers::Levels& levels = task_.between.operand.levels;
        layers::add_scaled(
            own, layers::integers_of(bits_as<Array<uint2, 4>>(residual)[2 * row + column], levels.is_signed),
            levels.scale);
      } else {
        layers::add_to(own, layers::unpack<T>(residual[2 * row + column]));
      }
    });
  }

  __device__ __forceinline__ void apply_function_or_slope(Values<T, 2, 2>& values, const Packed& operand,
                                                          SharedAddress table) const {
    const BackToBack::Between& between = task_.between;
    // Calls `use(value, the operand's vector, lane, its shift)`.
    const auto for_each_value = [&](const auto& use) {
#pragma unroll
      for (int product = 0; product < chunk_products; ++product) {
        const auto shifts =
            load_shared<float2>(&(table + (4 * product * layers::vector_bytes + 8)).template as<char>());
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const int lane = product % 4 * 2 + i % 2;
          use(values.at[i / 2][product / 4].at[lane], operand[i / 2 * 2 + product / 4], lane,
              i % 2 == 0 ? shifts.x : shifts.y);
        }
      }
    };
    with_common_function(between.function, [&](auto tag) {
      const auto at = [&](float x) {
        return layers::evaluate<T, decltype(tag)::value>(x, between.alpha, between.beta);
      };
      if (task_.is_data_gradient) {
        for_each_value([&](float& gradient, const uint4& inputs, int lane, float shift) {
          gradient *= at(layers::unpack<T>(inputs).at[lane] + shift).slope;
        });
      } else {
        for_each_value([&](float& x, const uint4&, int, float shift) { x = at(x + shift).value; });
      }
    });
  }

  // With zeros in the padding.
  __device__ __forceinline__ Packed rounded(Values<T, 2, 2>& values, unsigned chunk) const {
    const int used = task_.layers[0].used_filters - BackToBack::chunk_filters * static_cast<int>(chunk);
    if (used < BackToBack::chunk_filters) {
      values.for_each([&](int, int column, layers::Floats<T>& own) {
        layers::keep_lanes(own,
                           used - 8 * (is_int8 ? 2 * group_member() + column : group_member() + 4 * column));
      });
    }
    if constexpr (is_int8) {
      Array<uint2, 4> bytes;
      const float factor = fast_reciprocal(task_.layers[1].input.scale);
      with_input_of(1, [&](auto type) {
        values.for_each([&](int row, int column, const layers::Floats<T>& own) {
          bytes[2 * row + column] =
              layers::rounded_to_bytes<std::is_signed_v<decltype(type)>>(layers::scaled(own, factor));
        });
      });
      return bits_as<Packed>(bytes);
    } else {
      Packed packed;
      values.for_each([&](int row, int column, const layers::Floats<T>& own) {
        packed[2 * row + column] = layers::pack<T>(own);
      });
      return packed;
    }
  }

  __device__ __forceinline__ void finish(const NarrowSums& narrow, SharedAddress table,
                                         const unsigned (&pixels)[2]) const {
    Values<T, 2, Products / 4> values = values_of<Products / 4>(narrow[0], table);
    // The compiler would work out what every kind of step needs before the first, and spill for it.
    const auto with_places = [&](const auto& use) {
      PixelPlaces<T, 2, Products / 4, run_vectors> places(
          arguments_.grid, not_hoisted(run_vectors * group_member()), arguments_.grid.vectors);
#pragma unroll
      for (int row = 0; row < 2; ++row) places.pixels[row] = not_hoisted(pixels[row]);
      use(places);
    };
#pragma unroll 1
    for (int index = 0; index < task_.epilogue.count; ++index) {
      with_places([&](const auto& places) {
        apply_step<is_int8 ? Repertoire::int8 : Repertoire::common>(task_.epilogue.at[index], values, places);
      });
    }
    if constexpr (Trains) {
      if (task_.training.norm_gradient.input != nullptr)
        with_places([&](const auto& places) { warp_sums().pass_through_norm(values, places); });
    }
  }

  template <class Use>
  __device__ __forceinline__ void with_input_of(int layer, const Use& use) const {
    if constexpr (is_int8) {
      if (task_.layers[layer].input.is_signed) return use(std::int8_t{});
    }
    use(Input{});
  }

  __device__ __forceinline__ static void begin_products(ChunkSums& sums, NarrowSums& narrow) {
    if constexpr (uses_wgmma) {
      pin(sums);
      pin(narrow);
    }
  }
  __device__ __forceinline__ static void end_products(ChunkSums& sums, NarrowSums& narrow) {
    if constexpr (uses_wgmma) wgmma_wait();
    begin_products(sums, narrow);
  }

  // A lane's results are, as they lie in its registers, its part of A.
  __device__ __forceinline__ void narrow_chunk(NarrowSums& narrow, const Packed& wide,
                                               SharedAddress piece) const {
    const Weights weights = weights_at<Products>(piece);
    with_input_of(1, [&](auto type) {
      if constexpr (uses_wgmma) wgmma_fence();
#pragma unroll
      for (int slice = 0; slice < 2 * chunk_words; ++slice) {
        const uint2 upper = bits_as<Array<uint2, 4 * chunk_words>>(wide)[slice];
        const uint2 lower = bits_as<Array<uint2, 4 * chunk_words>>(wide)[2 * chunk_words + slice];
        add_products<decltype(type)>(narrow[0], make_uint4(upper.x, lower.x, upper.y, lower.y), weights,
                                     slice);
      }
      if constexpr (uses_wgmma) wgmma_commit();
    });
  }

  __device__ __forceinline__ void widen(ChunkSums& sums, SharedAddress piece) const {
    const Weights weights = weights_at<chunk_products>(piece + layout_.narrowing_bytes);
    const int slices = static_cast<unsigned>(layout_.k_vectors) / 2;
    with_input_of(0, [&](auto type) {
      int slice = 0;
      const auto take_some = [&](auto count) {
        if constexpr (uses_wgmma) wgmma_fence();
#pragma unroll
        for (int i = 0; i < decltype(count)::value; ++i, ++slice) {
          if constexpr (uses_wgmma) {
            wgmma<decltype(type)>(sums[0],
                                  MatrixDescriptor::of_slices(team_pixels(), slice_bytes) +
                                      slice * (2 * slice_bytes / layers::vector_bytes),
                                  weights + slice * 2 * BackToBack::chunk_filters);
          } else {
            const unsigned own = (warp_index() % 4 * 16 + lane_index() % 16) * layers::vector_bytes;
            add_products<decltype(type)>(
                sums[0], ldmatrix(team_pixels() + (own + (2 * slice + lane_index() / 16) * slice_bytes)),
                weights, slice);
          }
        }
        if constexpr (uses_wgmma) wgmma_commit();
      };
#pragma unroll 1
      while (slice + 2 <= slices) take_some(std::integral_constant<int, 2>{});
      if (slice < slices) take_some(std::integral_constant<int, 1>{});
    });
  }

  using Weights = std::conditional_t<uses_wgmma, MatrixDescriptor, SharedAddress>;

  template <int Count>
  __device__ __forceinline__ static Weights weights_at(SharedAddress first) {
    constexpr unsigned bytes = 8 * Count * layers::vector_bytes;
    if constexpr (uses_wgmma) {
      return MatrixDescriptor::of_slices(first, bytes);
    } else {
      const unsigned lane = lane_index();
      return first + ((lane % 8 + lane / 16 * 8) * layers::vector_bytes + lane / 8 % 2 * bytes);
    }
  }

  // Over one slice of K, which is two vectors.
  template <class Type, int Count>
  __device__ __forceinline__ static void add_products(AccumulatorsOf<Input> (&sums)[Count], const uint4& rows,
                                                      Weights weights, int slice) {
    if constexpr (uses_wgmma) {
      wgmma<Type>(sums, rows, weights + 16 * Count * slice);
    } else {
#pragma unroll
      for (int product = 0; product < Count; product += 2) {
        const uint4 columns = ldmatrix(weights + (16 * Count * slice + 8 * product) * layers::vector_bytes);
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

template <class Input, MainLoop Loop, int Products, bool Trains>
__global__ void __launch_bounds__(BackToBack::budgeted_threads(Products), 1)
    back_to_back_kernel([[maybe_unused]] const CNNBENCH_GRID_CONSTANT BackToBackArguments arguments) {
  if constexpr (Loop == MainLoop::wgmma ? is_built_for_wgmma : target_architecture >= ampere)
    BackToBackWarp<Input, Loop, Products, Trains>(arguments).run();
}

template <const auto& Tiles>
void launch_back_to_back(const BackToBackArguments& arguments, cudaStream_t stream) {
  static_assert(sizeof(BackToBackArguments) <= most_argument_bytes);
  const BackToBack& task = arguments.task;
  with_warp_tile<Tiles>(task.tiling.warp, [&](auto /*fragments*/, auto products) {
    constexpr int count = products();
    const auto launch_for = [&](auto type) {
      using T = decltype(type);
      if constexpr (has_narrowing_tile(count, sizeof(T) == 1)) {
        with_task<T>(task.trains, [&](auto trains) {
          launch_early(back_to_back_kernel<T, Tiles[0].loop, count, trains()>, arguments.blocks,
                       task.tiling.teams * BackToBack::team_threads, task.tiling.shared_bytes, stream,
                       arguments);
        });
      }
    };
    if (task.is_int8()) return launch_for(std::uint8_t{});
    task.element == Element::f16 ? launch_for(__half{}) : launch_for(__nv_bfloat16{});
  });
}

}  // namespace cnnbench::kernels::implicit_gemm
