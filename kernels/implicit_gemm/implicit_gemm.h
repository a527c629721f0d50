#pragma once

#include <cuda_runtime_api.h>

#include <optional>

#include "kernels/implicit_gemm/problem.h"
#include "kernels/step.h"
#include "kernels/steps/steps.h"

namespace cnnbench::kernels::implicit_gemm {

// In 32 bits a first layer may read the data set's images, as if `layers::load_images` had laid them out.
struct ImageSource {
  static constexpr int most_cell_vectors = 8;

  const float* pixels;  // null for a tensor
  const StepCursor* cursor;
  int channels;
  layers::Layout layout;
};

// In inference, a store after the epilogue's steps that puts pixels in other places: it pools them, repeats
// them, or writes them among the outputs of the whole data set.
struct LastStore {
  StridedTensor tensor;  // its data is null if there is no such store
  const StepCursor* cursor;
  int repeats = 1;  // each pixel becomes a square with this side
  bool averages;    // if the problem pools; otherwise it takes the largest value
};

struct ChainedLayer {
  int used_filters;
  layers::Levels levels;  // of its input, in int8
  int steps;              // they follow the epilogue's in that list, since a kernel's arguments are limited
};

// The tensors of the steps must have their rows one after the other, or repeat over both rows and columns.
struct Task {
  Problem problem;
  Tiling tiling;
  int shared_bytes;
  const void* input;
  int input_pitch;
  int used_channels;  // these two without the padding
  int used_filters;
  ImageSource images;
  const float* bias;           // may be null
  const float* filter_scales;  // these two are int8's
  float input_scale;           // of the bytes that are multiplied, which a prologue may make from fp16
  void* packed_weights;
  void* workspace;
  bool has_constant_weights;  // no kernel that may still be running writes them, or a vector of the steps'
  bool backwards;             // starts at the last pixels
  FusedSteps epilogue;        // its stores are the results
  ChainedLayer chained;
  LastStore last_store;
  FusedSteps prologue;   // the window's padding stays zero
  StridedTensor second;  // the prologue's operand that is copied with the input, if it has one
  void* partial_sums;    // of the epilogue: a pair for each filter, in each chunk
};

inline PixelGrid input_grid(const Task& task) {
  const Problem& problem = task.problem;
  return {problem.rows.extent, problem.columns.extent, problem.channels / problem.result_lanes(),
          task.used_channels};
}
inline PixelGrid result_grid(const Task& task) {
  const Problem& problem = task.problem;
  return {problem.rows.result_extent, problem.columns.result_extent, problem.filters / problem.result_lanes(),
          task.used_filters};
}
// Of the chained layer, if there is one.
inline PixelGrid last_layer_grid(const Task& task) {
  PixelGrid grid = result_grid(task);
  if (task.problem.chained_filters == 0) return grid;
  grid.vectors = task.problem.chained_filters / task.problem.result_lanes();
  grid.used_channels = task.chained.used_filters;
  return grid;
}
inline PixelGrid last_store_grid(const Task& task) {
  const Problem& problem = task.problem;
  const PixelGrid from = last_layer_grid(task);
  const auto extent = [&](const Axis& axis) {
    return problem.pools ? axis.result_extent / 2 : axis.result_extent * task.last_store.repeats;
  };
  return {extent(problem.rows), extent(problem.columns), static_cast<int>(from.vectors), from.used_channels};
}

// The prologues that wgmma takes. They have some of these steps, in this order.
struct SimplePrologue {
  layers::Affine affine;
  layers::Affine of_second;  // which is added
  Function function;         // ReLU or ReLU6, if it has a mask
  float alpha;
  float beta;
  std::uint8_t* mask;
  StridedTensor gate;
  StridedTensor stored;
};

std::optional<SimplePrologue> as_simple(const Task& task);
// Whether it has a prologue that suits light_prologue.cuh.
bool has_light_prologue(const Task& task);

// From KRSC weights to the order in which the tiling's blocks copy them. For int8 they come in fp32, as
// multiples of their filters' scales.
void pack_weights(const Task& task, const void* weights, cudaStream_t stream);

// A chained layer's weights as they are held, which have a row of `channels` for each filter.
struct ChainedWeights {
  const void* weights;
  int channels;
  const float* bias;  // may be null
  const float* filter_scales;
};
void pack_chained_layer(const Task& task, const ChainedWeights& held, cudaStream_t stream);

// Returns how many chunks of `partial_sums` it fills.
int convolve(const Task& task, cudaStream_t stream);

// Whether this build has Hopper's own instructions.
bool has_wgmma();

}  // namespace cnnbench::kernels::implicit_gemm
