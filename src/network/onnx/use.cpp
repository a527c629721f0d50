#include "network/onnx/use.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "network/onnx/batch.h"

namespace cnnbench::onnx {

const Tensor& Use::input(std::size_t i) const {
  require(value(i).form == Tensor::tensor, fmt::format("its input {} must be a tensor", i + 1));
  return value(i);
}

const Tensor& Use::value(std::size_t i) const {
  require(has(i), fmt::format("its input {} is missing", i + 1));
  allow_input(i);
  return *inputs[i];
}

const std::vector<Tensor>& Use::sequence(std::size_t i) const {
  require(value(i).form == Tensor::sequence, fmt::format("its input {} must be a sequence", i + 1));
  return *value(i).elements;
}

const Tensor& Use::constant(std::size_t i) const {
  require(input(i).constant != nullptr,
          fmt::format("its input {} depends on the image, and cnnbench needs a constant there", i + 1));
  return input(i);
}

double Use::number(std::size_t i) const {
  require(constant(i).constant->size() == 1, fmt::format("its input {} must be one number", i + 1));
  return (*constant(i).constant)[0];
}

float Use::scalar(std::size_t i, std::string_view name, float otherwise) const {
  return has(i) ? static_cast<float>(number(i)) : real(name, otherwise);
}

Dims Use::integers(std::size_t i, std::string_view name) const {
  if (!has(i)) return list(name);
  require(constant(i).constant->integral, fmt::format("its input {} must be integers", i + 1));
  return constant(i).constant->integers;
}

const Attribute* Use::find(std::string_view name) const {
  allow({name});
  const auto found = node.attributes.find(name);
  return found == node.attributes.end() ? nullptr : &found->second;
}

std::int64_t Use::integer(std::string_view name, std::int64_t otherwise) const {
  const Dims values = list(name, {otherwise});
  require(values.size() == 1, fmt::format("its {} must be an integer", name));
  return values.front();
}

Dims Use::list(std::string_view name, const Dims& otherwise) const {
  const Attribute* attribute = find(name);
  if (attribute == nullptr) return otherwise;
  require(attribute->reals.empty() && attribute->text.empty() && attribute->tensor.empty(),
          fmt::format("its {} must be integers", name));
  return attribute->integers;
}

bool Use::flag(std::string_view name, bool otherwise) const {
  const std::int64_t value = integer(name, otherwise ? 1 : 0);
  require(value == 0 || value == 1, fmt::format("its {} is {}, and must be 0 or 1", name, value));
  return value == 1;
}

float Use::real(std::string_view name, float otherwise) const {
  if (find(name) == nullptr) return otherwise;
  require(find(name)->reals.size() == 1, fmt::format("its {} must be a number", name));
  return find(name)->reals.front();
}

int Use::choice(std::string_view name, const std::vector<std::string_view>& choices) const {
  if (find(name) == nullptr || (find(name)->text.empty() && list(name).empty())) return 0;
  const auto found = std::ranges::find(choices, find(name)->text);
  require(found != choices.end(), fmt::format("its {} is '{}', and cnnbench has only {}", name,
                                              printable(find(name)->text), fmt::join(choices, ", ")));
  return static_cast<int>(found - choices.begin());
}

Tensor Use::give(std::vector<Tensor> outputs) {
  require(!outputs.empty(), "it has no output");
  later_outputs.assign(outputs.begin() + 1, outputs.end());
  return outputs.front();
}

void Use::refuse_what_was_not_asked_for() const {
  const std::string advice = ". Export the model without it, or for an earlier opset";
  for (const auto& [name, attribute] : node.attributes)
    require(asked_attributes.contains(name),
            "cnnbench does not have its attribute '" + printable(name) + "'" + advice);
  for (std::size_t i = 0; i < inputs.size(); ++i)
    require(!has(i) || asked_inputs.contains(i),
            fmt::format("cnnbench does not have its input {}{}", i + 1, advice));
}

int axis_in(std::int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, fmt::format("a tensor of {} axes has no axis {}", rank, axis));
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

int working_axis(const Tensor& input, std::int64_t axis) {
  const int place = axis_in(axis, input.rank());
  require_images_apart(place != input.batch.axis);
  return place;
}

Axes working_axes_from(const Tensor& input, std::int64_t first) {
  Axes axes = axes_between(first == input.rank() ? input.rank() : axis_in(first, input.rank()), input.rank());
  for (const int axis : axes) working_axis(input, axis);
  return axes;
}

}  // namespace cnnbench::onnx
