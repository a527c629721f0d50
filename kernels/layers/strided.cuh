// One vector of channels of a StridedTensor, whether or not it lies in one piece.
#pragma once

#include "kernels/layers/levels.cuh"
#include "kernels/steps/steps.h"
#include "kernels/tile/access.cuh"

namespace cnnbench::kernels::layers {

struct Pixel {
  unsigned image;
  unsigned y;
  unsigned x;
};

template <class T>
__device__ __forceinline__ T* address_of(const StridedTensor& tensor, const Pixel& pixel, int channel) {
  return static_cast<T*>(tensor.data) + pixel.image * tensor.image_stride +
         (static_cast<int>(pixel.y) * tensor.row_stride + static_cast<int>(pixel.x) * tensor.pixel_stride +
          channel * tensor.channel_stride);
}

// `Stored` is as large as a stored value.
template <class Stored, int Lanes>
__device__ __forceinline__ Word<Lanes * sizeof(Stored)> load_stored(const StridedTensor& tensor,
                                                                    const Pixel& pixel, int first_channel,
                                                                    int channels) {
  using Vector = Word<Lanes * sizeof(Stored)>;
  const Stored* first = address_of<Stored>(tensor, pixel, first_channel);
  if (tensor.in_vectors) return *reinterpret_cast<const Vector*>(first);
  Array<Stored, Lanes> words;
#pragma unroll
  for (int i = 0; i < Lanes; ++i)
    words[i] = first[min(i, channels - 1 - first_channel) * tensor.channel_stride];
  return bits_as<Vector>(words);
}

template <class Stored, class Vector>
__device__ __forceinline__ void store_packed(const StridedTensor& tensor, const Pixel& pixel,
                                             int first_channel, int channels, const Vector& vector) {
  constexpr int vector_lanes = sizeof(Vector) / sizeof(Stored);
  Stored* first = address_of<Stored>(tensor, pixel, first_channel);
  if (tensor.in_vectors) {
    *reinterpret_cast<Vector*>(first) = vector;
    return;
  }
  const int count = tensor.padded_channels - first_channel;
  // Detectors join a few coordinates with many scores, which leaves those aligned to half a vector.
  if (tensor.channel_stride == 1 && count >= vector_lanes &&
      reinterpret_cast<std::uintptr_t>(first) % 8 == 0) {
    const auto halves = bits_as<Array<uint2, sizeof(Vector) / 8>>(vector);
#pragma unroll
    for (unsigned i = 0; i < sizeof(Vector) / 8; ++i) reinterpret_cast<uint2*>(first)[i] = halves[i];
  } else {
    const auto words = bits_as<Array<Stored, vector_lanes>>(vector);
#pragma unroll
    for (int i = 0; i < vector_lanes; ++i) {
      if (i < count) first[i * tensor.channel_stride] = words[i];
    }
  }
  // A part that starts inside a vector may have more padding after it than its own last vector holds.
  if (first_channel + vector_lanes < channels) return;
#pragma unroll 1
  for (int i = vector_lanes; i < count; ++i) first[i] = 0;
}

// Lanes beyond the tensor's `channels` may hold anything. Only with `MayHaveLevels` may it be quantised.
template <class T, bool MayHaveLevels = false>
__device__ __forceinline__ uint4 load_vector(const StridedTensor& tensor, const Pixel& pixel,
                                             int first_channel, int channels) {
  if constexpr (MayHaveLevels) {
    if (tensor.levels.exist())
      return pack<T>(dequantized(load_stored<std::uint8_t, lanes<T>>(tensor, pixel, first_channel, channels),
                                 tensor.levels));
  }
  return load_stored<Word<sizeof(T)>, lanes<T>>(tensor, pixel, first_channel, channels);
}

// Writes zeros from `channels` on, as far as the tensor's own padding goes.
template <class T, bool MayHaveLevels = false>
__device__ __forceinline__ void store_vector(const StridedTensor& tensor, const Pixel& pixel,
                                             int first_channel, int channels, Floats<T> values) {
  keep_lanes(values, channels - first_channel);
  if constexpr (MayHaveLevels) {
    if (tensor.levels.exist())
      return store_packed<std::uint8_t>(tensor, pixel, first_channel, channels,
                                        quantized(values, tensor.levels));
  }
  store_packed<Word<sizeof(T)>>(tensor, pixel, first_channel, channels, pack<T>(values));
}

}  // namespace cnnbench::kernels::layers
