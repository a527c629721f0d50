#include "tests/runtime/native_test.h"

#include <gmock/gmock.h>

#include <cstdlib>

#include "engine/cpu/starting_state.h"
#include "network/reference/check.h"
#include "tests/compile/programs.h"
#include "tests/faults/matchers.h"
#include "tests/faults/planted_faults.h"
#include "tests/faults/random_network.h"
#include "tests/faults/small_networks.h"
#include "tests/runtime/networks.h"

namespace cnnbench::runtime {
namespace {

using models::convolution_norm;
using models::padded;
using ops::Function;

// Sizes that end inside a strip, a tile and a group of channels, in each shape of inverted residual. A norm
// weight of 3 takes some values over ReLU6's ceiling.
Workload inverted_residuals() {
  NetworkBuilder net({3, 17, 15});
  ValueId x = net.relu(convolution_norm(net, "stem", network_input, {16, padded(3)}));
  int blocks = 0;
  for (const auto [wide, channels, stride] :
       {std::array{40, 16, 1}, {24, 24, 2}, {32, 40, 1}, {48, 40, 2}, {16, 72, 1}, {104, 72, 2}}) {
    const std::string name = "block" + std::to_string(blocks++);
    ValueId y = net.activation(convolution_norm(net, name + ".expand", x, {wide}, 3), Function::relu6);
    y = net.activation(convolution_norm(net, name + ".depthwise", y, {wide, padded(3, stride), wide}, 3),
                       Function::relu6);
    y = convolution_norm(net, name + ".project", y, {channels});
    x = net.shape(y) == net.shape(x) ? net.add(y, x) : y;
  }
  x = net.relu(convolution_norm(net, "head", x, {264}));
  return {.name = "inverted residuals",
          .network = net.finish({net.linear("fc", net.global_average_pool(x), 10)})};
}

// Every window of the depthwise kernels, with every kind of function.
Workload depthwise_windows() {
  NetworkBuilder net({3, 19, 18});
  ValueId x = net.convolution("stem", network_input, {20, padded(3)});
  x = net.convolution("seven", net.bias(x), {20, padded(7), 20});
  x = net.activation(net.batch_norm("norm", x), Function::silu);
  x = net.activation(convolution_norm(net, "five", x, {20, padded(5), 20}, 3), Function::hard_swish);
  x = net.relu(net.bias(net.convolution("strided five", x, {20, padded(5, 2), 20})));
  x = convolution_norm(net, "three", x, {20, padded(3), 20});
  x = net.activation(convolution_norm(net, "strided three", x, {20, padded(3, 2), 20}), Function::silu);
  return {.name = "depthwise windows", .network = net.finish({net.linear("fc", x, 10)})};
}

// In each pass, one of its products has more weights than any card's block can keep.
Workload deep_products() {
  NetworkBuilder net({3, 9, 7});
  ValueId x = net.relu(convolution_norm(net, "stem", network_input, {72, padded(3)}));
  x = net.relu(convolution_norm(net, "widen", x, {1576}));
  x = net.relu(convolution_norm(net, "narrow", x, {72}));
  return {.name = "deep products", .network = net.finish({net.global_average_pool(x)})};
}

// Blocks with a projected shortcut and with a plain one, whose widths end inside a group of channels.
Workload residual_blocks() {
  NetworkBuilder net({3, 7, 5});
  ValueId x = net.relu(convolution_norm(net, "stem", network_input, {40, padded(3)}));
  int blocks = 0;
  for (const int narrow : {64, 24, 56, 104}) {
    const std::string name = "block" + std::to_string(blocks++);
    ValueId y = net.relu(convolution_norm(net, name + ".first", x, {narrow}));
    y = convolution_norm(net, name + ".second",
                         net.relu(convolution_norm(net, name + ".middle", y, {narrow, padded(3)})), {136});
    x = net.relu(net.add(y, blocks == 1 ? convolution_norm(net, name + ".shortcut", x, {136}) : x));
  }
  return {.name = "residual blocks", .network = net.finish({net.linear("fc", x, 10)})};
}

// Wider than one strip, with an odd number of rows.
Workload stem(int filters, const Window& window, std::optional<Window> pool) {
  NetworkBuilder net({3, 21, 44});
  ValueId x = convolution_norm(net, "stem", network_input, {filters, window}, 3);
  if (pool) {
    x = net.max_pool(net.relu(x), *pool);
  } else {
    x = convolution_norm(net, "depthwise", net.activation(x, Function::relu6), {filters, padded(3), filters},
                         3);
    x = convolution_norm(net, "project", net.activation(x, Function::relu6), {20});
  }
  return for_inference({.name = "stem", .network = net.finish({net.linear("fc", x, 10)})});
}

class Native : public testing::TestWithParam<Precision> {
 protected:
  void SetUp() override {
    if (!can_run_native(GetParam())) GTEST_SKIP() << "no GPU, or one that lacks the precision";
  }

