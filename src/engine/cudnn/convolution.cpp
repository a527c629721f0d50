#include "engine/cudnn/convolution.h"

#include <fmt/format.h>

namespace cnnbench::cudnn {

std::array<std::int64_t, 3> Convolution::operand_bytes() const {
  const int bytes = kernels::layers::element_bytes(element());
  const int weight_bytes = pass == Pass::weight_gradient ? static_cast<int>(sizeof(float)) : bytes;
  return {round_up(input_values() * bytes, buffer_alignment),
          round_up(weight_values() * weight_bytes, buffer_alignment),
          round_up(product_values() * bytes, buffer_alignment)};
}

std::int64_t Convolution::all_operand_bytes() const {
  const auto [input, weights, product] = operand_bytes();
  return input + weights + product;
}

Operands Convolution::operands_at(std::byte* start) const {
  const auto [input, weights, product] = operand_bytes();
  return {start, start + input, start + input + weights, start + input + weights + product};
}

std::int64_t Convolution::useful_workspace_bytes() const {
  return (std::int64_t{32} << 20) + 2 * all_operand_bytes();
}

std::optional<Convolution> Convolution::as_forward() const {
  if (pass != Pass::data_gradient || stride != 1 || padding >= size) return std::nullopt;
  return Convolution{.precision = precision,
                     .images = images,
                     .height = product_height(),
                     .width = product_width(),
                     .channels = filters,
                     .filters = channels,
                     .size = size,
                     .padding = size - 1 - padding};
}

std::string Convolution::describe() const {
  constexpr std::array passes{"forward pass", "data gradient", "weight gradient"};
  return fmt::format("{} {} of {}x{}x{}x{} by {} {}x{} filters at stride {}", precision_name(precision),
                     passes.at(static_cast<std::size_t>(pass)), images, height, width, channels, filters,
                     size, size, stride);
}

}  // namespace cnnbench::cudnn
