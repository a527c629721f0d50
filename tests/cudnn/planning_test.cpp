// The decisions that need no device.
#include <gmock/gmock.h>

#include <numeric>

#include "engine/cudnn/cudnn_engine.h"
#include "tests/cudnn/networks.h"

namespace cnnbench::cudnn {
namespace {

constexpr std::int64_t gibibyte = std::int64_t{1} << 30;

void expect_no_two_live_buffers_overlap(const std::vector<Lifetime>& lives, const Arena& arena) {
  for (std::size_t i = 0; i < lives.size(); ++i) {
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

std::int64_t most_live_bytes(const std::vector<Lifetime>& lives, std::size_t operations) {
  std::vector<std::int64_t> changes(operations + 1);
  for (const Lifetime& life : lives) {
    changes.at(life.first) += life.bytes;
    changes.at(life.last + 1) -= life.bytes;
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return std::ranges::max(changes);
}

TEST(CudnnMemory, RandomLifetimesNeverShareBytes) {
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

TEST(CudnnMemory, TheResnetsPackWithinFivePercentOfWhatIsAlive) {
  for (const Workload& workload : {resnet50_workload(), resnet50_imagenet_workload()}) {
    for (const Economy& economy : {economies()[1], economies().back()}) {
      const Program program = build_program({workload.network, Precision::bf16}, 256, economy);
      const std::vector<Lifetime> lives = lifetimes_of(program);
      const Arena arena = pack_buffers(lives);
      expect_no_two_live_buffers_overlap(lives, arena);
      EXPECT_LE(arena.bytes, most_live_bytes(lives, program.operations.size()) * 105 / 100) << workload.name;
    }
  }
}

// The emulator runs streams one after the other, so races between them are looked for here.
TEST(CudnnMemory, NothingOverwritesWhatARunningWeightGradientUses) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    const Workload workload = seed == 0 ? resnet50_imagenet_workload() : random_network(seed);
    const Program program = build_program({workload.network, Precision::fp16}, 2, {seed % 2 == 0, true, 512});
    const Arena arena = pack_buffers(lifetimes_of(program));
    const auto overlap = [&](Buffer a, Buffer b) {
      return a != no_buffer && b != no_buffer &&
             arena.offsets[a] < arena.offsets[b] + program.buffer_bytes[b] &&
             arena.offsets[b] < arena.offsets[a] + program.buffer_bytes[a];
    };
    std::map<int, Operation> running;
    for (const Operation& operation : program.operations) {
      if (operation.action == Action::await_weight_gradient) running.erase(operation.layer);
      if (operation.is_weight_gradient()) running[operation.layer] = operation;
      if (operation.action == Action::show || operation.is_weight_gradient()) continue;
      const bool in_place =
          operation.action == Action::norm_gradient || operation.action == Action::max_pool_gradient;
      const std::array written{operation.output,
                               operation.scratch,
                               operation.slopes,
                               operation.action == Action::convolve ? operation.input : no_buffer,
                               in_place ? operation.product : no_buffer,
                               in_place ? operation.residual : no_buffer};
      for (const auto& [layer, side] : running) {
        for (const Buffer used : {side.input, side.weights, side.product, side.scratch}) {
          ASSERT_TRUE(std::ranges::none_of(written, [&](Buffer buffer) { return overlap(buffer, used); }))
              << workload.name << ", layer " << layer;
        }
      }
    }
    EXPECT_TRUE(running.empty());
  }
}

TEST(CudnnMemory, BothResnetsDefaultsInFp32FitAnEightGigabyteCard) {
  for (const Workload& workload : {resnet50_workload(), resnet50_imagenet_workload()}) {
    const std::int64_t images = workload.default_images.value();
    const EngineConfig config = config_for(workload, Precision::fp32, {images, workload.batch});
    const std::int64_t for_libraries = gibibyte / 2;
    EXPECT_LE(
        CudnnEngine::working_bytes(config) + images * workload.network.bytes_per_image() + for_libraries,
        7 * gibibyte);
  }
}

// PyTorch 2.11's peaks with torch.compile at batch 256, from docs/performance.md.
TEST(CudnnMemory, TheFastestPlanLeavesRoomForWorkspacesBelowPytorchsPeak) {
  const auto megabytes = [](const Workload& workload, Precision precision) {
    const NetworkLayout layout(workload.network, precision);
    return (Model::bytes(layout) + arena_bytes(layout, 256, {.workspace_bytes = 4 << 20})) >> 20;
  };
  EXPECT_LT(megabytes(resnet50_workload(), Precision::bf16), 3321);
  EXPECT_LT(megabytes(resnet50_workload(), Precision::tf32), 6378);
  EXPECT_LT(megabytes(resnet50_imagenet_workload(), Precision::bf16), 10570);
}

TEST(CudnnMemory, SpeedIsGivenUpOnlyAsFarAsNeeded) {
  const Workload workload = resnet50_workload();
  const NetworkLayout layout(workload.network, Precision::fp32);
  EXPECT_TRUE(economy_notes(layout, 256, choose_economy(layout, 256, 80 * gibibyte)).empty());
  const std::int64_t kept = arena_bytes(layout, 256, {.overlap = false, .workspace_bytes = 256 << 20});
  EXPECT_FALSE(choose_economy(layout, 256, kept).recompute_all);
  const Economy smaller = choose_economy(layout, 256, kept - 1);
  EXPECT_TRUE(smaller.recompute_all);
  EXPECT_LT(arena_bytes(layout, 256, smaller), kept);
}

TEST(CudnnMemory, CnnGivesUpNothingBesideTheDataSetOfAFourGigabyteCard) {
  const Workload cnn = cnn_workload();
  const NetworkLayout layout(cnn.network, Precision::fp32);
  EXPECT_THAT(economy_notes(layout, cnn.batch, choose_economy(layout, cnn.batch, 600 << 20)),
              testing::IsEmpty());
  EXPECT_THAT(economy_notes(layout, cnn.batch, {.recompute_all = true, .workspace_bytes = 32 << 20}),
              testing::ElementsAre(testing::HasSubstr("32 MB")));
}

TEST(CudnnLayout, FoldsWidenTheConvolutionsOfFewChannels) {
  const Workload cnn = cnn_workload();
  NetworkLayout layout(cnn.network, Precision::fp32);
  layout.set_fold(0, layout.possible_folds(0).at(0));
  EXPECT_EQ(layout.convolution(0, Pass::forward, 1),
            (Convolution{Pass::forward, Precision::fp32, 1, 16, 16, 12, 32, 3}));
  EXPECT_TRUE(layout.possible_folds(2).empty());

  const Workload resnet = resnet50_imagenet_workload();
  NetworkLayout stem(resnet.network, Precision::bf16);
  stem.set_fold(0, stem.possible_folds(0).at(0));
  EXPECT_EQ(stem.convolution(0, Pass::forward, 1),
            (Convolution{Pass::forward, Precision::bf16, 1, 115, 115, 16, 64, 4}));
}

TEST(CudnnLayout, BucketsCoverTheGradientsOnceFromLastLayerToFirst) {
  const Workload resnet = resnet50_workload();
  const FlatLayout flat = FlatLayout::of_parameters({resnet.network, Precision::fp16});
  const std::vector<Bucket> buckets = gradient_buckets(resnet.network, flat, standard_bucket_values);
  std::int64_t end = flat.size();
  for (const Bucket& bucket : buckets) {
    EXPECT_EQ(bucket.offset + bucket.size, end);
    end = bucket.offset;
  }
  EXPECT_EQ(end, 0);
  EXPECT_GE(buckets.size(), 4U);
}

}  // namespace
}  // namespace cnnbench::cudnn
