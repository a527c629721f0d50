#include "compile/lower/nodes.h"

namespace cnnbench::compile {
namespace {

// In training a max pool emits its whole group.
std::vector<bool> nodes_of_pools(const NetworkLayout& layout) {
  const Network& network = layout.network();
  std::vector<bool> taken(network.size());
  for (ValueId node = 0; node < network.size() && !layout.infers(); ++node) {
    if (!network[node].is<ops::MaxPool>()) continue;
    const PoolGroup group = pool_group(network, node);
    if (group.relu) taken[*group.relu] = true;
    if (group.affine) taken[group.affine->output] = true;
  }
  return taken;
}

// If a convolution applied a group norm as it loads, the check would have to sum every group of an image.
void keep_group_norms(GraphBuilder& builder) {
  const Network& network = builder.network();
  for (ValueId node = 0; node < network.size(); ++node) {
    if (!network[node].is<ops::GroupNorm>()) continue;
    const std::optional<ValueId> reader = sole_reader(network, node);
    builder.keep(builder.value(reader && network[*reader].is<ops::Activation>() ? *reader : node));
  }
}

}  // namespace

Backward lower(GraphBuilder& builder, ValueId node, const ops::Input& /*op*/) {
  const TensorId images = builder.tensor_for(node);
  builder.emit(op::LoadImages{images});
  builder.define(node, images);
  return {};
}

StepGraph lower_step(const NetworkLayout& layout, int images, const MemoryStrategy& strategy) {
  const Network& network = layout.network();
  GraphBuilder builder(layout, images, strategy);
  const std::vector<bool> in_a_pool = nodes_of_pools(layout);
  std::vector<Backward> backward(network.size());
  for (ValueId node = 0; node < network.size(); ++node) {
    if (in_a_pool[node]) continue;
    builder.start(node);
    backward[node] = std::visit([&](const auto& op) { return lower(builder, node, op); }, network[node].op);
  }

  keep_group_norms(builder);
  for (std::size_t i = 1; i < network.outputs.size() && layout.infers(); ++i) {
    builder.start(network.outputs[i]);
    builder.keep_as_output(builder.dense(builder.value(network.outputs[i])));
  }

  builder.start(network.logits());
  if (layout.infers()) {
    builder.store_output(network.logits());
    return builder.finish();
  }
  const TensorId logits = builder.dense(builder.value(network.logits()));
  Gradients gradients(builder);
  const TensorId dlogits = builder.tensor_like(logits);
  builder.emit(op::Loss{logits, dlogits});
  builder.keep(dlogits);
  gradients.add(network.logits(), {dlogits});
  for (ValueId node = network.size() - 1; node >= 0; --node) {
    builder.start(node);
    if (gradients.reach(node)) backward[node](gradients);
  }
  return builder.finish();
}

}  // namespace cnnbench::compile
