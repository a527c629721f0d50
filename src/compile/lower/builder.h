#pragma once

#include <functional>
#include <vector>

#include "compile/compile.h"
#include "compile/variables.h"

namespace cnnbench::compile {

// A value, or its gradient, in memory. The pitch is above the padded channels for a slice of a concat.
struct View {
  Region region;
  int pitch = 0;
};

// Where to load a value from: another that is stored, and what turns that into it.
struct Source {
  ValueId stored;
  launch::Pointwise pointwise;
};

// Collects a program's buffers and instructions, and knows where each value is.
class ProgramBuilder {
 public:
  // The backward pass recomputes the `dropped` values, so that they need not be kept for it.
  ProgramBuilder(const NetworkLayout& layout, int images, const MemoryStrategy& strategy,
                 std::vector<bool> dropped);

  [[nodiscard]] const NetworkLayout& layout() const { return layout_; }
  [[nodiscard]] const Network& network() const { return layout_.network(); }
  [[nodiscard]] int images() const { return images_; }
  [[nodiscard]] const MemoryStrategy& strategy() const { return strategy_; }
  [[nodiscard]] const FlatLayout& flat_parameters() const { return flat_parameters_; }
  [[nodiscard]] Program& program() { return program_; }

  // The instructions that follow belong to this value's fusion.
  void start(ValueId value) { current_ = value; }
  void emit(std::string_view kernel, Launch launch, Stream stream = Stream::main);
  // For a launch that depends on the weights alone. In inference it runs once, before the steps.
  void emit_for_weights(std::string_view kernel, const Launch& launch);
  void show(ValueId value, Signal signal, const View& view);

  // New buffers in the arena.
  Region buffer(std::int64_t bytes);
  View tensor(ValueId like);
  Region partial_sums(ValueId over, int sets = 1);

  // Of a node, by their place in its operator's signature. A node that is none gives none.
  [[nodiscard]] Region parameter(std::optional<ValueId> node, int place = 0,
                                 Space space = Space::parameters) const;
  [[nodiscard]] Region parameter_gradient(std::optional<ValueId> node, int place = 0) const {
    return parameter(node, place, Space::gradients);
  }
  [[nodiscard]] Region variable(Space space, std::optional<int> index) const;
  // Where the parameters are in the tensors' own type.
  [[nodiscard]] Space rounded_space() const {
    return layout_.element() == kernels::Element::f32 ? Space::parameters : Space::rounded_parameters;
  }

  // The shapes of one image.
  [[nodiscard]] launch::Matrix matrix(ValueId value) const;
  [[nodiscard]] launch::Extents extents(ValueId value, int pitch) const;
  [[nodiscard]] Layout layout_of(ValueId value, const View& view) const;
  // The part of a concat's tensor that holds this value's channels.
  [[nodiscard]] View slice(const View& whole, int first_channel, ValueId value) const;

  // Where a value's producer is to write it: a buffer of its own, or a slice of the concat that reads it.
  View destination(ValueId value);
  // Shows a value that has been written to its destination. `recompute` writes it again, to another place.
  void define(ValueId value, std::function<void(const View&)> recompute = {});
  void define_as(ValueId value, const Source& source) { values_.at(value).source = source; }

  [[nodiscard]] Source source(ValueId value) const;
  // For the forward pass.
  [[nodiscard]] View view(ValueId value) const { return values_.at(value).view; }
  // For the backward pass, which may have to recompute it.
  Region saved(ValueId value);
  // Where the gradient of a fusion's input may go: over the input itself, if nothing reads that afterwards.
  View gradient_destination(ValueId input);

 private:
  struct Held {
    View view;
    std::optional<Source> source;
    std::function<void(const View&)> recompute;  // while it is dropped
  };

  void add_variables(Space space, const FlatLayout& flat, std::size_t count, int value_bytes);

  const NetworkLayout& layout_;
  int images_;
  MemoryStrategy strategy_;
  std::vector<bool> dropped_;
  FlatLayout flat_parameters_;
  std::vector<Held> values_;
  ValueId current_ = network_input;
  Program program_;
};

}  // namespace cnnbench::compile
