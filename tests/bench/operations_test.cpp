#include "bench/kernels/operations.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

#include "workload/workload.h"

namespace cnnbench::bench {
namespace {

using cudnn::Action;
using cudnn::Operation;

TEST(KernelBenchmarks, CoverEachDistinctConvolutionOnce) {
  // ResNet-50 has 23 distinct convolutions and a linear layer. The first layer has no data gradient.
  const std::map<std::string, int> layers{{"cnn", 5}, {"resnet50", 24}, {"resnet50-imagenet", 24}};
  for (const Workload& workload : all_workloads()) {
    std::map<std::string, int> counts;
    std::set<std::pair<int, std::string>> names;
    for (const Operation& operation :
         distinct_operations(workload.network, Precision::bf16, workload.batch)) {
      ++counts[operation_name(operation)];
      EXPECT_TRUE(names.emplace(operation.layer, operation_name(operation)).second);
    }
    EXPECT_EQ(counts["forward"], layers.at(workload.name));
    EXPECT_EQ(counts["weight_gradient"], layers.at(workload.name));
    EXPECT_EQ(counts["data_gradient"], layers.at(workload.name) - 1);
  }
}

TEST(KernelBenchmarks, NameEveryLaunchAndCountTheWorkloadsArithmetic) {
  const std::set unnamed{Action::show, Action::await_weight_gradient};
  for (const Workload& workload : all_workloads()) {
    const cudnn::NetworkLayout layout(workload.network, Precision::fp16);
    const cudnn::Program program = build_program(layout, 8, {});
    double flops = 0;
    for (const Operation& operation : program.operations) {
      if (operation.only_for_probe || unnamed.contains(operation.action)) continue;
      ASSERT_NE(operation_name(operation), "") << static_cast<int>(operation.action);
      const Cost cost = operation_cost(operation, program, layout, 8);
      EXPECT_GT(cost.bytes, 0);
      if (operation.action == Action::convolve) flops += cost.flops;
    }
    EXPECT_EQ(flops, 2 * 8 * workload.network.training_multiply_adds());
  }
}

TEST(KernelBenchmarks, CountAPassOverATensorOnceForEachReadOrWrite) {
  const Network& network = find_workload("resnet50").network;
  const cudnn::NetworkLayout layout(network, Precision::bf16);
  const cudnn::Program program = build_program(layout, 256, {});
  const std::map<Action, double> passes{
      {Action::statistics, 1}, {Action::activate, 2}, {Action::recompute, 2}, {Action::norm_gradient, 3}};
  constexpr double stem_bytes = 256.0 * 64 * 32 * 32 * 2;
  std::size_t found = 0;
  for (const Operation& operation : program.operations) {
    if (operation.layer != 0 || !passes.contains(operation.action)) continue;
    ++found;
    // ReLU's mask is a sixteenth of a pass.
    EXPECT_NEAR(operation_cost(operation, program, layout, 256).bytes / stem_bytes,
                passes.at(operation.action), 0.07);
  }
  EXPECT_EQ(found, passes.size());
}

TEST(KernelBenchmarks, CountOnlyThePixelsThatAStridedConvolutionReads) {
  const Network& network = find_workload("resnet50").network;
  const auto layer = std::ranges::find(network.layers, "layer2.0.downsample.0", &Layer::name);
  const Operation forward{.action = Action::convolve,
                          .layer = static_cast<int>(layer - network.layers.begin())};
  EXPECT_EQ(operation_cost(forward, {}, {network, Precision::fp32}, 1).bytes,
            4 * ((256 + 512) * 16 * 16 + 256 * 512));
}

}  // namespace
}  // namespace cnnbench::bench
