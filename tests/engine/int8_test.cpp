#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "engine/cpu/cpu_engine.h"
#include "engine/cpu/starting_state.h"
#include "network/graph/builder.h"
#include "network/graph/quantization.h"
#include "network/quantization/quantize.h"
#include "tests/faults/int8_networks.h"
#include "tests/faults/matchers.h"
#include "tests/faults/planted_faults.h"
#include "tests/faults/random_network.h"
#include "tests/faults/small_networks.h"

namespace cnnbench {
namespace {

using testing::ElementsAre;

EngineConfig int8_config(const Workload& workload, std::uint64_t seed = 0) {
  return {.workload = &workload, .precision = Precision::int8, .schedule = {7, 4}, .seed = seed};
}

CheckResult int8_check(const CalibratedWorkload& model, const Fault& fault, std::uint64_t seed = 0,
                       Precision arithmetic = Precision::int8) {
  EngineConfig config = int8_config(model.workload, seed);
  config.precision = arithmetic;
  FaultyEngine engine(cpu_engine_factory().create(config), fault);
  return check_engine(engine, int8_config(model.workload, seed), model.start);
}

// Every tensor of the first batch.
class Int8Tensors : public Probe {
 public:
  Int8Tensors(const EngineConfig& config, const ModelState& start)
      : network_(config.workload->network), images_(config.schedule.batch) {
    std::iota(images_.begin(), images_.end(), 0);
    const auto engine = cpu_engine_factory().create(config);
    engine->reset(start);
    engine->observe(0, *this);
  }
  void show(ValueId value, Signal signal, const TensorReader& read) final {
    std::vector<int> channels(network_[value].shape.channels);
    std::iota(channels.begin(), channels.end(), 0);
    if (signal == Signal::value) of[value] = read(images_, channels);
  }
  [[nodiscard]] const std::vector<float>& logits() const { return of.at(network_.logits()); }

  std::map<ValueId, std::vector<float>> of;

