#include "measure/cases.h"

#include <gmock/gmock.h>

#include "network/graph/builder.h"
#include "support/module.h"
#include "tests/measure/described_factory.h"

namespace cnnbench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Cases : public testing::Test, Progress {
 protected:
  Cases() {
    fused_.only_cnn = true;
    machine_.build = {.cuda = 12090, .cudnn = "9.10.2", .machine_code = {52, 86}};
    machine_.load = [this](const std::string& name) -> const EngineFactory& {
      if (!missing_.empty() && name.ends_with(missing_))
        throw ModuleError("libcudnn.so.9: cannot open shared object file", true);
      return name == "cpu" ? load_engine(name) : name == "fused" ? fused_ : cudnn_;
    };
  }

  void add_card(const std::string& name, int compute_capability) {
    const auto index = static_cast<int>(machine_.survey.cards.size());
    machine_.survey.cards.push_back({.index = index,
                                     .name = name,
                                     .uuid = "GPU-ab" + std::to_string(index),
                                     .compute_capability = compute_capability});
    machine_.survey.driver_cuda = 12090;
  }

  CaseList choose() { return choose_cases(options_, machine_, *this); }

  std::vector<std::string> chosen() {
    std::vector<std::string> names;
    for (const Case& subject : choose().cases) names.push_back(subject.describe());
    return names;
  }

  std::string error() {
    try {
      choose();
    } catch (const Error& failure) {
      return failure.what();
    }
    return "";
  }

  void note(const std::string& text) override { notes_ += text; }

  RunOptions options_;
  Machine machine_;
  DescribedFactory cudnn_;
  DescribedFactory fused_;
  std::string missing_;
  std::string notes_;
};

TEST_F(Cases, WithoutACardItFallsBackToTheCpuAndSaysSo) {
  EXPECT_THAT(chosen(), ElementsAre("cnn on cpu, fp32, batch 2048"));
  EXPECT_THAT(notes_, HasSubstr("No NVIDIA card or driver"));
}

TEST_F(Cases, WhereAGpuWasExpectedItNeverFallsBack) {
  const Machine bare = machine_;
  const std::vector<std::function<void()>> signs{
      [&] { options_.engines = {"fused"}; },
      [&] {
        options_.engines = {"cpu", "cudnn"};
      },
      [&] { options_.gpus = {"0"}; },
      [&] { machine_.in_slurm_job = true; },
      [&] { machine_.survey.machine.visible_devices = ""; },
      [&] {
        machine_.survey.machine.nvidia_devices = {{"0000:03:00.0", "10de:17fd", "nouveau"}};
      },
      [&] { machine_.survey.machine.kernel_module = "470.1"; },
      [&] { machine_.survey.machine.device_files = {"/dev/nvidiactl"}; },
      [&] {
        machine_.survey.cuda = {"/usr/lib/libcuda.so.1", 100, "no device"};
      }};
  for (const auto& sign : signs) {
    machine_ = bare;
    options_ = {};
    sign();
    EXPECT_NE(error(), "") << &sign - signs.data();
    options_ = {.engines = {"cpu"}};
    EXPECT_EQ(error(), "");
  }
}

TEST_F(Cases, TheDefaultIsCnnOnBothEnginesOfTheFirstCard) {
  add_card("RTX 3090", 86);
  add_card("Tesla M40", 52);
  EXPECT_THAT(chosen(), ElementsAre("cnn on cudnn, fp32, batch 2048", "cnn on fused, fp32, batch 2048"));
  EXPECT_THAT(notes_, HasSubstr("leaving out 1 (Tesla M40)"));
}

TEST_F(Cases, Int8TakesTheEngineThatHasItAndIsRefusedByNameElsewhere) {
  add_card("RTX 3090", 86);
  add_card("Tesla M40", 52);
  fused_.on_each_card.push_back(Precision::int8);
  const RunOptions int8{.workloads = {&find_workload("unet-infer")}, .precisions = {Precision::int8}};
  options_ = int8;
  options_.precisions.push_back(Precision::fp32);
  EXPECT_THAT(chosen(),
              ElementsAre("unet-infer on fused, int8, batch 8", "unet-infer on cudnn, fp32, batch 8"));
  options_ = int8;
  options_.engines = {"cudnn"};
  EXPECT_EQ(error(), "The cudnn engine has no int8. Use --engine fused.");
  options_ = {.precisions = {Precision::int8}};
  EXPECT_THAT(error(), HasSubstr("int8 is for inference only"));

  options_ = {.suite = true};
  const std::vector<Case> suite = choose().cases;
  EXPECT_EQ(std::ranges::count(suite, Precision::int8, &Case::precision), inference_workloads().size());

  fused_.on_each_card.pop_back();
  options_ = int8;
  options_.gpus = {"1"};
  EXPECT_THAT(error(), HasSubstr("The Tesla M40 has no int8"));
}

