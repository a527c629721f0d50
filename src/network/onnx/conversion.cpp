#include "network/onnx/conversion.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "network/graph/quantization.h"
#include "network/onnx/batch.h"
#include "network/onnx/file_graph.h"
#include "network/onnx/inputs.h"
#include "network/onnx/use.h"
#include "network/quantization/quantize.h"

namespace cnnbench::onnx {
namespace {

constexpr int oldest_opset = 7;

const Converters& converters() {
  static const Converters all = [] {
    Converters table;
    for (const auto add : {add_arithmetic, add_attention, add_constants, add_indexing, add_layouts, add_norms,
                           add_products, add_quantization, add_reductions, add_windows, add_resize})
      add(table);
    return table;
  }();
  return all;
}

std::string advice_for(const std::string& kind, bool reads_images) {
  if (kind == "If" || kind == "Loop" || kind == "Scan")
    return "export with fixed sizes, so that control flow is traced away";
  const auto has = [&](std::string_view part) { return kind.find(part) != std::string::npos; };
  if (kind == "com.microsoft.QuantizeLinear" || kind == "com.microsoft.DequantizeLinear")
    return "cnnbench has only ONNX's own operator of that name. Quantise to 8 bits, and without "
           "UseQDQContribOps";
  if (has("Quantize") || has("Dequantize") || has("QLinear") || has("QGemm") || has("Integer")) {
    return "cnnbench reads quantisation only from ONNX's own QuantizeLinear and DequantizeLinear. Quantise "
           "with quantize_static and QuantFormat.QDQ, or run the floating-point model with --precision int8";
  }
  if (kind.find('.') != std::string::npos)
    return "inline its functions (onnx.inliner), or use the file from before a runtime optimised it";
  if (has("Random") || kind == "Bernoulli" || kind == "Multinomial")
    return "export the model in eval mode, and with any noise as an input";
  if (!reads_images) return "it reads only constants, so fold it into the file, with a tool such as onnxslim";
  return "export the part of the model that comes before it (onnx.utils.extract_model)";
}

void refuse_unsupported_operators(const ModelFile& file) {
  const std::set<std::string_view> from_images = values_from_images(file);
  std::set<std::string_view> kinds;
  std::string lines;
  for (const FileNode& node : file.nodes) {
    const auto found = converters().find(node.kind);
    const bool known = found != converters().end();
    const bool reads_images = from_images.contains(node.outputs.front());
    if (known && (found->second.takes != Converter::only_constants || !reads_images)) continue;
    constexpr std::size_t most_listed = 30;
    if (!kinds.insert(node.kind).second || kinds.size() > most_listed) continue;
    lines +=
        fmt::format("\n  {}{}: {}", describe(node), known ? ", on a value that depends on the image" : "",
                    advice_for(node.kind, reads_images));
  }
  if (!lines.empty())
    throw Error("cnnbench does not have all of its operators. The first use of each is:" + lines);
}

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
      : file_(file), reader_(reader), draft_(inputs.image, inputs.file_batch, task) {
    for (std::size_t i = 0; i < file.inputs.size(); ++i) tensors_[file.inputs[i].name] = inputs.tensors[i];
    for (const FileNode& node : file.nodes) {
      for (const std::string_view name : node.inputs) ++reads_left_[name];
    }
    for (const std::string_view name : file.outputs) ++reads_left_[name];
  }

