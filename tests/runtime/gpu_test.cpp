// What the emulator cannot show: the library calls, and streams that really run side by side.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "engine/cpu/starting_state.h"
#include "engine/providers/library/library_provider.h"
#include "engine/providers/nvidia/nvidia_library.h"
#include "engine/runtime/graph_engine.h"
#include "hardware/cuda/device.h"
#include "kernels/layers/convert.h"
#include "network/reference/check.h"
#include "tests/faults/random_network.h"
#include "tests/faults/small_networks.h"
#include "tests/runtime/loops.h"
#include "tests/runtime/networks.h"

namespace cnnbench::runtime {
namespace {

class CudnnOnGpu : public testing::TestWithParam<Precision> {
 protected:
  void SetUp() override {
    if (cudaSetDevice(0) != cudaSuccess) GTEST_SKIP() << "no GPU";
    if (!card_has_precision(gpu::compute_capability(0), GetParam())) GTEST_SKIP() << "the card lacks it";
  }
};

INSTANTIATE_TEST_SUITE_P(, CudnnOnGpu, testing::ValuesIn(floating_precisions),
                         [](const auto& test) { return std::string(precision_name(test.param)); });

// The relative L2 distance of what the plan writes from what the loops do.
double plan_error(const ConvolutionPlan& plan, const Convolution& shape) {
  gpu::MemoryLedger ledger;
  const gpu::Stream stream;
  // With room for tensors that have a pitch.
  Convolution room = shape;
  room.channels = std::max(shape.channels, shape.input_pitch);
  room.filters = std::max(shape.filters, shape.output_pitch);
  const std::int64_t total = room.all_operand_bytes();
  const gpu::DeviceBuffer<std::byte> memory(ledger, total + plan.facts().workspace_bytes);
  const auto downloaded = [&] {
    std::vector<std::byte> copy(total);
    gpu::download<std::byte>(copy, memory.data(), stream.get());
    return copy;
  };
  kernels::layers::fill_random(shape.element(), total / kernels::layers::element_bytes(shape.element()),
                               memory.data(), stream.get());
  std::vector<std::byte> expected = downloaded();
  convolve_with_loops(shape, operands_at(room, expected.data()));
  plan.run(operands_at(room, memory.data()), stream.get());
  std::vector<std::byte> actual = downloaded();

  const auto result = [&](const Operands& operands) {
    if (shape.pass == Pass::forward) return floats_of(shape.element(), operands.output, room.output_values());
    if (shape.pass == Pass::data_gradient)
      return floats_of(shape.element(), operands.input, shape.input_values());
    return floats_of(kernels::Element::f32, operands.weights, shape.weight_values());
  };
  const std::vector<float> exact = result(operands_at(room, expected.data()));
  const std::vector<float> computed = result(operands_at(room, actual.data()));
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    error += std::pow(computed[i] - exact[i], 2);
    size += std::pow(exact[i], 2);
  }
  return std::sqrt(error / size);
}

// Another card may pick any of them. TF32 would be off by 3e-4, so the first bound also proves fp32's name.
TEST_P(CudnnOnGpu, EveryPlanOnOfferIsRight) {
  constexpr std::array bounds{2e-5, 2e-3, 1e-3, 8e-3};
  const std::vector<std::pair<Window, int>> windows_and_groups{{Window{}, 1},
                                                               {Window::square(3, 1, 1), 1},
                                                               {Window::square(3), 1},
                                                               {Window::square(3, 2, 1), 1},
                                                               {Window::square(3, 2, 1), 16},
                                                               {Window::square(3, 1, 1), 2},
                                                               {{{2, 1, 1, 1, 2}, {3, 1, 0, 0}}, 1}};
  for (const CudnnInterfaces interfaces : {CudnnInterfaces::all, CudnnInterfaces::descriptor_api}) {
    const auto library = nvidia_library(0, interfaces);
    for (const auto& [window, groups] : windows_and_groups) {
      for (const Pass pass : {Pass::forward, Pass::data_gradient, Pass::weight_gradient}) {
        const Convolution shape{pass, GetParam(), 4, 8, 6, 16, groups == 1 ? 24 : 16, window, groups};
        library->expect({shape}, {});
        const Plans plans = library->propose(shape, {.workspace_bytes = 64 << 20});
        EXPECT_FALSE(plans.empty()) << shape.describe();
        for (const auto& plan : plans) {
          EXPECT_LT(plan_error(*plan, shape), bounds.at(static_cast<std::size_t>(GetParam())))
              << shape.describe() << ": " << plan->facts().interface << ", " << plan->facts().algorithm;
        }
      }
    }
  }
}

TEST_P(CudnnOnGpu, EveryPlanWithAnEpilogueOrAPitchIsRight) {
  using kernels::Function;
  constexpr std::array bounds{2e-5, 2e-3, 1e-3, 8e-3};
  const auto library = nvidia_library(0);
  int tried = 0;
  for (const Window window : {Window{}, Window::square(3, 2, 1)}) {
    const Convolution plain{Pass::forward, GetParam(), 2, 6, 6, 64, 32, window};
    std::vector<Convolution> shapes(7, plain);
    shapes[0].epilogue = {true};
    shapes[1].epilogue = {true, true};
    shapes[2].epilogue = shapes[3].epilogue = {true, false, Function::relu};
    shapes[4].epilogue = {true, true, Function::relu};
    shapes[3].output_pitch = shapes[5].output_pitch = 40;
    shapes[6].input_pitch = 72;
    for (const Convolution& shape : shapes) {
      for (const auto& plan : library->propose(shape, {.workspace_bytes = 64 << 20})) {
        try {
          EXPECT_LT(plan_error(*plan, shape), bounds.at(static_cast<std::size_t>(GetParam())))
              << shape.describe() << ", case " << &shape - shapes.data() << ": "
              << plan->facts().interface << ", " << plan->facts().algorithm;
          ++tried;
        } catch (const Error&) {
          // The timer passes over such a plan.
        }
      }
    }
  }
  EXPECT_GT(tried, 0);
}

// One of cuBLAS's kernels for this shape faults now and then: see cublas_plans.cpp.
TEST_P(CudnnOnGpu, EveryPlanForANarrowResidualSurvivesManyLaunches) {
  const Convolution shape{Pass::forward, GetParam(), 256, 56, 28, 288, 48, {}, 1, {true, true}};
  const PlanLimits limits{.workspace_bytes = 64 << 20};
  gpu::MemoryLedger ledger;
  const gpu::Stream stream;
  const gpu::DeviceBuffer<std::byte> memory(ledger, shape.all_operand_bytes() + limits.workspace_bytes);
  kernels::layers::fill_random(shape.element(),
                               shape.all_operand_bytes() / kernels::layers::element_bytes(shape.element()),
                               memory.data(), stream.get());
  const auto library = nvidia_library(0);
  for (const auto& plan : library->propose(shape, limits)) {
    if (plan->facts().interface != "cuBLAS") continue;
    for (int launch = 0; launch < 1000; ++launch) plan->run(operands_at(shape, memory.data()), stream.get());
    ASSERT_EQ(cudaStreamSynchronize(stream.get()), cudaSuccess) << plan->facts().algorithm;
  }
}

TEST_P(CudnnOnGpu, TheOldCardsPathPassesTheCheckInTheLeastMemory) {
  const Workload resnet = bottleneck_resnet(16);
  EngineConfig config = config_for(resnet, GetParam(), {64 + 9, 64});
  config.memory_limit = least_memory(config);
  GraphEngine engine(config, {library_provider(nvidia_library(0, CudnnInterfaces::descriptor_api))});
  const CheckResult result = check_engine(engine, config, initial_state(resnet.network, 1));
  EXPECT_TRUE(result.passed()) << result.describe();
  EXPECT_THAT(engine.report().path, testing::HasSubstr("descriptor API"));
  EXPECT_THAT(engine.report().notes, testing::Contains(testing::HasSubstr("recomputed")));
}

TEST_P(CudnnOnGpu, EveryOperatorPassesTheCheckOnEachInterface) {
  std::vector<Workload> workloads{rare_fusions(), small_imported_network(),
                                  for_inference(small_imported_network()), for_inference(small_resnet())};
  for (const Workload* workload : small_workloads()) workloads.push_back(*workload);
  for (unsigned seed = 0; seed < 4; ++seed)
    workloads.push_back(random_network(seed + 4 * static_cast<unsigned>(GetParam())));
  std::ranges::move(attention_networks(), std::back_inserter(workloads));
  workloads.push_back(small_transformer());
  for (const CudnnInterfaces interfaces : {CudnnInterfaces::all, CudnnInterfaces::descriptor_api}) {
    const auto library = nvidia_library(0, interfaces);
    for (const Workload& workload : workloads) {
      const EngineConfig config = config_for(workload, GetParam(), {8, 8});
      GraphEngine engine(config, {library_provider(library)});
      const CheckResult result = check_engine(engine, config, starting_state(workload, 1));
      EXPECT_TRUE(result.passed()) << workload.name << ", " << engine.report().path << ": "
                                   << result.describe();
    }
  }
}

// A bucket that left before it was complete would keep some of its gradients, and so move its weights.
struct ZeroingExchange : GradientExchange {
  void sum(float* values, std::int64_t count, void* stream) override {
    CNNBENCH_CUDA(cudaMemsetAsync(values, 0, count * sizeof(float), static_cast<cudaStream_t>(stream)));
  }
};

TEST_P(CudnnOnGpu, BucketsLeaveWhenCompleteAndReturnBeforeTheUpdate) {
  const Workload resnet = bottleneck_resnet(16);
  ZeroingExchange exchange;
  EngineConfig config = config_for(resnet, GetParam(), {10 * 64, 64});
  config.exchange = &exchange;
  GraphEngine engine(config, {library_provider(nvidia_library(0))}, {.bucket_values = 1000});
  const ModelState start = initial_state(resnet.network, 1);
  engine.reset(start);
  engine.train(0, 10);
  EXPECT_EQ(engine.state().parameters, start.parameters);
  EXPECT_NE(engine.state().statistics, start.statistics);
}

}  // namespace
}  // namespace cnnbench::runtime