TEST_F(Cases, AQuantisedFileRunsInInt8UnlessAnotherPrecisionIsNamed) {
  add_card("RTX 3090", 86);
  fused_.on_each_card.push_back(Precision::int8);
  NetworkBuilder net({3, 4, 4});
  const Workload file =
      for_inference({"file", net.finish({net.node({}, ops::Quantize{}, {network_input})}), 32});
  options_.workloads = {&file};
  EXPECT_THAT(chosen(), ElementsAre("file-infer on fused, int8, batch 32"));
  options_.engines = {"cudnn"};
  EXPECT_THAT(error(), HasSubstr("--precision fp32 runs it in floating point"));
  options_.precisions = {Precision::fp32};
  EXPECT_THAT(chosen(), ElementsAre("file-infer on cudnn, fp32, batch 32"));
}

TEST_F(Cases, CardsAreNamedByIndexOrUuid) {
  add_card("RTX 3090", 86);
  add_card("Tesla M40", 52);
  options_ = {.engines = {"fused"}, .gpus = {"gpu-ab1", "1", "0"}};
  ASSERT_EQ(choose().cases.size(), 2);
  EXPECT_EQ(choose().cases.front().card->name, "Tesla M40");
  options_.gpus = {"gpu-ab"};
  EXPECT_THAT(error(), HasSubstr("could mean"));
  options_.gpus = {"2"};
  EXPECT_THAT(error(), HasSubstr("0 (RTX 3090), 1 (Tesla M40)"));
}

TEST_F(Cases, OneUnusableCardDoesNotStopItsSiblings) {
  add_card("Tesla K40c", 35);
  add_card("RTX 3090", 86);
  EXPECT_THAT(error(), HasSubstr("Tesla K40c"));
  options_.gpus = {"all"};
  EXPECT_EQ(choose().cases.size(), 2);
  EXPECT_THAT(choose().unusable_cards, ElementsAre(HasSubstr("GPU 0")));
}

TEST_F(Cases, AMissingCudnnIsANoteUnlessItIsNeeded) {
  add_card("RTX 3090", 86);
  missing_ = "cudnn";
  EXPECT_THAT(chosen(), ElementsAre("cnn on fused, fp32, batch 2048"));
  EXPECT_THAT(notes_, HasSubstr("libcudnn.so.9"));
  options_ = {.engines = {"cudnn"}};
  EXPECT_THAT(error(), HasSubstr("libcudnn.so.9"));
  options_ = {.workloads = {&find_workload("resnet50")}};
  EXPECT_THAT(error(), HasSubstr("libcudnn.so.9"));
}

TEST_F(Cases, APrecisionThatTheCardLacksNamesThoseThatItHas) {
  add_card("Tesla M40", 52);
  cudnn_.on_each_card = fused_.on_each_card = {Precision::fp32, Precision::fp16};
  options_.precisions = {Precision::fp32, Precision::bf16};
  EXPECT_THAT(error(), HasSubstr("no bf16 on the Tesla M40. It has fp32, fp16."));
}

TEST_F(Cases, TheSuiteHasAllThatTheCardSupportsAndASmallResNetBatch) {
  add_card("RTX 3090", 86);
  options_.suite = true;
  EXPECT_EQ(chosen().size(), 4 * 2 * (2 * all_workloads().size() + 1));
  cudnn_.on_each_card = fused_.on_each_card = {Precision::fp32};
  EXPECT_THAT(chosen(), testing::IsSupersetOf(
                            {"cnn on cudnn, fp32, batch 2048", "cnn on fused, fp32, batch 2048",
                             "resnet50 on cudnn, fp32, batch 256", "resnet50 on cudnn, fp32, batch 64",
                             "unet on cudnn, fp32, batch 8", "unet-infer on cudnn, fp32, batch 8",
                             "unet-infer on fused, fp32, batch 8"}));
  options_.task = Task::infer;
  EXPECT_THAT(chosen(), testing::AllOf(testing::SizeIs(2 * all_workloads().size()),
                                       testing::Each(HasSubstr("-infer"))));
}

TEST_F(Cases, EachBatchOfAnInferenceIsARun) {
  add_card("RTX 3090", 86);
  options_ = {.task = Task::infer, .batches = {1, 64}};
  EXPECT_THAT(chosen(),
              ElementsAre("cnn-infer on cudnn, fp32, batch 1", "cnn-infer on cudnn, fp32, batch 64"));
  options_.engines = {"benchmark_cnn"};
  EXPECT_THAT(error(), HasSubstr("The benchmark_cnn engine does not run cnn-infer"));
}

