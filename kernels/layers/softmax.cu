#include "kernels/layers/row_team.cuh"
#include "kernels/layers/softmax.h"
#include "kernels/layers/strided.cuh"
#include "kernels/tile/dependent_launch.cuh"

namespace cnnbench::kernels::layers {
namespace {

template <class T>
__global__ void __launch_bounds__(block_threads)
    softmax_kernel(Softmax task, int team_threads, PixelGrid grid) {
  follow_earlier_kernels();
  const RowTeam<T> team(task.matrix, team_threads);
  Pixel pixel{static_cast<unsigned>(team.row)};
  pixel.y = grid.area.take_from(pixel.image);
  pixel.x = grid.width.take_from(pixel.y);
  const T* row = address_of<T>(task.values, pixel, 0);
  auto for_each_vector = team.vectors([&](std::int64_t index) { return load(row, index - team.index(0)); });
  const auto used_lanes = [&](int column) { return task.used_channels - column * lanes<T>; };
  float largest = -INFINITY;
  for_each_vector([&](int column, const uint4& vector) {
    const Floats<T> values = unpack<T>(vector);
#pragma unroll
    for (int i = 0; i < lanes<T>; ++i)
      largest = i < used_lanes(column) ? fmaxf(largest, values.at[i]) : largest;
  });
  largest = team.largest(largest);

  const auto exponentials = [&](int column, const uint4& vector, float factor) {
    Floats<T> values = unpack<T>(vector);
#pragma unroll
    for (int i = 0; i < lanes<T>; ++i) values.at[i] = __expf(values.at[i] - largest) * factor;
    keep_lanes(values, used_lanes(column));
    return values;
  };
  float sum = 0;
  for_each_vector([&](int column, const uint4& vector) {
    for (const float term : exponentials(column, vector, 1).at) sum += term;
  });
  const float share = 1.0F / team.sum(sum);
  if (!team.has_row) return;
  for_each_vector([&](int column, const uint4& vector) {
    store<T>(task.result, team.index(column), exponentials(column, vector, share));
  });
}

template <class T>
__global__ void __launch_bounds__(block_threads) softmax_gradient_kernel(Softmax task, int team_threads) {
  follow_earlier_kernels();
  const RowTeam<T> team(task.matrix, team_threads);
  auto for_each_vector = team.vectors([&](std::int64_t index) {
    return VectorPair{load(task.values.data, index), load(task.doutput, index)};
  });
  float dot = 0;
  for_each_vector([&](int, const VectorPair& fetched) {
    Floats<T> products = unpack<T>(fetched.values);
    multiply_by(products, unpack<T>(fetched.doutput));
    for (const float product : products.at) dot += product;
  });
  dot = team.sum(dot);
  if (!team.has_row) return;
  for_each_vector([&](int column, const VectorPair& fetched) {
    Floats<T> dinput = unpack<T>(fetched.doutput);
    add_to(dinput, load_floats<T>(nullptr, 0, -dot));
    multiply_by(dinput, unpack<T>(fetched.values));
    store<T>(task.result, team.index(column), dinput);
  });
}

}  // namespace

void softmax(const Softmax& task, cudaStream_t stream) {
  with_type(task.matrix.element, [&](auto type) {
    using T = decltype(type);
    const unsigned blocks = team_blocks(task.matrix);
    const int team = team_size(task.matrix);
    if (task.doutput != nullptr)
      return launch_early(softmax_gradient_kernel<T>, blocks, block_threads, 0, stream, task, team);
    launch_early(softmax_kernel<T>, blocks, block_threads, 0, stream, task, team,
                 PixelGrid(task.height, task.width, task.matrix.channels / lanes<T>, task.used_channels));
  });
}

}  // namespace cnnbench::kernels::layers
