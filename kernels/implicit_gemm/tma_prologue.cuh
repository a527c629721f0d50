// A few warps change a stage where TMA has left it. They must keep up with the tensor cores, so there is no
// time to read a list of steps.
#pragma once

#include "kernels/implicit_gemm/epilogue.cuh"
#include "kernels/implicit_gemm/light_prologue.cuh"
#include "kernels/tile/tma.cuh"

namespace cnnbench::kernels::implicit_gemm {

// ReLU's mask from its rounded results, in a third of the instructions that a comparison for each would take.
__device__ __forceinline__ unsigned nonzero_halves(const uint4& vector) {
  // All but zero carry into the place of the sign.
  const auto carried = [](unsigned pair) { return (pair & 0x7FFF7FFFU) + 0x7FFF7FFFU; };
  const auto four = [&](unsigned first, unsigned second) {
    return __byte_perm(carried(first), carried(second), 0x7531) & 0x80808080U;
  };
  // The product gathers bits 0 and 4 of each byte in the highest one.
  return (four(vector.x, vector.y) >> 7U | four(vector.z, vector.w) >> 3U) * 0x01020408U >> 24U;
}

template <class T>
struct TmaPrologue {
  static constexpr int lanes = layers::lanes<T>;
  static constexpr int parts = lanes / 4;  // vectors that one vector's floats take

  const TmaArguments& arguments;
  SharedAddress table;    // the shifts, the input's scales, and any second tensor's, each in `parts` arrays
  unsigned first_vector;  // of the block's channels
  unsigned vectors;
  unsigned thread;
  unsigned threads;