TEST_F(Cases, FusedRunsOtherNetworksOnlyWhenAsked) {
  add_card("RTX 3090", 86);
  options_.workloads = {&find_workload("cnn"), &find_workload("resnet50")};
  EXPECT_THAT(chosen(), ElementsAre("cnn on cudnn, fp32, batch 2048", "cnn on fused, fp32, batch 2048",
                                    "resnet50 on cudnn, fp32, batch 256"));
  options_.engines = {"fused"};
  EXPECT_THAT(chosen(), ElementsAre("cnn on fused, fp32, batch 2048", "resnet50 on fused, fp32, batch 256"));
  options_ = {.task = Task::infer, .engines = {"fused"}};
  EXPECT_THAT(chosen(), ElementsAre("cnn-infer on fused, fp32, batch 2048"));
}

TEST_F(Cases, WithoutCudnnFusedStillTrainsCnn) {
  add_card("RTX 3090", 86);
  missing_ = "cudnn";
  fused_.load_cudnn = [&] { machine_.load("cudnn"); };
  options_.engines = {"fused"};
  EXPECT_THAT(chosen(), ElementsAre("cnn on fused, fp32, batch 2048"));
  EXPECT_EQ(notes_, "");
  options_.suite = true;
  EXPECT_THAT(chosen(),
              testing::AllOf(testing::SizeIs(4), testing::Each(testing::StartsWith("cnn on fused"))));
  EXPECT_THAT(notes_, HasSubstr("fused engine cannot run every workload"));
  options_.workloads = {&find_workload("unet")};
  EXPECT_THAT(error(), HasSubstr("libcudnn.so.9"));
}

TEST_F(Cases, EachProtocolRunsItsOwnWorkloadOnAnyBuild) {
  add_card("Tesla K80", 37);
  options_.engines = engines_called("pytorch");
  EXPECT_THAT(chosen(), ElementsAre("cnn on benchmark_cnn, fp32, batch 2048",
                                    "resnet50 on gpu-insights-ver1, fp32, batch 256"));
  options_.precisions = {Precision::fp16};
  EXPECT_THAT(error(), HasSubstr("no fp16 on the Tesla K80"));
}

TEST_F(Cases, ProtocolsRunBesideOurOwnEngines) {
  add_card("RTX 3090", 86);
  options_ = {.engines = {"cudnn", "benchmark_cnn", "gpu-insights-ver1"}, .precisions = {Precision::fp16}};
  EXPECT_THAT(chosen(), ElementsAre("cnn on cudnn, fp16, batch 2048",
                                    "resnet50 on gpu-insights-ver1, fp16, batch 256"));
  EXPECT_THAT(notes_, HasSubstr("The benchmark_cnn engine has no fp16"));
  options_ = {.engines = engines_called("pytorch"), .suite = true};
  EXPECT_EQ(chosen().size(), 7);
}

TEST_F(Cases, TimmInfersInFp16WhateverTheOtherEnginesDoByDefault) {
  add_card("RTX 3090", 86);
  options_ = {.engines = {"timm", "cudnn"}};
  EXPECT_THAT(chosen(), ElementsAre("cnn on cudnn, fp32, batch 2048",
                                    "resnet50-imagenet-infer on timm, fp16, batch 1024",
                                    "mobilenet-v2-infer on timm, fp16, batch 1024",
                                    "efficientnet-b0-infer on timm, fp16, batch 1024",
                                    "convnext-tiny-infer on timm, fp16, batch 1024"));
  options_ = {.task = Task::train, .engines = engines_called("pytorch")};
  EXPECT_EQ(chosen().size(), 2);
  options_ = {.engines = {"timm"}, .precisions = {Precision::fp32}};
  EXPECT_THAT(error(), HasSubstr("no fp32 on the RTX 3090. It has fp16."));
  options_ = {.workloads = {&find_workload("mobilenet-v2")}, .engines = {"timm"}};
  EXPECT_THAT(error(), HasSubstr("Use --task infer"));
}

TEST_F(Cases, ASoakAndADumpTakeOneEngine) {
  add_card("RTX 3090", 86);
  options_ = {.soak_minutes = 1};
  EXPECT_THAT(chosen(), ElementsAre("cnn on fused, fp32, batch 2048"));
  options_ = {.dump = "folder"};
  EXPECT_THROW(choose(), UsageError);
}

}  // namespace
}  // namespace cnnbench
