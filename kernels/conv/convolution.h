// Our own convolutions. Each also does the work of the layer kernels on either side of it, as it loads and as
// it stores, and takes their arguments for that. docs/developers/kernels.md says what each takes.
#pragma once

#include "kernels/conv/tiling.h"
#include "kernels/layers/activation.h"
#include "kernels/layers/gradient.h"
#include "kernels/layers/statistics.h"
#include "kernels/step.h"

namespace cnnbench::kernels::conv {

struct Axis {
  int extent;
  int output_extent;
  int size;
  int stride;
  int pad;
  int dilation;
};

// Of NHWC tensors and KRSC weights.
struct Geometry {
  Element element;
  int images;
  int channels;
  int filters;
  Axis rows;
  Axis columns;
};

struct Forward {
  Geometry geometry;
  Tiling tiling;
  const void* input;
  layers::Activation before;  // applied to `input`, if it has an input itself; its output may be null
  const void* weights;
  void* output;                        // may be null
  layers::BatchStatistics statistics;  // of the output, if it has a scratch
  layers::Activation after;            // applied to the output, if it has an output itself
};

struct Backward {
  Geometry geometry;
  Tiling tiling;
  const void* doutput;
  layers::NormGradient before;  // applied to `doutput`, if it has an input
  const void* weights;
  void* dinput;
  layers::GradientSum after;  // applied to `dinput` before it is stored

  // For the kernels that sum the weight gradient too. The convolution read `pointwise` of `input`. A
  // depthwise kernel takes `dinput` back through that function, and ignores the slope in `after`.
  const void* input;
  layers::Pointwise pointwise;
  float* partial_dweights;  // a chunk for each of `tiling.blocks`
};

// On tensor cores, in 16 bits, from Ampere on. The window must be 1x1 for `before` and for the backward pass.
// A `before` that writes over its input needs all the columns in one tile.
void gemm_forward(const Forward& task, cudaStream_t stream);
void gemm_backward(const Backward& task, cudaStream_t stream);
// `gemm_backward` and the weight gradient together, for few channels. It needs a `before`, whose result
// is not stored. `pointwise` must not be smooth, and the slope in `after` must be a mask or none.
void both_gradients(const Backward& task, cudaStream_t stream);
// Adds up [chunk][tap][filter] into [filter][tap].
void add_weight_chunks(const float* partial_dweights, int chunks, int taps, int filters, float* dweights,
                       cudaStream_t stream);

// On any card and in any type, for square windows that are padded by half their size. `before` and `after`
// are a scale and shift, or for `after` a shift, and then ReLU, ReLU6, SiLU, hard swish or nothing.
void depthwise_forward(const Forward& task, cudaStream_t stream);
void depthwise_backward(const Backward& task, cudaStream_t stream);
// Adds up Backward::partial_dweights.
void finish_depthwise_gradient(const Geometry& geometry, const Tiling& tiling, const float* partial_dweights,
                               float* dweights, cudaStream_t stream);

// A convolution, a bias that may be null, and a function that is not smooth.
struct Stage {
  const void* weights;
  const float* bias;
  Function function;
};

// For inference: a 1x1 convolution, a 3x3 depthwise one and another 1x1, whose wide tensors are never stored.
// The first two end in ReLU or ReLU6.
struct InvertedResidual {
  Geometry geometry;  // the depthwise convolution's, with the channels and the filters of the whole
  Tiling tiling;
  int wide_channels;
  const void* input;
  Stage expand;
  Stage depthwise;
  Stage project;
  const void* residual;  // may be null
  void* output;
};

void inverted_residual(const InvertedResidual& task, cudaStream_t stream);

// For inference: a convolution at stride 2, straight from the data set's images, whose width must be even.
// Then a 3x3 max pool at stride 2; or, if `depthwise` has weights, what ends an inverted residual at
// stride 1.
struct Stem {
  Geometry geometry;
  Tiling tiling;
  DatasetView data;
  const StepCursor* cursor;
  Stage first;  // ends in ReLU or ReLU6
  int pool_pad;
  Stage depthwise;
  Stage project;
  int output_height;
  int output_width;
  int output_channels;
  void* output;
};

void stem(const Stem& task, cudaStream_t stream);

}  // namespace cnnbench::kernels::conv
