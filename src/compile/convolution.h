// A convolution as a library is asked for it.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "compile/buffer.h"
#include "hardware/cuda/element.h"
#include "kernels/layers/tensor.h"
#include "network/graph/window.h"

namespace cnnbench::compile {

// The forward pass writes the output. The other two read its gradient, and write that of the input or of the
// weights. A weight gradient is fp32 in every precision.
enum class Pass { forward, data_gradient, weight_gradient };

// What a library's convolution may go on to do: output = function(convolution + bias + residual).
struct Epilogue {
  bool bias = false;
  bool residual = false;
  kernels::Function function = kernels::Function::identity;

  [[nodiscard]] bool any() const { return *this != Epilogue{}; }
  auto operator<=>(const Epilogue&) const = default;
};

// Whether its data gradient is a few convolutions of smaller windows without a stride.
inline bool splits_into_phases(const Window& window) {
  const auto splits = [](const WindowAxis& axis) { return axis.stride == 1 || axis.dilation == 1; };
  return splits(window.rows) && splits(window.columns);
}

// One pass, on NHWC tensors and KRSC weights. The window's padding is the same on both sides, except in int8,
// which no library is asked for.
struct Convolution {
  Pass pass = Pass::forward;
  Precision precision = Precision::fp32;
  int images = 0;
  int height = 0;
  int width = 0;
  int channels = 0;
  int filters = 0;
  Window window;
  int groups = 1;
  Epilogue epilogue;
  // From pixel to pixel, for a forward pass that reads or writes some channels of a wider tensor. Otherwise
  // 0.
  int input_pitch = 0;
  int output_pitch = 0;

  [[nodiscard]] kernels::Element element() const { return gpu::element_of(precision); }
  [[nodiscard]] bool is_gemm() const { return window == Window{} && groups == 1; }
  [[nodiscard]] bool has_pitch() const { return input_pitch > 0 || output_pitch > 0; }
  [[nodiscard]] int output_height() const { return window.rows.positions(height); }
  [[nodiscard]] int output_width() const { return window.columns.positions(width); }
  [[nodiscard]] int group_channels() const { return channels / groups; }
  [[nodiscard]] Convolution of_images(int count) const;

  [[nodiscard]] std::int64_t input_values() const { return std::int64_t{images} * height * width * channels; }
  [[nodiscard]] std::int64_t weight_values() const {
    return std::int64_t{filters} * window.taps() * group_channels();
  }
  [[nodiscard]] std::int64_t output_values() const {
    return std::int64_t{images} * output_height() * output_width() * filters;
  }
  // Of the input, the weights and the output, each rounded up to `buffer_alignment`.
  [[nodiscard]] std::array<std::int64_t, 3> operand_bytes() const;
  // With an epilogue's too.
  [[nodiscard]] std::int64_t all_operand_bytes() const;
  // Room for transposed copies and for split sums. What asks for more, such as an FFT, never wins.
  [[nodiscard]] std::int64_t useful_workspace_bytes() const;
  // The forward pass that gives this data gradient from mirrored filters. A stride or groups leave it none.
  [[nodiscard]] std::optional<Convolution> as_forward() const;
  [[nodiscard]] std::string describe() const;

  auto operator<=>(const Convolution&) const = default;
};

}  // namespace cnnbench::compile
