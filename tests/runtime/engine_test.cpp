// The cudnn engine in the emulator.
#include <gmock/gmock.h>

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <set>

#include "engine/runtime/summary.h"
#include "tests/emulator/emulator.h"
#include "tests/faults/matchers.h"
#include "tests/faults/planted_faults.h"
#include "tests/faults/random_network.h"
#include "tests/faults/small_networks.h"
#include "tests/runtime/emulated.h"
#include "tests/runtime/networks.h"

namespace cnnbench::runtime {
namespace {

using testing::Contains;
using testing::Each;
using testing::HasSubstr;

class EachPrecision : public testing::TestWithParam<Precision> {};

INSTANTIATE_TEST_SUITE_P(EmulatedEngine, EachPrecision, testing::ValuesIn(floating_precisions),
                         [](const auto& test) { return std::string(precision_name(test.param)); });

TEST_P(EachPrecision, CnnPassesTheCheckWithOrWithoutSpaceToDepth) {
  const Workload& cnn = find_workload("cnn");
  for (const bool in_cells : {true, false}) {
    const Emulated run(config_for(cnn, GetParam(), {4, 3}), in_cells);
    EXPECT_THAT(run.check(), Passes());
  }
}

TEST_P(EachPrecision, ResnetPassesTheCheck) {
  const Workload resnet = bottleneck_resnet();
  EXPECT_THAT(Emulated(config_for(resnet, GetParam(), {8, 5})).check(), Passes());
}

TEST_P(EachPrecision, TheSmallNetworksPassTheCheck) {
  for (const Workload* workload : small_workloads()) {
    EXPECT_THAT(Emulated(config_for(*workload, GetParam(), {7, 4})).check(), Passes()) << workload->name;
  }
}

TEST_P(EachPrecision, InferencePassesTheCheck) {
  for (const Workload* trained : small_workloads()) {
    const Workload workload = for_inference(*trained);
    EXPECT_THAT(Emulated(config_for(workload, GetParam(), {7, 4})).check(), Passes()) << workload.name;
  }
}

// As in timm's untrained models. In fp16 the scale leaves the filters with a few bits each.
TEST_P(EachPrecision, ATinyLayerScalePassesTheCheck) {
  NetworkBuilder net({600, 4, 4});
  const ValueId x = net.convolution("project", network_input, {16}, Initializer::normal(0.04));
  const Workload workload =
      for_inference({.name = "scaled", .network = net.finish({net.scale("gamma", x, 1e-5)})});
  EXPECT_THAT(Emulated(config_for(workload, GetParam(), {4, 3})).check(), Passes());
}

// In fp16 such a scale leaves its branch's gradients subnormal. Each kind of sum is taken of them.
TEST_P(EachPrecision, ATinyLayerScalePassesTheCheckInTraining) {
  for (const double gamma : {1e-4, 1e-5, 1e-6}) {
    NetworkBuilder net({3, 8, 8});
    const ValueId stem = net.convolution("stem", network_input, {64});
    const ValueId gate = net.activation(net.convolution("gate", stem, {1}), ops::Function::sigmoid);
    ValueId x = net.multiply(net.batch_norm("batch", net.convolution("first", stem, {64})), gate);
    x = net.activation(net.bias(net.convolution("second", x, {64})), ops::Function::gelu);
    x = net.scale("inner", net.layer_norm("layer", x), 0.5);
    x = net.add(net.scale("gamma", net.bias(net.convolution("third", x, {64})), gamma), stem);
    const Workload workload{.name = "scaled",
                            .network = net.finish({net.linear("fc", net.global_average_pool(x), 10)})};
    const Emulated run(config_for(workload, GetParam(), {5, 3}));
    EXPECT_THAT(run.check(), Passes()) << gamma;
    // Gradients that keep a few bits are still held to them.
    if (gamma < 1e-4) continue;
    const auto spoil = [](std::vector<float>& gradients) {
      for (float& gradient : gradients) gradient *= 1.5F;
    };
    FaultyEngine faulty(*run.engine, {.gradients = spoil});
    const CheckResult result = check_engine(faulty, run.config, run.start);
    for (const char* name : {"third.bias", "second.bias", "layer.bias", "batch.weight"})
      EXPECT_THAT(result, FailsAt(name, "gradient"));
  }
}

TEST_P(EachPrecision, Relu6IsTheLibrarysReluAndThenACap) {
  NetworkBuilder net({3, 6, 6});
  // With a norm weight of 9, a quarter of the values are over the ceiling.
  const ValueId x = models::convolution_norm(net, "wide", network_input, {16}, 9);
  const Workload workload =
      for_inference({.name = "capped",
                     .network = net.finish({net.linear("fc", net.activation(x, ops::Function::relu6), 10)})});
  const Emulated run(config_for(workload, GetParam(), {4, 4}));
  EXPECT_THAT(run.engine->profile(), Contains(testing::Field(&KernelProfile::kernel, HasSubstr("then cap"))));
  EXPECT_THAT(run.check(), Passes());
}

TEST_P(EachPrecision, TheOperatorsOfFilesPassTheCheckInBothTasks) {
  for (const Workload& workload : {small_imported_network(), for_inference(small_imported_network())}) {
    EXPECT_THAT(Emulated(config_for(workload, GetParam(), {5, 3})).check(), Passes()) << workload.name;
  }
}

TEST_P(EachPrecision, AttentionPassesTheCheckAndCopiesNoAlignedHeads) {
  for (const Workload& workload : attention_networks()) {
    const Emulated run(config_for(workload, GetParam(), {1, 1}));
    EXPECT_THAT(run.check(), Passes()) << workload.name;
    if (workload.network[2].shape.channels % 8 != 0) continue;
    std::vector<KernelProfile> kernels = run.engine->profile();
    kernels.pop_back();  // which stores the outputs
    for (const KernelProfile& kernel : kernels)
      EXPECT_THAT(kernel.kernel, testing::Not(testing::AnyOf("elementwise", "activate", "strided_copy")))
          << workload.name << ": " << kernel.nodes.front();
  }
}

// A block of the gradient's kernel takes many short rows, a few long ones, or a part of one.
TEST_P(EachPrecision, LayerNormsOfAnyWidthTrain) {
  for (const int channels : {3, 90, 600, 2100}) {
    NetworkBuilder net({2, 5, 3});
    const ValueId x =
        net.node("norm", ops::LayerNorm{}, {net.bias(net.convolution("stem", network_input, {channels}))});
    const Workload workload{.name = "norm", .network = net.finish({net.linear("fc", x, 4)})};
    EXPECT_THAT(Emulated(config_for(workload, GetParam(), {3, 3})).check(), Passes()) << channels;
  }
}

TEST_P(EachPrecision, OverlappingPoolsPassTheCheck) {
  NetworkBuilder net({3, 14, 9});
  const ValueId x = net.convolution("stem", network_input, {12});
  std::vector<ValueId> pooled;
  for (const Window& window :
       {models::padded(3), models::padded(13), models::padded(5, 2), Window::square(2)})
    pooled.push_back(net.max_pool(x, window));
  const Workload workload = for_inference({.name = "pools", .network = net.finish(pooled)});
  EXPECT_THAT(Emulated(config_for(workload, GetParam(), {3, 2})).check(), Passes());
}

TEST_P(EachPrecision, TheOperatorsOfInferencePassTheCheckAndTheirFaultsFailIt) {
  const Emulated run(config_for(small_transformer(), GetParam(), {4, 4}));
  EXPECT_THAT(run.check(), Passes());
  const std::vector<PlantedFault> faults = planted_faults(*run.engine, run.config);
  FaultyEngine faulty(*run.engine, combined(faults));
  const CheckResult result = check_engine(faulty, run.config, run.start);
  for (const PlantedFault& planted : faults)
    EXPECT_THAT(result, FailsAt(planted.layer, planted.signal)) << planted.name;
}

// As in trained transformers, which have a few such channels.
TEST(EmulatedEngine, ALayerNormWithOneHugeChannelPassesTheCheck) {
  NetworkBuilder net({3, 4, 4});
  const ValueId huge = net.node("offset", ops::Activation{ops::Function::affine, 1, 3000},
                                {net.convolution("first", network_input, {1})});
  const ValueId x =
      net.layer_norm("norm", net.concat({huge, net.convolution("others", network_input, {8191})}));
  const Workload workload = for_inference({.name = "outlier", .network = net.finish({x})});
  EXPECT_THAT(Emulated(config_for(workload, Precision::fp32, {2, 2})).check(), Passes());
}

TEST(EmulatedEngine, NormsOfAnImageWithOneHugeCornerPassTheCheck) {
  constexpr int side = 160;
  ops::Resample::Axis stretched(side);
  for (int i = 0; i < side; ++i) stretched[i] = {{i, i == 0 ? 300.0F : 1.0F}};
  NetworkBuilder net({3, side, side});
  const ValueId x =
      net.node("corner", ops::Resample{stretched, stretched}, {net.convolution("first", network_input, {4})});
  NetworkBuilder other = net;
  const Workload groups =
      for_inference({.name = "groups", .network = net.finish({net.node("norm", ops::GroupNorm{4}, {x})})});
  const Workload batch{.name = "batch",
                       .network = other.finish({other.linear("fc", other.batch_norm("norm", x), 2)})};
  for (const Workload* workload : {&groups, &batch})
    EXPECT_THAT(Emulated(config_for(*workload, Precision::fp32, {1, 1})).check(), Passes()) << workload->name;
}

TEST(EmulatedEngine, AGroupNormFarFromZeroOverSeveralChunksPassesTheCheckInPatches) {
  NetworkBuilder net({3, 30, 41});
  ValueId x = net.convolution("wide", network_input, {70});
  x = net.node("norm", ops::GroupNorm{7},
               {net.node("offset", ops::Activation{ops::Function::affine, 1, 1000}, {x})});
  const Workload workload = for_inference({.name = "far", .network = net.finish({x})});
  const Emulated run(config_for(workload, Precision::fp32, {2, 2}));
  EXPECT_THAT(check_engine(*run.engine, run.config, run.start, {.effort = 1e-4}), Passes());
}

TEST(EmulatedEngine, InferenceWritesEveryImagesOutputsAndLeavesTheState) {
  const Workload workload = for_inference(small_unet());
  const Emulated run(config_for(workload, Precision::fp32, {5, 2}));
  const Emulated at_once(config_for(workload, Precision::fp32, {5, 5}));
  const auto outputs_of = [&](const Emulated& its_run) {
    std::vector<float> outputs(5 * workload.network[workload.network.logits()].shape.values());
    its_run.engine->read_outputs(0, outputs);
    return outputs;
  };
  EXPECT_THAT(outputs_of(run), Each(testing::IsNan()));
  EXPECT_EQ(run.trained().parameters, run.start.parameters);
  EXPECT_EQ(at_once.trained().statistics, run.start.statistics);
  EXPECT_EQ(outputs_of(run), outputs_of(at_once));
  EXPECT_THAT(run.engine->log().losses, testing::ElementsAre(0, 0, 0));
}

TEST(EmulatedEngine, AFaultInAStepThatFollowsAnotherFailsTheCheck) {
  const Workload workload = for_inference(small_resnet());
  const Emulated run(config_for(workload, Precision::fp32, {9, 2}));
  EXPECT_THAT(run.check(), Passes());
  std::int64_t previous = -2;
  FaultyEngine faulty(*run.engine, {.before_step = [&](Engine&, std::int64_t step) {
    return std::exchange(previous, step) != 2;
  }});
  EXPECT_THAT(check_engine(faulty, run.config, run.start), FailsAt("step", "outputs when replayed"));
}

TEST(EmulatedEngine, AConstantPartOfTheOutputIsWrittenForEveryImage) {
  NetworkBuilder net({3, 4, 4});
  const ValueId anchors = net.node("anchors", ops::Constant{{8, 4, 4}}, {});
  const Workload workload = for_inference(
      {.name = "anchors",
       .network = net.finish({net.concat({net.convolution("head", network_input, {8}), anchors})})});
  EXPECT_THAT(Emulated(config_for(workload, Precision::fp32, {5, 2})).check(), Passes());
}

TEST(EmulatedEngine, EveryOutputIsThereToCopyWhenAStepEnds) {
  // Later layers could take the memory of the early output, and the joined one lies in the concat's.
  const auto with_outputs = [](const std::vector<int>& chosen) {
    NetworkBuilder net({3, 4, 4});
    const ValueId early = net.convolution("early", network_input, {8});
    const ValueId joined = net.convolution("joined", net.relu(early), {8});
    ValueId x = net.concat({joined, net.convolution("beside", joined, {8})});
    for (const char* name : {"third", "fourth", "last"}) x = net.convolution(name, x, {16});
    std::vector<ValueId> outputs;
    for (const int index : chosen) outputs.push_back(std::array{x, early, joined}.at(index));
    return for_inference({.name = "outputs", .network = net.finish(outputs)});
  };
  const Workload workload = with_outputs({0, 1, 2});
  const Emulated run(config_for(workload, Precision::fp32, {4, 2}));
  EXPECT_THAT(run.check(), Passes());
  ASSERT_TRUE(run.engine->infer_from_host());
  const std::vector<std::span<const std::byte>> ranges = run.engine->first_batch_outputs();
  ASSERT_EQ(ranges.size(), 3);
  for (const int index : {0, 1, 2}) {
    const Workload reordered = with_outputs({index, (index + 1) % 3, (index + 2) % 3});
    const Emulated other(config_for(reordered, Precision::fp32, {4, 2}));
    std::vector<float> expected(2 * reordered.network[reordered.network.logits()].shape.values());
    other.engine->train(0, 1);
    other.engine->read_outputs(0, expected);
    std::vector<float> held(ranges[index].size() / sizeof(float));
    std::memcpy(held.data(), ranges[index].data(), ranges[index].size());
    // The card keeps channels innermost.
    std::ranges::sort(expected);
    std::ranges::sort(held);
    EXPECT_THAT(held, testing::Pointwise(testing::FloatNear(1e-5F), expected)) << index;
  }
}

TEST_P(EachPrecision, AFaultInEachOperatorFailsTheCheck) {
  for (const Workload* workload : small_workloads()) {
    const Emulated run(config_for(*workload, GetParam(), {4, 4}));
    const std::vector<PlantedFault> faults = planted_faults(*run.engine, run.config);
    FaultyEngine faulty(*run.engine, combined(faults));
    const CheckResult result = check_engine(faulty, run.config, run.start);
    for (const PlantedFault& planted : faults) {
      EXPECT_THAT(result, FailsAt(planted.layer, planted.signal)) << workload->name << ": " << planted.name;
    }
  }
}

TEST_P(EachPrecision, AWrongConvolutionFailsTheCheck) {
  const Workload resnet = bottleneck_resnet();
  const Emulated run(config_for(resnet, GetParam(), {3, 3}));
  for (const Pass pass : {Pass::forward, Pass::data_gradient, Pass::weight_gradient}) {
    run.library->tamper = [&](const Convolution& shape, const Operands& operands) {
      if (shape.pass != pass || shape.window != Window::square(3, 2, 1)) return;
      const std::array written{operands.output, operands.input, operands.weights};
      std::memset(written.at(static_cast<std::size_t>(pass)), 0, 512);
    };
    const CheckResult result = run.check();
    ASSERT_FALSE(result.passed());
    EXPECT_THAT(result.failures().front().layer, HasSubstr("block2"));
  }
}

// CNNBENCH_RANDOM_NETWORKS asks for more of them, after a change to the compiler.
TEST(EmulatedEngine, RandomNetworksPassTheCheck) {
  const char* asked = std::getenv("CNNBENCH_RANDOM_NETWORKS");
  for (int seed = 0; seed < (asked != nullptr ? std::stoi(asked) : 40); ++seed) {
    const Workload workload = random_network(seed, seed % 8 < 4 ? Operators::built_in : Operators::all);
    EngineConfig config = config_for(workload, floating_precisions.at(seed % 4), {4, 4});
    if (seed % 3 == 0) config.memory_limit = least_memory(config);
    EXPECT_THAT(Emulated(config).check(), Passes()) << workload.name;
    const Workload inference =
        seed % 16 < 10 ? for_inference(workload) : random_network(seed, Operators::inference);
    EXPECT_THAT(Emulated(config_for(inference, config.precision, {3, 3})).check(), Passes())
        << inference.name;
  }
}

// This network overflows more often than its run has steps.
TEST(EmulatedEngine, TheLogHasRoomForTheStepsThatTheCheckRepeats) {
  const Workload workload = random_network(1302, Operators::all);
  EXPECT_THAT(Emulated(config_for(workload, Precision::fp16, {4, 4})).check(), Passes());
}

TEST(EmulatedEngine, RareFusionsPassTheCheck) {
  const Workload workload = rare_fusions();
  for (const Precision precision : {Precision::fp32, Precision::bf16}) {
    EngineConfig config = config_for(workload, precision, {2, 2});
    if (precision == Precision::bf16) config.memory_limit = least_memory(config);
    EXPECT_THAT(Emulated(config).check(), Passes());
  }
}

TEST(EmulatedEngine, ADenseBlockOfRaggedPartsPassesTheCheck) {
  NetworkBuilder net({3, 4, 4});
  std::vector<ValueId> features{net.convolution("stem", network_input, {4})};
  for (int layer = 0; layer < 4; ++layer) {
    features.push_back(net.convolution("layer" + std::to_string(layer), net.concat(features), {4 + layer}));
  }
  const Workload workload{.name = "dense",
                          .network = net.finish({net.linear("fc", net.concat(features), 4)})};
  EXPECT_THAT(Emulated(config_for(workload, Precision::fp32, {2, 2})).check(), Passes());
}

TEST(EmulatedEngine, TheProfileNamesEachLaunchsLayersAndCountsEveryMultiplyAdd) {
  const Workload workload = for_inference(small_resnet());
  const Emulated run(config_for(workload, Precision::fp16, {3, 3}));
  double flops = 0;
  std::set<std::string> named;
  for (const KernelProfile& launch : run.engine->profile()) {
    EXPECT_GT(launch.bytes, 0) << launch.kernel;
    flops += launch.flops;
    named.insert(launch.nodes.begin(), launch.nodes.end());
  }
  for (const Node& node : workload.network.nodes) {
    flops -= 2.0 * 3 * static_cast<double>(node.multiply_adds);
    EXPECT_THAT(named, Contains(node.name));
  }
  EXPECT_EQ(flops, 0);
}

// Two kernels on the side start after the first, beside the second, and the last waits for them.
TEST(Profile, TakesOffTheTimeInWhichBranchesRunSideBySide) {
  using compile::Stream;
  const std::vector<compile::Instruction> instructions{
      {}, {}, {.stream = Stream::side, .waits = {0}}, {.stream = Stream::side}, {.waits = {3}}};
  constexpr std::array seconds{1.0, 5.0, 2.0, 4.0, 1.0};
  EXPECT_THAT(overlapped_seconds(instructions, seconds, 9), testing::ElementsAre(0, 0, 2, 3, 0));
  EXPECT_THAT(overlapped_seconds(instructions, seconds, 2.5), testing::ElementsAre(0, 0, 1, 1.5, 0));
  EXPECT_THAT(overlapped_seconds(instructions, seconds, -1), testing::Each(0));
}

TEST(EmulatedEngine, AnOutputThatNoLossReadsIsNotTrained) {
  NetworkBuilder net({3, 4, 4});
  const ValueId features = net.relu(net.convolution("features", network_input, {8}));
  const ValueId aside = net.convolution("aside", features, {2});
  const Workload workload{.name = "two outputs",
                          .network = net.finish({net.linear("fc", features, 4), aside})};
  const Emulated run(config_for(workload, Precision::fp32, {2, 2}));
  const std::vector<float> trained = run.trained().parameters;
  for (const Variable& variable : workload.network.parameters) {
    EXPECT_EQ(trained[variable.offset] == run.start.parameters[variable.offset],
              variable.name == "aside.weight");
  }
}

TEST(EmulatedEngine, TheFasterLayoutIsChosen) {
  const Workload& cnn = find_workload("cnn");
  for (const bool in_cells : {true, false}) {
    const Emulated run(config_for(cnn, Precision::fp32, {2, 2}), in_cells);
    const compile::NetworkLayout& layout = run.engine->program().graph->layout;
    EXPECT_EQ(layout.space_to_depth(layout.convolutions()[0]).any(), in_cells);
    EXPECT_EQ(layout.space_to_depth(layout.convolutions()[1]).any(), in_cells);
  }
}

TEST(EmulatedEngine, EachShapeIsSearchedOnceAndKeptDeterministic) {
  const Workload resnet = bottleneck_resnet();
  EngineConfig config = config_for(resnet, Precision::bf16, {5, 3});
  config.deterministic = true;
  const Emulated run(config);
  std::map<Convolution, int> searches;
  for (const auto& [convolution, limits] : run.library->requests) {
    EXPECT_EQ(++searches[convolution], 1) << convolution.describe();
    EXPECT_TRUE(limits.deterministic);
  }
  EXPECT_EQ(run.trained().parameters, run.trained().parameters);
}

TEST(EmulatedEngine, TheLeastMemoryGivesTheSameWeightsAndSaysWhatItCost) {
  const Workload resnet = bottleneck_resnet();
  EngineConfig config = config_for(resnet, Precision::fp16, {8, 5});
  const Emulated roomy(config, /*in_cells=*/false);
  config.memory_limit = least_memory(config);
  const Emulated tight(config, /*in_cells=*/false);

  EXPECT_EQ(tight.trained().parameters, roomy.trained().parameters);
  EXPECT_TRUE(roomy.engine->report().notes.empty());
  EXPECT_THAT(tight.engine->report().notes, Contains(HasSubstr("recomputed")));
  EXPECT_LE(tight.engine->report().peak_bytes, *config.memory_limit);

  config.memory_limit = tight.engine->report().peak_bytes - 1;
  EXPECT_THROW(Emulated{config}, OutOfMemory);
}

TEST(EmulatedEngine, AnOverflowSkipsTheUpdateAndHalvesTheScale) {
  const Workload resnet = bottleneck_resnet();
  const Emulated run(config_for(resnet, Precision::fp16, {4, 4}));
  run.engine->train(0, 1);
  const std::vector<float> clean = run.engine->gradients();

  run.engine->reset(run.start);
  run.library->tamper = [](const Convolution& shape, const Operands& operands) {
    if (shape.pass == Pass::weight_gradient && shape.window.rows.stride == 2)
      *static_cast<float*>(operands.weights) = INFINITY;
  };
  run.engine->train(0, 1);
  EXPECT_EQ(run.engine->state().parameters, run.start.parameters);
  EXPECT_EQ(run.engine->report().skipped_updates, 1);

  run.library->tamper = nullptr;
  run.engine->train(0, 1);
  EXPECT_THAT(run.engine->gradients(), testing::Pointwise(testing::FloatNear(1e-3F), clean));
  EXPECT_NE(run.engine->state().parameters, run.start.parameters);
  EXPECT_EQ(run.engine->report().skipped_updates, 1);
  run.engine->reset(run.start);
  EXPECT_EQ(run.engine->report().skipped_updates, 0);
}

// Adds what `others` holds, and records what it was given.
struct RecordingExchange : GradientExchange {
  void sum(float* values, std::int64_t count, void* /*stream*/) override {
    emulator::enqueue([=, this] {
      std::vector<float>& own = buckets.emplace_back(values, values + count);
      if (others == nullptr) return;
      const std::vector<float>& other = others->buckets.at(buckets.size() - 1);
      ASSERT_EQ(other.size(), own.size());
      for (std::int64_t i = 0; i < count; ++i) values[i] += other[i];
    });
  }

