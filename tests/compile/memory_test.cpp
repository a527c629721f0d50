#include <gmock/gmock.h>

#include <random>

#include "compile/passes/variables.h"
#include "compile/schedule/arena.h"
#include "network/graph/builder.h"
#include "tests/compile/programs.h"

namespace cnnbench::compile {
namespace {

constexpr std::int64_t gibibyte = std::int64_t{1} << 30;

KernelTypes types() { return paper_cudnn().types; }

void expect_no_two_live_buffers_overlap(const std::vector<Lifetime>& lives, const Arena& arena) {
  for (std::size_t i = 0; i < lives.size(); ++i) {
    if (lives[i].bytes == 0) continue;
    ASSERT_EQ(arena.offsets[i] % buffer_alignment, 0);
    ASSERT_LE(arena.offsets[i] + lives[i].bytes, arena.bytes);
    for (std::size_t j = 0; j < i; ++j) {
      const bool same_time = lives[i].first <= lives[j].last && lives[j].first <= lives[i].last;
      const bool same_place = std::max(arena.offsets[i], arena.offsets[j]) <
                              std::min(arena.offsets[i] + lives[i].bytes, arena.offsets[j] + lives[j].bytes);
      if (same_time && same_place) FAIL() << "buffers " << i << " and " << j;
    }
  }
}

TEST(Memory, RandomLifetimesNeverShareBytes) {
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    std::vector<Lifetime> lives(40);
    for (Lifetime& life : lives) {
      life = {static_cast<std::int64_t>(random() % 5000), static_cast<int>(random() % 30)};
      life.last = life.first + static_cast<int>(random() % 10);
    }
    expect_no_two_live_buffers_overlap(lives, pack_buffers(lives));
  }
}

TEST(Memory, TheWorkloadsPackWithinATenthOfWhatIsAlive) {
  for (const Workload& workload : all_workloads()) {
    if (workload.name == "cnn") continue;  // its workspaces outweigh its tensors
    for (const MemoryStrategy& strategy : {memory_strategies()[1], memory_strategies().back()}) {
      const Program program = untimed_program({workload.network, Precision::bf16}, 256, strategy, types());
      const std::vector<Lifetime> lives = lifetimes_of(program);
      const Arena arena = pack_buffers(lives);
      expect_no_two_live_buffers_overlap(lives, arena);
      const int percent = workload.name.starts_with("resnet") ? 105 : 110;
      EXPECT_LE(arena.bytes, peak_of(lives).bytes * percent / 100) << workload.name;
    }
  }
}

// At batch 1 nearly all of the memory is weights. They take two bytes each, and four if packing kept both
// forms.
TEST(Memory, InferenceHoldsItsWeightsOnce) {
  const Network& network = find_workload("resnet50-imagenet").network;
  const NetworkLayout layout(network, Precision::fp16, Task::infer);
  const std::int64_t weights = FlatLayout::of_parameters(layout).size();
  for (const PaperEngine* engine : {&paper_cudnn(), &paper_fused()}) {
    const Program program =
        engine->program(layout, 1, memory_strategies().front(), eager_timer(0, {"implicit_gemm"}));
    EXPECT_GT(program.arena_bytes, 2 * weights);
    EXPECT_LT(program.arena_bytes, 3 * weights);
    const std::vector<Lifetime> lives = lifetimes_of(program);
    expect_no_two_live_buffers_overlap(lives, pack_buffers(lives));
  }
}

// Once a join has gone to the second stream, the short kernels that follow stay there.
TEST(Memory, AChainOnTheSideStreamReusesItsMemory) {
  NetworkBuilder net({8, 64, 64});
  int layers = 0;
  const auto layer = [&](ValueId x) { return net.convolution("layer" + std::to_string(layers++), x, {8}); };
  const ValueId stem = layer(network_input);
  const ValueId short_branch = layer(stem);
  ValueId x = net.concat({short_branch, layer(layer(stem))});
  while (layers < 30) x = layer(x);
  const Network network = net.finish({net.global_average_pool(x)});
  const auto program_with = [&](double seconds) {
    return paper_cudnn().program({network, Precision::fp16, Task::infer}, 32, {.workspace_bytes = 512},
                                 random_timer(0, [=](const Kernel&, double) { return seconds; }));
  };
  const Program overlapped = program_with(10e-6);
  EXPECT_GT(std::ranges::count(overlapped.instructions, Stream::side, &Instruction::stream), 20);
  EXPECT_LT(overlapped.arena_bytes, 2 * program_with(1).arena_bytes);
}

TEST(Memory, FusionsDoNotRaiseTrainingsPeak) {
  for (const auto& [name, images] : {std::pair("unet", 8), {"convnext-tiny", 32}}) {
    const NetworkLayout layout(find_workload(name).network, Precision::bf16);
    const auto arena_bytes = [&, images = images](const PaperEngine& engine) {
      StepRequest request{
          .images = images, .searches = true, .available_bytes = 80 * gibibyte, .types = engine.types};
      request.timer = eager_timer(0, {"implicit_gemm"});
      return compile_step(layout, request).program.arena_bytes;
    };
    EXPECT_LE(arena_bytes(paper_fused()), arena_bytes(paper_cudnn()) * 101 / 100) << name;
  }
}

TEST(Memory, WinogradsPartsGrowOnlyIntoWhatAnotherLayerLeavesSpare) {
  constexpr int images = 512;
  const auto workspace_after = [](int widest) {
    NetworkBuilder net({3, 32, 32});
    ValueId x = net.convolution("narrow", net.convolution("wide", network_input, {widest}), {32});
    x = net.convolution("window", x, {32, Window::square(3, 1, 1)});
    const Network network = net.finish({net.global_average_pool(x)});
    const Program program =
        paper_fused().program({network, Precision::fp32, Task::infer}, images, {.workspace_bytes = gibibyte},
                              eager_timer(0, {"winograd"}));
    const auto is_winograd = [](const PlannedKernel& planned) {
      return planned.kernel.type().name == "winograd";
    };
    EXPECT_EQ(std::ranges::count_if(program.kernels, is_winograd), 1);
    return std::ranges::find_if(program.kernels, is_winograd)->facts.workspace_bytes;
  };
  constexpr std::int64_t channel_bytes = std::int64_t{4} * images * 32 * 32;
  EXPECT_LT(workspace_after(32), 32 * channel_bytes);
  EXPECT_GT(workspace_after(256), 64 * channel_bytes);
  EXPECT_LE(workspace_after(256), (256 - 32) / 2 * channel_bytes);
}

TEST(Memory, SpeedIsGivenUpOnlyAsFarAsNeeded) {
  const Workload& workload = find_workload("resnet50");
  const NetworkLayout layout(workload.network, Precision::fp32);
  EXPECT_TRUE(memory_notes(layout, 256, types(), choose_memory_strategy(layout, 256, types(), 80 * gibibyte))
                  .empty());
  const std::int64_t kept =
      untimed_program(layout, 256, {.overlap = false, .workspace_bytes = 256 << 20}, types()).arena_bytes;
  EXPECT_FALSE(choose_memory_strategy(layout, 256, types(), kept).recompute_all);
  const MemoryStrategy smaller = choose_memory_strategy(layout, 256, types(), kept - 1);
  EXPECT_TRUE(smaller.recompute_all);
  EXPECT_LT(untimed_program(layout, 256, smaller, types()).arena_bytes, kept);
}

TEST(Memory, CnnGivesUpNothingBesideTheDataSetOfAFourGigabyteCard) {
  const Workload& cnn = find_workload("cnn");
  const NetworkLayout layout(cnn.network, Precision::fp32);
  EXPECT_THAT(
      memory_notes(layout, cnn.batch, types(), choose_memory_strategy(layout, cnn.batch, types(), 600 << 20)),
      testing::IsEmpty());
  EXPECT_THAT(memory_notes(layout, cnn.batch, types(), {.recompute_all = true, .workspace_bytes = 32 << 20}),
              testing::ElementsAre(testing::HasSubstr("32 MB")));
}

}  // namespace
}  // namespace cnnbench::compile
