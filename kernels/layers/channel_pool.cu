#include "kernels/layers/channel_pool.h"
#include "kernels/layers/row_team.cuh"

namespace cnnbench::kernels::layers {
namespace {

template <class T>
__global__ void __launch_bounds__(block_threads) channel_pool_kernel(ChannelPool task, int team_threads) {
  const RowTeam<T> team(task.matrix, team_threads);
  float sum = 0;
  float largest = -INFINITY;
  auto for_each_vector = team.vectors([&](std::int64_t index) { return load(task.input, index); });
  for_each_vector([&](int column, const uint4& vector) {
    const Floats<T> values = unpack<T>(vector);
#pragma unroll
    for (int i = 0; i < lanes<T>; ++i) {
      sum += values.at[i];
      if (column * lanes<T> + i < task.used_channels) largest = fmaxf(largest, values.at[i]);
    }
  });
  const Floats<T> result{{task.largest ? team.largest(largest) : team.sum(sum) / task.used_channels}};
  if (team.has_row && team.member == 0) store<T>(task.output, team.row, result);
}

}  // namespace

void channel_pool(const ChannelPool& task, cudaStream_t stream) {
  with_type(task.matrix.element, [&](auto type) {
    launch(channel_pool_kernel<decltype(type)>, team_blocks(task.matrix), block_threads, 0, stream, task,
           team_size(task.matrix));
  });
}

}  // namespace cnnbench::kernels::layers
