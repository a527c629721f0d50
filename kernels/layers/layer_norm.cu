#include "kernels/layers/layer_norm.h"
#include "kernels/layers/levels.cuh"
#include "kernels/layers/row_team.cuh"
#include "kernels/layers/sweep.cuh"
#include "kernels/tile/dependent_launch.cuh"

namespace cnnbench::kernels::layers {
namespace {

// (input + bias - moments.x) * moments.y
template <class T>
__device__ __forceinline__ Floats<T> normalized(const uint4& input, const Floats<T>& bias,
                                                const float2& moments) {
  Floats<T> values = unpack<T>(input);
#pragma unroll
  for (int i = 0; i < lanes<T>; ++i) values.at[i] = (values.at[i] + bias.at[i] - moments.x) * moments.y;
  return values;
}

template <class T>
__global__ void __launch_bounds__(block_threads, 4) layer_norm_kernel(LayerNorm task, int team_threads) {
  follow_earlier_kernels();
  const LayerNormInput& of = task.of;
  const RowTeam<T> team(of.matrix, team_threads);
  const auto fetch = [&](std::int64_t index) { return load(of.input, index); };
  auto for_each_vector = team.vectors(fetch);
  // Sums of distances from the first channel do not cancel where the mean is far larger than the deviation.
  const float origin = !task.centres ? 0.0F
                                     : unpack<T>(fetch(team.index(0))).at[0] +
                                           (of.input_bias != nullptr ? *of.input_bias : 0.0F);
  float2 sums = make_float2(0, 0);
  for_each_vector([&](int column, const uint4& input) {
    Floats<T> distances = normalized(input, load_floats<T>(of.input_bias, column), make_float2(origin, 1));
    keep_lanes(distances, of.used_channels - column * lanes<T>);
#pragma unroll
    for (int i = 0; i < lanes<T>; ++i) {
      sums.x += distances.at[i];
      sums.y = fmaf(distances.at[i], distances.at[i], sums.y);
    }
  });
  if (!task.centres) sums.x = 0;
  const float2 means = team.mean(sums, of.used_channels);
  const float variance = fmaxf(fmaf(-means.x, means.x, means.y), 0.0F);
  const float2 moments = make_float2(origin + means.x, 1.0F / sqrtf(variance + task.epsilon));
  if (!team.has_row) return;
  if (team.member == 0) reinterpret_cast<float2*>(task.moments)[team.row] = moments;
  for_each_vector([&](int column, const uint4& input) {
    const AffineLanes<T> affine({of.weight, task.bias, false}, column);
    store<T>(task.output, team.row, column,
             affine(normalized(input, load_floats<T>(of.input_bias, column), moments)));
  });
}

// Each row's means of g and of g * x, where g is doutput * weight and x is the normalised input.
template <class T>
__global__ void __launch_bounds__(block_threads, 3)
    sum_rows_kernel(LayerNormGradient task, int team_threads) {
  follow_earlier_kernels();
  const LayerNormInput& of = task.of;
  const RowTeam<T> team(of.matrix, team_threads);
  const float2 moments = reinterpret_cast<const float2*>(task.moments)[team.row];
  float2 sums = make_float2(0, 0);
  auto for_each_vector = team.vectors([&](std::int64_t index) {
    return VectorPair{load(of.input, index), load(task.doutput, index)};
  });
  for_each_vector([&](int column, const VectorPair& fetched) {
    const Floats<T> x = normalized(fetched.values, load_floats<T>(of.input_bias, column), moments);
    Floats<T> g = unpack<T>(fetched.doutput);
    multiply_by(g, load_floats<T>(of.weight, column));
#pragma unroll
    for (int i = 0; i < lanes<T>; ++i) {
      sums.x += g.at[i];
      sums.y = fmaf(g.at[i], x.at[i], sums.y);
    }
  });
  const float2 means = team.mean(sums, of.used_channels);
  if (team.has_row && team.member == 0) static_cast<float2*>(task.row_sums)[team.row] = means;
}

struct RowInputs {
  VectorPair tensors;
  float2 moments;
  float2 means;
};

// Writes dinput, and sums all three parameters' gradients on the way.
template <class T>
__global__ void __launch_bounds__(block_threads, 2) layer_norm_gradient_kernel(LayerNormGradient task) {
  follow_earlier_kernels();
  const LayerNormInput& of = task.of;
  const int channels = of.matrix.channels;
  Floats<T> dweight{};
  Floats<T> dbias{};
  Floats<T> dinput_bias{};
  if (sweep_column() * lanes<T> < channels) {
    const Floats<T> input_bias = load_floats<T>(of.input_bias, sweep_column());
    const Floats<T> weight = load_floats<T>(of.weight, sweep_column());
    sweep<T, 4, true>(
        of.matrix,
        [&](int row, std::int64_t index) {
          return RowInputs{{load(of.input, index), load_once(task.doutput, index)},
                           reinterpret_cast<const float2*>(task.moments)[row],
                           static_cast<const float2*>(task.row_sums)[row]};
        },
        [&](int, std::int64_t index, const RowInputs& fetched) {
          const Floats<T> x = normalized(fetched.tensors.values, input_bias, fetched.moments);
          const Floats<T> doutput = unpack<T>(fetched.tensors.doutput);
          Floats<T> dinput;
#pragma unroll
          for (int i = 0; i < lanes<T>; ++i) {
            dweight.at[i] = fmaf(doutput.at[i], x.at[i], dweight.at[i]);
            dinput.at[i] = fetched.moments.y * fmaf(-x.at[i], fetched.means.y,
                                                    fmaf(doutput.at[i], weight.at[i], -fetched.means.x));
          }
          keep_lanes(dinput, of.used_channels - sweep_column() * lanes<T>);
          add_to(dbias, doutput);
          add_to(dinput_bias, dinput);
          store<T>(task.dinput, index, dinput);
        });
  }
  auto* partial_sums = static_cast<float2*>(task.scratch);
  store_block_sums(dweight, dbias, channels, partial_sums);
  if (task.dinput_bias == nullptr) return;
  __syncthreads();
  store_block_sums(dinput_bias, Floats<T>{}, channels, partial_sums + gridDim.y * channels);
}

// The grid's second row, if it has one, is for the input's bias.
__global__ void __launch_bounds__(block_threads)
    finish_layer_norm_kernel(LayerNormGradient task, int chunks) {
  follow_earlier_kernels();
  const int channels = task.of.matrix.channels;
  const float2 sums = total_of_chunks(
      static_cast<const float2*>(task.scratch) + blockIdx.y * chunks * channels, chunks, channels);
  if (threadIdx.x >= finished_channels) return;
  (blockIdx.y == 0 ? task.dweight : task.dinput_bias)[finished_channel()] = sums.x;
  if (blockIdx.y == 0) task.dbias[finished_channel()] = sums.y;
}

}  // namespace

void layer_norm(const LayerNorm& task, cudaStream_t stream) {
  const Matrix& matrix = task.of.matrix;
  with_type(matrix.element, [&](auto type) {
    launch_early(layer_norm_kernel<decltype(type)>, team_blocks(matrix), block_threads, 0, stream, task,
                 team_size(matrix));
  });
}

void layer_norm_gradient(const LayerNormGradient& task, cudaStream_t stream) {
  const Matrix& matrix = task.of.matrix;
  const SweepShape shape = summing_shape(matrix);
  with_type(matrix.element, [&](auto type) {
    using T = decltype(type);
    launch_early(sum_rows_kernel<T>, team_blocks(matrix), block_threads, 0, stream, task, team_size(matrix));
    launch_sweep(layer_norm_gradient_kernel<T>, shape, block_sum_bytes<T>, stream, task);
  });
  launch_early(finish_layer_norm_kernel,
               dim3(matrix.channels / finished_channels, task.dinput_bias != nullptr ? 2 : 1), block_threads,
               finishing_bytes, stream, task, shape.chunks);
}

}  // namespace cnnbench::kernels::layers
