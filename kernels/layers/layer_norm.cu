#include "kernels/layers/levels.cuh"
#include "kernels/layers/row_norm.cuh"
#include "kernels/layers/sweep.cuh"
#include "kernels/tile/access.cuh"
#include "kernels/tile/dependent_launch.cuh"
#include "kernels/tile/warp.cuh"

namespace cnnbench::kernels::layers {
namespace {

// A thread keeps `Held` vectors of its row in registers. With none, it reads a long row twice.
template <class T, int Held>
__global__ void __launch_bounds__(block_threads, 4) layer_norm_kernel(LayerNorm task, int team_threads) {
  const RowTeam<T> team(task.matrix, team_threads);
  const uint4* row = static_cast<const uint4*>(task.input) + team.index(0);
  // Calls `use(column, which of the thread's it is)`.
  const auto for_each_column = [&](const auto& use) {
#pragma unroll
    for (int i = 0; i < Held; ++i) {
      if (team.member + i * team.size < team.columns) use(team.member + i * team.size, i);
    }
#pragma unroll 4
    for (int column = team.member; Held == 0 && column < team.columns; column += team.size) use(column, 0);
  };
  follow_earlier_kernels();
  uint4 inputs[Held + 1] = {};
#pragma unroll
  for (int i = 0; i < Held; ++i) inputs[i] = row[min(team.member + i * team.size, team.columns - 1)];
  const uint4 first = row[0];
  if constexpr (Held > 0) {
    stage_arrays(task.norm, task.matrix.channels, shared_memory<float>());
    __syncthreads();
  }
  const RowNorm norm =
      Held > 0 ? with_arrays_at(task.norm, task.matrix.channels, shared_memory<float>()) : task.norm;
  RowSums sums{RowSums::origin_of<T>(norm, first)};
  Floats<T> distances[Held + 1];
  for_each_column([&](int column, int i) {
    sums.add(distances[i] = sums.distances_of<T>(norm, column, Held > 0 ? inputs[i] : row[column]));
  });
  const float2 moments = sums.moments(norm, team.size);
  if (!team.has_row) return;
  if (team.member == 0 && task.moments != nullptr)
    reinterpret_cast<float2*>(task.moments)[team.row] = make_float2(sums.origin + moments.x, moments.y);
  for_each_column([&](int column, int i) {
    store<T>(task.output, team.row, column,
             norm_output(norm, column,
                         Held > 0 ? distances[i] : sums.distances_of<T>(norm, column, row[column]), moments));
  });
}

// For rows that are too long for one block of the gradient's kernel.
template <class T>
__global__ void __launch_bounds__(block_threads, 3)
    sum_rows_kernel(LayerNormGradient task, int team_threads) {
  follow_earlier_kernels();
  const RowTeam<T> team(task.matrix, team_threads);
  const float2 moments = reinterpret_cast<const float2*>(task.moments)[team.row];
  float2 sums = make_float2(0, 0);
  auto for_each_vector = team.vectors([&](std::int64_t index) {
    return VectorPair{load(task.input, index), load(task.doutput, index)};
  });
  for_each_vector([&](int column, const VectorPair& fetched) {
    add_row_terms(sums, normalized(fetched.values, load_floats<T>(task.norm.input_bias, column), moments),
                  fetched.doutput, load_floats<T>(task.norm.weight, column));
  });
  sums = make_float2(team.sum(sums.x), team.sum(sums.y));
  if (team.has_row && team.member == 0) static_cast<float2*>(task.row_sums)[team.row] = sums;
}

// A thread keeps to one column, so that its parameters and their gradients stay in registers.
struct GradientBlock {
  static constexpr int rows_at_once = 4;
  static constexpr int shared_bytes = 8 * block_threads * sizeof(float2);

  int width;
  int height;
  int team;  // of the threads that add up one row's sums

  explicit GradientBlock(int columns)
      : width(divide_up(columns, divide_up(columns, block_threads))),
        height(std::min(block_threads / width, block_threads / rows_at_once)),
        team(1) {
    while (team < warp_size && 2 * team * rows_at_once * height <= block_threads) team *= 2;
  }

