#include <gmock/gmock.h>

#include "tests/faults/int8_networks.h"
#include "tests/faults/matchers.h"
#include "tests/runtime/native_test.h"
#include "tests/runtime/networks.h"

namespace cnnbench::runtime {
namespace {

using models::convolution_norm;
using models::padded;

// The widths end inside a vector, a chunk and a tile. Without a norm, a block's residual is its own input.
// An RMS norm is for inference only.
Workload perceptrons(int narrow, int wide, Task task = Task::infer) {
  NetworkBuilder net({3, 9, 11});
  ValueId x = net.convolution("stem", network_input, {narrow, padded(3)});
  for (const std::string name : {"centred", "rms", "plain"}) {
    ValueId y = name == "centred" ? net.bias(net.convolution("mix", x, {narrow, padded(3), narrow})) : x;
    if (name != "plain")
      y = net.node(name, ops::LayerNorm{.centres = name == "centred" || task == Task::train}, {y});
    y = net.activation(net.bias(net.convolution(name + ".widen", y, {wide})),
                       name == "rms" ? ops::Function::sigmoid : ops::Function::gelu);
    y = net.bias(net.convolution(name + ".narrow", y, {narrow}));
    x = net.add(name == "centred" ? net.scale("scale", y, 0.5) : y, x);
  }
  const Workload workload{.name = "perceptrons",
                          .network = net.finish({net.convolution("head", x, {4, padded(3)})})};
  return task == Task::infer ? for_inference(workload) : workload;
}

// With a projected shortcut, a plain one and a strided one.
Workload joined_bottlenecks() {
  NetworkBuilder net({3, 9, 11});
  ValueId x = net.relu(convolution_norm(net, "stem", network_input, {40, padded(3)}));
  int blocks = 0;
  for (const auto& [narrow, stride] : {std::pair(64, 1), {24, 1}, {56, 2}, {104, 1}}) {
    const std::string name = "block" + std::to_string(blocks++);
    ValueId y = net.relu(convolution_norm(net, name + ".first", x, {narrow}));
    y = net.relu(convolution_norm(net, name + ".middle", y, {narrow, padded(3, stride)}));
    y = convolution_norm(net, name + ".second", y, {200});
    if (net.shape(y) != net.shape(x))
      x = convolution_norm(net, name + ".shortcut", x, {200, padded(1, stride)});
    x = net.relu(net.add(y, x));
  }
  return for_inference({.name = "bottlenecks", .network = net.finish({net.linear("fc", x, 10)})});
}

class BackToBack : public testing::TestWithParam<std::tuple<Precision, bool>> {
 protected:
  static Precision precision() { return std::get<Precision>(GetParam()); }

  void SetUp() override {
    if (!has_main_loop(Precision::bf16)) GTEST_SKIP() << "no GPU, or one before Ampere";
  }

  static Workload prepared(const Workload& workload) {
    return precision() == Precision::int8 ? calibrated_on_the_cpu(workload).workload : workload;
  }

  // So few multiprocessors that a block goes through its weights more than once.
  template <int KB>
  static NativeRun run_in(const Workload& workload, unsigned seed) {
    return {config_for(workload, precision(), {3, 3}), eager_timer(seed, {"back_to_back"}),
            [](NativeTarget& target) {
              target.card.count = 1;
              target.may_use_wgmma &= std::get<bool>(GetParam());
              target.shared_limit = std::min(target.shared_limit, KB * 1024);
            }};
  }

  static bool has_room(const NativeRun& run) {
    return native_target(run.config).card.shared_bytes >= 227 * 1024;
  }

 private:
  std::shared_ptr<void> room_ = ask_for_much_shared_memory();
};

INSTANTIATE_TEST_SUITE_P(, BackToBack,
                         testing::Combine(testing::Values(Precision::fp16, Precision::bf16, Precision::int8),
                                          testing::Bool()),
                         [](const auto& test) {
                           return std::string(precision_name(std::get<Precision>(test.param))) +
                                  (std::get<bool>(test.param) ? "_wgmma" : "_mma");
                         });

// The weights of the second do not fit, and pass through a ring.
TEST_P(BackToBack, APerceptronIsOneLaunchWithItsNorm) {
  unsigned seed = 0;
  for (const auto& [narrow, wide] : {std::pair(20, 70), {90, 394}}) {
    const Workload workload = prepared(perceptrons(narrow, wide));
    const NativeRun run = run_in<99>(workload, seed++);
    EXPECT_EQ(run.launches("back_to_back"), 3) << narrow << run.plan();
    EXPECT_EQ(run.launches("layer_norm"), precision() == Precision::int8 ? 2 : 0) << narrow;
    EXPECT_THAT(run.check(), Passes()) << narrow;
  }
}

TEST_P(BackToBack, TheWidestTilesPassTheCheck) {
  for (const int narrow : std::get<bool>(GetParam()) ? std::vector{184, 256} : std::vector{128}) {
    const Workload workload = prepared(perceptrons(narrow, 72));
    const NativeRun run = run_in<228>(workload, 0);
    if (!has_room(run)) GTEST_SKIP() << "too little shared memory";
    EXPECT_EQ(run.launches("back_to_back"), 3) << narrow;
    EXPECT_THAT(run.check(), Passes()) << narrow;
  }
}

TEST_P(BackToBack, APerceptronAndItsNormTrainInOneLaunchEachWay) {
  if (precision() == Precision::int8) GTEST_SKIP() << "only for inference";
  unsigned seed = 0;
  for (const auto& [narrow, wide] :
       {std::pair(20, 70), {90, 330}, {std::get<bool>(GetParam()) ? 184 : 128, 72}}) {
    const Workload workload = perceptrons(narrow, wide, Task::train);
    const NativeRun run = narrow < 100 ? run_in<99>(workload, seed++) : run_in<228>(workload, seed++);
    if (narrow > 100 && !has_room(run)) continue;
    EXPECT_EQ(run.launches("back_to_back"), 6) << narrow << run.plan();
    EXPECT_EQ(run.launches("layer_norm") + run.launches("layer_norm_gradient"), 0) << narrow;
    EXPECT_THAT(run.check(), Passes()) << narrow;
  }
}

// They are data gradients too, but have a residual where training has a slope.
TEST_P(BackToBack, TransposedLayersKeepTheirResidual) {
  NetworkBuilder net({3, 5, 7});
  const ValueId x = net.convolution("stem", network_input, {24, padded(3)});
  const ValueId residual = net.convolution("side", x, {136, padded(3)});
  const ValueId wide = net.transposed_convolution("widen", x, {136, Window::square(1, 1)});
  const ValueId y = net.transposed_convolution("narrow", net.add(wide, residual), {24, Window::square(1, 1)});
  const Workload workload = prepared(for_inference(
      {.name = "transposed", .network = net.finish({net.convolution("head", y, {4, padded(3)})})}));
  EXPECT_THAT(run_in<99>(workload, 0).check(), Passes());
}

TEST_P(BackToBack, ABottleneckEndsInTheKernelThatStartsTheNext) {
  const Workload workload = prepared(joined_bottlenecks());
  const NativeRun run = run_in<228>(workload, 0);
  EXPECT_GE(run.launches("back_to_back"), has_room(run) ? 3 : 2) << run.plan();
  EXPECT_THAT(run.check(), Passes());
}

}  // namespace
}  // namespace cnnbench::runtime
