#include <cmath>
#include <limits>
#include <random>
#include <set>

#include "engine/cpu/cpu_engine.h"
#include "network/graph/builder.h"
#include "network/reference/samples.h"
#include "tests/faults/matchers.h"
#include "tests/faults/planted_faults.h"
#include "tests/faults/random_network.h"
#include "tests/faults/small_networks.h"

namespace cnnbench {
namespace {

EngineConfig short_last_batch(const Workload& workload, Precision precision = Precision::fp32) {
  return {.workload = &workload, .precision = precision, .schedule = {11, 8}, .seed = 1};
}

CheckResult check_with(const EngineConfig& config, const Fault& fault = {}) {
  const auto healthy = cpu_engine_factory().create(config);
  FaultyEngine engine(*healthy, fault);
  return check_engine(engine, config, initial_state(config.workload->network, config.seed));
}

std::vector<const Workload*> quick_workloads() {
  std::vector<const Workload*> workloads = small_workloads();
  workloads.insert(workloads.end(), {&find_workload("cnn"), &small_imported_network()});
  return workloads;
}

// Shows little more than the inputs of the convolutions and norms, and their outputs' gradients.
Fault fusing(const Network& network) {
  const auto keeps = [](const Node& node) {
    return node.multiply_adds > 0 || node.is<ops::BatchNorm>() || node.is<ops::LayerNorm>();
  };
  return {.hides = [&network, keeps](ValueId value, Signal signal) {
    const Node& node = network[value];
    if (signal == Signal::gradient) return node.multiply_adds == 0;
    if (signal != Signal::value) return signal != Signal::argmax;
    return !node.readers.empty() &&
           std::ranges::none_of(node.readers, [&](ValueId reader) { return keeps(network[reader]); });
  }};
}

// Hides each tensor with this chance, but for the argmaxes.
Fault hiding_at_random(unsigned seed, unsigned percent) {
  return {.hides = [=](ValueId value, Signal signal) {
    std::mt19937 random(seed * 1000 + value * 5 + static_cast<unsigned>(signal));
    return signal != Signal::argmax && value != network_input && random() % 100 < percent;
  }};
}

TEST(Check, PassesAHealthyEngineWithRoomToSpare) {
  for (const Workload* workload : quick_workloads()) {
    for (int seed = 0; seed < 12; ++seed) {
      const int batch = 1 + seed * seed / 4;
      const CheckResult result = check_with({.workload = workload,
                                             .schedule = {2 * batch + 1, batch},
                                             .seed = static_cast<std::uint64_t>(seed),
                                             .deterministic = true});
      EXPECT_LT(result.worst().ratio(), 0.6) << workload->name << " " << seed << ": " << result;
    }
  }
}

TEST(Check, PassesResNet50) {
  const EngineConfig config{.workload = &find_workload("resnet50"), .schedule = {1, 1}};
  const auto engine = cpu_engine_factory().create(config);
  EXPECT_THAT(check_engine(*engine, config, initial_state(config.workload->network, 0), {.effort = 0.1}),
              Passes());
}

TEST(Check, PassesRandomNetworksWhateverIsHidden) {
  std::set<std::size_t> operators;
  for (unsigned seed = 0; seed < 60; ++seed) {
    const Workload workload = random_network(seed, Operators::all);
    for (const Node& node : workload.network.nodes) operators.insert(node.op.index());
    const EngineConfig config{.workload = &workload, .schedule = {5, 3}, .seed = seed};
    EXPECT_THAT(check_with(config, hiding_at_random(seed, seed % 4 * 25)), Passes()) << workload.name;
  }
  for (unsigned seed = 0; seed < 40; ++seed) {
    const Workload workload = random_network(seed, Operators::inference);
    for (const Node& node : workload.network.nodes) operators.insert(node.op.index());
    const auto is_output = [&](ValueId value) { return value == workload.network.logits(); };
    const Fault random = hiding_at_random(seed, seed % 3 * 20);
    const Fault hiding{.hides = [&](ValueId value, Signal signal) {
      return !is_output(value) && random.hides(value, signal);
    }};
    EXPECT_THAT(check_with({.workload = &workload, .schedule = {5, 3}, .seed = seed}, hiding), Passes())
        << workload.name;
  }
  EXPECT_EQ(operators.size(), std::variant_size_v<Operator> - 1);  // int8_test.cpp has Quantize
}

// So little effort makes it sample these small planes as it does a large image's.
TEST(Check, InPatchesPassesRandomNetworksAndCatchesEachFault) {
  const CheckOptions patches{.effort = 1e-6};
  for (unsigned seed = 0; seed < 60; ++seed) {
    const Workload workload = random_network(seed, seed % 2 == 0 ? Operators::all : Operators::inference);
    const EngineConfig config{.workload = &workload, .schedule = {3, 3}, .seed = seed};
    FaultyEngine engine(cpu_engine_factory().create(config),
                        seed % 4 == 0 ? hiding_at_random(seed, 40) : Fault{});
    EXPECT_THAT(check_engine(engine, config, initial_state(workload.network, seed), patches), Passes())
        << workload.name;
  }
  for (const Workload* workload : {&small_unet(), &small_resnet(), &small_transformer()}) {
    const EngineConfig config{.workload = workload, .precision = Precision::bf16, .schedule = {4, 4}};
    const auto healthy = cpu_engine_factory().create(config);
    for (const auto& [name, fault, layer, signal] : planted_faults(*healthy, config)) {
      if (!fault.tensor && !fault.weights) continue;  // sums over the batch take no patches
      FaultyEngine engine(*healthy, fault);
      EXPECT_THAT(check_engine(engine, config, initial_state(workload->network, 0), patches),
                  FailsAt(layer, signal))
          << name;
    }
  }
}

// An engine that applies a norm and its activation as the next convolution loads, and the norm's backward
// pass as the convolution before it does.
TEST(Check, BuildsOnANormsOwnSumsWhereAConvolutionsOperandsAreNeverStored) {
  NetworkBuilder net({3, 6, 6});
  ValueId x = network_input;
  for (const std::string name : {"first", "second", "third"})
    x = net.relu(net.batch_norm(name + ".norm", net.convolution(name, x, {64, Window::square(3, 1, 1)})));
  const Workload workload{"unstored", net.finish({net.linear("fc", net.global_average_pool(x), 5)})};
  const EngineConfig config{.workload = &workload, .schedule = {64, 64}};
  std::size_t values_read = 0;
  const auto check = [&](bool shows_sums, std::optional<Signal> wrong = {}) {
    values_read = 0;
    const Fault fault{.tensor =
                          [&](ValueId, Signal signal, std::vector<float>& values) {
                            values_read += values.size();
                            for (float& value : values) value *= signal == wrong ? 1.01F : 1;
                          },
                      .hides =
                          [&](ValueId value, Signal signal) {
                            const Node& node = workload.network[value];
                            if (node.is<ops::BatchNorm>()) return signal < Signal::mean || !shows_sums;
                            return signal == Signal::value ? node.is<ops::Activation>()
                                                           : node.is<ops::Convolution>();
                          }};
    FaultyEngine engine(cpu_engine_factory().create(config), fault);
    return check_engine(engine, config, initial_state(workload.network, 0), {.effort = 0.1});
  };
  EXPECT_THAT(check(false), Passes());
  const std::size_t without_sums = values_read;
  EXPECT_THAT(check(true), Passes());
  EXPECT_LT(values_read, without_sums / 4);
  for (const Signal signal : {Signal::mean, Signal::rstd, Signal::dweight, Signal::dbias})
    EXPECT_THAT(check(true, signal), FailsAt("second.norm (batch norm)", check::signal_name(signal)));
}

TEST(Check, AllowsWhatEachPrecisionRoundsAway) {
  for (const auto& [precision, bits] :
       {std::pair{Precision::tf32, 10}, {Precision::fp16, 10}, {Precision::bf16, 7}}) {
    const auto round = [kept = bits](std::vector<float>& values) {
      for (float& value : values) value = round_to_bits(value, kept);
    };
    for (const Workload* workload : quick_workloads()) {
      EngineConfig config = short_last_batch(*workload, precision);
      for (config.seed = 0; config.seed < 4; ++config.seed) {
        Fault rounding = config.seed == 0 ? Fault{} : fusing(workload->network);
        rounding.weights = round;
        rounding.tensor = [&](ValueId, Signal, std::vector<float>& values) { round(values); };
        EXPECT_THAT(check_with(config, rounding), Passes()) << workload->name << " " << config.seed;
      }
    }
  }
}

TEST(Check, CatchesTf32PassedOffAsFp32) {
  for (const Workload* workload : quick_workloads()) {
    const Node& first = workload->network[1];
    EXPECT_THAT(check_with(short_last_batch(*workload), weights_rounded_to_tf32()),
                FailsAt(first.describe(), "output"));
  }
  Fault fused = weights_rounded_to_tf32();
  fused.hides = fusing(find_workload("cnn").network).hides;
  EXPECT_THAT(check_with(short_last_batch(find_workload("cnn")), fused),
              FailsAt("conv2 (max pool)", "output"));
}

// bf16's tolerances are the widest, so what it finds the other precisions find too.
TEST(Check, CatchesAFaultInEachOperatorsForwardAndBackwardPass) {
  std::set<std::string> names;
  for (const Workload* workload : quick_workloads()) {
    const EngineConfig config{
        .workload = workload, .precision = Precision::bf16, .schedule = {4, 4}, .seed = 1};
    const ModelState start = initial_state(workload->network, config.seed);
    for (const Fault& showing : {Fault{}, fusing(workload->network)}) {
      FaultyEngine engine(cpu_engine_factory().create(config), showing);
      const auto check = [&](const Fault& fault) {
        FaultyEngine faulty(engine, fault);
        return check_engine(faulty, config, start);
      };
      const std::vector<PlantedFault> faults = planted_faults(engine, config);
      const CheckResult together = check(combined(faults));
      for (const auto& [name, fault, layer, signal] : faults) {
        EXPECT_THAT(check(fault), FailsAt(layer, signal)) << workload->name << ": " << name;
        EXPECT_THAT(together, FailsAt(layer, signal)) << workload->name << ": " << name;
        names.insert(name);
      }
    }
  }
  for (const std::string kind : {"convolution",
                                 "depthwise convolution",
                                 "transposed convolution",
                                 "linear",
                                 "bias",
                                 "scale",
                                 "batch norm",
                                 "layer norm",
                                 "ReLU",
                                 "ReLU6",
                                 "sigmoid",
                                 "SiLU",
                                 "GELU",
                                 "add",
                                 "multiply",
                                 "concat",
                                 "max pool",
                                 "global average pool",
                                 "view",
                                 "divide",
                                 "maximum",
                                 "minimum",
                                 "PReLU",
                                 "Mish",
                                 "GELU by tanh",
                                 "log",
                                 "sine",
                                 "cosine",
                                 "resampling",
                                 "softmax",
                                 "affine map",
                                 "clip",
                                 "leaky ReLU",
                                 "ELU",
                                 "hard swish",
                                 "tanh",
                                 "erf",
                                 "exp",
                                 "softplus",
                                 "power"}) {
    EXPECT_THAT(names, testing::IsSupersetOf({kind + " forward", kind + " backward"}));
  }
}

// The engine really computes another operator, inside a fusion, and all that follows agrees with that.
TEST(Check, CatchesOneOperatorPassedOffAsAnother) {
  using ops::Activation;
  using ops::Function;
  const auto around = [](const Operator& op) {
    NetworkBuilder net({3, 6, 6});
    ValueId x = net.batch_norm("norm", net.convolution("first", network_input, {4, Window::square(3)}), 3);
    const bool joins = std::holds_alternative<ops::Add>(op) || std::holds_alternative<ops::Multiply>(op);
    x = net.node("middle", op, joins ? std::vector{x, x} : std::vector{x});
    return Workload{"around", net.finish({net.linear("fc", net.scale("scale", x, 1), 5)})};
  };
  const std::vector<std::pair<Operator, Operator>> swaps{
      {Activation{Function::relu6}, Activation{Function::relu}},
      {Activation{Function::gelu}, Activation{Function::silu}},
      {Activation{Function::silu}, Activation{Function::relu}},
      {ops::Add{}, ops::Multiply{}},
      {ops::LayerNorm{1e-6}, ops::LayerNorm{1e-2}},
      {ops::BatchNorm{}, ops::BatchNorm{.epsilon = 1e-2}},
      {ops::MaxPool{Window::square(2, 2)}, ops::MaxPool{Window::square(2, 1, 0, 2)}},
      {ops::Convolution{4, {{2, 1, 1, 0}, {}}, 4}, ops::Convolution{4, {{2, 1, 0, 1}, {}}, 4}}};
  for (std::size_t i = 0; i < swaps.size(); ++i) {
    const Workload claimed = around(swaps[i].first);
    const Workload computed = around(swaps[i].second);
    FaultyEngine engine(cpu_engine_factory().create(short_last_batch(computed)), fusing(claimed.network));
    const ModelState start = initial_state(claimed.network, 0);
    EXPECT_THAT(check_engine(engine, short_last_batch(computed), start), Passes()) << i;
    const CheckResult result = check_engine(engine, short_last_batch(claimed), start);
    EXPECT_THAT(result, FailsAt("scale (scale)", "output")) << i;
    EXPECT_THAT(result, FailsAt("first (convolution)", "output gradient")) << i;
  }
}

TEST(Check, SaysWhatAnEngineMustShow) {
  const EngineConfig config = short_last_batch(find_workload("cnn"));
  EXPECT_THAT(
      [&] { check_with(config, {.hides = [](ValueId, Signal signal) { return signal == Signal::argmax; }}); },
      testing::ThrowsMessage<Error>(testing::ContainsRegex("did not show the argmax of conv. .max pool")));
  EXPECT_THAT([&] { check_with(config, {.hides = [](ValueId, Signal) { return true; }}); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("no tensors")));
}

TEST(Check, NeverPassesAValueThatIsNotFinite) {
  const EngineConfig config{.workload = &small_resnet(), .precision = Precision::bf16, .schedule = {3, 3}};
  for (const float bad : {std::nanf(""), std::numeric_limits<float>::infinity()}) {
    for (ValueId wrong = 1; wrong < small_resnet().network.size(); ++wrong) {
      for (const Signal where : {Signal::value, Signal::gradient}) {
        const Fault fault{.tensor = [&](ValueId value, Signal signal, std::vector<float>& values) {
          if (value == wrong && signal == where) values.front() = bad;
        }};
        EXPECT_FALSE(check_with(config, fault).passed()) << wrong << " " << static_cast<int>(where);
      }
    }
    EXPECT_FALSE(
        check_with(config, {.gradients = [&](std::vector<float>& all) { all[500] = bad; }}).passed());
    EXPECT_FALSE(
        check_with(config, {.state = [&](auto&, ModelState& state) { state.statistics[9] = bad; }}).passed());
  }
}

TEST(Check, CatchesOneWrongValue) {
  const Fault fault{.tensor = [](ValueId value, Signal signal, std::vector<float>& values) {
    if (value == 1 && signal == Signal::value) values.back() += 0.001F;
  }};
  EXPECT_THAT(check_with(short_last_batch(find_workload("cnn")), fault),
              FailsAt("conv1 (convolution)", "output"));
}

// The timed step's gradients are scaled, and its update agrees with them.
CheckResult check_with_scaled_replay(const EngineConfig& config, float factor, bool forward_differs) {
  bool replaying = false;
  const auto healthy = cpu_engine_factory().create(config);
  FaultyEngine engine(*healthy, {.hides = [&](ValueId, Signal) { return replaying = false; },
                                 .state =
                                     [&](const ModelState& start, ModelState& state) {
                                       const std::vector<float> gradients = healthy->gradients();
                                       for (std::size_t i = 0; replaying && i < gradients.size(); ++i) {
                                         state.parameters[i] =
                                             start.parameters[i] -
                                             static_cast<float>(config.learning_rate) * factor * gradients[i];
                                       }
                                     },
                                 .gradients =
                                     [&](std::vector<float>& all) {
                                       for (float& value : all) value *= replaying ? factor : 1;
                                     },
                                 .log =
                                     [&](TrainingLog& log) {
                                       if (replaying && forward_differs && !log.losses.empty())
                                         log.losses.back() += 1e-4F;
                                     },
                                 .before_step = [&](Engine&, std::int64_t) { return replaying = true; }});
  return check_engine(engine, config, initial_state(config.workload->network, config.seed));
}

TEST(Check, CatchesATimedStepWhoseGradientsAreScaled) {
  for (const Precision precision : floating_precisions) {
    const EngineConfig config = short_last_batch(odd_network(), precision);
    EXPECT_THAT(check_with_scaled_replay(config, 1, true), Passes());
    EXPECT_THAT(check_with_scaled_replay(config, 0.8F, false), FailsAt("fc", "gradients when replayed"));
    EXPECT_THAT(check_with_scaled_replay(config, 0.5F, true),
                FailsAt("fc", "gradients' length when replayed"));
  }
}

TEST(Check, CatchesADroppedLastBatch) {
  const EngineConfig config = short_last_batch(odd_network());
  const CheckResult result = check_with(config, dropped_last_batch(config.schedule));
  EXPECT_THAT(result, FailsAt("step", "images counted when replayed"));
  EXPECT_THAT(result.describe(), testing::HasSubstr("in a batch of 3"));
}

TEST(Check, CatchesAReplayThatTrainsOtherImages) {
  const Fault stuck{.before_step = [](Engine& engine, std::int64_t) {
    engine.train(0, 1);
    return false;
  }};
  EngineConfig config = short_last_batch(find_workload("cnn"), Precision::bf16);
  config.schedule = {16, 8};
  EXPECT_THAT(check_with(config, stuck), FailsAt("conv1", "gradients when replayed"));
}

TEST(Check, CatchesADataSetThatIsNotTheGenerators) {
  EngineConfig config = short_last_batch(odd_network());
  const auto engine = cpu_engine_factory().create(config);
  const ModelState start = initial_state(odd_network().network, 0);
  engine->flip_pixel_bit(4 * odd_network().network.image.values());
  EXPECT_THAT(check_engine(*engine, config, start), FailsAt("data set", "bits of image 4"));
  ++config.seed;
  EXPECT_THAT(check_engine(*engine, config, start), FailsAt("data set", "image 10"));
}

TEST(Check, LeavesTheEngineAsItStarted) {
  const EngineConfig config = short_last_batch(small_resnet());
  const auto engine = cpu_engine_factory().create(config);
  const ModelState start = initial_state(small_resnet().network, 0);
  EXPECT_THAT(check_engine(*engine, config, start), Passes());
  EXPECT_EQ(engine->state().parameters, start.parameters);
  EXPECT_EQ(engine->state().statistics, start.statistics);
  EXPECT_EQ(engine->log().images, 0);
}

}  // namespace
}  // namespace cnnbench
