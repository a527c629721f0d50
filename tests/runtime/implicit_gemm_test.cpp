#include <gmock/gmock.h>

#include <cstdlib>
#include <random>

#include "tests/faults/matchers.h"
#include "tests/faults/small_networks.h"
#include "tests/runtime/native_test.h"
#include "tests/runtime/networks.h"

namespace cnnbench::runtime {
namespace {

class ImplicitGemm : public testing::TestWithParam<Precision> {
 protected:
  void SetUp() override {
    if (!has_main_loop(GetParam())) GTEST_SKIP() << "no GPU, or no main loop for the precision";
  }

  // Returns how many launches were the general convolution's.
  static int expect_to_pass(const Workload& workload, unsigned seed) {
    const NativeRun run(config_for(workload, GetParam(), {5, 3}),
                        eager_timer(seed, {"implicit_gemm", "implicit_wgrad"}));
    EXPECT_THAT(run.check(), Passes()) << workload.name << ", seed " << seed;
    EXPECT_EQ(run.launches("implicit_wgrad"), workload.task == Task::train ? 3 : 0) << seed;
    return run.launches("implicit_gemm");
  }
};

INSTANTIATE_TEST_SUITE_P(, ImplicitGemm,
                         testing::Values(Precision::fp32, Precision::tf32, Precision::fp16, Precision::bf16),
                         [](const auto& test) { return std::string(precision_name(test.param)); });

// CNNBENCH_RANDOM_NETWORKS asks for more of them, after a change to the kernel.
TEST_P(ImplicitGemm, RandomWindowsAndGroupsPassTheCheck) {
  const char* asked = std::getenv("CNNBENCH_RANDOM_NETWORKS");
  for (int index = 0; index < (asked != nullptr ? std::stoi(asked) : 12); ++index) {
    const unsigned seed = 4 * index + static_cast<unsigned>(GetParam());
    std::mt19937 random(seed);
    const auto pick = [&](std::initializer_list<int> values) {
      return values.begin()[random() % values.size()];
    };
    const auto axis = [&] {
      WindowAxis made{.size = pick({1, 1, 2, 3, 3, 3, 5}), .stride = pick({1, 1, 1, 2, 3})};
      made.dilation = made.stride == 1 ? pick({1, 1, 2}) : 1;
      made.pad_before = made.pad_after = pick({0, made.span() / 2, made.span() / 2});
      return made;
    };
    const int groups = pick({1, 1, 1, 2, 3, 5});
    NetworkBuilder net({3, pick({9, 10, 13}), pick({9, 12, 19})});
    ValueId x = net.convolution(
        "first", network_input,
        {groups * (groups > 1 ? pick({4, 8, 24}) : pick({5, 16, 40, 136, 200})), models::padded(3)});
    x = net.activation(net.bias(x), ops::Function::silu);
    const WindowAxis rows = index % 6 == 0 ? WindowAxis{} : axis();
    const Window window{rows, index % 2 == 0 ? rows : axis()};
    const int filters = groups * (groups > 1 ? pick({2, 8, 24}) : pick({7, 16, 72, 144}));
    x = index % 4 == 3 ? net.transposed_convolution("second", x, {filters, window, groups})
                       : net.convolution("second", x, {filters, window, groups});
    x = net.activation(net.batch_norm("norm", x), ops::Function::silu);
    const Workload trained{.name = "random window",
                           .network = net.finish({net.linear("fc", net.global_average_pool(x), 10)})};
    EXPECT_GE(expect_to_pass(index % 3 != 0 ? trained : for_inference(trained), seed), 2) << seed;
  }
}

// A dense block, a squeeze-and-excitation and a residual sum: all of it is prologues, epilogues and views.
TEST_P(ImplicitGemm, JoinsAndGatesCostNoPassOfTheirOwn) {
  NetworkBuilder net({3, 11, 9});
  ValueId x = net.bias(net.convolution("stem", network_input, {136, models::padded(3, 2)}));
  for (const std::string name : {"a", "b"}) {
    const ValueId y = net.relu(net.batch_norm(name + ".norm", x));
    x = net.concat({x, net.convolution(name, y, {16, models::padded(name == "a" ? 1 : 3)})});
  }
  const ValueId gate = net.activation(net.bias(net.convolution("gate", net.global_average_pool(x), {168})),
                                      ops::Function::sigmoid);
  x = net.relu(net.add(net.bias(net.convolution("project", net.multiply(x, gate), {168})), x));
  const Workload workload =
      for_inference({.name = "joins", .network = net.finish({net.linear("fc", x, 10)})});
  for (unsigned seed = 0; seed < 3; ++seed) {
    const NativeRun run(config_for(workload, GetParam(), {5, 3}), eager_timer(seed, {"implicit_gemm"}));
    EXPECT_THAT(run.check(), Passes()) << seed;
    EXPECT_EQ(run.launches("implicit_gemm"), 6);
    EXPECT_EQ(run.launches("elementwise"), 0);
  }
}

// Each output is the mean of `count` rows or columns, from `first(output)` on.
ops::Resample::Axis taps(int outputs, const std::function<int(int)>& first, int count) {
  ops::Resample::Axis axis(outputs);
  for (int output = 0; output < outputs; ++output) {
    for (int i = 0; i < count; ++i)
      axis[output].push_back({first(output) + i, 1.0F / static_cast<float>(count)});
  }
  return axis;
}

// A small U-Net, whose output is a concat that is never put together.
TEST_P(ImplicitGemm, PoolsUpsamplingAndTheOutputCostNoPassOfTheirOwn) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    const int width = seed % 2 == 0 ? 20 : 12;
    const int filters = std::array{16, 40, 72}.at(seed % 3);
    NetworkBuilder net({3, 12, width});
    const auto layer = [&](const std::string& name, ValueId x, int size) {
      return net.activation(net.bias(net.convolution(name, x, {filters, models::padded(size)})),
                            ops::Function::silu);
    };
    const auto resized = [&](ValueId x, int height, int its_width, const std::function<int(int)>& first,
                             int count) {
      return net.node({}, ops::Resample{taps(height, first, count), taps(its_width, first, count)}, {x});
    };
    const ValueId skip = layer("a", network_input, 3);
    ValueId x = layer("b", net.max_pool(skip, Window::square(2, 2)), seed < 3 ? 3 : 1);
    x = layer("c",
              resized(
                  x, 3, width / 4, [](int output) { return 2 * output; }, 2),
              1);
    x = net.concat({skip, resized(
                              x, 12, width, [](int output) { return output / 4; }, 1)});
    const Workload workload = for_inference(
        {.name = "resampled", .network = net.finish({net.concat({layer("d", x, 1), layer("e", x, 3)})})});
    const NativeRun run(config_for(workload, GetParam(), {5, 3}), eager_timer(seed, {"implicit_gemm"}));
    EXPECT_THAT(run.check(), Passes()) << seed;
    EXPECT_EQ(run.launches("implicit_gemm"), 5);
    for (const char* pass : {"max_pool", "resample", "elementwise"}) EXPECT_EQ(run.launches(pass), 0) << pass;
  }
}

