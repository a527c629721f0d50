#include "engine/calibration/calibration.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "network/graph/quantization.h"
#include "network/quantization/quantize.h"

namespace cnnbench {
namespace {

// For steps of one image.
class RangeProbe final : public Probe {
 public:
  RangeProbe(const Network& network, const std::vector<ValueId>& values)
      : network_(network), wanted_(values) {}

  void show(ValueId value, Signal signal, const TensorReader& read) override {
    if (signal != Signal::value || !std::ranges::binary_search(wanted_, value)) return;
    std::vector<int> channels(network_[value].shape.channels);
    std::iota(channels.begin(), channels.end(), 0);
    auto [least, most] = ranges_[value];
    // A value that is not finite is left for the check, which can say where it came from.
    for (const float x : read(std::array{0}, channels)) {
      if (x < least && std::isfinite(x)) least = x;
      if (x > most && std::isfinite(x)) most = x;
    }
    ranges_[value] = {least, most};
  }

  [[nodiscard]] const ValueRanges& ranges() const {
    for (const ValueId value : wanted_) {
      if (!ranges_.contains(value))
        throw Error("the engine did not show the output " + network_[value].describe());
    }
    return ranges_;
  }

 private:
  const Network& network_;
  const std::vector<ValueId>& wanted_;
  ValueRanges ranges_;
};

std::int64_t calibration_images(const EngineConfig& config) {
  const Workload& workload = *config.workload;
  const std::int64_t images = std::min<std::int64_t>(config.schedule.images, 32);
  if (!workload.images) return images;
  return std::min(images, std::ssize(*workload.images) / workload.network.image.values());
}

ValueRanges observed_ranges(const EngineFactory& factory, EngineConfig config, const ModelState& start,
                            FloatingSpeed speed) {
  Workload shown = *config.workload;
  const std::vector<ValueId> values = values_to_calibrate(shown.network, speed);
  if (values.empty()) return {};
  // However an engine fuses, it shows the images and the outputs.
  std::vector<ValueId>& outputs = shown.network.outputs;
  for (const ValueId value : values) {
    if (value != network_input && std::ranges::count(outputs, value) == 0) outputs.push_back(value);
  }
  // One image at a time needs the least memory.
  config.schedule = {calibration_images(config), 1};
  config.workload = &shown;
  config.precision = Precision::fp32;
  config.epochs = 1;
  config.search = false;
  const std::unique_ptr<Engine> engine = factory.create(config);
  engine->reset(start);
  RangeProbe probe(shown.network, values);
  for (std::int64_t image = 0; image < config.schedule.images; ++image) engine->observe(image, probe);
  return probe.ranges();
}

}  // namespace

bool needs_calibration(const EngineConfig& config) {
  return config.precision == Precision::int8 && !is_quantized(config.workload->network);
}

CalibratedWorkload calibrate(const EngineFactory& factory, const EngineConfig& config,
                             const ModelState& start) {
  const FloatingSpeed speed =
      factory.uses_tensor_cores(config.device) ? FloatingSpeed::tensor_cores : FloatingSpeed::ordinary;
  QuantizedModel model =
      quantize(config.workload->network, start, observed_ranges(factory, config, start, speed), speed);
  CalibratedWorkload calibrated{*config.workload, std::move(model.state)};
  calibrated.workload.network = std::move(model.network);
  if (calibrated.workload.weights)
    calibrated.workload.weights = std::make_shared<const ModelState>(calibrated.start);
  return calibrated;
}

}  // namespace cnnbench