  const RecordingExchange* others = nullptr;
  std::vector<std::vector<float>> buckets;
};

TEST(EmulatedEngine, RanksSumToTheWholeBatchsGradientEvenWhenOneIsEmpty) {
  const Workload& cnn = find_workload("cnn");
  const Emulated whole(config_for(cnn, Precision::fp32, {5, 4}));
  std::array<RecordingExchange, 2> exchanges;
  exchanges[1].others = exchanges.data();
  for (const int step : {0, 1}) {
    std::vector<float> summed;
    for (const int rank : {0, 1}) {
      EngineConfig config = config_for(cnn, Precision::fp32, {5, 2, rank, 2});
      config.exchange = &exchanges.at(rank);
      const Emulated run(config, /*in_cells=*/rank == 0);
      run.engine->train(step, 1);
      summed = run.engine->gradients();
    }
    whole.engine->reset(whole.start);
    whole.engine->train(step, 1);
    EXPECT_THAT(summed, testing::Pointwise(testing::FloatNear(1e-6F), whole.engine->gradients()));
  }
  EXPECT_GT(exchanges[1].buckets.size(), 4U);
  EXPECT_THAT(exchanges[1].buckets.back(), Each(0.0F));
}

TEST(EmulatedEngine, ARankWithNoImagesAtAllStillUpdates) {
  const Workload resnet = bottleneck_resnet();
  std::array<RecordingExchange, 2> exchanges;
  exchanges[1].others = exchanges.data();
  std::array<std::vector<float>, 2> trained;
  for (const int rank : {0, 1}) {
    EngineConfig config = config_for(resnet, Precision::bf16, {2, 2, rank, 2});
    config.exchange = &exchanges.at(rank);
    const Emulated run(config);
    trained.at(rank) = run.trained().parameters;
    EXPECT_NE(trained.at(rank), run.start.parameters);
    EXPECT_EQ(run.engine->log().losses.at(0) == 0, rank == 1);
  }
  EXPECT_EQ(trained[0], trained[1]);
}

TEST(CudnnSizing, EveryWorkloadsDefaultsInFp32FitAnEightGigabyteCard) {
  constexpr std::int64_t megabyte = 1 << 20;
  for (const Workload& workload : all_workloads()) {
    if (!workload.default_images) continue;
    const EngineConfig config =
        config_for(workload, Precision::fp32, {*workload.default_images, workload.batch});
    const std::int64_t for_libraries = 512 * megabyte;
    EXPECT_LE(least_memory(config) + for_libraries, 7168 * megabyte) << workload.name;
  }
}

// PyTorch 2.11's peaks with torch.compile at batch 256, from docs/performance.md.
TEST(CudnnSizing, TheFastestPlanLeavesRoomForWorkspacesBelowPytorchsPeak) {
  const auto megabytes = [](const char* workload, Precision precision) {
    const compile::NetworkLayout layout(find_workload(workload).network, precision);
    return (Model::bytes(layout) +
            untimed_program(layout, 256, {.workspace_bytes = 4 << 20}, compile::paper_cudnn().types)
                .arena_bytes) >>
           20;
  };
  EXPECT_LT(megabytes("resnet50", Precision::bf16), 3321);
  EXPECT_LT(megabytes("resnet50", Precision::tf32), 6378);
  EXPECT_LT(megabytes("resnet50-imagenet", Precision::bf16), 10570);
}

}  // namespace
}  // namespace cnnbench::runtime
