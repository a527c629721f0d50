// int8 on the fused engine, with each of its main loops.
#include <gmock/gmock.h>

#include <cstdlib>

#include "network/graph/quantization.h"
#include "tests/faults/int8_networks.h"
#include "tests/faults/matchers.h"
#include "tests/faults/random_network.h"
#include "tests/faults/small_networks.h"
#include "tests/runtime/native_test.h"
#include "tests/runtime/networks.h"

namespace cnnbench::runtime {
namespace {

enum class Loop { dp4a, mma, wgmma };

std::string name_of_loop(const testing::TestParamInfo<Loop>& test) {
  return std::array{"dp4a", "mma", "wgmma"}.at(static_cast<std::size_t>(test.param));
}

class Int8 : public testing::TestWithParam<Loop> {
 protected:
  void SetUp() override {
    if (!can_run_native(Precision::int8)) GTEST_SKIP() << "no GPU, or one that lacks int8";
  }

  static NativeRun run_of(const Workload& workload, unsigned seed,
                          const std::vector<std::string_view>& preferred = {"implicit_gemm"}) {
    return {config_for(workload, Precision::int8, {5, 3}), eager_timer(seed, preferred),
            [](NativeTarget& target) {
              target.has_tensor_cores &= GetParam() != Loop::dp4a;
              target.may_use_wgmma &= GetParam() == Loop::wgmma;
            }};
  }
};

INSTANTIATE_TEST_SUITE_P(, Int8, testing::Values(Loop::dp4a, Loop::mma, Loop::wgmma), name_of_loop);

// A stem with a pool, a residual sum, groups, a concat with an upsampled part, and a transposed convolution.
Workload joins() {
  NetworkBuilder net({3, 24, 16});
  const auto layer = [&](const std::string& name, ValueId x, const ops::Convolution& op) {
    return net.batch_norm(name + ".norm", net.convolution(name, x, op));
  };
  ValueId x = net.relu(layer("stem", network_input, {48, models::padded(7, 2)}));
  x = net.max_pool(x, models::padded(3, 2));
  ValueId y = net.relu(layer("narrow", x, {120}));
  y = net.activation(layer("groups", y, {120, models::padded(3), 5}), ops::Function::silu);
  x = net.relu(net.add(layer("widen", y, {48}), x));
  y = net.relu(layer("down", x, {20, models::padded(3, 2)}));
  y = net.relu(net.bias(net.transposed_convolution("up", y, {16, Window::square(2, 2)})));
  x = layer("last", net.concat({x, y}), {24, models::padded(3)});
  return for_inference(
      {.name = "joins", .network = net.finish({net.linear("fc", net.global_average_pool(x), 10)})});
}

TEST_P(Int8, TensorsStayInBytesThroughPoolsSumsAndConcats) {
  const Workload workload = calibrated_on_the_cpu(joins()).workload;
  std::int64_t multiply_adds = 0;
  for (const Node& node : workload.network.nodes)
    multiply_adds += is_int8_convolution(node) ? node.multiply_adds : 0;
  for (unsigned seed = 0; seed < 4; ++seed) {
    const NativeRun run = run_of(workload, seed);
    EXPECT_THAT(run.check(), Passes()) << seed;
    // Without tensor cores a library runs the classifier, and a pass stores its outputs.
    EXPECT_EQ(run.launches("elementwise") + run.launches("activate"), GetParam() == Loop::dp4a ? 1 : 0)
        << seed << run.plan();
    EXPECT_EQ(run.engine->report().int8_multiply_adds, multiply_adds);
  }
}

bool writes_bytes(const compile::Kernel& kernel) {
  return std::ranges::any_of(kernel.needs().writes, [&](compile::TensorId tensor) {
    return kernel.graph().type(tensor).is_quantized();
  });
}

std::int64_t quantising_passes(const NativeRun& run) {
  return std::ranges::count_if(run.engine->program().kernels, [](const compile::PlannedKernel& planned) {
    return planned.kernel.type().name == "elementwise" && writes_bytes(planned.kernel);
  });
}

// Floating-point layers make what these read: a DenseNet's norms, a gate, and a pool that has two readers.
Workload quantized_late() {
  NetworkBuilder net({3, 10, 7});
  ValueId x = net.layer_norm("start", net.convolution("stem", network_input, {24, models::padded(3)}));
  for (const int size : {1, 3}) {
    const std::string name = "dense" + std::to_string(size);
    const ValueId y = net.relu(net.batch_norm(name + ".norm", x));
    x = net.concat(
        {x, net.layer_norm(name + ".after", net.convolution(name, y, {16, models::padded(size)}))});
  }
  ValueId gate = net.relu(net.bias(net.convolution("squeeze", net.global_average_pool(x), {8})));
  gate = net.activation(net.bias(net.convolution("excite", gate, {56})), ops::Function::sigmoid);
  x = net.multiply(x, gate);
  x = net.add(net.convolution("left", x, {40}), net.convolution("right", x, {40, models::padded(3)}));
  return for_inference({.name = "late", .network = net.finish({x})});
}

TEST_P(Int8, QuantisingIsAPrologueStep) {
  const Workload workload = calibrated_on_the_cpu(quantized_late()).workload;
  for (unsigned seed = 0; seed < 3; ++seed) {
    const NativeRun run = run_of(workload, seed);
    EXPECT_THAT(run.check(), Passes()) << seed;
    EXPECT_EQ(quantising_passes(run), 0) << seed << run.plan();
  }
}

TEST_P(Int8, AttentionAndGatesStoreBytes) {
  for (const Workload& model : {small_transformer(), quantized_late()}) {
    const Workload workload = calibrated_on_the_cpu(model).workload;
    const NativeRun run = run_of(workload, 0, {});
    EXPECT_THAT(run.check(), Passes()) << model.name;
    const auto stores_bytes = [&](const compile::Kernel& kernel) {
      return (kernel.type().name.ends_with("attention") || kernel.type().name == "pooled_layers") &&
             writes_bytes(kernel);
    };
    EXPECT_GT(
        std::ranges::count_if(run.engine->program().kernels, stores_bytes, &compile::PlannedKernel::kernel),
        0)
        << model.name << run.plan();
  }
}

TEST_P(Int8, APointwiseLayerIsChainedToTheOneBefore) {
  if (GetParam() == Loop::dp4a) GTEST_SKIP() << "only on tensor cores";
  for (const auto& [narrow, wide] : {std::pair(32, 72), {64, 256}, {60, 40}}) {
    const Workload workload = calibrated_on_the_cpu(chained_layers(narrow, wide, wide == 40)).workload;
    for (unsigned seed = 0; seed < 2; ++seed) {
      const NativeRun run = run_of(workload, seed);
      EXPECT_THAT(run.check(), Passes()) << wide << ", seed " << seed;
      EXPECT_EQ(run.launches("implicit_gemm"), 3) << wide;
    }
  }
}

TEST_P(Int8, OtherZeroPointsStayInFloatingPoint) {
  Workload workload = calibrated_on_the_cpu(joins()).workload;
  std::int64_t multiply_adds = 0;
  for (Node& node : workload.network.nodes) {
    auto* quantize = std::get_if<ops::Quantize>(&node.op);
    if (quantize != nullptr && quantize->zero_point != 0) quantize->zero_point = 100;
    if (is_int8_convolution(node) &&
        quantization_of(workload.network, node.inputs.front()).value_or(ops::Quantize{}).zero_point == 0)
      multiply_adds += node.multiply_adds;
  }
  const NativeRun run = run_of(workload, 0);
  EXPECT_THAT(run.check(), Passes());
  EXPECT_EQ(run.engine->report().int8_multiply_adds, multiply_adds);
}

// As where a transformer gathers its tokens into windows. The copy is in fp16, so a kernel for 16 bits could
// read it, and never meet a byte.
TEST_P(Int8, ALayerAfterACopiedViewStillMultipliesIntegers) {
  NetworkBuilder net({3, 8, 8});
  const ValueId x = net.layer_norm("norm", net.convolution("stem", network_input, {32, models::padded(3)}));
  const ops::View windows{{32, 4, 16}, {32, 2, 4, 2, 4}, {{0, 32}, {1, 2}, {3, 2}, {2, 4}, {4, 4}}};
  const ValueId y = net.bias(net.convolution("project", net.node("windows", windows, {x}), {32}));
  const Workload model =
      for_inference({.name = "windows", .network = net.finish({net.layer_norm("after", y)})});
  const Workload workload = calibrated_on_the_cpu(model).workload;
  const NativeRun run = run_of(workload, 0, {"gemm_forward"});
  EXPECT_THAT(run.check(), Passes()) << run.plan();
  EXPECT_EQ(run.launches("gemm_forward"), 0) << run.plan();
}

// CNNBENCH_RANDOM_NETWORKS asks for more of them.
TEST_P(Int8, SmallAndRandomNetworksPassTheCheck) {
  const char* asked = std::getenv("CNNBENCH_RANDOM_NETWORKS");
  const auto first = static_cast<unsigned>(GetParam());
  std::vector<Workload> workloads{small_transformer()};
  for (const Workload* trained : small_workloads()) workloads.push_back(for_inference(*trained));
  for (int index = 0; index < (asked != nullptr ? std::stoi(asked) : 6); ++index)
    workloads.push_back(random_network(3 * index + first, Operators::inference));
  for (unsigned index = 0; index < workloads.size(); ++index) {
    const Workload workload = calibrated_on_the_cpu(workloads[index]).workload;
    EXPECT_THAT(run_of(workload, index).check(), Passes()) << workload.name << ", number " << index;
    // With no kernel preferred, those for 16 bits are offered the layers too.
    EXPECT_THAT(run_of(workload, index, {}).check(), Passes()) << workload.name << ", number " << index;
  }
}

}  // namespace
}  // namespace cnnbench::runtime
