// The arithmetic of a layer norm, for a team of neighbouring lanes that share a row.
#pragma once

#include "kernels/layers/layer_norm.h"
#include "kernels/layers/row_team.cuh"

namespace cnnbench::kernels::layers {

// (input + bias - moments.x) * moments.y
template <class T>
__device__ __forceinline__ Floats<T> normalized(const uint4& input, const Floats<T>& bias,
                                                const float2& moments) {
  Floats<T> values = unpack<T>(input);
#pragma unroll
  for (int i = 0; i < lanes<T>; ++i) values.at[i] = (values.at[i] + bias.at[i] - moments.x) * moments.y;
  return values;
}

// Sums of distances from the first channel do not cancel where the mean is far larger than the deviation.
struct RowSums {
  float origin;
  float sum;
  float squares;

  __device__ __forceinline__ static RowSums from(const RowNorm& norm, float first_input) {
    return {norm.centres ? first_input + (norm.input_bias != nullptr ? *norm.input_bias : 0.0F) : 0.0F, 0, 0};
  }

  template <class T>
  __device__ __forceinline__ void add(const RowNorm& norm, int column, const uint4& input,
                                      const Floats<T>& input_bias) {
    Floats<T> distances = normalized(input, input_bias, make_float2(origin, 1));
    keep_lanes(distances, norm.used_channels - column * lanes<T>);
#pragma unroll
    for (const float distance : distances.at) {
      sum += distance;
      squares = fmaf(distance, distance, squares);
    }
  }

  // The row's mean and rstd. The whole warp calls this.
  [[nodiscard]] __device__ __forceinline__ float2 moments(const RowNorm& norm, int team_size) const {
    const float share = 1.0F / static_cast<float>(norm.used_channels);
    const float mean = norm.centres ? team_sum(sum, team_size) * share : 0;
    const float variance = fmaxf(fmaf(-mean, mean, team_sum(squares, team_size) * share), 0.0F);
    return make_float2(origin + mean, rsqrtf(variance + norm.epsilon));
  }
};

}  // namespace cnnbench::kernels::layers
