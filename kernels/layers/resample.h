// Average pools and resizing, as products with sparse matrices. The backward pass is the product with the
// transposes.
#pragma once

#include <cuda_runtime_api.h>

#include "kernels/layers/tensor.h"
#include "kernels/step.h"
#include "kernels/steps/steps.h"

namespace cnnbench::kernels::layers {

// Row i has the entries from starts[i] up to starts[i + 1].
struct SparseMatrix {
  int rows;
  int columns;
  const int* starts;
  const int* entry_columns;
  const float* entry_weights;
};

// For each channel of each image: output = of_rows * input * the transpose of of_columns. `of_rows` has one
// list of entries for each strip of `strip_rows`, and each entry has a weight for every row of its strip.
struct Resample {
  Element element;
  int images;
  int channels;
  SparseMatrix of_rows;
  SparseMatrix of_columns;
  const void* input;
  int input_pitch;
  void* output;
  int output_pitch;
  Levels input_levels;
  Levels output_levels;
  const StepCursor* cursor;  // null unless `output` has the whole data set's images
};

void resample(const Resample& task, cudaStream_t stream);
// With an epilogue of common steps, whose stores take the place of `output`. Nothing may be quantised.
void resample(const Resample& task, const PixelGrid& grid, const FusedSteps& steps, cudaStream_t stream);

}  // namespace cnnbench::kernels::layers
