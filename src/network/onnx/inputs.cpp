#include "network/onnx/inputs.h"

#include <fmt/core.h>

#include <algorithm>

#include "network/onnx/tensor_reader.h"
#include "network/onnx/views.h"

namespace cnnbench::onnx {
namespace {

std::string input_title(const FileInput& input) {
  std::string sizes;
  for (const std::int64_t extent : input.dimensions) {
    constexpr std::size_t longest = 80;
    if (sizes.size() < longest)
      sizes += (sizes.empty() ? "" : " x ") + (extent > 0 ? std::to_string(extent) : "?");
  }
  return fmt::format("input '{}' ({})", printable(input.name), sizes.empty() ? "no axes" : sizes);
}

ModelInput::Element element_of(const FileInput& input) {
  using Element = ModelInput::Element;
  if (input.element == u8) return Element::uint8;
  if (input.element == i8) return Element::int8;
  if (input.element == f16) return Element::float16;
  if (input.element == f64) return Element::float64;
  if (is_real_type(input.element)) return Element::float32;
  throw Error(fmt::format(
      "its {} holds neither floating-point numbers nor bytes, and cnnbench generates only those. Export the "
      "model with that input as a constant",
      input_title(input)));
}

// Images have few channels, and a file seldom leaves their number open.
bool is_channels_last(const Dims& dims) {
  constexpr int most_colours = 4;
  return dims.size() == 4 && dims[3] > 0 &&
         (dims[1] <= 0 || (dims[3] <= most_colours && dims[1] > most_colours));
}

// With a batch of 1, and with the open sizes given.
Dims sized(const FileInput& input, const OnnxOptions& options, bool is_first) {
  Dims dims = input.dimensions;
  if (dims.empty())
    throw Error(fmt::format("its {} has no batch axis. Export the model with one as each input's first",
                            input_title(input)));
  dims.front() = 1;
  if (options.input_size && (dims.size() == 4 || dims.size() == 3 || dims.size() == 2)) {
    const auto [height, width] = *options.input_size;
    std::int64_t one_row = 1;
    const std::size_t columns = dims.size() - (is_channels_last(dims) ? 2 : 1);
    for (const auto& [extent, wanted] :
         {std::pair{dims.size() == 4 ? &dims[columns - 1] : &one_row, height}, {&dims[columns], width}}) {
      if (*extent <= 0) *extent = wanted;
      if (*extent == wanted || !is_first) continue;
      throw UsageError(
          fmt::format("its {} cannot be {}x{}. {}", input_title(input), height, width,
                      extent == &one_row
                          ? "It has one row, so give its length as in --input-size 1x16000"
                          : "Give --input-size the sizes that the file fixes, or export it with open sizes"));
    }
  }
  if (std::ranges::any_of(dims, [](std::int64_t extent) { return extent <= 0; })) {
    const bool channels_open =
        dims.size() > 4 || (dims.size() > 2 && dims[is_channels_last(dims) ? 3 : 1] <= 0);
    if (channels_open)
      throw Error(fmt::format(
          "its {} leaves more open than its batch, height and width. Export it with the other sizes fixed",
          input_title(input)));
    throw UsageError(fmt::format("its {} leaves its size open. Give it, as in --input-size {}",
                                 input_title(input), dims.size() == 4 ? "224x224" : "1x16000"));
  }
  count_of(dims);
  return dims;
}

}  // namespace

Inputs inputs_of(const ModelFile& file, const OnnxOptions& options) {
  if (file.inputs.empty()) throw Error("it has no input. Export it again");
  Inputs inputs;
  std::vector<Dims> stored;  // each input's axes in C, H, W order
  std::vector<Axes> orders;
  std::vector<int> first_channels;
  for (const FileInput& input : file.inputs) {
    const Dims dims = sized(input, options, stored.empty());
    orders.push_back(is_channels_last(input.dimensions) ? Axes{0, 3, 1, 2}
                                                        : axes_between(0, static_cast<int>(dims.size())));
    stored.push_back(dims_along(dims, orders.back()));
    const Dims& own = stored.back();
    if (stored.size() == 1) {
      const std::int64_t area = count_of(own) / (own.size() > 1 ? own[1] : 1);
      const std::int64_t height = own.size() > 3 ? own[2] : 1;
      inputs.image = {0, static_cast<int>(height), static_cast<int>(area / height)};
      inputs.file_batch = input.dimensions.front() > 0 ? input.dimensions.front() : 2;
      count_of({inputs.file_batch});
    }
    if (std::max<std::int64_t>(input.dimensions.front(), 0) !=
        std::max<std::int64_t>(file.inputs.front().dimensions.front(), 0)) {
      throw Error(fmt::format(
          "its {} and its {} differ in their first axis, which must be the batch. Export the model with "
          "the same batch in each input",
          input_title(file.inputs.front()), input_title(input)));
    }
    first_channels.push_back(inputs.image.channels);
    inputs.image.channels += static_cast<int>((count_of(own) - 1) / inputs.image.area() + 1);
    count_of({inputs.image.channels, inputs.image.area()});
  }

  for (std::size_t i = 0; i < stored.size(); ++i) {
    const auto values = static_cast<int>(count_of(stored[i]));
    const Layout part({inputs.image.values()},
                      {{0, values, static_cast<int>(first_channels[i] * inputs.image.area())}});
    std::vector<Pick> picks(stored[i].size());
    for (int axis = 0; axis < std::ssize(picks); ++axis)
      picks[orders[i][axis]] = {axis, static_cast<int>(stored[i][axis])};
    // A further input that does not fill whole channels may have to be stored in the file's own order.
    Tensor tensor{.layout = part.then({stored[i], picks}).value_or(part)};
    for (const Pick& pick : picks) tensor.dims.push_back(pick.extent);
    tensor.name = printable(file.inputs[i].name);
    tensor.integral = !is_real_type(file.inputs[i].element);
    if (inputs.file_batch > 1) tensor.batch = {0, 1};
    inputs.described.push_back({{tensor.dims.begin() + 1, tensor.dims.end()},
                                element_of(file.inputs[i]),
                                tensor.layout.as_view(inputs.image, {1, 1, values})});
    inputs.tensors.push_back(std::move(tensor));
  }
  return inputs;
}

}  // namespace cnnbench::onnx