TEST_P(ImplicitGemm, APointwiseLayerIsChainedToTheOneBefore) {
  if (GetParam() <= Precision::tf32) GTEST_SKIP() << "only in 16 bits";
  for (unsigned seed = 0; seed < 4; ++seed) {
    const auto [narrow, wide] =
        std::array{std::pair(20, 7), std::pair(32, 72), std::pair(64, 40), std::pair(60, 104)}.at(seed);
    const Workload workload = chained_layers(narrow, wide, seed % 3 == 0);
    // Each precision tries two of them on wgmma, and the others on mma.sync.
    const bool on_wgmma = (seed % 2 == 0) == (GetParam() == Precision::fp16);
    const NativeRun run(
        config_for(workload, GetParam(), {5, 3}), eager_timer(seed, {"implicit_gemm"}),
        on_wgmma ? nullptr : +[](NativeTarget& target) { target.may_use_wgmma = false; });
    EXPECT_THAT(run.check(), Passes()) << seed;
    EXPECT_EQ(run.launches("implicit_gemm"), 3) << seed;
  }
}

TEST_P(ImplicitGemm, AChainedLayerIgnoresTheSpareFiltersOfItsTile) {
  NetworkBuilder net({3, 6, 6});
  const ValueId x = net.convolution("first", network_input, {24, models::padded(3)});
  // The scale leaves a spare filter at zero, whose logarithm is infinite. The others stay positive.
  const ValueId positive =
      net.scale("scale", net.node({}, ops::Activation{ops::Function::clip, 1, 4}, {x}), 2);
  const ValueId y = net.node({}, ops::Activation{ops::Function::log}, {positive});
  const Workload workload =
      for_inference({.name = "logarithm", .network = net.finish({net.convolution("second", y, {8})})});
  EXPECT_THAT(NativeRun(config_for(workload, GetParam(), {3, 3}), eager_timer(0, {"implicit_gemm"})).check(),
              Passes());
}

ValueId normed(NetworkBuilder& net, const std::string& name, ValueId x, const ops::Convolution& layer) {
  return net.batch_norm(name + ".norm", net.convolution(name, x, layer));
}