  // Replaces each thread's terms by the sums of its rows.
  __device__ __forceinline__ void add_up(float2 (&sums)[rows_at_once], int y) const {
    float2* terms = shared_memory<float2>();
    float2* totals = terms + rows_at_once * block_threads;
#pragma unroll
    for (int i = 0; i < rows_at_once; ++i) {
      if (y < height) terms[i * height * width + threadIdx.x] = sums[i];
    }
    __syncthreads();
    const int row = static_cast<int>(threadIdx.x >> __popc(team - 1));
    float2 total = make_float2(0, 0);
    for (int x = threadIdx.x & (team - 1); x < width && row < rows_at_once * height; x += team) {
      total.x += terms[row * width + x].x;
      total.y += terms[row * width + x].y;
    }
    total = make_float2(team_sum(total.x, team), team_sum(total.y, team));
    if ((threadIdx.x & (team - 1)) == 0) totals[row] = total;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < rows_at_once; ++i) sums[i] = totals[i * height + min(y, height - 1)];
  }

  // Leaves the block's two sums for each channel in its row of `partial_sums`.
  template <class T>
  __device__ __forceinline__ void store_sums(const Floats<T>& first, const Floats<T>& second, int channels,
                                             float2* partial_sums) const {
    float2* terms = shared_memory<float2>();
    __syncthreads();
#pragma unroll
    for (int i = 0; i < lanes<T>; ++i)
      terms[threadIdx.x * lanes<T> + i] = make_float2(first.at[i], second.at[i]);
    __syncthreads();
    const int start = static_cast<int>(blockIdx.x) * width * lanes<T>;
    for (int channel = threadIdx.x; channel < min(width * lanes<T>, channels - start);
         channel += block_threads) {
      float2 total = make_float2(0, 0);
      for (int y = 0; y < height; ++y) {
        total.x += terms[y * width * lanes<T> + channel].x;
        total.y += terms[y * width * lanes<T> + channel].y;
      }
      partial_sums[blockIdx.y * channels + start + channel] = total;
    }
  }
};

// Writes dinput, and sums all three parameters' gradients on the way.
template <class T>
__global__ void __launch_bounds__(block_threads, 2)
    layer_norm_gradient_kernel(LayerNormGradient task, GradientBlock block) {
  constexpr int at_once = GradientBlock::rows_at_once;
  follow_earlier_kernels();
  const int columns = task.matrix.channels / lanes<T>;
  const int y = static_cast<int>(threadIdx.x) / block.width;
  const int place = static_cast<int>(blockIdx.x * block.width + threadIdx.x % block.width);
  const bool has_column = y < block.height && place < columns;
  const int column = min(place, columns - 1);
  const Floats<T> input_bias = load_floats<T>(task.norm.input_bias, column);
  const Floats<T> weight = load_floats<T>(task.norm.weight, column);
  Floats<T> dweight{};
  Floats<T> dbias{};
  Floats<T> dinput_bias{};
  // From the last row, which the kernel before this one has left in the L2 cache.
  for (int last = task.matrix.rows - 1 - static_cast<int>(blockIdx.y) * at_once * block.height; last >= 0;
       last -= static_cast<int>(gridDim.y) * at_once * block.height) {
    const auto row_of = [&](int i) { return has_column ? last - i * block.height - y : -1; };
    const auto index_of = [&](int i) { return std::int64_t{row_of(i)} * columns + column; };
    VectorPair fetched[at_once];
    float2 moments[at_once];
    float2 sums[at_once] = {};
#pragma unroll
    for (int i = 0; i < at_once; ++i) {
      fetched[i] = {load_if(static_cast<const uint4*>(task.input) + index_of(i), row_of(i) >= 0),
                    load_if(static_cast<const uint4*>(task.doutput) + index_of(i), row_of(i) >= 0)};
      moments[i] = reinterpret_cast<const float2*>(task.moments)[max(row_of(i), 0)];
    }
    if (gridDim.x == 1) {
#pragma unroll
      for (int i = 0; i < at_once; ++i)
        add_row_terms(sums[i], normalized(fetched[i].values, input_bias, moments[i]), fetched[i].doutput,
                      weight);
      block.add_up(sums, y);
    } else {
#pragma unroll
      for (int i = 0; i < at_once; ++i)
        sums[i] = static_cast<const float2*>(task.row_sums)[max(row_of(i), 0)];
    }
#pragma unroll
    for (int i = 0; i < at_once; ++i) {
      if (row_of(i) < 0) continue;
      const Floats<T> x = normalized(not_hoisted(fetched[i].values), input_bias, moments[i]);
      const uint4 doutput = not_hoisted(fetched[i].doutput);
      const Floats<T> dinput = norm_dinput(task.norm, column, x, doutput, weight, moments[i].y, sums[i]);
      add_parameter_terms(dweight, dbias, x, doutput);
      add_to(dinput_bias, dinput);
      store<T>(task.dinput, index_of(i), dinput);
    }
  }
  auto* partial_sums = static_cast<float2*>(task.scratch);
  block.store_sums(dweight, dbias, task.matrix.channels, partial_sums);
  if (task.dinput_bias != nullptr)
    block.store_sums(dinput_bias, Floats<T>{}, task.matrix.channels,
                     partial_sums + gridDim.y * task.matrix.channels);
}

// The grid's second row, if it has one, is for the input's bias.
__global__ void __launch_bounds__(block_threads)
    finish_layer_norm_kernel(LayerNormGradient task, int chunks) {
  follow_earlier_kernels();
  const int channels = task.matrix.channels;
  const float2 sums = total_of_chunks(
      static_cast<const float2*>(task.scratch) + blockIdx.y * chunks * channels, chunks, channels);
  if (threadIdx.x >= finished_channels) return;
  (blockIdx.y == 0 ? task.dweight : task.dinput_bias)[finished_channel()] = sums.x;
  if (blockIdx.y == 0) task.dbias[finished_channel()] = sums.y;
}

}  // namespace

