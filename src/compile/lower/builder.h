#pragma once

#include <map>
#include <span>
#include <vector>

#include "compile/lower/lower.h"
#include "compile/passes/placement.h"
#include "compile/passes/variables.h"

namespace cnnbench::compile {

// Collects a step's tensors and operations, and knows which tensor holds each of the network's values.
class GraphBuilder {
 public:
  GraphBuilder(const NetworkLayout& layout, int images, const MemoryStrategy& strategy);

  [[nodiscard]] const NetworkLayout& layout() const { return graph_.layout; }
  [[nodiscard]] const Network& network() const { return layout().network(); }
  [[nodiscard]] bool trains() const { return !layout().infers(); }
  [[nodiscard]] const StepGraph& graph() const { return graph_; }
  [[nodiscard]] StepGraph finish() { return std::move(graph_); }

  // The operations that follow belong to this node.
  void start(ValueId node) { current_ = node; }
  void emit(op::Any does, bool on_the_side = false);

  // New tensors, each with a buffer to itself.
  TensorId tensor(const TensorType& type);
  TensorId tensor(const Shape& shape) { return tensor(TensorType::dense(layout().element(), shape)); }
  // Dense, with its pixels in the order that the layout gives this value.
  TensorId tensor_for(ValueId value);
  // Dense, with its pixels in another tensor's order.
  TensorId tensor_like(TensorId other);
  // The same, in the type that holds this value.
  TensorId tensor_like(TensorId other, ValueId value);
  // Laid out as a tensor, with a byte for each of its vectors or of its values.
  TensorId mask_of(TensorId other);
  TensorId bytes_of(TensorId other);
  // Values that all images share.
  TensorId array(std::int64_t count, kernels::Element element = kernels::Element::f32);
  template <class T>
  TensorId table(const std::vector<T>& values) {
    return table_of_bytes(std::as_bytes(std::span(values)));
  }

  // Of a node, by their place in its operator's signature. A node that is none gives none.
  [[nodiscard]] TensorId parameter(std::optional<ValueId> node, int place = 0,
                                   Space space = Space::parameters) const;
  [[nodiscard]] TensorId parameter_gradient(std::optional<ValueId> node, int place = 0) const {
    return parameter(node, place, Space::gradients);
  }
  [[nodiscard]] TensorId variable(Space space, std::optional<int> index) const;
  // Where the parameters are in the tensors' own type.
  [[nodiscard]] Space rounded_space() const {
    return layout().element() == kernels::Element::f32 ? Space::parameters : Space::rounded_parameters;
  }

  // These emit one operation, or none if there is nothing to do, and return the result.
  TensorId alias(TensorId source, const TensorType& type);
  // A step without an output gets a new one, in the shape that its operands broadcast to.
  TensorId step(op::Step does);
  TensorId affine(TensorId input, const op::Affine& map);
  TensorId binary(op::BinaryOperator does, TensorId left, TensorId right);
  // These two are never quantised.
  TensorId dense(TensorId source);
  TensorId floats(TensorId source) { return graph_.type(source).is_quantized() ? dense(source) : source; }
  // A dense tensor of the value, in the type that holds it.
  TensorId dense_value(ValueId node);

  // A view of a tensor that moves nothing, if there is one. It may look past the copies that other views
  // took.
  struct Viewed {
    TensorId source;
    TensorType type;
  };
  [[nodiscard]] std::optional<Viewed> strided_view(TensorId input, const ops::View& op) const;
  void note_copied_view(TensorId copy, TensorId input, const ops::View& op) {
    copied_views_[copy] = {input, op};
  }

  // A value's tensor, which may be a view.
  [[nodiscard]] TensorId value(ValueId node) const { return values_.at(node); }
  TensorId dense_input(ValueId node, int place = 0) { return dense(value(network()[node].inputs.at(place))); }
  // Says which tensor holds a value, and moves it to the value's home if it has one.
  void define(ValueId node, TensorId result, bool shown = true);
  void label(TensorId shown, ValueId node, Signal signal) {
    graph_.tensors.at(shown).labels.push_back({node, signal});
  }
  // The check then recomputes it, whether or not it is stored.
  void hide(TensorId shown) { graph_.tensors.at(shown).labels.clear(); }
  void keep(TensorId stored) { graph_.tensors.at(stored).kept = true; }
  void keep_as_output(TensorId stored) {
    keep(stored);
    graph_.other_outputs.push_back(stored);
  }

  // Copies inference's first output to Space::outputs, by steps that can join the kernels that make it.
  void store_output(ValueId node);

  // For concats. Tensors in a home's buffer are written by `move_to` and joined by an Alias.
  [[nodiscard]] const std::optional<Home>& home(ValueId node) const { return homes_.at(node); }
  TensorId tensor_at(const Home& place);
  TensorId move_to(const Home& place, TensorId source);

  // A convolution's input for its backward pass, which may be worked out again so that it need not be kept.
  TensorId saved(ValueId node, TensorId as_read);

 private:
  TensorId add(Tensor added);
  TensorId table_of_bytes(std::span<const std::byte> contents);
  void add_variables(Space space, const FlatLayout& flat, std::size_t count, kernels::Element element);
  void store_output(ValueId node, const TensorType& place, int buffer, std::vector<TensorId>& parts);
  TensorId recomputed(TensorId result, ValueId from);

  StepGraph graph_;
  bool overlaps_;
  std::vector<std::optional<Home>> homes_;
  std::vector<std::optional<ValueId>> recomputed_from_;
  std::vector<TensorId> values_;
  std::vector<TensorId> recomputations_;
  std::vector<TensorId> owners_;  // the dense tensor of each value that others have their homes in
  std::map<TensorId, TensorId> dequantized_;
  std::map<TensorId, std::pair<TensorId, ops::View>> copied_views_;
  std::array<TensorId, 5> first_variables_{};
  ValueId current_ = network_input;
};

}  // namespace cnnbench::compile
