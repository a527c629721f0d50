// A team changes a stage where TMA has left it. The tensor cores wait meanwhile, so there is no
// time to read a list of steps.
#pragma once

#include "kernels/implicit_gemm/epilogue.cuh"
#include "kernels/tile/tma.cuh"

namespace cnnbench::kernels::implicit_gemm {

template <class T>
struct TmaPrologue {
  static constexpr int lanes = layers::lanes<T>;
  static constexpr int parts = lanes / 4;  // vectors that one vector's floats take

  const TmaArguments& arguments;
  SharedAddress table;    // the shifts, the input's scales, and any second tensor's, each in `parts` arrays
  unsigned first_vector;  // of the block's channels
  unsigned vectors;

  __device__ __forceinline__ void fill_table(unsigned threads) const {
#pragma unroll 1
    for (unsigned vector = threadIdx.x; vector < vectors; vector += threads) {
      const auto put = [&](int array, layers::Floats<T> values) {
        layers::keep_lanes(values,
                           arguments.input.used_channels - static_cast<int>(first_vector + vector) * lanes);
#pragma unroll
        for (int part = 0; part < parts; ++part)
          *entry(array * parts + part, vector) = bits_as<Array<uint4, parts>>(values)[part];
      };
      const int own = min(first_vector + vector, last_vector());
      layers::AffineLanes<T> map(arguments.prologue.affine, own);
      put(1, map.scale);
      if (arguments.task.problem.prologue_tensors == 2) {
        const layers::AffineLanes<T> of_second(arguments.prologue.of_second, own);
        put(2, of_second.scale);
        layers::add_to(map.shift, of_second.shift);
      }
      put(0, map.shift);
    }
  }

  // Brings the gates of the tile's first and last image to the L1 cache, while its first stage is on its way.
  __device__ __forceinline__ void prefetch_gate(unsigned first_pixel, unsigned thread,
                                                unsigned threads) const {
    const unsigned pixel =
        min(first_pixel + thread % 2 * (arguments.task.tiling.tile_width - 1), arguments.positions - 1);
#pragma unroll 1
    for (unsigned vector = thread / 2 * 2; vector < vectors; vector += threads)
      prefetch_to_l1(PixelVectors<T>(arguments.prologue.gate, arguments.input.area)
                         .at(pixel, min(first_vector + vector, last_vector())));
  }

  template <bool Trains>
  __device__ __forceinline__ void apply(SharedAddress patch, unsigned stage, const Position& origin,
                                        unsigned thread, unsigned threads) const {
#pragma unroll 1
    for (unsigned plane = 0; plane < arguments.planes;
         ++plane, patch = patch + arguments.layout.plane_bytes) {
      if (sizeof(T) == 2 && (!Trains || arguments.has_light_prologue)) {
        apply_to_plane<4, true>(patch, stage, arguments.corners[plane], origin, thread, threads);
      } else if constexpr (Trains) {
        apply_to_plane<2, false>(patch, stage, arguments.corners[plane], origin, thread, threads);
      }
    }
  }

 private:
  [[nodiscard]] __device__ __forceinline__ unsigned last_vector() const {
    return arguments.input.vectors - 1;
  }
  [[nodiscard]] __device__ __forceinline__ SharedAddress entry(int part, unsigned vector) const {
    return table + (part * vectors + vector) * layers::vector_bytes;
  }
  [[nodiscard]] __device__ __forceinline__ layers::Floats<T> coefficients(int array, unsigned vector) const {
    Array<uint4, parts> all;
#pragma unroll
    for (int part = 0; part < parts; ++part) all[part] = entry(array * parts + part, vector).load();
    return bits_as<layers::Floats<T>>(all);
  }

  // Which pixel of the batch lies at this place in a plane, and whether the tile has its position too.
  template <bool Light, class Places>
  __device__ __forceinline__ void locate(Places& places, int row, unsigned place, bool is_in_box,
                                         const TmaArguments::Corner& corner, const Position& origin) const {
    const Problem& problem = arguments.task.problem;
    if (Light || arguments.is_pointwise) {
      places.pixels[row] =
          is_in_box & (origin.x + place < arguments.positions) ? origin.x + place : places.nowhere;
      return;
    }
    const unsigned x =
        (origin.x + arguments.patch_width.take_from(place)) * problem.columns.stride + corner.x;
    const unsigned y = (origin.y + arguments.patch_height.take_from(place)) * problem.rows.stride + corner.y;
    const unsigned image = origin.image + place;
    const bool exists =
        is_in_box & (x < problem.columns.extent) & (y < problem.rows.extent) & (image < problem.images);
    places.pixels[row] =
        exists ? (image * problem.rows.extent + y) * problem.columns.extent + x : places.nowhere;
    const bool is_own = (x - origin.x < arguments.task.tiling.tile_width) &
                        (y - origin.y < arguments.task.tiling.tile_height);
    places.stored_rows &= is_own ? ~0U : ~(1U << row);
  }

