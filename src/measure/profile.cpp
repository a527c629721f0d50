#include "measure/profile.h"

#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "engine/calibration/calibration.h"
#include "engine/cpu/starting_state.h"
#include "measure/plan.h"
#include "network/reference/check.h"

namespace cnnbench {

void to_json(nlohmann::ordered_json& json, const KernelProfile& kernel) {
  json = {{"kernel", kernel.kernel}, {"provider", kernel.provider},
          {"nodes", kernel.nodes},   {"microseconds", 1e6 * kernel.seconds},
          {"flops", kernel.flops},   {"bytes", kernel.bytes},
          {"kind", kernel.kind},     {"overlapped_microseconds", 1e6 * kernel.overlapped_seconds}};
}

void from_json(const nlohmann::ordered_json& json, KernelProfile& kernel) {
  json.at("kernel").get_to(kernel.kernel);
  json.at("provider").get_to(kernel.provider);
  json.at("kind").get_to(kernel.kind);
  json.at("nodes").get_to(kernel.nodes);
  json.at("flops").get_to(kernel.flops);
  json.at("bytes").get_to(kernel.bytes);
  kernel.seconds = json.at("microseconds").get<double>() / 1e6;
  kernel.overlapped_seconds = json.at("overlapped_microseconds").get<double>() / 1e6;
}

std::vector<Profile> profile_case(const Case& subject, const Machine& machine, int times) {
  EngineConfig config = unsized_config(subject, {});
  config.schedule.images = subject.batch;
  const EngineFactory& factory = machine.load(subject.engine);
  ModelState start = starting_state(*subject.workload, config.seed);
  std::optional<CalibratedWorkload> calibrated;
  if (needs_calibration(config)) {
    config.workload = &calibrated.emplace(calibrate(factory, config, start)).workload;
    start = calibrated->start;
  }
  const std::unique_ptr<Engine> engine = factory.create(config);
  const CheckResult check = check_engine(*engine, config, start);
  if (!check.passed()) throw Error("The check failed: " + check.describe(1));

  // The card's clock has fallen while the host checked.
  constexpr double warm_up_seconds = 0.2;
  engine->mark();
  do {
    engine->train(0, 1);
  } while (engine->wait_for(engine->mark()) < warm_up_seconds);

  std::vector<Profile> profiles(times);
  for (Profile& profile : profiles) {
    engine->reset(start);
    profile = engine->profile();
  }
  return profiles;
}

std::vector<std::string> names_by_work(std::span<const KernelProfile> profile) {
  std::vector<std::string> names;
  std::map<std::string, int> counts;
  for (const KernelProfile& kernel : profile) {
    std::string name = kernel.nodes.empty() ? "step" : kernel.nodes.front();
    if (kernel.nodes.size() > 1 && kernel.nodes.back() != name) name += ".." + kernel.nodes.back();
    name += '/' + kernel.kind;
    const int count = ++counts[name];
    names.push_back(count > 1 ? fmt::format("{}_{}", name, count) : name);
  }
  return names;
}

}  // namespace cnnbench