void layer_norm(const LayerNorm& task, cudaStream_t stream) {
  with_type(task.matrix.element, [&](auto type) {
    using T = decltype(type);
    const int team = team_size(task.matrix);
    const int held = divide_up(task.matrix.channels / lanes<T>, team);
    const unsigned blocks = team_blocks(task.matrix);
    if (held > vectors_per_thread)
      return launch_early(layer_norm_kernel<T, 0>, blocks, block_threads, 0, stream, task, team);
    launch_early(held <= 3 ? layer_norm_kernel<T, 3> : layer_norm_kernel<T, vectors_per_thread>, blocks,
                 block_threads, RowNorm::arrays * task.matrix.channels * sizeof(float), stream, task, team);
  });
}

void layer_norm_gradient(const LayerNormGradient& task, cudaStream_t stream) {
  const Matrix& matrix = task.matrix;
  const int columns = matrix.channels / vector_lanes(matrix.element);
  const GradientBlock block(columns);
  const dim3 grid(
      divide_up(columns, block.width),
      std::min(divide_up(matrix.rows, GradientBlock::rows_at_once * block.height), summing_blocks));
  with_type(matrix.element, [&](auto type) {
    using T = decltype(type);
    if (grid.x > 1)
      launch_early(sum_rows_kernel<T>, team_blocks(matrix), block_threads, 0, stream, task,
                   team_size(matrix));
    launch_early(layer_norm_gradient_kernel<T>, grid, block_threads, GradientBlock::shared_bytes, stream,
                 task, block);
  });
  finish_layer_norm_gradient(task, static_cast<int>(grid.y), stream);
}

void finish_layer_norm_gradient(const LayerNormGradient& task, int chunks, cudaStream_t stream) {
  launch_early(finish_layer_norm_kernel,
               dim3(task.matrix.channels / finished_channels, task.dinput_bias != nullptr ? 2 : 1),
               block_threads, finishing_bytes, stream, task, chunks);
}

}  // namespace cnnbench::kernels::layers
