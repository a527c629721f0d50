// A step as a list of operations on numbered buffers. It is plain data, so memory can be planned from it.
#pragma once

#include <array>
#include <vector>

#include "engine/cudnn/layout.h"
#include "engine/probe.h"

namespace cnnbench::cudnn {

using Buffer = int;
inline constexpr Buffer no_buffer = -1;

enum class Action {
  load_images,
  fold_weights,
  convolve,
  statistics,
  activate,
  max_pool,
  average_pool,
  loss,
  add_gradients,
  average_pool_gradient,
  sum_gradient,  // and those of the bias or norm
  norm_gradient,
  max_pool_gradient,
  recompute,              // `activate` again, for a weight gradient
  await_weight_gradient,  // until then it runs on the side stream
  show,
};

// An operation reaches the step's memory only through these buffers, which the kernels' headers explain.
struct Operation {
  Action action = Action::show;
  int layer = network_input;
  Pass pass = Pass::forward;       // for `convolve`
  Signal signal = Signal::output;  // for `show`, of `output`
  bool only_for_probe = false;
  int second_sampling = 1;

  Buffer input = no_buffer;
  Buffer weights = no_buffer;  // folded ones, or their gradient
  Buffer product = no_buffer;
  Buffer factors = no_buffer;
  Buffer residual = no_buffer;
  Buffer residual_factors = no_buffer;
  Buffer output = no_buffer;
  Buffer mask = no_buffer;
  Buffer winners = no_buffer;
  Buffer winning_products = no_buffer;
  Buffer gradient = no_buffer;
  Buffer second = no_buffer;
  Buffer slopes = no_buffer;
  Buffer scratch = no_buffer;

  [[nodiscard]] std::array<Buffer, 14> buffers() const {
    return {input, weights, product,          factors,  residual, residual_factors, output,
            mask,  winners, winning_products, gradient, second,   slopes,           scratch};
  }
  [[nodiscard]] bool is_weight_gradient() const {
    return action == Action::convolve && pass == Pass::weight_gradient;
  }
};

// The ways to trade speed for memory.
struct Economy {
  bool recompute_all = false;        // normalised activations, in the backward pass, not just the first third
  bool overlap = true;               // weight gradients with the rest of the backward pass
  std::int64_t workspace_bytes = 0;  // the most for one convolution
};

struct Program {
  std::vector<Operation> operations;
  std::vector<std::int64_t>
      buffer_bytes;  // each convolution's `scratch` starts as the most that it may ask for
};

// It serves any batch up to `images`. The update is not part of it.
Program build_program(const NetworkLayout& layout, int images, const Economy& economy);

// The shape of a tensor of these images, for the kernels that treat all pixels alike.
kernels::layers::Matrix matrix_of(const Layout& layout, kernels::Element element, int images);

}  // namespace cnnbench::cudnn
