#include "network/onnx/tensor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace cnnbench::onnx {

std::int64_t count_of(const Dims& dims) {
  constexpr std::size_t most_axes = 8;
  require(dims.size() <= most_axes, "a tensor has more than 8 axes");
  std::int64_t bound = 1;
  for (const std::int64_t extent : dims) {
    if (extent < 0) throw ops::InvalidNode("a tensor would be " + describe(dims));
    if (extent > most_values / bound) {
      throw ops::InvalidNode(
          fmt::format("a tensor of {} is over the limit of {} values. Use a smaller input size",
                      describe(dims), most_values));
    }
    bound *= std::max<std::int64_t>(extent, 1);
  }
  return std::ranges::count(dims, 0) > 0 ? 0 : bound;
}

std::string describe(const Dims& dims) {
  constexpr std::ptrdiff_t most_shown = 16;
  return fmt::format("[{}]",
                     fmt::join(dims.begin(), dims.begin() + std::min(std::ssize(dims), most_shown), ", "));
}

Dims position_of(std::int64_t place, const Dims& dims) {
  Dims position(dims.size());
  for (std::size_t axis = dims.size(); axis-- > 0; place /= dims[axis]) position[axis] = place % dims[axis];
  return position;
}

std::int64_t place_of(std::span<const std::int64_t> position, const Dims& dims) {
  require(position.size() <= dims.size(), "an index has more axes than its input");
  std::int64_t place = 0;
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    const std::int64_t index = axis < position.size() ? position[axis] : 0;
    if (index < -dims[axis] || index >= dims[axis])
      throw ops::InvalidNode(fmt::format("its index {} lies outside an axis of {}", index, dims[axis]));
    place = place * dims[axis] + (index < 0 ? index + dims[axis] : index);
  }
  return place;
}

void Numbers::set(std::size_t i, double value) {
  if (integral) {
    constexpr double largest = 0x1p62;
    integers[i] = std::isnan(value) ? 0 : static_cast<std::int64_t>(std::clamp(value, -largest, largest));
  } else {
    const bool overflows = std::abs(value) > std::numeric_limits<float>::max();
    reals[i] = static_cast<float>(overflows ? std::copysign(HUGE_VAL, value) : value);
  }
}

void Numbers::push_back(double value) {
  if (integral) {
    integers.emplace_back();
  } else {
    reals.emplace_back();
  }
  set(size() - 1, value);
}

Tensor constant_of(Dims dims, Numbers numbers, std::string name) {
  const bool integral = numbers.integral;
  return {std::move(dims), std::make_shared<const Numbers>(std::move(numbers)), std::move(name), integral};
}

Tensor integers_of(std::vector<std::int64_t> values) {
  const Dims dims{std::ssize(values)};
  return constant_of(dims, {.integral = true, .integers = std::move(values)});
}

Tensor integer_of(std::int64_t value) { return constant_of({}, {.integral = true, .integers = {value}}); }

Tensor scalar_of(float value) { return constant_of({}, {.reals = {value}}); }

std::vector<Tensor> tensors_of(const Tensor& value) {
  return value.elements ? *value.elements : std::vector{value};
}

Tensor sequence_of(std::vector<Tensor> elements) {
  require_sequence_length(std::ssize(elements));
  require(std::ranges::all_of(
              elements,
              [](const Tensor& any) { return any.form == Tensor::tensor || any.form == Tensor::left_out; }),
          "a sequence can hold only tensors");
  return {.form = Tensor::sequence,
          .elements = std::make_shared<const std::vector<Tensor>>(std::move(elements))};
}

void require_sequence_length(std::int64_t length) {
  constexpr std::int64_t longest = 4096;
  require(length <= longest, fmt::format("a sequence of {} tensors is over the limit of {}. Export the model "
                                         "with fewer parts, or with one tensor in their place",
                                         length, longest));
}

}  // namespace cnnbench::onnx
