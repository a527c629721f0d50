// A variance is worked out from the distances to a typical value, the origin. Plain sums of squares would
// cancel where the mean is far larger than the deviation, and so would distances to an outlier.
#pragma once

#include "kernels/layers/vector.cuh"

namespace cnnbench::kernels::layers {

__device__ __forceinline__ float median(float a, float b, float c) {
  return fmaxf(fminf(a, b), fminf(fmaxf(a, b), c));
}

// One of the three rows that the origin comes from. Outliers gather at the edges of images, and round
// fractions of the rows would lie there.
__device__ __forceinline__ std::int64_t sampled_row(int rows, int sample) {
  return static_cast<int>(static_cast<float>(rows) * (0.381966F + 0.236068F * static_cast<float>(sample)));
}

// For the channels of the matrix's `first` vector.
template <class T>
__device__ __forceinline__ Floats<T> origins_of(const Matrix& matrix, const void* data, std::int64_t first) {
  Floats<T> samples[3];
#pragma unroll
  for (int i = 0; i < 3; ++i)
    samples[i] = unpack<T>(load(data, first + sampled_row(matrix.rows, i) * (matrix.channels / lanes<T>)));
  Floats<T> origins;
#pragma unroll
  for (int i = 0; i < lanes<T>; ++i)
    origins.at[i] = median(samples[0].at[i], samples[1].at[i], samples[2].at[i]);
  return origins;
}

// The same for one channel.
template <class T>
__device__ __forceinline__ float origin_of(const Matrix& matrix, const T* first) {
  const auto sample = [&](int i) {
    return static_cast<float>(first[sampled_row(matrix.rows, i) * matrix.channels]);
  };
  return median(sample(0), sample(1), sample(2));
}

}  // namespace cnnbench::kernels::layers
