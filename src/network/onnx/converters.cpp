#include "network/onnx/converters.h"

#include <fmt/core.h>

#include <algorithm>

#include "network/onnx/batch.h"
#include "network/onnx/scope.h"

namespace cnnbench::onnx {
namespace {

// Null where cnnbench lacks the operator.
const Converter* converter_for(const std::string& kind) {
  static const Converters all = [] {
    Converters table;
    for (const auto add :
         {add_arithmetic, add_attention, add_bits, add_composites, add_constants, add_control_flow, add_grids,
          add_indexing, add_layouts, add_norms, add_products, add_quantization, add_reductions, add_sequences,
          add_signals, add_windows, add_resize})
      add(table);
    return table;
  }();
  const auto found = all.find(kind);
  return found == all.end() ? nullptr : &found->second;
}

std::string advice_for(const std::string& kind, bool reads_images) {
  const auto has = [&](std::string_view part) { return kind.find(part) != std::string::npos; };
  if (kind == "com.microsoft.QuantizeLinear" || kind == "com.microsoft.DequantizeLinear")
    return "cnnbench has only ONNX's own operator of that name. Quantise to 8 bits, and without "
           "UseQDQContribOps";
  if (has("Quantize") || has("Dequantize") || has("QLinear") || has("QGemm") || has("Integer")) {
    return "cnnbench reads quantisation only from ONNX's own QuantizeLinear and DequantizeLinear. Quantise "
           "with quantize_static and QuantFormat.QDQ, or run the floating-point model with --precision int8";
  }
  if (has(".")) {
    return "it is neither a standard operator nor a function that the file defines. Export the model with "
           "standard operators, or use the file from before a runtime optimised it";
  }
  if (has("Random") || kind == "Bernoulli" || kind == "Multinomial")
    return "export the model in eval mode, and with any noise as an input";
  if (!reads_images) return "it reads only constants, so fold it into the file, with a tool such as onnxslim";
  return "export the part of the model that comes before it (onnx.utils.extract_model)";
}

// Empty if the node can be converted.
std::string lack_of(const FileNode& node, bool reads_images) {
  const Converter* converter = converter_for(node.kind);
  if (converter != nullptr && (converter->takes != Converter::only_constants || !reads_images)) return {};
  return fmt::format("{}{}: {}", describe(node),
                     converter != nullptr ? ", on a value that depends on the image" : "",
                     advice_for(node.kind, reads_images));
}

// Only their conversion shows whether these hand the image on.
bool may_give_constants(const FileNode& node) {
  return has_subgraph(node) || node.kind.starts_with("Sequence") || node.kind == "OptionalHasElement" ||
         node.kind == "CastLike";
}

// Works an output out if only constants went into it, and otherwise notes where it has its images.
Tensor settled(const Use& use, Tensor output) {
  Draft& draft = use.draft;
  if (!output.constant && draft[output.node].from_constants) {
    const Tensor values = draft.evaluate(output.node, use.input().integral);
    output = moved(draft, values, output.layout, output.dims);
  }
  // A converter may hand its input's type on with the rest of the view, although it has changed the values.
  if (!output.constant && use.node.kind != "QuantizeLinear") output.element = 0;
  output.batch = {};
  if (output.constant || draft.file_batch() == 1) return output;
  const Tensor& input =
      **std::ranges::find_if(use.inputs, [](const auto& any) { return any && !any->constant; });
  output.batch =
      use.batch.value_or(BatchPlace{input.batch.axis + output.rank() - input.rank(), input.batch.inside});
  require_images_apart(output.batch.is_known() && output.batch.axis < output.rank());
  return output;
}

// The node's converter, if that can take its inputs.
const Converter& converter_for(const Use& use) {
  const auto is_computed = [](const auto& any) { return any && any->is_computed(); };
  if (const std::string lack = lack_of(use.node, std::ranges::any_of(use.inputs, is_computed)); !lack.empty())
    throw Error("cnnbench cannot run " + lack);
  const Converter& converter = *converter_for(use.node.kind);
  for (const std::optional<Tensor>& input : use.inputs) {
    require(!is_computed(input) || !input->integral || converter.takes != Converter::reals,
            "it computes with integers that depend on the image. Cast them to floating point before it");
  }
  return converter;
}

}  // namespace

void refuse_unsupported_operators(const ModelFile& file) {
  Names images;
  for (const FileInput& input : file.inputs) images.insert(input.name);
  const Names possibly = values_from(images, file);
  const Names surely = values_from(images, file, may_give_constants);
  const Names after_picks = values_after_picks(file, possibly);
  std::set<std::string_view> kinds;
  std::string lines;
  for (const FileNode& node : file.nodes) {
    if (has_any(after_picks, node.outputs)) continue;
    const Names& from_images = converter_for(node.kind) != nullptr ? surely : possibly;
    const std::string lack = lack_of(node, from_images.contains(node.outputs.front()));
    constexpr std::size_t most_listed = 30;
    if (!lack.empty() && kinds.insert(node.kind).second && kinds.size() <= most_listed)
      lines += "\n  " + lack;
  }
  if (!lines.empty())
    throw Error("cnnbench does not have all of its operators. The first use of each is:" + lines);
}

std::map<std::string_view, Tensor> converted(Use& use, const Names& wanted) {
  const Converter& converter = converter_for(use);
  const bool is_finished = converter.takes == Converter::finished;
  const ValueId first_added = use.draft.next_value();
  Tensor first = converter.convert(use);
  if (converter.takes == Converter::own_type && !first.constant) {
    first.integral = use.input().integral;
    first.element = use.input().element;
  }
  use.refuse_what_was_not_asked_for();
  use.later_outputs.insert(use.later_outputs.begin(), first);
  std::map<std::string_view, Tensor> outputs;
  for (std::size_t i = 0; i < use.node.outputs.size(); ++i) {
    const std::string_view name = use.node.outputs[i];
    if (!wanted.contains(name)) continue;
    require(
        i < use.later_outputs.size(),
        fmt::format("its optional output {}, '{}', is used, and cnnbench does not compute that one. Export "
                    "the model without it",
                    i + 1, printable(name)));
    outputs[name] = is_finished ? use.later_outputs[i] : settled(use, use.later_outputs[i]);
  }
  if (!is_finished && std::ranges::all_of(use.inputs, [](const auto& any) { return !any || any->constant; }))
    use.draft.forget_from(first_added);
  return outputs;
}

Tensor applied(const Use& use, std::string kind, const std::vector<Tensor>& inputs,
               std::map<std::string_view, Attribute> attributes) {
  // One node of the file may come to thousands of these, and each takes as long as this many values do.
  constexpr std::int64_t for_an_operator = 256;
  use.draft.spend(for_an_operator);
  constexpr std::string_view result = "result";
  const FileNode node{use.node.name, std::move(kind), {}, {result}, std::move(attributes)};
  if (is_post_processing(node, inputs)) return use.scope.post_processing().leave_out(node, inputs);
  Use inner{use.draft, use.reader, node, use.opset, use.scope, {inputs.begin(), inputs.end()}};
  return converted(inner, {result}).at(result);
}

Tensor stacked(const Use& use, std::vector<Tensor> parts, std::int64_t axis) {
  for (Tensor& part : parts) part = applied(use, "Unsqueeze", {part, integers_of({axis})});
  return applied(use, "Concat", parts, {{"axis", {{axis}}}});
}

}  // namespace cnnbench::onnx