  // A thread keeps to one vector of the channels. What TMA filled with zeros stays so.
  template <int Rows, bool Light>
  __device__ __forceinline__ void apply_to_plane(SharedAddress plane, unsigned stage,
                                                 const TmaArguments::Corner& corner, const Position& origin,
                                                 unsigned thread, unsigned threads) const {
    const SimplePrologue& steps = arguments.prologue;
    const unsigned pixel_vectors = arguments.layout.pixel_bytes / layers::vector_bytes;
    const unsigned pixel_bits = pixel_vectors / 4 + 5;
    const unsigned vector = stage * arguments.task.tiling.stage_vectors +
                            static_cast<unsigned>(corner.channel) / lanes + (thread & (pixel_vectors - 1));
    const unsigned end = arguments.layout.box_bytes;
    const unsigned apart = threads * layers::vector_bytes;
    // Threads lie a multiple of the swizzle's period apart.
    const SharedAddress own = swizzled(plane + thread * layers::vector_bytes, arguments.layout.pixel_bytes);
    const BlockPart part(arguments);
    const unsigned end_vector =
        min((part.slice + 1) * arguments.layout.slice_vectors, arguments.input.vectors);

#pragma unroll 1
    for (unsigned done = 0; done < end; done += Rows * apart) {
      PixelPlaces<T, Rows, 1> places(arguments.input, first_vector + vector, end_vector);
      places.stored_rows = part.stores_input() ? ~0U : 0U;
      const auto place_of = [&](int row) { return places.has(row, 0) ? own + (done + row * apart) : table; };
      uint4 packed[Rows];
#pragma unroll
      for (int row = 0; row < Rows; ++row) {
        const unsigned offset = done + row * apart + thread * layers::vector_bytes;
        locate<Light>(places, row, offset >> pixel_bits, offset < end, corner, origin);
        packed[row] = place_of(row).load();
      }
      if constexpr (Light) {
        apply_light(packed, not_hoisted(vector), places);
      } else {
        Values<T, Rows, 1> values;
        const auto add_products = [&](int array) {
          const layers::Floats<T> scale = coefficients(array, not_hoisted(vector));
          values.for_each([&](int row, int, layers::Floats<T>& sum) {
            const layers::Floats<T> terms = layers::unpack<T>(packed[row]);
#pragma unroll
            for (int i = 0; i < lanes; ++i) sum.at[i] = fmaf(terms.at[i], scale.at[i], sum.at[i]);
          });
        };
        const layers::Floats<T> shift = coefficients(0, not_hoisted(vector));
        values.for_each([&](int, int, layers::Floats<T>& sum) { sum = shift; });
        add_products(1);
        if (arguments.task.problem.prologue_tensors == 2) {
#pragma unroll
          for (int row = 0; row < Rows; ++row)
            packed[row] =
                (places.has(row, 0) ? own + (done + row * apart + arguments.layout.tensor_bytes) : table)
                    .load();
          add_products(2);
        }
        finish(values, places);
        values.for_each([&](int row, int, const auto& result) { packed[row] = layers::pack<T>(result); });
      }
#pragma unroll
      for (int row = 0; row < Rows; ++row) {
        if (!Light && steps.stored.data != nullptr)
          store_if(places.address(steps.stored, row, 0), packed[row], places.stores(row, 0));
        if constexpr (sizeof(T) == 4) packed[row] = rounded_for_tf32(packed[row]);
        if (places.has(row, 0)) *(own + (done + row * apart)) = packed[row];
      }
    }
  }

  template <int Rows, class Places>
  __device__ __forceinline__ void finish(Values<T, Rows, 1>& values, const Places& places) const {
    const SimplePrologue& steps = arguments.prologue;
    if (steps.mask != nullptr) {
      clamp_with_mask(steps.function, steps.mask, values, places);
    } else if (apply_common_activation(steps.function, steps.alpha, steps.beta, values)) {
      places.zero_the_padding(values);
    }
    if (steps.gate.data == nullptr) return;
    values.for_each([&](int row, int, auto& vector) {
      layers::multiply_by(vector,
                          layers::unpack<T>(load_if(places.address(steps.gate, row, 0), places.has(row, 0))));
    });
  }

  // Inference's commonest prologues stay in 16 bits where they can, and so have registers for more rows.
  template <int Rows, class Places>
  __device__ __forceinline__ void apply_light(uint4 (&values)[Rows], unsigned vector,
                                              const Places& places) const {
    if constexpr (sizeof(T) == 2) {
      using Pair = std::conditional_t<std::is_same_v<T, __half>, __half2, __nv_bfloat162>;
      const auto combine = [](uint4& left, const uint4& right, const auto& op) {
        auto pairs = bits_as<Array<Pair, 4>>(left);
#pragma unroll
        for (int i = 0; i < 4; ++i) pairs[i] = op(pairs[i], bits_as<Array<Pair, 4>>(right)[i]);
        left = bits_as<uint4>(pairs);
      };
      const SimplePrologue& steps = arguments.prologue;
      if (steps.affine.exists()) {
        const layers::Floats<T> shift = coefficients(0, vector);
        const layers::Floats<T> scale = coefficients(1, vector);
#pragma unroll
        for (uint4& value : values) {
          layers::Floats<T> floats = layers::unpack<T>(value);
#pragma unroll
          for (int i = 0; i < lanes; ++i) floats.at[i] = fmaf(floats.at[i], scale.at[i], shift.at[i]);
          value = layers::pack<T>(floats);
        }
      }
      if (steps.function == Function::relu) {
#pragma unroll
        for (uint4& value : values)
          combine(value, {}, [](Pair x, Pair zero) { return __hmax2_nan(x, zero); });
      }
      if (steps.gate.data == nullptr) return;
      uint4 gates[Rows];
#pragma unroll
      for (int row = 0; row < Rows; ++row)
        gates[row] = load_if(places.address(steps.gate, row, 0), places.has(row, 0));
#pragma unroll
      for (int row = 0; row < Rows; ++row)
        combine(values[row], gates[row], [](Pair x, Pair factor) { return __hmul2(x, factor); });
    }
  }
};

}  // namespace cnnbench::kernels::implicit_gemm
