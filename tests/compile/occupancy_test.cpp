#include "tests/compile/families.h"
#include "tests/compile/programs.h"

namespace cnnbench {
namespace {

using Blocks = std::map<std::string_view, std::vector<kernels::BlockShape>>;

// Every shape of launch that the fused engine would time for these networks. TMA needs no warps to hide its
// latency, so wgmma's are left out.
Blocks native_blocks(const Family& family, int shared_kb, Precision precision = Precision::fp16) {
  Blocks blocks;
  const compile::PaperEngine engine(
      providers::NativeTarget{family.multiprocessors(), shared_kb * kilobyte, true, /*may_use_wgmma=*/false});
  const compile::Timer note = random_timer(0, [&](const compile::Kernel& kernel, double /*draw*/) {
    for (const compile::Candidate& candidate : kernel.candidates({kernel.graph().images})) {
      if (candidate.block) blocks[kernel.type().name].push_back(*candidate.block);
    }
    return kernel.type().suits && !kernel.type().depends_on_batch ? 2 : 0;
  });
  std::vector workloads{find_workload("resnet50-imagenet")};
  if (precision != Precision::fp32) {
    workloads = {find_workload("efficientnet-b0"), find_workload("convnext-tiny"),
                 for_inference(find_workload("mobilenet-v2")), for_inference(workloads.front())};
  }
  for (const Workload& workload : workloads) {
    const compile::NetworkLayout layout(workload.network, precision, workload.task);
    std::ignore = engine.program(layout, 32, {.workspace_bytes = 1 << 28}, note);
  }
  return blocks;
}

void expect_8_warps(const Blocks& blocks, const Family& family) {
  for (const auto& [kernel, shapes] : blocks) {
    for (const kernels::BlockShape& shape : shapes)
      ASSERT_GE(resident_warps(shape, family), 8) << kernel << " on sm_" << family.architecture;
  }
}

TEST(Occupancy, EveryFamilyHolds8WarpsOfEachOfOurOwnConvolutions) {
  for (const Family& family : families) {
    const auto blocks = native_blocks(family, family.shared_kb);
    EXPECT_EQ(blocks.size(),
              family.architecture >= kernels::ampere ? 13 : (family.architecture == kernels::turing ? 5 : 2))
        << family.architecture;
    expect_8_warps(blocks, family);
  }
}

TEST(Occupancy, EveryFamilyTrainsInFp32OnTheGeneralConvolution) {
  for (const Family& family : families) {
    const auto blocks = native_blocks(family, family.shared_kb, Precision::fp32);
    for (const std::string_view kernel : {"implicit_gemm", "implicit_wgrad", "winograd", "winograd_wgrad"})
      EXPECT_TRUE(blocks.contains(kernel)) << kernel << " on sm_" << family.architecture;
    expect_8_warps(blocks, family);
  }
}

TEST(Occupancy, ALimitGivesOurOwnConvolutionsTheOccupancyOfACardOfThatSize) {
  const auto warps = [](const Family& family, int shared_kb) {
    std::vector<int> all;
    for (const auto& [kernel, shapes] : native_blocks(family, shared_kb)) {
      for (const kernels::BlockShape& shape : shapes) all.push_back(resident_warps(shape, family));
    }
    return all;
  };
  EXPECT_EQ(warps(hopper, 100), warps({90, 100, 99, 2048}, 100));
  EXPECT_NE(warps(hopper, 100), warps(hopper, 228));
}

}  // namespace
}  // namespace cnnbench
