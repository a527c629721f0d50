#include "tests/gpu/on_gpu.h"

#include <algorithm>
#include <map>

#include "support/module.h"
#include "tests/faults/small_networks.h"

namespace cnnbench {
namespace {

const Workload& workload_named(const std::string& name) {
  for (const Workload* small : small_workloads()) {
    if (small->name == name) return *small;
  }
  return find_workload(name);
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const EngineCase& subject) {
  return stream << subject.engine << '_' << subject.workload << '_' << precision_name(subject.precision);
}

std::vector<EngineCase> engine_cases(const std::vector<std::string>& workloads) {
  std::vector<EngineCase> cases;
  for (const std::string& workload : workloads) {
    for (const Precision precision : floating_precisions) {
      cases.push_back({"fused", workload, precision});
      cases.push_back({"cudnn", workload, precision});
    }
  }
  return cases;
}

std::string case_name(const testing::TestParamInfo<EngineCase>& info) {
  std::string name = testing::PrintToString(info.param);
  std::ranges::replace(name, '-', '_');
  return name;
}

void OnGpu::SetUp() {
  static const CardSurvey survey = survey_cards();
  if (survey.cards.empty()) GTEST_SKIP() << "no GPU";
  device_ = survey.cards.front().ordinal;
  try {
    factory_ = &load_engine(GetParam().engine);
    std::ignore = factory_->libraries(workload_named(GetParam().workload));
  } catch (const ModuleError& error) {
    if (error.was_built()) throw;
    GTEST_SKIP() << error.what();
  }
  if (std::ranges::count(factory_->precisions(device_), GetParam().precision) == 0) {
    GTEST_SKIP() << "this card or this build lacks the precision";
  }
}

EngineConfig OnGpu::config_for(std::int64_t images, int batch) const {
  return {.workload = &workload_named(GetParam().workload),
          .precision = GetParam().precision,
          .schedule = {images, batch},
          .device = device_};
}

const ModelState& OnGpu::start() const {
  static std::map<std::string, ModelState> states;
  const auto [place, is_new] = states.try_emplace(GetParam().workload);
  if (is_new) place->second = initial_state(workload_named(GetParam().workload).network, 0);
  return place->second;
}

}  // namespace cnnbench
