// The arithmetic of a layer norm, for a team of neighbouring lanes that share a row.
#pragma once

#include "kernels/layers/layer_norm.h"
#include "kernels/layers/origin.cuh"
#include "kernels/layers/row_team.cuh"

namespace cnnbench::kernels::layers {

// The block copies a norm's arrays to shared memory. From global memory, each of a row's vectors would wait
// for them in turn.
__device__ __forceinline__ void stage_arrays(const RowNorm& norm, int channels, float* to) {
  for (int channel = 4 * threadIdx.x; channel < channels; channel += 4 * blockDim.x) {
    const Floats<float> terms[] = {load_floats<float>(norm.input_bias, channel / 4),
                                   load_floats<float>(norm.weight, channel / 4),
                                   load_floats<float>(norm.bias, channel / 4)};
#pragma unroll
    for (int i = 0; i < RowNorm::arrays; ++i) store<float>(to + i * channels, channel / 4, terms[i]);
  }
}

// The norm that reads them there, after a barrier.
__device__ __forceinline__ RowNorm with_arrays_at(const RowNorm& norm, int channels, const float* first) {
  return {norm.used_channels, norm.input_bias != nullptr ? first : nullptr,
          first + channels,   first + 2 * channels,
          norm.epsilon,       norm.centres};
}

// Of the distances from an origin. Trained transformers have a few huge channels, so that is the median of
// the first three.
struct RowSums {
  float origin;
  float sum;
  float squares;

  template <class T>
  __device__ __forceinline__ static float origin_of(const RowNorm& norm, const uint4& first_vector) {
    if (!norm.centres) return 0;
    Floats<T> first = unpack<T>(first_vector);
    if (norm.input_bias != nullptr) add_to(first, load_floats<T>(norm.input_bias, 0));
    if (norm.used_channels < 3) return first.at[0];
    return median(first.at[0], first.at[1], first.at[2]);
  }

  template <class T>
  [[nodiscard]] __device__ __forceinline__ Floats<T> distances_of(const RowNorm& norm, int column,
                                                                  const uint4& input) const {
    Floats<T> distances = unpack<T>(input);
    if (norm.input_bias != nullptr) add_to(distances, load_floats<T>(norm.input_bias, column));
#pragma unroll
    for (float& distance : distances.at) distance -= origin;
    keep_lanes(distances, norm.used_channels - column * lanes<T>);
    return distances;
  }

  template <class T>
  __device__ __forceinline__ void add(const Floats<T>& distances) {
#pragma unroll
    for (const float distance : distances.at) {
      sum += distance;
      squares = fmaf(distance, distance, squares);
    }
  }

  // The row's mean, as a distance, and its rstd. The whole warp calls this.
  [[nodiscard]] __device__ __forceinline__ float2 moments(const RowNorm& norm, int team_size) const {
    const float share = 1.0F / static_cast<float>(norm.used_channels);
    const float mean = norm.centres ? team_sum(sum, team_size) * share : 0;
    const float variance = fmaxf(fmaf(-mean, mean, team_sum(squares, team_size) * share), 0.0F);
    return make_float2(mean, rsqrtf(variance + norm.epsilon));
  }
};

template <class T>
__device__ __forceinline__ Floats<T> norm_output(const RowNorm& norm, int column, Floats<T> distances,
                                                 const float2& moments) {
  const auto weight = reinterpret_cast<const Floats<T>*>(norm.weight)[column];
  const auto bias = reinterpret_cast<const Floats<T>*>(norm.bias)[column];
  const float offset = -moments.x * moments.y;
#pragma unroll
  for (int i = 0; i < lanes<T>; ++i)
    distances.at[i] = fmaf(fmaf(distances.at[i], moments.y, offset), weight.at[i], bias.at[i]);
  return distances;
}

// (input + bias - moments.x) * moments.y
template <class T>
__device__ __forceinline__ Floats<T> normalized(const uint4& input, const Floats<T>& bias,
                                                const float2& moments) {
  Floats<T> values = unpack<T>(input);
#pragma unroll
  for (int i = 0; i < lanes<T>; ++i) values.at[i] = (values.at[i] + bias.at[i] - moments.x) * moments.y;
  return values;
}

// Adds to the sums of g and of g * x, where g is doutput * weight and x is the normalised input.
template <class T>
__device__ __forceinline__ void add_row_terms(float2& sums, const Floats<T>& x, const uint4& doutput,
                                              const Floats<T>& weight) {
  Floats<T> g = unpack<T>(doutput);
  multiply_by(g, weight);
#pragma unroll
  for (int i = 0; i < lanes<T>; ++i) {
    sums.x += g.at[i];
    sums.y = fmaf(g.at[i], x.at[i], sums.y);
  }
}

template <class T>
__device__ __forceinline__ void add_parameter_terms(Floats<T>& dweight, Floats<T>& dbias, const Floats<T>& x,
                                                    const uint4& doutput) {
  const Floats<T> terms = unpack<T>(doutput);
  add_to(dbias, terms);
#pragma unroll
  for (int i = 0; i < lanes<T>; ++i) dweight.at[i] = fmaf(terms.at[i], x.at[i], dweight.at[i]);
}

// `sums` are the whole row's, from `add_row_terms`.
template <class T>
__device__ __forceinline__ Floats<T> norm_dinput(const RowNorm& norm, int column, const Floats<T>& x,
                                                 const uint4& doutput, const Floats<T>& weight, float rstd,
                                                 const float2& sums) {
  const float share = 1.0F / static_cast<float>(norm.used_channels);
  Floats<T> dinput = unpack<T>(doutput);
#pragma unroll
  for (int i = 0; i < lanes<T>; ++i)
    dinput.at[i] = rstd * fmaf(-x.at[i], sums.y * share, fmaf(dinput.at[i], weight.at[i], -sums.x * share));
  keep_lanes(dinput, norm.used_channels - column * lanes<T>);
  return dinput;
}

}  // namespace cnnbench::kernels::layers
