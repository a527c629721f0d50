// The kernel for a network's first convolution.
#include <gmock/gmock.h>

#include <random>

#include "engine/providers/native/implicit_gemm_tilings.h"
#include "tests/faults/int8_networks.h"
#include "tests/faults/matchers.h"
#include "tests/runtime/native_test.h"
#include "tests/runtime/networks.h"

namespace cnnbench::runtime {
namespace {

class FirstLayer : public testing::TestWithParam<Precision> {};

INSTANTIATE_TEST_SUITE_P(, FirstLayer, testing::Values(Precision::fp16, Precision::bf16, Precision::int8),
                         [](const auto& test) { return std::string(precision_name(test.param)); });

Workload random_first_layer(unsigned seed) {
  std::mt19937 random(seed);
  const auto between = [&](int least, int most) {
    return least + static_cast<int>(random() % (most - least + 1));
  };
  const auto axis = [&](int largest, int longest_stride) {
    const int size = between(1, largest);
    const int pad = between(0, size / 2);
    return WindowAxis{size, between(1, longest_stride), pad, pad};
  };
  // Every second width is whole quads.
  NetworkBuilder net({between(1, 3), between(20, 30), seed % 2 == 0 ? 4 * between(6, 12) : between(24, 45)});
  const int filters = std::array{5, 16, 24, 40, 72}.at(seed % 5);
  ValueId x =
      net.batch_norm("norm", net.convolution("first", network_input, {filters, {axis(7, 4), axis(7, 4)}}));
  x = net.activation(x, seed % 4 < 2 ? ops::Function::relu : ops::Function::silu);
  if (seed % 3 == 0) x = net.max_pool(x, {axis(4, 2), axis(4, 2)});
  return for_inference({.name = "first", .network = net.finish({net.convolution("second", x, {8})})});
}

TEST_P(FirstLayer, RandomWindowsAndPoolsPassTheCheck) {
  if (!has_main_loop(GetParam())) GTEST_SKIP() << "no GPU, or no main loop for the precision";
  for (unsigned seed = 0; seed < 30; ++seed) {
    Workload workload = random_first_layer(seed);
    if (GetParam() == Precision::int8) workload = calibrated_on_the_cpu(workload).workload;
    const NativeRun run(config_for(workload, GetParam(), {3, 2}), eager_timer(seed, {"first_layer"}));
    const int expected = providers::native::has_mma(GetParam(), native_target(run.config)) ? 1 : 0;
    EXPECT_EQ(run.launches("first_layer"), expected) << seed;
    EXPECT_EQ(expected * (run.launches("load_images") + run.launches("max_pool")), 0) << seed;
    EXPECT_THAT(run.check(), Passes()) << seed;
  }
}

}  // namespace
}  // namespace cnnbench::runtime