  [[nodiscard]] static bool has_gemms(const NativeRun& run) {
    return GetParam() != Precision::fp32 && native_target(run.config).card.architecture >= kernels::ampere;
  }
};

INSTANTIATE_TEST_SUITE_P(, Native, testing::Values(Precision::fp32, Precision::fp16, Precision::bf16),
                         [](const auto& test) { return std::string(precision_name(test.param)); });

// These tests are of the special kernels, which the general convolution must not stand in for.
compile::Timer special_timer(unsigned seed) {
  return eager_timer(seed, {"depthwise_forward", "depthwise_backward", "gemm_forward", "gemm_backward",
                            "both_gradients", "inverted_residual", "stem"});
}

TEST_P(Native, EveryDepthwiseWindowPassesTheCheck) {
  const Workload trained = depthwise_windows();
  for (unsigned seed = 0; seed < 2; ++seed) {
    for (const Workload& workload : {trained, for_inference(trained)}) {
      const NativeRun run(config_for(workload, GetParam(), {3, 2}), special_timer(seed));
      EXPECT_EQ(run.launches("depthwise_forward"), 5);
      EXPECT_THAT(run.check(), Passes()) << workload.name << ", seed " << seed;
    }
  }
}

// The image ends inside a tile, and the channels inside a slice and a vector.
TEST_P(Native, LargeDepthwiseWindowsOnTensorCoresPassTheCheck) {
  NetworkBuilder net({3, 19, 35});
  const ValueId x = net.convolution("stem", network_input, {44});
  ValueId y = net.add(net.bias(net.convolution("seven", x, {44, padded(7), 44})), x);
  y = net.activation(net.bias(net.convolution("dilated", y, {44, Window::square(5, 1, 4, 2), 44})),
                     Function::sigmoid);
  y = net.convolution("uneven", y, {44, {{.size = 2}, {.size = 9, .pad_before = 1, .pad_after = 1}}, 44});
  const Workload trained{.name = "large windows", .network = net.finish({net.linear("fc", y, 10)})};
  for (const Workload& workload : {trained, for_inference(trained)}) {
    const NativeRun run(config_for(workload, GetParam(), {3, 2}),
                        eager_timer(0, {"toeplitz", "toeplitz_wgrad"}));
    EXPECT_EQ(run.launches("toeplitz_wgrad"), has_gemms(run) && workload.task == Task::train ? 3 : 0);
    EXPECT_EQ(run.launches("toeplitz"), has_gemms(run) ? (workload.task == Task::train ? 6 : 3) : 0);
    EXPECT_THAT(run.check(), Passes()) << workload.name;
  }
}

// A quarter of the stem's pixels are zero in both channels, so the second ReLU gets exact zeros.
TEST_P(Native, ADepthwiseKernelStopsTheGradientAtReLUsBound) {
  NetworkBuilder net({3, 9, 8});
  ValueId x = net.relu(convolution_norm(net, "stem", network_input, {2, padded(3)}));
  x = net.relu(net.convolution("widen", x, {16}));
  x = net.convolution("depthwise", x, {16, padded(3), 16});
  const Workload workload{.name = "zeros", .network = net.finish({net.linear("fc", x, 10)})};
  const NativeRun run(config_for(workload, GetParam(), {3, 3}), special_timer(0));
  EXPECT_EQ(run.launches("depthwise_backward"), 1);
  EXPECT_THAT(run.check(), Passes());
}

TEST_P(Native, InvertedResidualsPassTheCheck) {
  const Workload trained = inverted_residuals();
  const NativeRun training(config_for(trained, GetParam(), {3, 3}), special_timer(0));
  EXPECT_EQ(training.launches("depthwise_backward"), 6);
  EXPECT_EQ(training.launches("gemm_backward"), has_gemms(training) ? 4 : 0);
  EXPECT_EQ(training.launches("both_gradients"), has_gemms(training) ? 10 : 0);
  EXPECT_THAT(training.check(), Passes());

  const Workload inferred = for_inference(trained);
  const NativeRun inference(config_for(inferred, GetParam(), {3, 2}), special_timer(0));
  EXPECT_EQ(inference.launches("inverted_residual"), has_gemms(inference) ? 6 : 0);
  EXPECT_THAT(inference.check(), Passes());
}

TEST_P(Native, BothGradientsInOnePassPassTheCheck) {
  const Workload workload = residual_blocks();
  const NativeRun run(config_for(workload, GetParam(), {9, 7}), special_timer(0));
  EXPECT_EQ(run.launches("both_gradients"), has_gemms(run) ? 5 : 0);
  EXPECT_THAT(run.check(), Passes());
}

// The planes have fewer and more rows than a block takes at once, and the widths end inside a vector.
TEST_P(Native, APoolAndItsSmallLayersAreOneLaunch) {
  for (const auto& [channels, side, hidden] : {std::array{12, 37, 3}, {330, 3, 70}, {1100, 2, 9}}) {
    NetworkBuilder net({3, side, side});
    const ValueId x = net.convolution("stem", network_input, {channels});
    ValueId gate = net.activation(net.bias(net.convolution("squeeze", net.global_average_pool(x), {hidden})),
                                  Function::silu);
    gate = net.activation(net.bias(net.convolution("excite", gate, {channels})), Function::sigmoid);
    ValueId y = net.multiply(x, gate);
    if (side == 3) y = net.relu(net.add(y, net.convolution("shortcut", network_input, {channels})));
    y = net.convolution("project", y, {8});
    const Workload workload = for_inference(
        {.name = "gate", .network = net.finish({net.linear("fc", net.global_average_pool(y), 10)})});
    for (unsigned seed = 0; seed < 4; ++seed) {
      // A large card has room for clusters.
      const NativeRun run(config_for(workload, GetParam(), {3, 2}), eager_timer(seed, {"pooled_layers"}),
                          [](NativeTarget& target) { target.card.count = 8; });
      EXPECT_EQ(run.launches("pooled_layers"), 2) << channels;
      EXPECT_EQ(run.launches("sum_images") + run.launches("activate") + run.launches("elementwise"), 0)
          << channels;
      EXPECT_THAT(run.check(), Passes()) << channels << ", seed " << seed;
    }
  }
}

// The timer picks each of the four tilings in turn.
TEST_P(Native, AttentionOnWgmmaPassesTheCheck) {
  if (GetParam() == Precision::fp32) GTEST_SKIP() << "only in 16 bits";
  for (Workload& workload : attention_networks()) {
    workload.network.outputs.resize(1);
    const EngineConfig config = config_for(workload, GetParam(), {2, 2});
    const bool suits = native_target(config).card.architecture == kernels::hopper &&
                       workload.network[2].shape.channels <= 64;
    for (int tiling = 0; tiling < (suits ? 4 : 0); ++tiling) {
      const NativeRun run(config, [=, others = eager_timer(0)](const compile::Kernel& kernel, int images,
                                                               compile::Search search) {
        return kernel.type().name == "wgmma_attention" ? compile::Choice{tiling, 0.5, search}
                                                       : others(kernel, images, search);
      });
      EXPECT_EQ(run.launches("wgmma_attention"), 1) << workload.name;
      EXPECT_THAT(run.check(), Passes()) << workload.name << ", tiling " << tiling;
    }
  }
}

TEST_P(Native, StemsPassTheCheck) {
  const WindowAxis ceil_mode{.size = 3, .stride = 2, .pad_after = 1};
  unsigned seed = 0;
  for (const Workload& workload :
       {stem(44, padded(7, 2), padded(3, 2)), stem(8, Window::square(6, 2, 2), Window{ceil_mode, ceil_mode}),
        stem(24, Window::square(3, 2), Window::square(3, 2)), stem(32, padded(3, 2), {}),
        stem(12, Window::square(4, 2), {}), stem(8, {padded(3, 2).rows, padded(7, 2).columns}, padded(3, 2)),
        stem(8, {padded(5, 2).rows, padded(1, 2).columns}, padded(3, 2))}) {
    const NativeRun run(config_for(workload, GetParam(), {3, 2}), special_timer(seed++));
    EXPECT_EQ(run.launches("stem"), has_gemms(run) ? 1 : 0) << seed;
    EXPECT_THAT(run.check(), Passes()) << seed;
  }
}

TEST_P(Native, WeightsThatABlockCannotKeepPassThroughItsStages) {
  const Workload workload = deep_products();
  const NativeRun run(config_for(workload, GetParam(), {3, 3}), special_timer(0));
  EXPECT_EQ(run.launches("gemm_forward"), has_gemms(run) ? 3 : 0);
  EXPECT_EQ(run.launches("gemm_backward"), has_gemms(run) ? 2 : 0);
  EXPECT_THAT(run.check(), Passes());
}

// Images whose mean is 1,000 of their deviations, as after a bias. Plain sums of squares would cancel.
TEST_P(Native, StatisticsInAConvolutionDoNotCancel) {
  NetworkBuilder net({8, 12, 12});
  const ValueId x = net.node("far", ops::Activation{Function::affine, 0.03F, 30},
                             {net.convolution("first", network_input, {8})});
  for (const int groups : {1, 8}) {
    NetworkBuilder copy = net;
    // With only the middle of its window in the image, a depthwise convolution sees no border.
    const ValueId pixels = groups == 1 ? x : copy.max_pool(x, Window::square(12));
    const ValueId y = convolution_norm(copy, "second", pixels, {8, padded(groups == 1 ? 1 : 3), groups});
    const Workload workload{.name = "far from zero", .network = copy.finish({copy.linear("fc", y, 4)})};
    const NativeRun run(config_for(workload, GetParam(), {6, 6}), special_timer(0));
    EXPECT_EQ(run.launches("statistics"), groups > 1 || has_gemms(run) ? 0 : 1);
    EXPECT_THAT(run.check(), Passes()) << groups;
  }
}

TEST_P(Native, TheSmallNetworksPassTheCheck) {
  const Workload resnet = bottleneck_resnet();
  std::vector<const Workload*> workloads = small_workloads();
  workloads.push_back(&resnet);
  for (const Workload* trained : workloads) {
    for (const Workload& workload : {*trained, for_inference(*trained)}) {
      EXPECT_THAT(NativeRun(config_for(workload, GetParam(), {7, 4}), eager_timer(1)).check(), Passes())
          << workload.name;
    }
  }
}

// CNNBENCH_RANDOM_NETWORKS asks for more of them, after a change to the compiler.
TEST_P(Native, RandomNetworksPassTheCheckWhateverIsFused) {
  const char* asked = std::getenv("CNNBENCH_RANDOM_NETWORKS");
  for (int index = 0; index < (asked != nullptr ? std::stoi(asked) : 10); ++index) {
    const int seed = 4 * index + static_cast<int>(GetParam());
    const Workload trained = index % 5 == 4 ? small_mobilenet() : random_network(seed, Operators::all);
    for (const Workload& workload : {trained, for_inference(trained)}) {
      const NativeRun run(config_for(workload, GetParam(), {4, 4}),
                          index % 2 == 0 && index % 5 != 4 ? eager_timer(seed) : fickle_timer(seed));
      EXPECT_THAT(run.check(), Passes()) << workload.name << ", seed " << seed << run.plan();
    }
  }
}

// The norm has a second reader, so the depthwise kernel applies it without taking its backward sums.
TEST_P(Native, ADepthwiseGradientAppliesANormThatHasNoActivation) {
  NetworkBuilder net({3, 6, 6});
  const ValueId x = net.batch_norm("first.norm", net.convolution("first", network_input, {8}), 3);
  const ValueId branch =
      net.batch_norm("norm", net.convolution("depthwise", x, {8, Window::square(3, 1, 1), 8}));
  const Workload workload{.name = "shared",
                          .network = net.finish({net.linear("fc", net.add(net.relu(branch), x), 4)})};
  EXPECT_THAT(NativeRun(config_for(workload, GetParam(), {4, 4}), eager_timer(1)).check(), Passes());
}

TEST_P(Native, AFaultInEachOperatorFailsTheCheck) {
  for (const Workload* workload : {&small_mobilenet(), &small_convnext()}) {
    const NativeRun run(config_for(*workload, GetParam(), {4, 4}), eager_timer(0));
    const std::vector<PlantedFault> faults = planted_faults(*run.engine, run.config);
    FaultyEngine faulty(*run.engine, combined(faults));
    const CheckResult result = check_engine(faulty, run.config, run.start);
    for (const PlantedFault& planted : faults) {
      EXPECT_THAT(result, FailsAt(planted.layer, planted.signal)) << workload->name << ": " << planted.name;
    }
  }
}

TEST_P(Native, WhatTimingChoosesRepeatsBitForBit) {
  EngineConfig config = config_for(small_convnext(), GetParam(), {2, 2});
  config.deterministic = true;
  const NativeRun run(config, {});
  EXPECT_THAT(run.check(), Passes());
  const auto trained = [&] {
    run.engine->reset(run.start);
    run.engine->train(0, 1);
    return run.engine->state().parameters;
  };
  EXPECT_EQ(trained(), trained());
}

}  // namespace
}  // namespace cnnbench::runtime
