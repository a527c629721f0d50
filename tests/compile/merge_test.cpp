#include "compile/merge/merge.h"

#include <gmock/gmock.h>

#include <map>

#include "compile/compile.h"
#include "tests/faults/stopwatches.h"

namespace cnnbench::compile {
namespace {

constexpr MergeTarget rtx_3090{{82, 86, 100 << 10, 99 << 10, 1 << 10}, 100 << 10};
constexpr MergeTarget tesla_m40{{24, 52, 96 << 10, 48 << 10, 0}, 96 << 10};

Program merged_program(const Workload& workload, Precision precision, const MergeTarget& target,
                       const Stopwatch& stopwatch = eager_stopwatch(0), std::int64_t bucket_values = 0) {
  const NetworkLayout layout(workload.network, precision, workload.task);
  return compile_step(layout, 32, {}, bucket_values,
                      [&](Program& program) { merge_launches(program, layout, target, stopwatch); });
}

std::map<std::string_view, int> kernel_counts(const Program& program) {
  std::map<std::string_view, int> counts;
  for (const Instruction& instruction : program.instructions) ++counts[instruction.kernel];
  return counts;
}

TEST(Merging, LeavesMobileNetNoPassOfItsOwnOverAWideTensor) {
  auto counts = kernel_counts(merged_program(find_workload("mobilenet-v2"), Precision::bf16, rtx_3090));
  EXPECT_EQ(counts["depthwise_backward"], 17);
  EXPECT_EQ(counts["statistics"], 0);
  // These are the last layer's, which a pool reads.
  EXPECT_EQ(counts["activate"], 1);
  EXPECT_EQ(counts["sum_gradient"], 2);
}

TEST(Merging, RunsMobileNetsNarrowBlocksWholeInInference) {
  auto counts =
      kernel_counts(merged_program(for_inference(find_workload("mobilenet-v2")), Precision::fp16, rtx_3090));
  EXPECT_EQ(counts["inverted_residual"], 12);
  EXPECT_EQ(counts["stem"], 1);
  EXPECT_EQ(counts["load"], 0);
}

TEST(Merging, RunsResNetsFirstStageBackToBackInLessMemory) {
  const Workload workload = for_inference(find_workload("resnet50-imagenet"));
  const Program merged = merged_program(workload, Precision::fp16, rtx_3090);
  auto counts = kernel_counts(merged);
  EXPECT_EQ(counts["back_to_back"], 3);
  EXPECT_EQ(counts["stem"], 1);
  EXPECT_EQ(counts["max_pool"], 0);
  // A block's input, output and residual together are 9 of these.
  constexpr std::int64_t narrow_bytes = std::int64_t{32} * 56 * 56 * 64 * 2;
  EXPECT_LT(merged.arena_bytes, 9 * narrow_bytes);
}

TEST(Merging, GivesACardWithoutTensorCoresTheDepthwiseKernelsAlone) {
  for (const Precision precision : {Precision::fp32, Precision::fp16}) {
    auto counts = kernel_counts(merged_program(find_workload("efficientnet-b0"), precision, tesla_m40));
    EXPECT_EQ(counts["depthwise_forward"], 16);
    EXPECT_EQ(counts["depthwise_backward"], 16);
    EXPECT_EQ(counts["gemm_forward"] + counts["gemm_backward"], 0);
  }
}

TEST(Merging, ChangesNothingWhereTheLibrariesAreFaster) {
  const Workload& workload = find_workload("efficientnet-b0");
  const Program merged = merged_program(
      workload, Precision::bf16, rtx_3090,
      [](const Program&, const Instruction& instruction) { return instruction.is_merged() ? 100 : 1; });
  const Program plain = compile_step({workload.network, Precision::bf16}, 32, {});
  EXPECT_EQ(kernel_counts(merged), kernel_counts(plain));
  EXPECT_EQ(merged.arena_bytes, plain.arena_bytes);
}

TEST(Merging, LeavesRanksThatChooseDifferentlyTheSameExchanges) {
  const auto exchanges = [](unsigned seed) {
    const Program program = merged_program(find_workload("mobilenet-v2"), Precision::bf16, rtx_3090,
                                           fickle_stopwatch(seed), 1000);
    std::vector<std::int64_t> firsts;
    for (const Instruction& instruction : program.instructions) {
      if (const auto* exchange = instruction.as<launch::Exchange>()) firsts.push_back(exchange->first);
    }
    return firsts;
  };
  EXPECT_THAT(exchanges(1), testing::AllOf(testing::SizeIs(testing::Gt(30)), exchanges(2)));
}

}  // namespace
}  // namespace cnnbench::compile
