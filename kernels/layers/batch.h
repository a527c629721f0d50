// The kernels that find the step's place in the data set.
#pragma once

#include "kernels/layers/tensor.h"
#include "kernels/step.h"

namespace cnnbench::kernels::layers {

// Copies the step's images, of `channels` channels, into this layout and element type, with zeros for all
// padding.
void load_images(const Step& step, int channels, Element element, const Layout& layout,
                 const Destination& images, cudaStream_t stream);

struct CrossEntropy {
  Element element;
  int channels;  // the classes, padded
  const void* logits;
  const float* loss_scale;  // may be null
  void* gradient;           // of the scaled mean loss
  void* scratch;            // `pixel_loss_bytes`, where each pixel has a label
};

// Also fills `step.image_losses`, each with the mean over that image's labels.
void cross_entropy(const Step& step, const CrossEntropy& task, cudaStream_t stream);

}  // namespace cnnbench::kernels::layers
