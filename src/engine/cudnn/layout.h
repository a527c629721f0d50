// How a network's tensors are laid out, and the convolutions that follow from that. No device is touched.
#pragma once

#include <vector>

#include "engine/cudnn/convolution.h"
#include "gpu/runtime/element.h"

namespace cnnbench::cudnn {

using kernels::layers::Layout;

// Libraries waste most of their tiles on a convolution of a few channels. Folding squares of pixels into
// channels (space to depth) gives the same sums as a wider convolution with no stride, whose extra weights
// are zeros. Both numbers are as Layout::fold.
struct Fold {
  int input = 0;
  int product = 0;

  [[nodiscard]] bool any() const { return input > 0; }
};

class NetworkLayout {
 public:
  NetworkLayout(const Network& network, Precision precision);

  [[nodiscard]] const Network& network() const { return *network_; }
  [[nodiscard]] kernels::Element element() const { return gpu::element_of(precision_); }
  [[nodiscard]] int padded(int channels) const;

  // Those that this layer could have, beside none.
  [[nodiscard]] std::vector<Fold> possible_folds(int layer) const;
  [[nodiscard]] Fold fold(int layer) const { return folds_.at(layer); }
  void set_fold(int layer, Fold fold) { folds_.at(layer) = fold; }

  // `layer` may be `network_input`.
  [[nodiscard]] Layout output(int layer) const;
  [[nodiscard]] Layout product(int layer) const;

  [[nodiscard]] std::vector<Pass> passes(int layer) const;
  [[nodiscard]] Convolution convolution(int layer, Pass pass, int images) const;
  // Above 1 when the data gradient holds only the pixels that the layer read, as layers::Sampling.
  [[nodiscard]] int gradient_sampling(int layer) const;

  // The layers that read this one's output, in order: once as their input, and once as their residual.
  [[nodiscard]] const std::vector<int>& readers(int layer) const { return readers_.at(layer + 1); }

 private:
  [[nodiscard]] int folded_window(int layer) const;

  const Network* network_;
  Precision precision_;
  std::vector<Fold> folds_;
  std::vector<std::vector<int>> readers_;
};

// Index maps between a folded layer's weights and its stored ones, for layers::IndexedSum.
struct FoldMaps {
  std::vector<int> stored_of_folded;
  std::vector<int> folded_of_stored;  // `copies` for each stored weight
  int copies = 1;
};

FoldMaps fold_maps(const NetworkLayout& layout, int layer);

}  // namespace cnnbench::cudnn