 private:
  const Network& network_;
  std::vector<int> images_;
};

double int8_distance(const std::vector<float>& found, const std::vector<float>& exact) {
  double error = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) error += std::pow(found[i] - exact[i], 2);
  return std::sqrt(error / std::inner_product(exact.begin(), exact.end(), exact.begin(), 1e-30));
}

// "what it follows: u8 or s8 -> its readers"
std::vector<std::string> quantize_nodes(const Workload& workload) {
  const Network network = calibrated_on_the_cpu(workload).workload.network;
  std::vector<std::string> found;
  for (const Node& node : network.nodes) {
    if (!node.is<ops::Quantize>()) continue;
    std::string text = network[node.inputs.front()].describe();
    text += std::get<ops::Quantize>(node.op).zero_point == 0 ? ": u8 ->" : ": s8 ->";
    for (const ValueId reader : node.readers) text += " " + network[reader].describe();
    found.push_back(text);
  }
  return found;
}

TEST(Int8Placement, AResNetStaysInBytesThroughItsPoolAndItsSums) {
  EXPECT_THAT(quantize_nodes(small_resnet()),
              ElementsAre("images (input): s8 -> conv1 (convolution)", "bn1 (ReLU): u8 -> bn1 (max pool)",
                          "layer1.0.downsample.1 (bias): s8 -> layer1.0.bn3 (add)",
                          "layer1.0.bn2 (ReLU): u8 -> layer1.0.conv3 (convolution)",
                          "layer1.0.bn3 (ReLU): u8 -> layer1.1.conv2 (convolution) layer1.1.bn3 (add)",
                          "layer1.1.bn2 (ReLU): u8 -> layer1.1.conv3 (convolution)"));
}

TEST(Int8Placement, DepthwiseLayersGatesAndClassifiersStayInFloatingPoint) {
  std::vector<std::string> in_int8;
  const Network network = calibrated_on_the_cpu(small_mobilenet()).workload.network;
  for (const Node& node : network.nodes) {
    if (is_int8_convolution(node)) in_int8.push_back(node.name);
    if (node.multiply_adds > 0) {
      EXPECT_EQ(quantization_of(network, node.inputs.front()).has_value(), is_int8_convolution(node));
    }
  }
  EXPECT_THAT(in_int8,
              ElementsAre("stem.0", "first.project.0", "second.expand.0", "second.project.0", "head.0"));
}

TEST(Int8Placement, ThePartsOfAConcatShareTheirLevels) {
  const Network network = calibrated_on_the_cpu(small_unet()).workload.network;
  const auto concat = std::ranges::find_if(network.nodes, &Node::is<ops::Concat>);
  const Node& skip = network[concat->inputs.front()];
  ASSERT_TRUE(skip.is<ops::Quantize>());
  EXPECT_EQ(skip.op, network[concat->inputs.back()].op);
  EXPECT_TRUE(is_int8_convolution(network[concat->readers.front()]));
  EXPECT_EQ(quantization_of(network, network.logits()), std::nullopt);
}

TEST(Int8Placement, WhatANormMakesIsQuantisedOnlyForConvolutions) {
  NetworkBuilder net({4, 3, 3});
  const ValueId norm = net.layer_norm("norm", network_input);
  EXPECT_THAT(quantize_nodes({"norm", net.finish({net.add(net.convolution("conv", norm, {4}), norm)})}),
              ElementsAre("norm (layer norm): s8 -> conv (convolution)"));
}

TEST(Int8Placement, SumsThatCouldOverflowStayInFloatingPoint) {
  for (const int channels : {65'793, 65'794}) {
    NetworkBuilder net({channels, 1, 2});
    const Network network = net.finish({net.convolution("conv", network_input, {1})});
    EXPECT_EQ(values_to_calibrate(network, FloatingSpeed::ordinary).size(), channels == 65'793 ? 1 : 0);
  }
}

TEST(Int8Placement, WithTensorCoresTheLightNeighboursOfADepthwiseLayerStayInFloatingPoint) {
  for (const int narrow : {248, 256}) {
    NetworkBuilder net({narrow, 3, 3});
    ValueId x = net.relu(net.convolution("expand", network_input, {512}));
    x = net.relu(net.convolution("depthwise", x, {512, Window::square(3, 1, 1), 512}));
    const Network network = net.finish({net.convolution("project", x, {narrow})});
    EXPECT_EQ(values_to_calibrate(network, FloatingSpeed::ordinary).size(), 2);
    EXPECT_EQ(values_to_calibrate(network, FloatingSpeed::tensor_cores).size(), narrow == 256 ? 2 : 0);
  }
}

TEST(Int8, RoundsTiesToEvenAndSaturates) {
  const ops::Quantize quantize{0.5, 3};
  std::vector<float> found;
  for (const float x : {0.25F, 0.75F, -0.75F, -9.0F, 200.0F}) {
    found.push_back(quantize.integer_of(x));
    EXPECT_EQ(kernels::evaluate<ops::Function::quantize>(x, 0.5F, 3.0F).value, found.back() / 2);
  }
  EXPECT_THAT(found, ElementsAre(0, 2, -2, -3, 252));
}

TEST(Int8, StaysNearTheFloatingPointNetwork) {
  for (const Workload* original : small_workloads()) {
    const Workload workload = for_inference(*original);
    const CalibratedWorkload model = calibrated_on_the_cpu(workload);
    const Int8Tensors exact({.workload = &workload, .schedule = {7, 4}}, starting_state(workload, 0));
    const double error =
        int8_distance(Int8Tensors(int8_config(model.workload), model.start).logits(), exact.logits());
    EXPECT_GT(error, 1e-4) << workload.name;
    EXPECT_LT(error, 0.06) << workload.name;
  }
}

// Its partial sums are far above 2^24, and cancel to a small number.
TEST(Int8, TheCpuEnginesSumsAreExact) {
  constexpr int channels = 8192;
  NetworkBuilder net({channels, 1, 1});
  const ValueId bytes = net.node({}, ops::Quantize{1, 0}, {network_input});
  Workload workload = for_inference(
      {"long", net.finish({net.convolution("conv", bytes, {.filters = 1, .quantized = true})})});
  std::vector<float> pixels(channels, 255);
  pixels.front() = 254;
  workload.images = std::make_shared<const std::vector<float>>(pixels);
  constexpr float scale = 0.3F;
  ModelState state{std::vector<float>(channels + 1, -127 * scale)};
  std::fill_n(state.parameters.begin(), channels / 2, 127 * scale);
  state.parameters.back() = scale;
  EXPECT_THAT(Int8Tensors(int8_config(workload), state).logits(), testing::Each(-127 * scale));
}

TEST(Int8, FindsTheScalesOfWeightsThatWereQuantisedBefore) {
  NetworkBuilder net({2, 3, 3});
  const ValueId bytes = net.node({}, ops::Quantize{0.03F, 100}, {network_input});
  const ValueId again = net.node({}, ops::Quantize{0.03F, 100}, {net.max_pool(bytes, Window::square(2))});
  const Workload file =
      for_inference({"file", net.finish({net.scale("scale", net.convolution("conv", again, {3}), 1)})});
  const auto marked = [&](float last) {
    const ModelState state{{-128 * 0.1F, 7 * 0.1F, 0, 0, 40 * 0.7F, last * 0.7F, -3, 1, 2}};
    QuantizedModel model = with_int8_convolutions(file.network, state);
    Workload workload = file;
    workload.network = model.network;
    EXPECT_LT(int8_distance(Int8Tensors(int8_config(workload), model.state).logits(),
                            Int8Tensors({.workload = &file, .schedule = {7, 4}}, state).logits()),
              1e-6);
    EXPECT_EQ(std::ranges::count_if(model.network.nodes, &Node::is<ops::Quantize>), 1);
    return std::ranges::any_of(model.network.nodes, is_int8_convolution);
  };
  EXPECT_TRUE(marked(-127));
  EXPECT_FALSE(marked(-131));
}

// As a GPU's engine does: it shows what lies between layers, and not what lies in their epilogues.
Fault hiding_epilogues(const Network& network) {
  return {.hides = [&network](ValueId value, Signal /*signal*/) {
    const Node& node = network[value];
    return value != network_input && !node.readers.empty() && !quantization_of(network, value) &&
           std::ranges::none_of(node.readers,
                                [&](ValueId reader) { return network[reader].multiply_adds > 0; });
  }};
}

TEST(Int8Check, PassesRandomNetworksWhateverIsHidden) {
  int quantized = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    const CalibratedWorkload model = calibrated_on_the_cpu(
        random_network(seed, seed % 2 == 0 ? Operators::all : Operators::inference), seed);
    const Network& network = model.workload.network;
    for (const Node& node : network.nodes) {
      if (!is_int8_convolution(node)) continue;
      ASSERT_TRUE(quantization_of(network, node.inputs.front())) << seed;
      ++quantized;
    }
    const Fault hiding{.hides = [&](ValueId value, Signal /*signal*/) {
      std::mt19937 random(seed * 1000 + value);
      return value != network_input && value != network.logits() && random() % 100 < seed % 3 * 25;
    }};
    EXPECT_THAT(int8_check(model, hiding, seed), Passes()) << seed;
  }
  EXPECT_GT(quantized, 60);
}

TEST(Int8Check, AllowsLayersThatStayedInFp16) {
  const auto round = [](std::vector<float>& values) {
    for (float& value : values) value = round_to_bits(value, 10);
  };
  for (const Workload* workload : small_workloads()) {
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
      const CalibratedWorkload model = calibrated_on_the_cpu(*workload, seed);
      Fault rounding = seed == 0 ? Fault{} : hiding_epilogues(model.workload.network);
      rounding.weights = round;
      rounding.tensor = [&](ValueId, Signal, std::vector<float>& values) { round(values); };
      EXPECT_THAT(int8_check(model, rounding, seed, Precision::fp32), Passes()) << workload->name << seed;
    }
  }
}

