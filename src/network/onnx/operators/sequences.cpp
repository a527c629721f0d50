// Sequences and optionals. They exist only while the file is read, and their tensors may depend on the image.
#include <fmt/core.h>

#include <algorithm>

#include "network/onnx/converters.h"

namespace cnnbench::onnx {
namespace {

// From input `i`, or else the last. `room` is 1 where there is also a place after the last tensor.
std::int64_t place_in_sequence(const Use& use, std::size_t i, int room = 0) {
  const std::int64_t length = std::ssize(use.sequence());
  const Dims given = use.has(i) ? use.integers(i) : Dims{length + room - 1};
  require(given.size() == 1, "its position must be one integer");
  require(given.front() >= -length && given.front() < length + room,
          fmt::format("its position {} lies outside a sequence of {}", given.front(), length));
  return given.front() < 0 ? given.front() + length : given.front();
}

// A loop that builds a sequence copies it in each iteration, so that is paid for.
std::vector<Tensor> copy_of_sequence(const Use& use) {
  use.draft.spend(4 * std::ssize(use.sequence()));
  return use.sequence();
}

Tensor convert_sequence_construct(Use& use) {
  std::vector<Tensor> elements;
  for (std::size_t i = 0; i < use.inputs.size(); ++i) elements.push_back(use.input(i));
  return sequence_of(std::move(elements));
}

Tensor convert_sequence_empty(Use& use) {
  use.allow({"dtype"});
  return sequence_of({});
}

Tensor convert_sequence_insert(Use& use) {
  std::vector<Tensor> elements = copy_of_sequence(use);
  elements.insert(elements.begin() + place_in_sequence(use, 2, 1), use.input(1));
  return sequence_of(std::move(elements));
}

Tensor convert_sequence_erase(Use& use) {
  std::vector<Tensor> elements = copy_of_sequence(use);
  elements.erase(elements.begin() + place_in_sequence(use, 1));
  return sequence_of(std::move(elements));
}

// One size stands for as many parts as fit, and a shorter one for the rest.
Dims part_sizes(const Use& use, std::int64_t extent) {
  Dims sizes = use.has(1) ? use.integers(1) : Dims{1};
  if (use.has(1) && use.input(1).rank() > 0) return sizes;
  const std::int64_t each = sizes.front();
  require(each > 0, "its split must be positive");
  require_sequence_length(extent / each);
  sizes.assign(extent / each, each);
  if (extent % each != 0) sizes.push_back(extent % each);
  return sizes;
}

Tensor convert_split_to_sequence(Use& use) {
  const Tensor& x = use.input();
  const int axis = working_axis(x, use.integer("axis", 0));
  // By the specification, any split overrides keepdims. But PyTorch writes unbind with a split of 1, and ONNX
  // Runtime then drops the axis.
  const bool in_ones = !use.has(1) || (use.input(1).rank() == 0 && use.number(1) == 1);
  const bool keeps_axis = use.flag("keepdims", true) || !in_ones;
  const Dims sizes = part_sizes(use, x.dims[axis]);
  require_sequence_length(std::ssize(sizes));
  const Tensor axes = integers_of({axis});
  std::vector<Tensor> parts;
  std::int64_t first = 0;
  for (const std::int64_t size : sizes) {
    require(size >= 0 && size <= x.dims[axis] - first, "its sizes do not add up to its input's");
    const Tensor part = applied(use, "Slice", {x, integers_of({first}), integers_of({first + size}), axes});
    parts.push_back(keeps_axis ? part : applied(use, "Squeeze", {part, axes}));
    first += size;
  }
  require(first == x.dims[axis], "its sizes do not add up to its input's");
  return sequence_of(std::move(parts));
}

Tensor convert_concat_from_sequence(Use& use) {
  const std::vector<Tensor> parts = copy_of_sequence(use);
  require(!parts.empty(), "its sequence is empty");
  const std::int64_t axis = use.integer("axis", 0);
  return use.flag("new_axis") ? stacked(use, parts, axis)
                              : applied(use, "Concat", parts, {{"axis", {{axis}}}});
}

bool holds_a_value(const Use& use) { return use.has(0) && use.value().form != Tensor::nothing; }

Tensor convert_optional(Use& use) {
  use.allow({"type"});
  return use.has(0) ? use.value() : Tensor{.form = Tensor::nothing};
}

Tensor convert_optional_get_element(Use& use) {
  require(holds_a_value(use), "its optional is empty");
  return use.value();
}

}  // namespace

void add_sequences(Converters& all) {
  const auto add = [&](const char* kind, Tensor (*convert)(Use&)) {
    all[kind] = {convert, Converter::finished};
  };
  add("SequenceConstruct", convert_sequence_construct);
  add("SequenceEmpty", convert_sequence_empty);
  add("SequenceInsert", convert_sequence_insert);
  add("SequenceErase", convert_sequence_erase);
  add("SequenceAt", [](Use& use) { return use.sequence()[place_in_sequence(use, 1)]; });
  add("SequenceLength", [](Use& use) { return integer_of(std::ssize(use.sequence())); });
  add("SplitToSequence", convert_split_to_sequence);
  add("ConcatFromSequence", convert_concat_from_sequence);
  add("Optional", convert_optional);
  add("OptionalHasElement", [](Use& use) { return integer_of(holds_a_value(use) ? 1 : 0); });
  add("OptionalGetElement", convert_optional_get_element);
}

}  // namespace cnnbench::onnx
