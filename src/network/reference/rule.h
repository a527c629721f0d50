// An operator in float64, straight from its definition. A rule works out one channel at a time, and asks a
// Recomputation for the channels that it needs of its inputs, without knowing which of them the engine
// showed.
//
// A plane holds only the Recomputation's patch of each image. A rule that reads other pixels than its own
// asks for them through `within`.
//
// Which channels it asks for must not depend on their values: a rehearsal with no images finds what to keep.
#pragma once

#include <memory>
#include <vector>

#include "network/reference/estimate.h"
#include "network/reference/sampling.h"

namespace cnnbench::check {

class Recomputation;

// Neighbouring values of a parameter, whose gradient is recomputed.
struct ParameterPiece {
  int channel = 0;
  int other_channel = 0;  // that a filter joins it to
  std::int64_t offset = 0;
  int size = 1;
};

class Rule {
 public:
  Rule(const Network& its_network, ValueId its_value)
      : network(its_network), self(its_value), node(its_network[its_value]) {}
  virtual ~Rule() = default;

  [[nodiscard]] virtual Plane forward(Recomputation& step, int channel) const = 0;
  // This node's share of the gradient of `node.inputs[input]`.
  [[nodiscard]] virtual Plane backward(Recomputation& step, int input, int channel) const = 0;
  // Whether `backward` is written for whole planes, and not for any patch.
  [[nodiscard]] virtual bool backward_needs_whole_planes() const { return false; }
  // What the forward pass saves for the backward pass. By default the engine must show it.
  [[nodiscard]] virtual Plane saved(Recomputation& step, Signal signal, int channel) const;

  // By default, each parameter has a value for each of the node's channels.
  [[nodiscard]] virtual std::vector<ParameterPiece> sample_parameters(const Sampling& sampling) const;
  // Summed over this rank's batch. `parameter` counts within the node.
  [[nodiscard]] virtual Plane parameter_gradient(Recomputation& step, int parameter,
                                                 const ParameterPiece& piece) const;
  // As how many terms each image's share of that sum rounds.
  [[nodiscard]] virtual std::int64_t parameter_terms(Precision /*precision*/) const {
    return node.shape.area();
  }

 protected:
  [[nodiscard]] ValueId source() const { return node.inputs.front(); }
  [[nodiscard]] const Shape& input_shape(int input = 0) const { return network[node.inputs[input]].shape; }

  const Network& network;
  const ValueId self;
  const Node& node;
};

// For an operator that has no backward pass.
class ForwardRule : public Rule {
 public:
  using Rule::Rule;
  [[nodiscard]] Plane backward(Recomputation& step, int input, int channel) const final;
};

// These are in rules/, a file to an operator.
std::unique_ptr<Rule> make_rule(const ops::Input& op, const Network& network, ValueId value);
std::unique_ptr<Rule> make_rule(const ops::Convolution& op, const Network& network, ValueId value);
std::unique_ptr<Rule> make_rule(const ops::TransposedConvolution& op, const Network& network, ValueId value);
std::unique_ptr<Rule> make_rule(const ops::Bias& op, const Network& network, ValueId value);
std::unique_ptr<Rule> make_rule(const ops::Scale& op, const Network& network, ValueId value);
std::unique_ptr<Rule> make_rule(const ops::BatchNorm& op, const Network& network, ValueId value);
std::unique_ptr<Rule> make_rule(const ops::LayerNorm& op, const Network& network, ValueId value);
std::unique_ptr<Rule> make_rule(const ops::Activation& op, const Network& network, ValueId value);
std::unique_ptr<Rule> make_rule(const ops::Add& op, const Network& network, ValueId value);
std::unique_ptr<Rule> make_rule(const ops::Multiply& op, const Network& network, ValueId value);
std::unique_ptr<Rule> make_rule(const ops::Binary& op, const Network& network, ValueId value);
std::unique_ptr<Rule> make_rule(const ops::Concat& op, const Network& network, ValueId value);
std::unique_ptr<Rule> make_rule(const ops::MaxPool& op, const Network& network, ValueId value);
std::unique_ptr<Rule> make_rule(const ops::GlobalAveragePool& op, const Network& network, ValueId value);
std::unique_ptr<Rule> make_rule(const ops::View& op, const Network& network, ValueId value);
std::unique_ptr<Rule> make_rule(const ops::Resample& op, const Network& network, ValueId value);
std::unique_ptr<Rule> make_rule(const ops::Constant& op, const Network& network, ValueId value);
std::unique_ptr<Rule> make_rule(const ops::Softmax& op, const Network& network, ValueId value);
std::unique_ptr<Rule> make_rule(const ops::MatMul& op, const Network& network, ValueId value);
std::unique_ptr<Rule> make_rule(const ops::Attention& op, const Network& network, ValueId value);
std::unique_ptr<Rule> make_rule(const ops::GroupNorm& op, const Network& network, ValueId value);
std::unique_ptr<Rule> make_rule(const ops::ChannelPool& op, const Network& network, ValueId value);
std::unique_ptr<Rule> make_rule(const ops::Quantize& op, const Network& network, ValueId value);

// One for each node.
std::vector<std::unique_ptr<Rule>> make_rules(const Network& network);

}  // namespace cnnbench::check