  void fill(ConvertedModel& model) {
    for (const FileNode& node : file_.nodes) convert(node);
    std::vector<ValueId> outputs;
    for (const std::string_view name : file_.outputs) {
      const Tensor& output = tensor_named(name);
      if (output.constant) continue;
      if (outputs.empty()) model.output_dimensions = without_batch(output);
      draft_.set_name(printable(name));
      const ValueId node = output_node(output);
      if (std::ranges::count(outputs, node) == 0) outputs.push_back(node);
    }
    if (outputs.empty()) throw Error("none of its outputs depends on its input");
    if (outputs == std::vector{network_input} && !model.notes.empty())
      throw Error("it is all post-processing, which cnnbench leaves out. Use the model that comes before it");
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

  const Tensor& tensor_named(std::string_view name) {
    if (const auto found = tensors_.find(name); found != tensors_.end()) return found->second;
    const auto initializer = file_.initializers.find(name);
    require(initializer != file_.initializers.end(),
            fmt::format("'{}' is neither an input, a weight nor a node's output. Export the model again",
                        printable(name)));
    const Tensor& tensor = tensors_[name] = reader_.read(initializer->second);
    draft_.earn(count_of(tensor.dims));
    return tensor;
  }

  void convert(const FileNode& node) {
    try {
      const Converter& converter = converters().at(node.kind);
      Use use{draft_, reader_, node, file_.opset};
      for (const std::string_view name : node.inputs) {
        use.inputs.push_back(name.empty() ? std::nullopt : std::optional(tensor_named(name)));
        if (name.empty()) continue;
        require(use.inputs.back()->constant || !use.inputs.back()->integral ||
                    converter.takes != Converter::reals,
                "it computes with integers that depend on the image. Cast them to floating point before it");
        if (--reads_left_[name] == 0) tensors_.erase(name);
      }
      draft_.set_name(name_of(node));
      const ValueId first_added = draft_.next_value();
      Tensor first = converter.convert(use);
      if (converter.takes == Converter::own_type && !first.constant) {
        first.integral = use.input().integral;
        first.element = use.input().element;
      }
      use.refuse_what_was_not_asked_for();
      use.later_outputs.insert(use.later_outputs.begin(), first);
      for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        const std::string_view name = node.outputs[i];
        if (name.empty() || !reads_left_.contains(name)) continue;
        require(
            i < use.later_outputs.size(),
            fmt::format(
                "its optional output {}, '{}', is used, and cnnbench does not compute that one. Export the "
                "model without it",
                i + 1, printable(name)));
        tensors_[name] = settled(use, use.later_outputs[i]);
        tensors_[name].name = printable(name);
      }
      if (std::ranges::all_of(use.inputs, [](const auto& input) { return !input || input->constant; }))
        draft_.forget_from(first_added);
    } catch (const ops::InvalidNode& error) {
      throw Error(fmt::format("{} cannot run: {}", describe(node), error.what()));
    }
  }

  // Works an output out if only constants went into it, and otherwise notes where it has its images.
  Tensor settled(const Use& use, Tensor output) {
    if (!output.constant && draft_[output.node].from_constants) {
      const Tensor values = draft_.evaluate(output.node, use.input().integral);
      output = moved(draft_, values, output.layout, output.dims);
    }
    // A converter may hand its input's type on with the rest of the view, although it has changed the values.
    if (!output.constant && use.node.kind != "QuantizeLinear") output.element = 0;
    output.batch = {};
    if (output.constant || draft_.file_batch() == 1) return output;
    const Tensor& input =
        **std::ranges::find_if(use.inputs, [](const auto& any) { return any && !any->constant; });
    output.batch =
        use.batch.value_or(BatchPlace{input.batch.axis + output.rank() - input.rank(), input.batch.inside});
    require_images_apart(output.batch.is_known() && output.batch.axis < output.rank());
    return output;
  }

  const ModelFile& file_;
  TensorReader& reader_;
  Draft draft_;
  std::map<std::string_view, Tensor> tensors_;
  std::map<std::string_view, int> reads_left_;  // so that a constant is freed after its last use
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
  sort_nodes(file);
  const ModelFile whole = file;
  ConvertedModel model;
  if (std::string note = cut_post_processing(file); !note.empty()) model.notes.push_back(std::move(note));
  refuse_unsupported_operators(file);

  const Inputs inputs = inputs_of(file, options);
  model.inputs = inputs.described;
  TensorReader reader(folder);
  Conversion(file, reader, inputs, options.task).fill(model);
  std::vector<Dims> sizes;
  for (const ModelInput& input : model.inputs) sizes.push_back(input.dimensions);
  model.hash = graph_hash(whole, sizes, reader);
  return model;
}

}  // namespace cnnbench::onnx