// Two of a ResNet's blocks, of which the second halves the image, and a layer that ends in GELU.
Workload bottlenecks() {
  NetworkBuilder net({3, 10, 9});
  ValueId x = net.relu(normed(net, "stem", network_input, {72, models::padded(3)}));
  for (const int stride : {1, 2}) {
    const std::string name = "block" + std::to_string(stride);
    ValueId y = net.relu(normed(net, name + ".narrow", x, {20}));
    y = net.relu(normed(net, name + ".window", y, {24, models::padded(3, stride)}));
    y = normed(net, name + ".widen", y, {72});
    x = net.relu(
        net.add(y, stride == 1 ? x : normed(net, name + ".shortcut", x, {72, Window::square(1, 2)})));
  }
  x = net.activation(net.bias(net.convolution("smooth", x, {40})), ops::Function::gelu);
  x = net.activation(normed(net, "last", x, {16, models::padded(3)}), ops::Function::silu);
  return {.name = "bottlenecks",
          .network = net.finish({net.linear("fc", net.convolution("head", x, {8}), 10)})};
}

TEST_P(ImplicitGemm, BatchNormsCostNoPassOfTheirOwn) {
  const Workload workload = bottlenecks();
  for (unsigned seed = 0; seed < 4; ++seed) {
    const NativeRun run(config_for(workload, GetParam(), {5, 3}),
                        eager_timer(seed, {"implicit_gemm", "implicit_wgrad"}));
    EXPECT_THAT(run.check(), Passes()) << seed;
    EXPECT_EQ(run.launches("convolution"), 0);
    EXPECT_EQ(run.launches("statistics"), 0);
    // The stem has no data gradient to take its norm's last step, and a window with a stride cannot store its
    // input.
    EXPECT_EQ(run.launches("norm_gradient"), 1);
    EXPECT_LE(run.launches("activate"), 3);
    // One gradient is summed for two norms, the block's and its shortcut's. The other is the classifier's.
    EXPECT_LE(run.launches("sum_gradient"), 2);
  }
}

TEST(Winograd, AllThreePassesPassTheCheckWithAnyPaddingAndSteps) {
  if (!can_run_native(Precision::fp32)) GTEST_SKIP() << "no GPU";
  NetworkBuilder net({3, 11, 14});
  ValueId x = net.relu(normed(net, "stem", network_input, {18}));
  const ValueId y = net.relu(normed(net, "same", x, {70, models::padded(3)}));
  x = net.relu(net.add(normed(net, "again", y, {18, models::padded(3)}), x));
  x = net.activation(net.bias(net.convolution("valid", x, {16, Window::square(3)})), ops::Function::silu);
  x = net.transposed_convolution("transposed", x, {20, Window::square(3)});
  const Workload trained{.name = "windows",
                         .network = net.finish({net.linear("fc", net.global_average_pool(x), 10)})};
  for (const Workload& workload : {trained, for_inference(trained)}) {
    for (unsigned seed = 0; seed < 2; ++seed) {
      const NativeRun run(config_for(workload, Precision::fp32, {5, 3}),
                          eager_timer(seed, {"winograd", "winograd_wgrad"}));
      const bool trains = workload.task == Task::train;
      EXPECT_EQ(run.launches("winograd"), trains ? 8 : 4);
      EXPECT_EQ(run.launches("winograd_wgrad"), trains ? 4 : 0);
      EXPECT_THAT(run.check(), Passes()) << workload.name << ", seed " << seed;
    }
  }
}

// On two multiprocessors, the transforms of four of these images are all that a part may hold.
TEST(Winograd, InferenceTakesALargeBatchInParts) {
  if (!can_run_native(Precision::fp32)) GTEST_SKIP() << "no GPU";
  NetworkBuilder net({3, 24, 22});
  ValueId x = net.relu(normed(net, "stem", network_input, {16}));
  for (const char* name : {"first", "second"})
    x = net.relu(net.add(normed(net, name, x, {16, models::padded(3)}), x));
  const Workload workload =
      for_inference({.name = "parts", .network = net.finish({net.linear("fc", x, 10)})});
  const NativeRun run(config_for(workload, Precision::fp32, {29, 19}), eager_timer(0, {"winograd"}));
  EXPECT_EQ(run.launches("winograd"), 2);
  constexpr int image_bytes = 6 * 6 * 36 * 32 * 4;
  for (const compile::PlannedKernel& planned : run.engine->program().kernels) {
    if (planned.kernel.type().name != "winograd") continue;
    EXPECT_LT(planned.facts.workspace_bytes, 10 * image_bytes);
  }
  EXPECT_THAT(run.check(), Passes());
}

}  // namespace
}  // namespace cnnbench::runtime
