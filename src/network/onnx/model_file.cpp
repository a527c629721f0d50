// The fields' numbers are those of onnx.proto, in the ONNX specification.
#include "network/onnx/model_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "network/onnx/wire.h"
#include "support/error.h"

namespace cnnbench::onnx {
namespace {

// Visits only the fields of one number.
void for_each_numbered(std::string_view message, int number, const std::function<void(const Field&)>& visit) {
  for_each_field(message, [&](const Field& field) {
    if (field.number == number) visit(field);
  });
}

// Empty when the message has no such field.
Field field_of(std::string_view message, int number) {
  Field found;
  for_each_numbered(message, number, [&](const Field& field) { found = field; });
  return found;
}

class ModelParser {
 public:
  ModelFile parse(std::string_view bytes) {
    enum { graph = 7, opset_import = 8, functions = 25, functions_import = 9 };
    ModelFile model{parse_graph(field_of(bytes, graph).bytes)};
    model.opset = own_opset(bytes, opset_import);
    for_each_numbered(bytes, functions, [&](const Field& function) {
      model.functions.insert(parse_function(function.bytes));
      // A model that only calls functions need not import ONNX's operators itself.
      if (model.opset == 0) model.opset = own_opset(function.bytes, functions_import);
    });
    return model;
  }

 private:
  static bool is_own_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

  static std::int64_t own_opset(std::string_view message, int imports) {
    enum { domain = 1, version };
    std::int64_t found = 0;
    for_each_numbered(message, imports, [&](const Field& opset) {
      if (is_own_domain(field_of(opset.bytes, domain).bytes)) found = field_of(opset.bytes, version).integer;
    });
    return found;
  }

  void count(std::size_t entries = 1) {
    entries_ += entries;
    if (entries_ > most_entries) {
      throw Error(fmt::format("its graph has more than {} nodes, names and attributes, which is the limit",
                              most_entries));
    }
  }

  FileGraph parse_graph(std::string_view message) {
    enum { node = 1, initializer = 5, input = 11, output = 12, tensor_name = 8 };
    FileGraph graph{.place = message.data()};
    for_each_field(message, [&](const Field& field) {
      count();
      if (field.number == node) graph.nodes.push_back(parse_node(field.bytes));
      if (field.number == initializer)
        graph.initializers[field_of(field.bytes, tensor_name).bytes] = field.bytes;
      if (field.number == input) graph.inputs.push_back(parse_input(field.bytes));
      if (field.number == output)
        graph.outputs.push_back(graph.declared_outputs.emplace_back(parse_input(field.bytes)).name);
    });
    std::erase_if(graph.inputs, [&](const FileInput& any) { return graph.initializers.contains(any.name); });
    return graph;
  }

  FileGraph parse_subgraph(std::string_view message, std::string_view owner) {
    if (++depth_ > most_nesting) {
      throw Error(fmt::format(
          "its node '{}' has a subgraph inside {} others, which is over the limit. Export the model by "
          "tracing it, which leaves no branches or loops",
          printable(owner), most_nesting));
    }
    FileGraph graph = parse_graph(message);
    --depth_;
    return graph;
  }

  std::pair<FunctionId, FileFunction> parse_function(std::string_view message) {
    enum { name = 1, input = 4, output, node = 7, domain = 10, attribute, overload = 13, attribute_name = 1 };
    const FunctionId id{field_of(message, domain).bytes, field_of(message, name).bytes,
                        field_of(message, overload).bytes};
    FileFunction function;
    for_each_field(message, [&](const Field& field) {
      count();
      if (field.number == input) function.body.inputs.push_back({field.bytes});
      if (field.number == output) function.body.outputs.push_back(field.bytes);
      if (field.number == node) function.body.nodes.push_back(parse_node(field.bytes));
      if (field.number == attribute)
        function.defaults[field_of(field.bytes, attribute_name).bytes] = parse_attribute(field.bytes, id[1]);
    });
    return {id, std::move(function)};
  }

  FileNode parse_node(std::string_view message) {
    enum { input = 1, output, name, op_type, attribute, domain = 7, overload, attribute_name = 1 };
    FileNode node{.name = field_of(message, name).bytes, .kind = printable(field_of(message, op_type).bytes)};
    if (const std::string_view own = field_of(message, domain).bytes; !is_own_domain(own)) {
      node.kind = printable(own) + "." + node.kind;
      node.function = {own, field_of(message, op_type).bytes, field_of(message, overload).bytes};
    }
    const std::string_view title = node.name.empty() ? field_of(message, output).bytes : node.name;
    for_each_field(message, [&](const Field& field) {
      count();
      if (field.number == input) node.inputs.push_back(field.bytes);
      if (field.number == output) node.outputs.push_back(field.bytes);
      if (field.number == attribute)
        node.attributes[field_of(field.bytes, attribute_name).bytes] = parse_attribute(field.bytes, title);
    });
    return node;
  }

  Attribute parse_attribute(std::string_view message, std::string_view owner) {
    enum { real = 2, integer, text, tensor, graph, reals, integers, type = 20, reference };
    enum { float_type = 1, int_type };
    Attribute attribute;
    for_each_field(message, [&](const Field& field) {
      if (field.number == integer || field.number == integers)
        append_integers(field, attribute.integers, most_entries);
      if (field.number == text) attribute.text = field.bytes;
      if (field.number == tensor) attribute.tensor = field.bytes;
      if (field.number == graph && attribute.subgraphs.empty())
        attribute.subgraphs.push_back(parse_subgraph(field.bytes, owner));
      if (field.number == reference) attribute.reference = field.bytes;
      if (field.number != real && field.number != reals) return;
      for (std::size_t at = 0; at + sizeof(float) <= field.bytes.size(); at += sizeof(float)) {
        count();
        std::memcpy(&attribute.reals.emplace_back(), &field.bytes[at], sizeof(float));
      }
    });
    count(attribute.integers.size());
    // A writer may leave a zero out.
    const std::int64_t declared = field_of(message, type).integer;
    if (declared == float_type) attribute.reals.resize(1);
    if (declared == int_type) attribute.integers.resize(1);
    return attribute;
  }

  FileInput parse_input(std::string_view message) {
    enum { name = 1, type = 2, tensor_type = 1, elem_type = 1, shape = 2, dim = 1, dim_value = 1 };
    const std::string_view tensor = field_of(field_of(message, type).bytes, tensor_type).bytes;
    FileInput input{field_of(message, name).bytes, field_of(tensor, elem_type).integer};
    for_each_numbered(field_of(tensor, shape).bytes, dim, [&](const Field& field) {
      count();
      input.dimensions.push_back(field_of(field.bytes, dim_value).integer);
    });
    return input;
  }

  std::size_t entries_ = 0;
  int depth_ = 0;
};

}  // namespace

ModelFile parse_model(std::string_view bytes) { return ModelParser().parse(bytes); }

std::string printable(std::string_view name) {
  constexpr std::size_t longest = 80;
  std::string text(name.substr(name.size() - std::min(name.size(), longest)));
  std::ranges::replace_if(
      text, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  return text;
}

}  // namespace cnnbench::onnx