TEST(Int8Check, CatchesAFaultInEachOperator) {
  for (const Workload* workload : small_workloads()) {
    const CalibratedWorkload model = calibrated_on_the_cpu(*workload);
    const EngineConfig config = int8_config(model.workload);
    const Fault hiding = hiding_epilogues(model.workload.network);
    FaultyEngine fused(cpu_engine_factory().create(config), hiding);
    for (auto [name, fault, layer, signal] : planted_faults(fused, config)) {
      fault.hides = hiding.hides;
      EXPECT_THAT(int8_check(model, fault), FailsAt(layer, signal)) << workload->name << ": " << name;
    }
  }
}

TEST(Int8Check, CatchesTheSmallFaultsOfAnIntegerKernel) {
  const CalibratedWorkload model = calibrated_on_the_cpu(small_resnet());
  const Network& network = model.workload.network;
  const auto layer = std::ranges::find(network.nodes, "layer1.0.bn2 (quantisation)", &Node::describe);
  const float step = std::get<ops::Quantize>(layer->op).scale;
  const std::map<std::string, std::function<float(float level, std::size_t place)>> faults{
      {"a zero point that is off by one", [](float level, std::size_t) { return level + 1; }},
      {"truncation", [](float level, std::size_t place) { return level > 0 ? level - place % 2 : 0; }},
      {"signed saturation", [](float level, std::size_t) { return std::min(level, 127.0F); }},
      {"no rounding", [](float level, std::size_t) { return level + 0.3F; }},
      {"one value three steps off",
       [](float level, std::size_t place) { return level + (place == 5 ? 3 : 0); }},
      {"a NaN", [](float level, std::size_t place) { return place == 5 ? NAN : level; }}};
  for (const auto& [name, change] : faults) {
    Fault fault = hiding_epilogues(network);
    fault.tensor = [&, wrong = change](ValueId value, Signal, std::vector<float>& values) {
      for (std::size_t i = 0; i < values.size() && &network[value] == &*layer; ++i)
        values[i] = step * wrong(std::rint(values[i] / step), i);
    };
    EXPECT_THAT(int8_check(model, fault), FailsAt(layer->describe(), "output")) << name;
  }
}

}  // namespace
}  // namespace cnnbench
