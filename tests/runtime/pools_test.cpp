// Average pools that take steps, and those that change places with a 1x1 convolution.
#include <gmock/gmock.h>

#include <random>

#include "tests/faults/int8_networks.h"
#include "tests/faults/matchers.h"
#include "tests/faults/planted_faults.h"
#include "tests/runtime/native_test.h"
#include "tests/runtime/networks.h"

namespace cnnbench::runtime {
namespace {

using models::convolution_norm;
using models::padded;

// Three wide, with zeros for the padding. A bias that went before it would be wrong at the edges.
ValueId average_pool(NetworkBuilder& net, ValueId x) {
  const auto axis = [](int extent) {
    ops::Resample::Axis taps(extent);
    for (int output = 0; output < extent; ++output) {
      for (int source = std::max(output - 1, 0); source < std::min(output + 2, extent); ++source)
        taps[output].push_back({source, 1.0F / 3});
    }
    return taps;
  };
  return net.node("pool", ops::Resample{axis(net.shape(x).height), axis(net.shape(x).width)}, {x});
}

// Inception's pooled branch, and then the end of an SE-ResNet's block.
Workload gated_branches(int wide, int narrow) {
  NetworkBuilder net({3, 13, 10});
  const ValueId x = net.relu(convolution_norm(net, "stem", network_input, {wide, padded(3)}));
  ValueId y = net.concat({net.relu(convolution_norm(net, "narrow", average_pool(net, x), {narrow})),
                          net.relu(convolution_norm(net, "beside", x, {8, padded(3)}))});
  y = convolution_norm(net, "widen", y, {wide});
  ValueId gate = net.relu(net.bias(net.convolution("squeeze", net.global_average_pool(y), {6})));
  gate = net.activation(net.bias(net.convolution("excite", gate, {wide})), ops::Function::sigmoid);
  y = net.relu(net.add(net.multiply(y, gate), x));
  return for_inference(
      {.name = "pools", .network = net.finish({net.convolution("head", y, {5, padded(3)})})});
}

// As on a card that waits for memory, where the libraries are either fastest or slowest.
compile::Timer timer_of_bytes(unsigned seed, bool prefers_libraries) {
  return random_timer(seed, [=](const compile::Kernel& kernel, double /*draw*/) {
    const bool is_slow = kernel.type().suits && kernel.type().depends_on_batch != prefers_libraries;
    return 1e-9 * static_cast<double>(kernel.bytes(64)) * (is_slow ? 4 : 1);
  });
}

int commuted_pools(const NativeRun& run) {
  const compile::NetworkLayout& layout = run.engine->program().graph->layout;
  int count = 0;
  for (ValueId node = 0; node < layout.network().size(); ++node) count += layout.commutes_with(node) ? 1 : 0;
  return count;
}

// The pair may read the images or a slice, have any affine map, and write into a concat or an output.
Workload random_pair(unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](int count) { return static_cast<int>(random() % count); };
  NetworkBuilder net({3, 2 + below(9), 3 + below(9)});
  ValueId x = network_input;
  if (below(4) > 0) x = net.relu(net.convolution("stem", x, {24, padded(3)}));
  if (x != network_input && below(2) == 0) {
    const int extent = 11 + 5 * below(2);
    x = net.node("slice", ops::View::slice(net.shape(x), Axis::channels, 4 * below(3), extent), {x});
  }
  const bool is_global = seed % 2 == 0;
  const int channels = net.shape(x).channels;
  const int filters = is_global ? channels + below(30) : 1 + below(channels - 1);
  ValueId y = net.convolution("pointwise", is_global ? x : average_pool(net, x), {filters});
  if (below(2) == 0) y = net.bias(y);
  if (const int map = below(3); map > 0)
    y = map == 1 ? net.batch_norm("norm", y) : net.scale("scale", y, 0.5);
  std::vector<ValueId> others;
  if (is_global) {
    const ValueId mean = net.global_average_pool(y);
    if (below(3) == 0)
      others.push_back(below(2) == 0 ? mean : net.concat({mean, net.global_average_pool(x)}));
    y = net.multiply(y, net.activation(mean, ops::Function::sigmoid));
  }
  if (below(2) == 0) y = net.concat({y, x});
  others.insert(others.begin(), below(2) == 0 ? y : net.convolution("head", net.relu(y), {5, padded(3)}));
  return for_inference({.name = "random pair", .network = net.finish(others)});
}

class Pools : public testing::TestWithParam<Precision> {
 protected:
  void SetUp() override {
    if (!has_main_loop(GetParam())) GTEST_SKIP() << "no GPU, or no main loop for the precision";
  }
};

INSTANTIATE_TEST_SUITE_P(, Pools, testing::Values(Precision::fp32, Precision::fp16, Precision::bf16),
                         [](const auto& test) { return std::string(precision_name(test.param)); });

TEST_P(Pools, GoOnTheSideOfAConvolutionThatHasFewerChannels) {
  unsigned seed = 0;
  for (const auto& [wide, narrow] : {std::pair(72, 16), {52, 11}}) {
    for (const bool prefers_libraries : {false, true}) {
      const Workload workload = gated_branches(wide, narrow);
      const NativeRun run(config_for(workload, GetParam(), {5, 3}),
                          timer_of_bytes(seed++, prefers_libraries));
      EXPECT_EQ(commuted_pools(run), 2) << run.plan();
      if (!prefers_libraries && narrow == 16) {
        EXPECT_EQ(run.launches("resample_with_steps"), 1) << run.plan();
        EXPECT_EQ(run.launches("activate") + run.launches("elementwise"), 0) << run.plan();
      }
      EXPECT_THAT(run.check(), Passes()) << run.plan();
    }
  }
}

TEST_P(Pools, RandomPairsPassTheCheckInEitherOrder) {
  int commuted = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    const bool is_int8 = GetParam() == Precision::fp16 && seed % 8 < 2;
    const Workload workload = is_int8 ? calibrated_on_the_cpu(random_pair(seed)).workload : random_pair(seed);
    const NativeRun run(config_for(workload, is_int8 ? Precision::int8 : GetParam(), {5, 3}),
                        timer_of_bytes(seed, seed % 3 == 0));
    commuted += commuted_pools(run);
    EXPECT_THAT(run.check(), Passes()) << "seed " << seed << run.plan();
  }
  EXPECT_GT(commuted, 10);
}

