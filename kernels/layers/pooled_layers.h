// A global average pool and the one or two small layers after it, in one launch: a squeeze-and-excite gate,
// or a light classifier. It can also multiply the image by the gate.
//
// A block takes an image. On Hopper a cluster of blocks may share one instead: each then has a part of the
// pixels and of each layer's filters, and sends its results to all.
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/step.h"
#include "kernels/steps/steps.h"

namespace cnnbench::kernels::layers {

struct PooledLayer {
  const void* weights;  // a row for each filter
  const float* bias;    // may be null
  int filters;          // with the padding
  int used_filters;
  FusedSteps steps;  // its stores are the results
};

struct PooledLayers {
  static constexpr int most = 2;
  static constexpr int most_threads = 1024;

  struct Tiling {
    int threads;         // no fewer than any layer's vectors of channels or filters
    int parts;           // the blocks of a cluster
    bool keeps_weights;  // it copies them to shared memory while the kernel before it ends
  };

  Matrix image;  // of one image
  int images;
  const void* input;
  float factor;  // of the sums
  const StepCursor* cursor;
  int count;
  PooledLayer at[most];
  FusedSteps gated;  // on the image times the last layer's result; none if that product is not wanted
  Tiling tiling;
};

// All that follows from a tiling. Places are in shared memory, after an mbarrier for each exchange of
// results.
struct PooledLayout {
  static constexpr int sums = 32;  // a thread has a float for each lane of a vector there

  struct Layer {
    int columns;  // the vectors of its input
    int share;    // of its filters, for each block
    int weights;
    int results;  // of all blocks
  };
  int inputs;  // of the next layer
  int pooled;  // each block's sums over its pixels
  Layer at[PooledLayers::most] = {};
  int shared_bytes = sums;

  explicit PooledLayout(const PooledLayers& task) {
    const auto [threads, parts, keeps_weights] = task.tiling;
    const int lanes = vector_lanes(task.image.element);
    const auto take = [&](int bytes) { return (shared_bytes += bytes) - bytes; };
    const auto take_for_all_blocks = [&, parts = parts](int floats) {
      return parts > 1 ? take(4 * parts * floats) : sums;
    };
    take(4 * threads * lanes);
    inputs = take(threads * vector_bytes);
    pooled = take_for_all_blocks(task.image.channels);
    for (int index = 0; index < task.count; ++index) {
      Layer& layer = at[index];
      layer.columns = (index == 0 ? task.image.channels : task.at[index - 1].filters) / lanes;
      layer.share = (task.at[index].filters + 4 * parts - 1) / (4 * parts) * 4;
      layer.weights = take(keeps_weights ? layer.share * layer.columns * vector_bytes : 0);
      layer.results = take_for_all_blocks(layer.share);
    }
  }
};

void pooled_layers(const PooledLayers& task, cudaStream_t stream);

}  // namespace cnnbench::kernels::layers
