#include "network/workload/workload.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "network/workload/schedule.h"
#include "record/workload_facts.h"
#include "support/error.h"

namespace cnnbench {
namespace {

const Variable& parameter_named(const Network& network, const std::string& name) {
  const auto found = std::find_if(network.parameters.begin(), network.parameters.end(),
                                  [&](const Variable& parameter) { return parameter.name == name; });
  if (found == network.parameters.end()) throw std::out_of_range(name);
  return *found;
}

TEST(Workloads, HaveThePublishedSizes) {
  EXPECT_EQ(find_workload("cnn").network.parameter_values(), 62'006);
  EXPECT_EQ(find_workload("resnet50").network.parameter_values(), 23'520'842);
  EXPECT_EQ(find_workload("resnet50-imagenet").network.parameter_values(), 25'557'032);
  EXPECT_EQ(find_workload("cnn").network.training_multiply_adds(), 1'602'360);
  EXPECT_EQ(find_workload("resnet50").network.bytes_per_image(), 12'296);
  EXPECT_EQ(find_workload("resnet50-imagenet").network.bytes_per_image(), 602'120);
  EXPECT_EQ(find_workload("resnet50").network.training_multiply_adds(), 3'891'720'192);
  EXPECT_EQ(find_workload("resnet50-imagenet").network.training_multiply_adds(), 12'149'538'816);
  EXPECT_EQ(find_workload("mobilenet-v2").network.parameter_values(), 3'504'872);
  EXPECT_EQ(find_workload("efficientnet-b0").network.parameter_values(), 5'288'548);
  EXPECT_EQ(find_workload("convnext-tiny").network.parameter_values(), 28'589'128);
  EXPECT_EQ(find_workload("unet").network.parameter_values(), 7'763'272);
  EXPECT_EQ(find_workload("unet").network.bytes_per_image(), 1'310'720);
}

TEST(Workloads, UseTorchvisionsNamesShapesAndInitialValues) {
  struct Case {
    const char* workload;
    const char* parameter;
    std::vector<std::int64_t> dimensions;
    Initializer start;
  };
  const auto he = [](double fan_out) { return Initializer::normal(std::sqrt(2 / fan_out)); };
  const std::vector<Case> cases{
      {"resnet50-imagenet", "layer2.0.downsample.0.weight", {512, 256, 1, 1}, he(512)},
      {"resnet50-imagenet", "layer4.2.bn2.weight", {512}, Initializer::constant(1)},
      {"resnet50-imagenet", "layer4.2.bn3.weight", {2048}, Initializer::constant(0.1)},
      {"mobilenet-v2", "features.1.conv.0.0.weight", {32, 1, 3, 3}, he(32 * 9)},
      {"mobilenet-v2", "features.2.conv.3.weight", {24}, Initializer::constant(1)},
      {"mobilenet-v2", "features.3.conv.3.weight", {24}, Initializer::constant(0.1)},
      {"mobilenet-v2", "classifier.1.weight", {1000, 1280}, Initializer::normal(0.01)},
      {"efficientnet-b0", "features.3.0.block.2.fc1.weight", {6, 144, 1, 1}, he(6)},
      {"efficientnet-b0", "features.3.1.block.2.fc2.bias", {240}, Initializer::constant(0)},
      {"efficientnet-b0", "features.3.1.block.3.1.weight", {40}, Initializer::constant(0.1)},
      {"convnext-tiny", "features.5.8.block.3.weight", {1536, 384}, Initializer::normal(0.02)},
      {"convnext-tiny", "features.5.8.layer_scale", {384, 1, 1}, Initializer::constant(0.1)},
      {"unet", "upsample.0.weight", {512, 256, 2, 2}, Initializer::uniform(1 / 32.0)},
      {"unet", "up.3.conv1.weight", {32, 64, 3, 3}, Initializer::uniform(1 / 24.0)}};
  for (const auto& [workload, name, dimensions, start] : cases) {
    const Variable& parameter = parameter_named(find_workload(workload).network, name);
    EXPECT_EQ(parameter.dimensions, dimensions) << name;
    EXPECT_EQ(parameter.initializer.distribution, start.distribution) << name;
    EXPECT_DOUBLE_EQ(parameter.initializer.scale, start.scale) << name;
  }
}

TEST(Workloads, AgreeWithWhatReadersOfRecordsKnowOfThem) {
  for (const Workload& workload : all_workloads()) {
    const WorkloadFacts facts = find_workload_facts(workload.name).value();
    double multiply_adds = 0;
    for (const Node& node : workload.network.nodes) multiply_adds += static_cast<double>(node.multiply_adds);
    EXPECT_NEAR(facts.forward_multiply_adds.value() / multiply_adds, 1, 0.005) << workload.name;
    EXPECT_EQ(facts.score_per_image_per_second, workload.score_per_image_per_second) << workload.name;
  }
}

TEST(Workloads, SizesRoundDownToHundredsOfImages) {
  const Workload& cnn = find_workload("cnn");
  EXPECT_EQ(images_in_megabytes(cnn, 8000), 682'200);
  EXPECT_EQ(images_in_megabytes(cnn, 8192), 698'500);
  EXPECT_EQ(images_in_megabytes(cnn, 6000), 511'600);
  const Workload& resnet50 = find_workload("resnet50");
  EXPECT_EQ(images_in_megabytes(resnet50, 512), resnet50.default_images);
}

TEST(Workloads, AnUnknownNameListsTheKnownOnes) {
  EXPECT_THAT(
      [] { find_workload("vgg"); },
      testing::ThrowsMessage<UsageError>(testing::ContainsRegex("mobilenet-v2 +3x224x224 +3.50 M +memory")));
}

TEST(Schedules, DealEveryImageToExactlyOneRank) {
  for (int ranks = 1; ranks <= 3; ++ranks) {
    for (int images = 1; images <= 25; ++images) {
      std::vector<std::int64_t> dealt;
      for (int rank = 0; rank < ranks; ++rank) {
        const Schedule schedule{images, 4, rank, ranks};
        std::int64_t trained = 0;
        for (std::int64_t step = 0; step < schedule.steps_per_epoch(); ++step)
          trained += schedule.local_batch(step);
        EXPECT_EQ(trained, schedule.local_images());
        for (std::int64_t image = 0; image < trained; ++image) dealt.push_back(schedule.global_image(image));
      }
      std::vector<std::int64_t> all(images);
      std::iota(all.begin(), all.end(), 0);
      EXPECT_THAT(dealt, testing::UnorderedElementsAreArray(all));
    }
  }
}

}  // namespace
}  // namespace cnnbench