TEST_P(Pools, TheCheckFindsFaultsWhereTheyHaveChangedPlaces) {
  const Workload workload = gated_branches(72, 16);
  const NativeRun run(config_for(workload, GetParam(), {4, 4}), timer_of_bytes(0, false));
  const std::vector<PlantedFault> faults = planted_faults(*run.engine, run.config);
  FaultyEngine faulty(*run.engine, combined(faults));
  const CheckResult result = check_engine(faulty, run.config, run.start);
  EXPECT_GT(faults.size(), 4);
  for (const PlantedFault& planted : faults)
    EXPECT_THAT(result, FailsAt(planted.layer, planted.signal)) << planted.name;
}

// As PoolFormer's. The image's height ends inside a strip, and its channels inside a vector.
TEST_P(Pools, TakeTheStepsAfterThemInBothTasks) {
  NetworkBuilder net({3, 7, 9});
  const ValueId x = net.relu(net.bias(net.convolution("stem", network_input, {13, padded(3)})));
  const ValueId y = net.add(average_pool(net, x), x);
  const Workload trained{.name = "steps", .network = net.finish({net.linear("fc", y, 10)})};
  for (const Workload& workload : {trained, for_inference(trained)}) {
    const NativeRun run(config_for(workload, GetParam(), {5, 3}), timer_of_bytes(0, true));
    EXPECT_GE(run.launches("resample_with_steps"), 1) << run.plan();
    EXPECT_THAT(run.check(), Passes()) << run.plan();
  }
}

}  // namespace
}  // namespace cnnbench::runtime
