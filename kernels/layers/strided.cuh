// One vector of channels of a StridedTensor, whether or not it lies in one piece.
#pragma once

#include "kernels/layers/levels.cuh"
#include "kernels/steps/steps.h"
#include "kernels/tile/access.cuh"
#include "kernels/tile/warp.cuh"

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

// What a thread hands to its warp, for a tensor whose vectors start anywhere.
struct alignas(vector_bytes) PendingStore {
  uint4 vector;
  char* address;
  int bytes;  // that are its to write; zeros follow the vector
};

// The shared memory that `store_vector` needs for this tensor.
inline std::size_t bytes_to_store(const StridedTensor& tensor) {
  return tensor.in_vectors ? 0 : block_threads * sizeof(PendingStore);
}

// The cache is slow to take parts of its 32-byte sectors. So neighbouring lanes store neighbouring pieces.
template <class Piece, int VectorBytes>
__device__ __forceinline__ void store_in_turns() {
  constexpr int pieces = VectorBytes / sizeof(Piece);
  const PendingStore* all = shared_memory<PendingStore>();
  const int piece = lane_index() % pieces;
  const PendingStore* other = all + (threadIdx.x - lane_index() + lane_index() / pieces);
#pragma unroll 1
  for (int turn = 0; turn < pieces; ++turn, other += warp_size / pieces) {
    if (piece * static_cast<int>(sizeof(Piece)) < other->bytes)
      reinterpret_cast<Piece*>(other->address)[piece] = reinterpret_cast<const Piece*>(other)[piece];
  }
  const PendingStore& own = all[threadIdx.x];
#pragma unroll 1
  for (int byte = VectorBytes; byte < own.bytes; byte += sizeof(Piece))
    *reinterpret_cast<Piece*>(own.address + byte) = {};
}

template <class Stored, class Vector>
__device__ __forceinline__ void store_packed(const StridedTensor& tensor, const Pixel& pixel,
                                             int first_channel, int channels, const Vector& vector,
                                             bool is_due) {
  constexpr int vector_lanes = sizeof(Vector) / sizeof(Stored);
  Stored* first = address_of<Stored>(tensor, pixel, first_channel);
  if (tensor.in_vectors) {
    if (is_due) *reinterpret_cast<Vector*>(first) = vector;
    return;
  }
  // A part that starts inside a vector may have more padding after it than its own last vector holds.
  const bool is_last = first_channel + vector_lanes >= channels;
  const int count = !is_due ? 0 : (is_last ? tensor.padded_channels - first_channel : vector_lanes);
  if (tensor.channel_stride != 1) {
#pragma unroll
    for (int i = 0; i < vector_lanes; ++i) {
      if (i < count) first[i * tensor.channel_stride] = bits_as<Array<Stored, vector_lanes>>(vector)[i];
    }
    return;
  }
  PendingStore& own = shared_memory<PendingStore>()[threadIdx.x];
  *reinterpret_cast<Vector*>(&own.vector) = vector;
  own.address = reinterpret_cast<char*>(first);
  own.bytes = count * sizeof(Stored);
  __syncwarp();
  const auto places = reinterpret_cast<std::uintptr_t>(tensor.data) |
                      sizeof(Stored) * (tensor.image_stride | tensor.row_stride | tensor.pixel_stride |
                                        tensor.padded_channels);
  if (places % 8 == 0) {
    store_in_turns<uint2, sizeof(Vector)>();
  } else if (places % 4 == 0) {
    store_in_turns<unsigned, sizeof(Vector)>();
  } else {
    store_in_turns<Stored, sizeof(Vector)>();
  }
  __syncwarp();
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

// Writes zeros from `channels` on, as far as the tensor's own padding goes. All of a warp's lanes must call
// it.
template <class T, bool MayHaveLevels = false>
__device__ __forceinline__ void store_vector(const StridedTensor& tensor, const Pixel& pixel,
                                             int first_channel, int channels, Floats<T> values, bool is_due) {
  keep_lanes(values, channels - first_channel);
  if constexpr (MayHaveLevels) {
    if (tensor.levels.exist())
      return store_packed<std::uint8_t>(tensor, pixel, first_channel, channels,
                                        quantized(values, tensor.levels), is_due);
  }
  store_packed<Word<sizeof(T)>>(tensor, pixel, first_channel, channels, pack<T>(values), is_due);
}

}  // namespace cnnbench::kernels::layers
