#include <gmock/gmock.h>

#include <set>

#include "compile/passes/variables.h"
#include "network/graph/builder.h"
#include "network/models/parts.h"
#include "tests/compile/programs.h"

namespace cnnbench::compile {
namespace {

// On the cudnn engine, without the convolutions and what every step has once.
Counts passes_of(const Workload& workload) {
  const NetworkLayout layout(workload.network, Precision::bf16, workload.task);
  const Program program = paper_cudnn().program(layout, 8, {.workspace_bytes = 512}, eager_timer(0));
  Counts counts = launches_of(program);
  for (const char* kernel : {"convolution", "load_images", "loss"}) counts.erase(kernel);
  return counts;
}

Counts passes_of(const char* name) { return passes_of(find_workload(name)); }

// A run that stops being fused still computes the right values, so only its launches show it.
TEST(Planner, FindsEachWorkloadsFusions) {
  EXPECT_EQ(passes_of("cnn"),
            (Counts{{"max_pool", 2}, {"activate", 3}, {"sum_gradient", 5}, {"max_pool_gradient", 2}}));
  // Four projection shortcuts are normalised by the kernel that adds them.
  EXPECT_EQ(passes_of("resnet50-imagenet"), (Counts{{"statistics", 53},
                                                    {"activate", 54},
                                                    {"max_pool", 1},
                                                    {"sum_images", 1},
                                                    {"elementwise", 1},
                                                    {"sum_gradient", 54},
                                                    {"norm_gradient", 52},
                                                    {"max_pool_gradient", 1}}));
  EXPECT_EQ(passes_of("mobilenet-v2"), (Counts{{"statistics", 52},
                                               {"activate", 56},
                                               {"sum_images", 1},
                                               {"elementwise", 1},
                                               {"sum_gradient", 53},
                                               {"norm_gradient", 52}}));
  // No value that squeeze-and-excite pools is stored, nor is its gradient.
  EXPECT_EQ(passes_of("efficientnet-b0"), (Counts{{"statistics", 49},
                                                  {"activate", 84},
                                                  {"sum_images", 33},
                                                  {"elementwise", 1},
                                                  {"sum_gradient", 82},
                                                  {"norm_gradient", 49}}));
  EXPECT_EQ(passes_of("convnext-tiny"), (Counts{{"layer_norm", 23},
                                                {"activate", 43},
                                                {"sum_images", 1},
                                                {"elementwise", 1},
                                                {"sum_gradient", 40},
                                                {"layer_norm_gradient", 23}}));
  // Nothing is copied for a concat.
  EXPECT_EQ(passes_of("unet"), (Counts{{"statistics", 18},
                                       {"activate", 27},
                                       {"max_pool", 4},
                                       {"sum_gradient", 23},
                                       {"norm_gradient", 18},
                                       {"max_pool_gradient", 4}}));
}

TEST(Planner, InferenceLeavesNormsBiasesAndSumsToTheConvolutions) {
  // A library cannot find a step's place among the outputs, so one pass copies them there.
  const auto with_copy = [](Counts counts) { return ++counts["elementwise"], counts; };
  EXPECT_EQ(passes_of("resnet50-imagenet-infer"), with_copy({{"max_pool", 1}, {"sum_images", 1}}));
  EXPECT_EQ(passes_of("mobilenet-v2-infer"), with_copy({{"activate", 17}, {"sum_images", 1}}));
  EXPECT_EQ(passes_of("efficientnet-b0-infer"), with_copy({{"activate", 64}, {"sum_images", 17}}));
  EXPECT_EQ(passes_of("convnext-tiny-infer"),
            with_copy({{"activate", 18}, {"layer_norm", 23}, {"sum_images", 1}}));
  EXPECT_EQ(passes_of("unet-infer"), with_copy({{"activate", 4}, {"max_pool", 4}}));
}

TEST(Planner, ASumOfSquaresStoresNoSquares) {
  NetworkBuilder net({8, 4, 4});
  const Network network =
      net.finish({net.relu(net.global_average_pool(net.multiply(network_input, network_input)))});
  // The other pass is the ReLU, which writes the output.
  EXPECT_EQ(passes_of(for_inference({.network = network})), (Counts{{"sum_images", 1}, {"elementwise", 1}}));
}

ValueId with_silu(NetworkBuilder& net, const std::string& name, ValueId input, const ops::Convolution& op) {
  return net.activation(net.bias(net.convolution(name, input, op)), ops::Function::silu);
}

// As in YOLO: a split whose halves are joined again, with a residual block on one of them.
// The norm's sums store their gradient, so no pass is left between them and the convolution.
TEST(Planner, ADepthwiseGradientTakesTheNormAfterAGate) {
  const NetworkLayout layout(find_workload("efficientnet-b0").network, Precision::bf16);
  Counts counts = launches_of(paper_fused().program(
      layout, 8, {.workspace_bytes = 512}, eager_timer(0, {"depthwise_forward", "depthwise_backward"})));
  EXPECT_EQ(counts["norm_gradient"], 49 - 16);
  EXPECT_EQ(counts["elementwise"], 1);
}

TEST(Planner, AProjectionTakesTheGateWhoseInputThePoolAlsoWorksOut) {
  const NetworkLayout layout(find_workload("efficientnet-b0").network, Precision::bf16);
  const Program program =
      paper_fused().program(layout, 8, {.workspace_bytes = 512}, eager_timer(0, {"gemm_forward"}));
  const auto takes_a_gate = [&](const PlannedKernel& planned) {
    return planned.kernel.type().name == "gemm_forward" &&
           std::ranges::any_of(planned.kernel.region().operations, [&](int operation) {
             const auto* step = program.graph->as<op::Step>(operation);
             return step != nullptr && step->does == op::Step::Kind::binary &&
                    step->op == op::BinaryOperator::multiply;
           });
  };
  EXPECT_GE(std::ranges::count_if(program.kernels, takes_a_gate), 2);
}

TEST(Planner, TakesWhateverTimesItIsGiven) {
  for (const char* name : {"unet", "efficientnet-b0"}) {
    const Workload workload = for_inference(find_workload(name));
    const NetworkLayout layout(workload.network, Precision::fp16, workload.task);
    for (unsigned seed = 0; seed < 2; ++seed) {
      const Program program = paper_fused().program(layout, 8, {.workspace_bytes = 512}, fickle_timer(seed));
      EXPECT_GT(launches_of(program)["implicit_gemm"], 0) << name;
    }
  }
}

// Each of U-Net's transposed convolutions has a slice for a gradient, which three operations read.
TEST(Planner, AllReadersOfAGradientsSliceTakeItWhereItLies) {
  const NetworkLayout layout(find_workload("unet").network, Precision::bf16);
  const Program program = paper_fused().program(layout, 8, {.workspace_bytes = 1 << 30},
                                                eager_timer(0, {"implicit_gemm", "implicit_wgrad"}));
  int slices = 0;
  for (const PlannedKernel& planned : program.kernels) {
    const Kernel& kernel = planned.kernel;
    if (kernel.type().name != "sum_gradient" ||
        !layout.network()[kernel.anchor().node].name.starts_with("upsample"))
      continue;
    ++slices;
    EXPECT_LT(kernel.bytes(8),
              1.01 * kernel.graph().type(kernel.anchor().as<op::ChannelSums>()->gradient).bytes(8));
  }
  EXPECT_EQ(slices, 4);
}

TEST(Planner, SplitsAndConcatsCostNoCopy) {
  NetworkBuilder net({3, 8, 8});
  const ValueId whole = with_silu(net, "split", network_input, {32});
  const auto half = [&](int first) {
    return net.node({}, ops::View::slice({32, 8, 8}, Axis::channels, first, 16), {whole});
  };
  const ValueId second = half(16);
  const ValueId block = net.add(second, with_silu(net, "block", second, {16, models::padded(3)}));
  const ValueId joined = with_silu(net, "join", net.concat({half(0), second, block}), {16});
  const ValueId flat = net.node({}, ops::View::reshape({16, 1, 64}), {joined});
  const ValueId other =
      net.node({}, ops::View::reshape({16, 1, 64}), {with_silu(net, "other", joined, {16})});
  const Network network = net.finish({net.node({}, ops::Concat{Axis::columns}, {flat, other})});
  const Counts counts = passes_of(for_inference({.network = network}));
  // One pass for each activation, and one that stores the output.
  EXPECT_EQ(counts, (Counts{{"activate", 1}, {"elementwise", 4}}));
}

TEST(Planner, AnyRunOfElementwiseOperatorsIsOnePass) {
  for (int index = 1; index < static_cast<int>(ops::Function::quantize); ++index) {
    NetworkBuilder net({5, 4, 4});
    const ValueId x = net.scale("scale", network_input, 2);
    const ValueId y = net.node({}, ops::Activation{static_cast<ops::Function>(index), 0.5, 2},
                               {net.activation(x, ops::Function::tanh)});
    const ValueId z =
        net.node({}, ops::Binary{ops::BinaryOperator::divide}, {network_input, net.multiply(x, y)});
    EXPECT_EQ(passes_of(for_inference({.network = net.finish({net.relu(z)})})), (Counts{{"elementwise", 1}}))
        << index;
  }
}

TEST(Planner, PassesThatDifferInTheirFunctionAreTimedApart) {
  NetworkBuilder net({8, 4, 4});
  const Network network = net.finish(
      {network_input, net.relu(network_input), net.activation(network_input, ops::Function::gelu)});
  const StepGraph graph = lower_step({network, Precision::fp32, Task::infer}, 2, {});
  std::set<std::string> signatures;
  for (const Kernel& kernel : plan_kernels(graph, {}, paper_cudnn().types)) {
    if (kernel.type().name == "activate") signatures.insert(kernel.signature());
  }
  EXPECT_EQ(signatures.size(), 2U);
}

TEST(Lowering, SpaceToDepthWidensTheConvolutionsOfFewChannels) {
  const auto widened = [](const std::string& workload, Precision precision) {
    NetworkLayout layout(find_workload(workload).network, precision);
    const ValueId stem = layout.convolutions().front();
    EXPECT_TRUE(layout.space_to_depth_options(layout.convolutions().back()).empty());
    layout.set_space_to_depth(stem, layout.space_to_depth_options(stem).at(0));
    const Convolution shape = layout.convolution(stem, Pass::forward, 1);
    return std::vector{shape.height, shape.channels, shape.filters, shape.window.rows.size};
  };
  EXPECT_THAT(widened("cnn", Precision::fp32), testing::ElementsAre(16, 12, 32, 3));
  EXPECT_THAT(widened("resnet50-imagenet", Precision::bf16), testing::ElementsAre(115, 16, 64, 4));
  EXPECT_THAT(widened("convnext-tiny", Precision::bf16), testing::ElementsAre(56, 48, 96, 1));
}

TEST(Lowering, BucketsCoverTheGradientsOnceFromTheLastToTheFirst) {
  const NetworkLayout layout(find_workload("resnet50").network, Precision::fp16);
  const Program program = untimed_program(layout, 8, {}, paper_cudnn().types, 1 << 22);
  std::int64_t end = FlatLayout::of_parameters(layout).size();
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < program.instructions.size(); ++i) {
    const Instruction& bucket = program.instructions[i];
    if (bucket.part != Instruction::Part::exchange) continue;
    EXPECT_EQ(bucket.first_value + bucket.values, end);
    end = bucket.first_value;
    places.push_back(i);
  }
  EXPECT_EQ(end, 0);
  ASSERT_GE(places.size(), 4U);
  EXPECT_LT(places.front(), program.instructions.size() * 2 / 3)
      << "the first leaves early in the backward pass";
}

TEST(Lowering, RefusesAPoolWhoseArgmaxIsOverAByte) {
  NetworkBuilder net({3, 20, 20});
  const Network network = net.finish({net.linear("fc", net.max_pool(network_input, Window::square(17)), 4)});
  EXPECT_THAT(
      [&] {
        lower_step({network, Precision::fp32}, 1, {});
      },
      testing::ThrowsMessage<Error>(testing::HasSubstr("at most 256")));
}

}  // namespace
}  // namespace cnnbench::compile
