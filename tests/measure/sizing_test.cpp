#include "measure/sizing.h"

#include <gmock/gmock.h>

#include <random>

#include "measure/plan.h"
#include "measure/protocol_plan.h"
#include "measure/stability.h"
#include "tests/measure/described_factory.h"

namespace cnnbench {
namespace {

using testing::HasSubstr;

constexpr std::int64_t mb = 1 << 20;

class Sizes : public testing::Test {
 protected:
  EngineConfig unsized() const {
    return unsized_config({workload_, "cudnn", Precision::fp32,
                           options_.batches.empty() ? workload_->batch : options_.batches.front()},
                          options_);
  }
  WorkingBytes working_bytes() const { return std::bind_front(&EngineFactory::working_bytes, &factory_); }
  Sizing sized() const { return size_run(options_, unsized(), working_bytes(), budget_); }
  Plan planned() const { return make_plan(options_, unsized(), working_bytes(), budget_); }

  std::string refusal() const {
    try {
      sized();
    } catch (const OutOfMemory& error) {
      return error.what();
    }
    return "";
  }

  RunOptions options_;
  const Workload* workload_ = &find_workload("cnn");
  DescribedFactory factory_;
  MemoryBudget budget_{80'000 * mb, 81'000 * mb};
};

TEST_F(Sizes, AreTheOriginals) {
  for (const auto& [size, images, shown] :
       {std::tuple{8000.0, 682'200, 7999.74}, {8192, 698'500, 8190.88}, {6000, 511'600, 5999.22}}) {
    options_.size_mb = size;
    EXPECT_EQ(sized().schedule.images, images);
    EXPECT_DOUBLE_EQ(size_in_megabytes(*workload_, images), shown);
  }
}

TEST_F(Sizes, AutomaticIsSeventyPercentOfTheCard) {
  EXPECT_EQ(sized().schedule.images, 69'075 * 70);
  EXPECT_EQ(sized().note, std::nullopt);
}

TEST_F(Sizes, AutomaticShrinksToWhatIsFreeWithANote) {
  budget_.usable = 1000 * mb;
  EXPECT_EQ(sized().schedule.images, 85'100);
  EXPECT_THAT(sized().note.value_or(""), HasSubstr("85100 images, not the automatic 4835250"));
}

TEST_F(Sizes, ResNetsHaveTheirOwnDefaults) {
  workload_ = &find_workload("resnet50");
  EXPECT_EQ(sized().schedule.images, 43'600);
  workload_ = &find_workload("resnet50-imagenet");
  EXPECT_EQ(sized().schedule.images, 2560);
}

TEST_F(Sizes, AFilesDefaultShrinksToWhatFitsAndABuiltInOneDoesNot) {
  budget_.usable = 1000 * mb;
  Workload workload = find_workload("mobilenet-v2-infer");
  workload_ = &workload;
  EXPECT_THAT(refusal(), HasSubstr("does not fit"));
  workload.weights = std::make_shared<ModelState>();
  EXPECT_EQ(sized().schedule.images, 1700);
  budget_.usable = 2000 * mb;
  EXPECT_EQ(sized().schedule.images, 2560);
}

TEST_F(Sizes, InferenceNeedsNoRoomForALabelForEachPixel) {
  budget_.usable = 500 * mb;
  workload_ = &find_workload("unet");
  EXPECT_THAT(refusal(), HasSubstr("needs 801 MB"));
  Workload workload = find_workload("unet-infer");
  workload_ = &workload;
  EXPECT_EQ(sized().schedule.images, 640);
  EXPECT_DOUBLE_EQ(size_in_megabytes(workload, 640), 800);
  workload.weights = std::make_shared<ModelState>();
  EXPECT_DOUBLE_EQ(size_in_megabytes(workload, 640), 480);
}

TEST_F(Sizes, AFileRunsOnFewerThanAHundredImagesIfABatchFits) {
  Workload workload = find_workload("unet-infer");
  workload.weights = std::make_shared<ModelState>();
  workload_ = &workload;
  budget_.usable = 10 * mb;
  EXPECT_EQ(sized().schedule.images, 13);
  options_.images = 50;
  EXPECT_THAT(refusal(), HasSubstr("--images 13 fits."));
  options_.images.reset();
  budget_.usable = 5 * mb;
  EXPECT_THAT(refusal(), HasSubstr("The largest batch that fits is --batch 6."));
}

TEST_F(Sizes, AFilesDefaultFillsTheBatchThatWasAskedFor) {
  Workload workload = find_workload("unet-infer");
  workload.weights = std::make_shared<ModelState>();
  workload.default_images = 32;
  workload_ = &workload;
  options_.batches = {64};
  EXPECT_EQ(sized().schedule.images, 64);
  EXPECT_EQ(sized().schedule.batch, 64);
}

TEST_F(Sizes, TheStepsToTimeFollowTheTaskAndTheFlags) {
  workload_ = &find_workload("resnet50-imagenet");  // 40 steps an epoch
  const auto steps = [&](double step_seconds) {
    return steps_to_time(planned().config, options_, true, step_seconds);
  };
  EXPECT_EQ(steps(0.01), 5 * 40);
  workload_ = &find_workload("resnet50-imagenet-infer");
  EXPECT_EQ(steps(0.002), 28 * 40);
  EXPECT_EQ(steps(1), 40);
  options_.epochs = 2;
  EXPECT_EQ(steps(0.002), 2 * 40);
  options_ = {.seconds = 3};
  EXPECT_EQ(steps(0.007), 429);
  EXPECT_EQ(steps(10), 1);
}

TEST_F(Sizes, ASoakFillsTheFreeMemory) {
  options_.soak_minutes = 1;
  workload_ = &find_workload("resnet50");
  EXPECT_NEAR(megabytes(sized().schedule.images * 12'296), 80'000, 2);
  EXPECT_TRUE(unsized().deterministic);
}

TEST_F(Sizes, TheBudgetKeepsAReserveAndTheLimit) {
  EXPECT_EQ(memory_budget({3900 * mb, 4096 * mb}, true, options_).usable, 3644 * mb);
  EXPECT_EQ(memory_budget({100 * mb, 4096 * mb}, true, options_).usable, 0);
  options_.memory_limit_mb = 1000;
  EXPECT_EQ(memory_budget({3900 * mb, 4096 * mb}, true, options_).usable, 1000 * mb);
}

TEST_F(Sizes, ARefusalSaysWhatIsNeededAndFree) {
  options_.size_mb = 100'000;
  EXPECT_THAT(refusal(),
              HasSubstr("needs 100001 MB of GPU memory, and 80000 MB is free. --size 79998 fits."));
}

TEST_F(Sizes, WhatARefusalSuggestsDoesFitAndIsTheLargest) {
  std::mt19937 random(1);
  int sizes = 0;
  int batches = 0;
  for (int trial = 0; trial < 200; ++trial) {
    workload_ = &all_workloads().at(trial % 3);
    factory_.bytes_for_each_image_of_a_batch = static_cast<std::int64_t>(random() % (8 * mb));
    budget_.usable = static_cast<std::int64_t>(random() % 4000) * mb;
    const RunOptions asked{.size_mb = 100 + random() % 4000,
                           .batches = {1 + static_cast<int>(random() % 1000)}};
    options_ = asked;
    const std::string message = refusal();
    if (const std::size_t at = message.find(". --size "); at != std::string::npos) {
      options_.size_mb = std::stod(message.substr(at + 9));
      EXPECT_EQ(refusal(), "") << message;
      ++sizes;
    }
    if (const std::size_t at = message.find("is --batch "); at != std::string::npos) {
      options_ = asked;
      options_.batches = {std::stoi(message.substr(at + 11))};
      EXPECT_EQ(refusal(), "") << message;
      ++options_.batches.front();
      EXPECT_NE(refusal(), "") << message;
      ++batches;
    }
  }
  EXPECT_GT(std::min(sizes, batches), 20);
}

TEST_F(Sizes, OnlyASizeThatWasNotAskedForShrinksWhenTheEngineNeedsMore) {
  const Plan plan = plan_with_fewer_images(planned(), options_, budget_).value();
  EXPECT_EQ(plan.config.schedule.images, 4'747'900);
  EXPECT_NEAR(megabytes(plan.config.memory_limit.value()), 80'000 - 512, 2);
  EXPECT_THAT(plan.note.value_or(""), HasSubstr("cut to 4747900 images"));
  options_.images = 4'800'001;
  EXPECT_FALSE(plan_with_fewer_images(planned(), options_, budget_));
}

TEST_F(Sizes, ShrinkingStopsBeforeTheDataSetIsTooSmallToRank) {
  budget_ = {3600 * mb, 4040 * mb};
  for (const Workload& workload : all_workloads()) {
    workload_ = &workload;
    Plan plan = planned();
    int times = 0;
    for (; const std::optional<Plan> smaller = plan_with_fewer_images(plan, options_, budget_); ++times) {
      ASSERT_LT(smaller->config.schedule.images, plan.config.schedule.images);
      plan = *smaller;
    }
    EXPECT_GT(times, 0) << workload.name;
    EXPECT_GE(size_in_megabytes(workload, plan.config.schedule.images), least_data_set_mb) << workload.name;
  }
}

TEST_F(Sizes, TheProtocolsFitAP104AsTheyDidForThePublishedScores) {
  const auto planned_on = [&](const Protocol& protocol, std::int64_t card_mb) {
    const Workload& workload = find_workload(protocol.workloads.front());
    const MemoryBudget budget = memory_budget({(card_mb - 400) * mb, card_mb * mb}, true, options_);
    return plan_protocol(protocol, {&workload, "", Precision::fp32, workload.batch}, options_, budget);
  };
  const Plan cnn = planned_on(benchmark_cnn_protocol, 4037).plan;
  EXPECT_EQ(cnn.config.schedule.images, 240'940);
  EXPECT_EQ(cnn.note, std::nullopt);
  EXPECT_EQ(planned_on(gpu_insights_ver1_protocol, 8116).subject.batch, 256);
  EXPECT_EQ(planned_on(gpu_insights_ver1_protocol, 4037).subject.batch, 64);
  EXPECT_THROW(planned_on(gpu_insights_ver1_protocol, 1200), OutOfMemory);
}

TEST_F(Sizes, AHostThatSharesItsMemoryKeepsAQuarterOfIt) {
  const auto usable_mb = [&](bool integrated, CardMemory card, CardMemory host) {
    return budget_for({.card = Card{.integrated = integrated}}, options_, card, host).usable / mb;
  };
  const CardMemory gb10{115'000 * mb, 120'000 * mb};
  EXPECT_EQ(usable_mb(true, gb10, gb10), 85'000);
  EXPECT_EQ(usable_mb(false, gb10, {1000 * mb, 8000 * mb}), 115'000 - 1024);
  const CardMemory jetson{2900 * mb, 3900 * mb};
  EXPECT_EQ(usable_mb(true, jetson, jetson), 2900 - 1536);
  EXPECT_EQ(usable_mb(true, jetson, {1000 * mb, 3900 * mb}), 0);
  // CUDA does not count the host's file cache as free.
  EXPECT_EQ(usable_mb(true, {20'000 * mb, 120'000 * mb}, gb10), 20'000 - 1024);
}

}  // namespace
}  // namespace cnnbench
