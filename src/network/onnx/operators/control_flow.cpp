// Branches and loops. Constants and shapes decide their course as the file is read, so a branch is inlined
// and a loop is unrolled. Their subgraphs may compute on the image.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "network/onnx/converters.h"
#include "network/onnx/scope.h"

namespace cnnbench::onnx {
namespace {

// `extra` of its outputs are not the node's.
const FileGraph& subgraph_of(const Use& use, std::string_view name, std::size_t extra = 0) {
  const Attribute* attribute = use.find(name);
  require(attribute != nullptr && !attribute->subgraphs.empty(), fmt::format("its {} is missing", name));
  const FileGraph& graph = attribute->subgraphs.front();
  require(graph.outputs.size() >= use.node.outputs.size() + extra,
          fmt::format("its {} has too few outputs", name));
  return graph;
}

double deciding_number(const Tensor& value, std::string_view what) {
  require(
      !value.is_computed() && value.form != Tensor::left_out,
      fmt::format("its {} depends on the image, and cnnbench runs the same operators on every image. Export "
                  "the model by tracing it, which keeps the course that the example takes",
                  what));
  require(value.constant && value.constant->size() == 1, fmt::format("its {} must be one value", what));
  return (*value.constant)[0];
}

Tensor convert_if(Use& use) {
  use.allow({"then_branch", "else_branch"});
  const bool holds = deciding_number(use.input(), "condition") != 0;
  return use.give(use.scope.run(subgraph_of(use, holds ? "then_branch" : "else_branch"), {}));
}

// With no iteration, only the body's declaration gives the other axes.
Tensor stack_of_none(const FileInput& declared, std::int64_t axis) {
  Dims dims;
  for (const std::int64_t size : declared.dimensions) dims.push_back(std::max<std::int64_t>(size, 0));
  dims.insert(dims.begin() + axis_in(axis, static_cast<int>(dims.size()) + 1), 0);
  count_of(dims);
  return constant_of(dims, {.integral = !is_real_type(declared.element)});
}

// What Loop and Scan share. The body's first results are the next state, and the others are collected.
struct Iterations {
  // The state starts as the inputs from `first` up to `end`.
  Iterations(const Use& use, std::size_t first, std::size_t end, std::size_t results) {
    for (std::size_t i = first; i < end; ++i) state.push_back(use.value(i));
    require(results >= state.size(), "its body has too few outputs");
    collected.resize(results - state.size());
  }

  void take(std::span<const Tensor> results) {
    std::copy_n(results.begin(), state.size(), state.begin());
    for (std::size_t i = 0; i < collected.size(); ++i) collected[i].push_back(results[state.size() + i]);
  }

  // `axes` has one for each collected output.
  [[nodiscard]] std::vector<Tensor> outputs(const Use& use, const FileGraph& body, const Dims& axes) const {
    std::vector<Tensor> all = state;
    use.draft.set_name(name_of(use.node));
    for (std::size_t i = 0; i < collected.size(); ++i) {
      const std::size_t place = body.outputs.size() - collected.size() + i;
      all.push_back(body.outputs[place].empty() ? Tensor{.form = Tensor::nothing}
                    : collected[i].empty()      ? stack_of_none(body.declared_outputs[place], axes[i])
                                                : stacked(use, collected[i], axes[i]));
    }
    return all;
  }

  std::vector<Tensor> state;
  std::vector<std::vector<Tensor>> collected;
};

// The body can end a loop that was given no condition, as it does in ONNX Runtime. Exporters rely on that.
Tensor convert_loop(Use& use) {
  const FileGraph& body = subgraph_of(use, "body", 1);
  const double trips = use.has(0) ? deciding_number(use.input(0), "trip count") : HUGE_VAL;
  Tensor condition = use.has(1) ? use.input(1) : integer_of(1);
  Iterations loop(use, 2, use.inputs.size(), body.outputs.size() - 1);
  for (int i = 0; i < trips && deciding_number(condition, "condition") != 0; ++i) {
    std::vector<Tensor> inputs{integer_of(i), condition};
    inputs.insert(inputs.end(), loop.state.begin(), loop.state.end());
    const std::vector<Tensor> results = use.scope.run(body, inputs);
    condition = results.front();
    loop.take(std::span(results).subspan(1));
  }
  return use.give(loop.outputs(use, body, Dims(loop.collected.size())));
}

Dims one_for_each(const Use& use, std::string_view name, std::size_t count) {
  Dims values = use.list(name, Dims(count));
  require(values.size() == count, fmt::format("its {} must have {} values", name, count));
  return values;
}

Tensor convert_scan(Use& use) {
  require(use.opset >= 9, "cnnbench has Scan only from opset 9 on. Export the model for a later opset");
  const FileGraph& body = subgraph_of(use, "body");
  const std::int64_t count = use.integer("num_scan_inputs", 0);
  require(count > 0 && count <= std::ssize(use.inputs), "its num_scan_inputs is out of range");
  const std::size_t first = use.inputs.size() - count;
  const Dims axes = one_for_each(use, "scan_input_axes", count);
  const Dims backwards = one_for_each(use, "scan_input_directions", count);
  const auto length_of = [&](std::int64_t i) {
    const Tensor& input = use.input(first + i);
    return input.dims[working_axis(input, axes[i])];
  };
  const std::int64_t length = length_of(0);
  for (std::int64_t i = 1; i < count; ++i)
    require(length_of(i) == length, "the inputs that it scans differ in length");

  Iterations scan(use, 0, first, body.outputs.size());
  for (std::int64_t step = 0; step < length; ++step) {
    std::vector<Tensor> inputs = scan.state;
    for (std::int64_t i = 0; i < count; ++i) {
      const Tensor position = integer_of(backwards[i] != 0 ? length - 1 - step : step);
      inputs.push_back(applied(use, "Gather", {use.input(first + i), position}, {{"axis", {{axes[i]}}}}));
    }
    scan.take(use.scope.run(body, inputs));
  }
  const Dims prepends = one_for_each(use, "scan_output_directions", scan.collected.size());
  for (std::size_t i = 0; i < prepends.size(); ++i) {
    if (prepends[i] != 0) std::ranges::reverse(scan.collected[i]);
  }
  return use.give(scan.outputs(use, body, one_for_each(use, "scan_output_axes", prepends.size())));
}

Tensor convert_sequence_map(Use& use) {
  const FileGraph& body = subgraph_of(use, "body");
  const std::size_t length = use.sequence().size();
  for (std::size_t i = 1; i < use.inputs.size(); ++i)
    require(!use.value(i).elements || use.sequence(i).size() == length, "its sequences differ in length");
  Iterations map(use, 0, 0, body.outputs.size());
  for (std::size_t place = 0; place < length; ++place) {
    std::vector<Tensor> inputs;
    for (std::size_t i = 0; i < use.inputs.size(); ++i)
      inputs.push_back(use.value(i).elements ? use.sequence(i)[place] : use.input(i));
    map.take(use.scope.run(body, inputs));
  }
  std::vector<Tensor> sequences;
  for (std::size_t i = 0; i < map.collected.size(); ++i)
    sequences.push_back(sequence_of(body.outputs[i].empty() ? std::vector<Tensor>{} : map.collected[i]));
  return use.give(std::move(sequences));
}

}  // namespace

void add_control_flow(Converters& all) {
  all["If"] = {convert_if, Converter::finished};
  all["Loop"] = {convert_loop, Converter::finished};
  all["Scan"] = {convert_scan, Converter::finished};
  all["SequenceMap"] = {convert_sequence_map, Converter::finished};
}

}  // namespace cnnbench::onnx
