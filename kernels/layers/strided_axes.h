// A view that strides alone cannot describe, or the way back for its gradient. Plain C++.
#pragma once

namespace cnnbench::kernels::layers {

// An output value's place, in C, H, W order, is split into an index for each axis. Each index stands for a
// position, and the positions times their strides add up to a place in the input, in that same order.
struct StridedAxes {
  static constexpr int most = 8;
  static constexpr int nowhere = -(1 << 30) * 2;

  struct Axis {
    int extent;
    int stride;
    int first;
    int step;
    // If not null, index i stands for table[table[i]] up to table[table[i + 1]] instead. The output is then
    // the sum over all combinations of positions, which is zero where an axis has none.
    const int* table;
  };

  int count;
  Axis at[most];
  bool move_vectors;  // each vector of the output's channels comes from one of the input's
};

}  // namespace cnnbench::kernels::layers
