#include "tests/faults/small_networks.h"

#include "network/models/parts.h"

namespace cnnbench {
namespace {

using models::convolution_norm;
using models::he_convolution;
using models::padded;
using ops::Function;

Workload small_classifier(const char* name, NetworkBuilder& net, ValueId features, int classes = 10) {
  return {name, net.finish({net.bias(net.linear("fc", features, classes))}), 8, 1};
}

}  // namespace

const Workload& small_resnet() {
  static const Workload workload = [] {
    NetworkBuilder net({3, 16, 16});
    const auto layer = [&](const std::string& block, const char* number, ValueId input, ops::Convolution op,
                           double weight = 1) {
      return net.batch_norm(block + "bn" + number, he_convolution(net, block + "conv" + number, input, op),
                            weight);
    };
    const ValueId stem =
        net.max_pool(net.relu(layer("", "1", network_input, {8, padded(7, 2)})), padded(3, 2));
    const ValueId shortcut = convolution_norm(net, "layer1.0.downsample", stem, {16, padded(1, 2)});
    ValueId x = net.relu(layer("layer1.0.", "2", stem, {8, padded(3, 2)}));
    const ValueId block = net.relu(net.add(layer("layer1.0.", "3", x, {16}, 0.1), shortcut));
    x = net.relu(layer("layer1.1.", "2", block, {8, padded(3)}));
    x = net.relu(net.add(layer("layer1.1.", "3", x, {16}, 0.1), block));
    return small_classifier("small-resnet", net, net.global_average_pool(x));
  }();
  return workload;
}

const Workload& small_mobilenet() {
  static const Workload workload = [] {
    NetworkBuilder net({3, 12, 12});
    // A norm weight of 3 takes some values over ReLU6's ceiling.
    ValueId x =
        net.activation(convolution_norm(net, "stem", network_input, {8, padded(3, 2)}, 3), Function::relu6);
    x = net.activation(convolution_norm(net, "first.depthwise", x, {8, padded(3), 8}, 3), Function::relu6);
    const ValueId block = convolution_norm(net, "first.project", x, {8});
    x = net.activation(convolution_norm(net, "second.expand", block, {24}), Function::silu);
    x = net.activation(convolution_norm(net, "second.depthwise", x, {24, padded(5), 24}), Function::silu);
    ValueId gate = net.bias(he_convolution(net, "second.fc1", net.global_average_pool(x), {6}));
    gate = net.bias(he_convolution(net, "second.fc2", net.activation(gate, Function::silu), {24}));
    x = net.multiply(x, net.activation(gate, Function::sigmoid));
    x = net.add(convolution_norm(net, "second.project", x, {8}, 0.1), block);
    x = net.activation(convolution_norm(net, "third.depthwise", x, {8, padded(3, 2), 8}), Function::relu6);
    x = net.activation(convolution_norm(net, "head", x, {16}, 3), Function::relu6);
    return small_classifier("small-mobilenet", net, net.global_average_pool(x));
  }();
  return workload;
}

const Workload& small_convnext() {
  static const Workload workload = [] {
    NetworkBuilder net({3, 16, 16});
    const auto block = [&](const std::string& name, ValueId input) {
      const int channels = net.shape(input).channels;
      ValueId x = net.bias(net.convolution(name + ".depthwise", input, {channels, padded(7), channels}));
      x = net.bias(net.pointwise_linear(name + ".fc1", net.layer_norm(name + ".norm", x), 2 * channels));
      x = net.bias(net.pointwise_linear(name + ".fc2", net.activation(x, Function::gelu), channels));
      return net.add(net.scale(name + ".layer_scale", x, 0.5), input);
    };
    ValueId x = net.bias(net.convolution("stem", network_input, {8, Window::square(4, 4)}));
    x = net.layer_norm("down.norm", block("first", net.layer_norm("stem.norm", x)));
    x = block("second", net.bias(net.convolution("down", x, {12, Window::square(2, 2)})));
    return small_classifier("small-convnext", net, net.layer_norm("norm", net.global_average_pool(x)));
  }();
  return workload;
}

const Workload& small_unet() {
  static const Workload workload = [] {
    NetworkBuilder net({3, 8, 12});
    const auto layer = [&](const char* name, ValueId input, int channels) {
      return net.relu(convolution_norm(net, name, input, {channels, padded(3)}));
    };
    constexpr Window halve = Window::square(2, 2);
    const ValueId skip = layer("down.0", network_input, 8);
    ValueId x = layer("down.1", net.max_pool(skip, halve), 16);
    x = net.bias(net.transposed_convolution("upsample", x, {8, halve}));
    x = layer("up", net.concat({skip, x}), 8);
    return Workload{"small-unet", net.finish({net.bias(net.convolution("head", x, {5}))}), 8, 1};
  }();
  return workload;
}

const Workload& odd_network() {
  static const Workload workload = [] {
    NetworkBuilder net({2, 9, 7});
    ValueId x = net.bias(net.convolution("first", network_input, {3, Window::square(3, 1, 2)}));
    const ValueId first = net.max_pool(net.batch_norm("norm", x), Window::square(3, 2));
    x = net.relu(net.add(he_convolution(net, "second", first, {3, padded(3)}), first));
    x = net.bias(net.convolution("third", net.max_pool(x, Window::square(2)), {5, Window::square(2, 2, 1)}));
    return small_classifier("odd", net, net.global_average_pool(net.relu(x)), 4);
  }();
  return workload;
}

const Workload& small_imported_network() {
  static const Workload workload = [] {
    NetworkBuilder net({3, 4, 4});
    const ValueId stem = he_convolution(net, "stem", network_input, {3, padded(3)});
    std::vector<ValueId> parts;
    const auto branch = [&](const Operator& op, bool positive = false) {
      const std::string name = "branch" + std::to_string(parts.size());
      ValueId x = net.convolution(name, stem, {2}, Initializer::normal(positive ? 0.3 : 1));
      if (positive) x = net.activation(x, Function::sigmoid);
      parts.push_back(net.convolution(name + ".out", net.node({}, op, {x}), {2}));
    };
    for (int index = static_cast<int>(Function::hard_swish); index < static_cast<int>(Function::quantize);
         ++index) {
      const auto function = static_cast<Function>(index);
      branch(ops::Activation{function, -0.5F, 0.75F}, needs_small_positive_input(function));
    }
    branch(ops::Softmax{});
    branch(ops::View{{3, 4, 4}, {2, 16}, {{0, 3, 0, 1, {1, ops::View::zero, 0}}, {1, 16}}});
    branch(ops::View{{2, 4, 4}, {2, 4, 4}, {{2, 4, 3, -1}, {0, 2}, {1, 4}}});
    using ops::BinaryOperator;
    for (const BinaryOperator op :
         {BinaryOperator::divide, BinaryOperator::maximum, BinaryOperator::minimum, BinaryOperator::prelu}) {
      const std::string name(kernels::operator_name(op));
      const ValueId left = net.convolution(name + ".left", stem, {2});
      const ValueId right = net.convolution(name + ".right", stem, {1}, Initializer::normal(0.3));
      const ValueId both = net.node({}, ops::Binary{op}, {left, net.activation(right, Function::sigmoid)});
      parts.push_back(net.convolution(name + ".out", both, {2}));
    }
    ValueId x = net.concat(parts);
    x = net.add(x, net.node("grid", ops::Constant{{1, 4, 4}}, {}));
    const ops::Resample::Axis taps{{{0, 0.5F}, {1, 0.5F}}, {{1, 0.25F}, {2, 0.75F}}, {{3, 1}}};
    return small_classifier("small-imported", net, net.node("resize", ops::Resample{taps, taps}, {x}));
  }();
  return workload;
}

const Workload& small_transformer() {
  static const Workload workload = [] {
    using ops::BinaryOperator;
    NetworkBuilder net({3, 2, 9});  // two heads of nine tokens
    const auto layer = [&](const char* name, ValueId input) { return he_convolution(net, name, input, {8}); };
    const auto binary = [&](BinaryOperator op, ValueId left, ValueId right) {
      return net.node({}, ops::Binary{op}, {left, right});
    };
    ValueId x = net.node("group", ops::GroupNorm{2}, {layer("stem", network_input)});
    const ValueId bias = net.node("positions", ops::Constant{{9, 2, 9}}, {});
    x = net.node("attend", ops::Attention{0.3F},
                 {layer("query", x), layer("key", x), layer("value", x), bias});
    x = net.node("rms", ops::LayerNorm{.centres = false}, {layer("project", x)});
    x = layer("mix", net.node("gram", ops::MatMul{}, {layer("left", x), layer("right", x)}));
    const ValueId mean = net.node("mean", ops::ChannelPool{}, {x});
    const ValueId below = binary(BinaryOperator::less, x, mean);
    x = net.add(binary(BinaryOperator::where, x, below), binary(BinaryOperator::unless, mean, below));
    return for_inference({"small-transformer", net.finish({layer("head", x)}), 8, 1});
  }();
  return workload;
}

std::vector<Workload> attention_networks() {
  struct Case {
    int heads, queries, keys, key_size, value_size;
    bool has_bias = false;
    float scale = 0.25F;
    int windows = 1;
  };
  const std::vector<Case> cases{Case{2, 69, 133, 64, 64},
                                Case{1, 130, 290, 32, 64},
                                Case{3, 49, 49, 32, 32, true},
                                Case{1, 20, 70, 136, 144},
                                Case{2, 5, 64, 12, 5, false, -0.5F},
                                Case{2, 21, 21, 16, 24, true, 0.25F, 3}};
  std::vector<Workload> workloads;
  for (const Case& each : cases) {
    NetworkBuilder net({3, each.windows, std::max(each.queries, each.keys)});
    const int rows = each.windows * each.heads;
    const int packed = 2 * each.key_size + each.value_size;
    const ValueId all =
        net.convolution("packed", network_input, {each.heads * packed}, Initializer::normal(0.6));
    const auto part = [&](int first, int size, int tokens) {
      return net.node({},
                      ops::View{{size, rows, tokens},
                                {each.heads, packed, each.windows, net.shape(all).width},
                                {{1, size, first}, {2, each.windows}, {0, each.heads}, {3, tokens}}},
                      {all});
    };
    std::vector inputs{part(0, each.key_size, each.queries), part(each.key_size, each.key_size, each.keys),
                       part(2 * each.key_size, each.value_size, each.keys)};
    if (each.has_bias) inputs.push_back(net.node("bias", ops::Constant{{each.keys, rows, each.queries}}, {}));
    const ValueId attended = net.node("attend", ops::Attention{each.scale}, inputs);
    const ValueId joined =
        net.node({},
                 ops::View{{each.heads * each.value_size, each.windows, each.queries},
                           {each.value_size, each.windows, each.heads, each.queries},
                           {{2, each.heads}, {0, each.value_size}, {1, each.windows}, {3, each.queries}}},
                 {attended});
    std::vector outputs{joined};
    if (each.windows == 1) outputs.push_back(net.node("product", ops::MatMul{}, {inputs[0], inputs[1]}));
    workloads.push_back(
        for_inference({"attention-" + std::to_string(workloads.size()), net.finish(outputs), 8, 1}));
  }
  return workloads;
}

std::vector<const Workload*> small_workloads() {
  return {&small_resnet(), &small_mobilenet(), &small_convnext(), &small_unet(), &odd_network()};
}

}  // namespace cnnbench
