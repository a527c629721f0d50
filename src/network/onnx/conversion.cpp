#include "network/onnx/conversion.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "network/graph/quantization.h"
#include "network/onnx/converters.h"
#include "network/onnx/functions.h"
#include "network/onnx/inputs.h"
#include "network/onnx/scope.h"
#include "network/quantization/quantize.h"

namespace cnnbench::onnx {
namespace {

constexpr int oldest_opset = 7;

void note_quantization(ConvertedModel& model) {
  const Network& network = model.network;
  model.notes.emplace_back("The file is quantised already, so its output error leaves out what that cost.");
  const auto left = std::ranges::count_if(network.nodes, [&](const Node& node) {
    return (node.is<ops::Convolution>() || node.is<ops::TransposedConvolution>()) &&
           quantization_of(network, node.inputs.front()) && !is_int8_convolution(node);
  });
  if (left == 0) return;
  model.notes.push_back(
      fmt::format("Floating point runs {} of its layers that have a quantised input. For int8, a layer's "
                  "weights must fit a signed byte, as they do with weight_type=QuantType.QInt8.",
                  left));
}

class Conversion {
 public:
  Conversion(const ModelFile& file, TensorReader& reader, const Inputs& inputs, Task task)
      : file_(file),
        draft_(inputs.image, inputs.file_batch, task),
        reading_{draft_, reader, file.opset},
        scope_(reading_, file, inputs.tensors) {}

  [[nodiscard]] const Course& course() const { return reading_.course; }

  void fill(ConvertedModel& model) {
    std::vector<ValueId> outputs;
    for (const Tensor& output : output_tensors()) {
      if (outputs.empty()) {
        model.output_dimensions = without_batch(output);
        if (std::string note = reading_.post_processing.note(output); !note.empty())
          model.notes.push_back(std::move(note));
      }
      draft_.set_name(output.name);
      const ValueId node = output_node(output);
      if (std::ranges::count(outputs, node) == 0) outputs.push_back(node);
    }
    if (outputs.empty()) throw Error("none of its outputs depends on its input");
    if (outputs == std::vector{network_input} && !model.notes.empty())
      throw Error("it is all post-processing, which cnnbench leaves out. Use the model that comes before it");
    model.has_one_logit = draft_.trains() && draft_[outputs.front()].shape.channels == 1;
    if (model.has_one_logit) outputs.front() = as_two_classes(outputs.front());
    std::tie(model.network, model.weights) = draft_.finish(outputs);
    if (is_quantized(model.network)) {
      QuantizedModel marked = with_int8_convolutions(model.network, model.weights);
      model.network = std::move(marked.network);
      model.weights = std::move(marked.state);
      note_quantization(model);
    }
    model.notes.insert(model.notes.end(), draft_.notes.begin(), draft_.notes.end());
  }

 private:
  static Dims without_batch(const Tensor& tensor) {
    Dims dims = tensor.dims;
    const int axis = std::max(tensor.batch.axis, 0);
    if (!dims.empty() && dims[axis] == 1) dims.erase(dims.begin() + axis);
    return dims;
  }

  // Training takes the channels for the classes. Otherwise only the values' order matters.
  ValueId output_node(const Tensor& output) {
    const bool classes_match = output.rank() > 1 && draft_[output.node].shape.channels == output.dims[1];
    return output.layout.is_identity() && (classes_match || !draft_.trains()) ? output.node
                                                                              : node_of(draft_, output);
  }

  // The binary cross-entropy of a logit is the cross-entropy of two logits, of which the first is zero.
  ValueId as_two_classes(ValueId logit) {
    const ValueId zero = draft_.add(ops::Activation{ops::Function::affine, 0, 0}, {logit});
    return draft_.add(ops::Concat{}, {zero, logit});
  }

  // Those that are computed. A sequence gives one for each of its tensors.
  std::vector<Tensor> output_tensors() {
    std::vector<Tensor> tensors;
    const std::vector<Tensor> values = scope_.outputs();
    for (std::size_t i = 0; i < values.size(); ++i) {
      for (Tensor& tensor : tensors_of(values[i])) {
        tensor.name = printable(file_.outputs[i]);
        if (tensor.is_computed()) tensors.push_back(std::move(tensor));
      }
    }
    std::ranges::copy(reading_.post_processing.ends(), std::back_inserter(tensors));
    return tensors;
  }

  const ModelFile& file_;
  Draft draft_;
  Reading reading_;
  Scope scope_;
};

}  // namespace

ConvertedModel convert_model(std::string_view bytes, const std::filesystem::path& folder,
                             const OnnxOptions& options) {
  ModelFile file = parse_model(bytes);
  if (file.outputs.empty()) throw Error("it holds no graph with an output. Export or download it again");
  if (file.opset < oldest_opset) {
    throw Error(fmt::format(
        "it is of opset {}, and cnnbench reads {} and up. Export it again, or use onnx.version_converter",
        file.opset, oldest_opset));
  }
  inline_functions(file);
  sort_nodes(file);
  refuse_unsupported_operators(file);

  const Inputs inputs = inputs_of(file, options);
  ConvertedModel model;
  model.inputs = inputs.described;
  TensorReader reader(folder);
  Conversion conversion(file, reader, inputs, options.task);
  conversion.fill(model);
  std::vector<Dims> sizes;
  for (const ModelInput& input : model.inputs) sizes.push_back(input.dimensions);
  model.hash = graph_hash(file, sizes, conversion.course(), reader);
  return model;
}

}  // namespace cnnbench::onnx