  __device__ __forceinline__ void fill_table() const {
#pragma unroll 1
    for (unsigned vector = thread; vector < vectors; vector += threads) {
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
  __device__ __forceinline__ void prefetch_gate(unsigned first_pixel) const {
    const unsigned pixel =
        min(first_pixel + thread % 2 * (arguments.task.tiling.tile_width - 1), arguments.positions - 1);
#pragma unroll 1
    for (unsigned vector = thread / 2 * 2; vector < vectors; vector += threads)
      prefetch_to_l1(PixelVectors<T>(arguments.prologue.gate, arguments.input.area)
                         .at(pixel, min(first_vector + vector, last_vector())));
  }

  // A thread keeps to one vector of the stage's channels. It loads its coefficients, and then calls
  // `arrival` to wait for the patch.
  template <bool Trains, class Arrival>
  __device__ __forceinline__ void apply(SharedAddress patch, unsigned stage, const Position& origin,
                                        const Arrival& arrival) const {
    if (sizeof(T) == 2 && (!Trains || arguments.has_light_prologue)) {
      apply_to_patch<true>(patch, stage, origin, arrival);
    } else if constexpr (Trains) {
      apply_to_patch<false>(patch, stage, origin, arrival);
    }
  }

 private:
  static constexpr int rows = prologue_rows;

  struct Maps {
    layers::Floats<T> shift;
    layers::Floats<T> scale;
    layers::Floats<T> second_scale;
  };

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
  template <class Places>
  __device__ __forceinline__ void locate(Places& places, int row, unsigned place,
                                         const TmaArguments::Corner& corner, const Position& origin) const {
    const Problem& problem = arguments.task.problem;
    const bool is_in_box = place < arguments.box_pixels;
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

  // What TMA filled with zeros stays so.
  template <bool Light, class Arrival>
  __device__ __forceinline__ void apply_to_patch(SharedAddress patch, unsigned stage, const Position& origin,
                                                 const Arrival& arrival) const {
    const TmaLayout& layout = arguments.layout;
    unsigned first_place = thread;
    const unsigned in_stage = arguments.stage_vectors.take_from(first_place);
    const unsigned apart = arguments.pixels_at_once;
    if (first_place >= apart) first_place = arguments.box_pixels;
    const unsigned vector = stage * arguments.stage_vectors.value + in_stage;
    const BlockPart part(arguments);
    const unsigned end_vector = min((part.slice + 1) * layout.slice_vectors, arguments.input.vectors);
    const bool has_second = !Light && arguments.task.problem.prologue_tensors == 2;
    const Maps maps{coefficients(0, vector), coefficients(1, vector),
                    coefficients(has_second ? 2 : 1, vector)};
    const unsigned pixels_left = min(arguments.box_pixels, arguments.positions - origin.x);
    patch = patch +
            (in_stage / chunk_vectors * layout.plane_bytes + in_stage % chunk_vectors * layers::vector_bytes);
    arrival();
#pragma unroll 1
    for (unsigned plane = 0; plane < (Light ? 1 : arguments.planes); plane += layout.chunks) {
#pragma unroll 1
      for (unsigned place = first_place; place < arguments.box_pixels; place += rows * apart) {
        PixelPlaces<T, rows, 1> places(arguments.input, first_vector + vector, end_vector);
        places.stored_rows = part.stores_input() ? ~0U : 0U;
        if (Light || arguments.is_pointwise) {
#pragma unroll
          for (int row = 0; row < rows; ++row)
            places.pixels[row] =
                place + row * apart < pixels_left ? origin.x + place + row * apart : places.nowhere;
        } else {
#pragma unroll
          for (int row = 0; row < rows; ++row)
            locate(places, row, place + row * apart, arguments.corners[plane], origin);
        }
        SharedAddress own[rows];
        uint4 packed[rows] = {};
#pragma unroll
        for (int row = 0; row < rows; ++row) {
          own[row] =
              swizzled(patch + (plane * layout.plane_bytes + (place + row * apart) * layout.pixel_bytes),
                       layout.pixel_bytes);
          load_into_if(packed[row], own[row], places.has(row, 0));
        }
        if constexpr (Light) {
          apply_light_prologue(arguments.prologue, packed, maps.scale, maps.shift, places);
        } else {
          apply_any(packed, maps, places, own);
        }
#pragma unroll
        for (int row = 0; row < rows; ++row) {
          if constexpr (sizeof(T) == 4) packed[row] = rounded_for_tf32(packed[row]);
          if (places.has(row, 0)) *own[row] = packed[row];
        }
      }
    }
  }

  template <class Places>
  __device__ __forceinline__ void apply_any(uint4 (&packed)[rows], const Maps& maps, const Places& places,
                                            const SharedAddress (&own)[rows]) const {
    const SimplePrologue& steps = arguments.prologue;
    Values<T, rows, 1> values;
    values.for_each([&](int row, int, layers::Floats<T>& sums) {
      sums = add_products(maps.shift, packed[row], maps.scale);
    });
    if (arguments.task.problem.prologue_tensors == 2) {
      values.for_each([&](int row, int, layers::Floats<T>& sums) {
        load_into_if(packed[row], own[row] + arguments.layout.tensor_bytes, places.has(row, 0));
        sums = add_products(sums, packed[row], maps.second_scale);
      });
    }
    const auto round = [&] {
      values.for_each([&](int row, int, const auto& result) { packed[row] = layers::pack<T>(result); });
    };
    if (steps.function == Function::identity) {
      round();
    } else if (steps.mask == nullptr) {
      apply_common_activation(steps.function, steps.alpha, steps.beta, values);
      places.zero_the_padding(values);
      round();
    } else if (sizeof(T) == 2 && steps.function == Function::relu) {
      round();
#pragma unroll
      for (int row = 0; row < rows; ++row) {
        packed[row] = layers::larger<T>(packed[row], {});
        places.store_mask(steps.mask, row, 0, nonzero_halves(packed[row]));
      }
    } else {
      clamp_with_mask(steps.function, steps.mask, values, places);
      round();
    }
    apply_gate(steps.gate, packed, places);
    if (steps.stored.data == nullptr) return;
#pragma unroll
    for (int row = 0; row < rows; ++row)
      store_if(places.address(steps.stored, row, 0), packed[row], places.stores(row, 0));
  }
};

}  // namespace cnnbench::kernels::implicit_gemm
