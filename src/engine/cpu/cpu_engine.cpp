#include "engine/cpu/cpu_engine.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "engine/cpu/data_set.h"
#include "engine/cpu/model.h"
#include "network/graph/quantization.h"
#include "support/parallel.h"

namespace cnnbench {
namespace cpu {
namespace {

template <class Real>
std::vector<float> to_floats(std::span<Real> values) {
  return {values.begin(), values.end()};
}

// Inference keeps every image's first output.
std::int64_t kept_outputs(const EngineConfig& config, std::int64_t images) {
  const Network& network = config.workload->network;
  return config.workload->task == Task::infer ? images * network[network.logits()].shape.values() : 0;
}

std::int64_t int8_multiply_adds(const Network& network) {
  std::int64_t total = 0;
  for (const Node& node : network.nodes) total += is_int8_convolution(node) ? node.multiply_adds : 0;
  return total;
}

// Integer convolutions hold their weights, and one at a time its input and its sums, at most as doubles.
std::int64_t integer_bytes(const EngineConfig& config) {
  if (config.precision != Precision::int8) return 0;
  const Network& network = config.workload->network;
  std::int64_t largest = 0;
  for (const Node& node : network.nodes) largest = std::max(largest, node.shape.values());
  return (network.parameter_values() + 2 * largest * config.schedule.local_batch(0)) *
         std::int64_t{sizeof(double)};
}

template <class Real>
std::int64_t model_bytes(const EngineConfig& config) {
  return integer_bytes(config) +
         Model<Real>::bytes(config.workload->network, config.workload->task, config.schedule.local_batch(0)) +
         kept_outputs(config, config.schedule.local_images()) * std::int64_t{sizeof(float)};
}

template <class Real>
class CpuEngine : public Engine {
 public:
  explicit CpuEngine(const EngineConfig& config)
      : config_(config),
        network_(config.workload->network),
        data_(config),
        model_(network_, config.precision) {}

  void reset(const ModelState& state) override {
    model_.load(state);
    outputs_.assign(kept_outputs(config_, config_.schedule.local_images()), std::nanf(""));
    log_ = {};
    marks_.clear();
  }

  void train(std::int64_t first_step, std::int64_t steps) override {
    for (std::int64_t step = first_step; step < first_step + steps; ++step) run_step(step, nullptr);
  }
  void observe(std::int64_t step, Probe& probe) override { run_step(step, &probe); }
  [[nodiscard]] std::vector<std::pair<ValueId, Signal>> tensors_to_show() const override {
    return model_.tensors_to_show(config_.workload->task);
  }
  [[nodiscard]] bool steps_are_alike() const override { return true; }

  int mark() override {
    marks_.push_back(std::chrono::steady_clock::now());
    return static_cast<int>(marks_.size()) - 1;
  }
  double wait_for(int mark) override {
    return std::chrono::duration<double>(marks_.at(mark) - marks_.front()).count();
  }

  ModelState state() override { return {to_floats(model_.parameters()), to_floats(model_.statistics())}; }
  std::vector<float> gradients() override { return to_floats(model_.gradients()); }
  TrainingLog log() override { return log_; }
  EngineReport report() override {
    return {.path = fmt::format("{} threads", usable_cores()),
            .peak_bytes = model_bytes<Real>(config_) +
                          config_.schedule.local_images() * config_.workload->held_bytes_per_image(),
            .int8_multiply_adds = config_.precision == Precision::int8 ? int8_multiply_adds(network_) : 0};
  }

  void read_outputs(std::int64_t first_image, std::span<float> outputs) override {
    std::copy_n(outputs_.begin() + kept_outputs(config_, first_image), outputs.size(), outputs.begin());
  }

  void read_data(std::int64_t first_image, std::span<float> pixels, std::span<std::int64_t> labels) override {
    std::ranges::copy(data_.pixels(first_image, std::ssize(pixels) / network_.image.values()),
                      pixels.begin());
    std::ranges::copy(
        data_.labels(first_image, std::ssize(labels) / config_.workload->held_labels_per_image()),
        labels.begin());
  }
  std::optional<std::int64_t> find_corrupt_image() override { return data_.find_corrupt_image(); }
  void flip_pixel_bit(std::int64_t value) override { data_.flip_pixel_bit(value); }

 private:
  void run_step(std::int64_t step, Probe* probe) {
    const std::int64_t first = step * config_.schedule.batch;
    const int images = config_.schedule.local_batch(step);
    double loss = 0;
    if (config_.workload->task == Task::infer) {
      std::ranges::copy(model_.evaluate(data_.pixels(first, images), Task::infer, probe),
                        outputs_.begin() + kept_outputs(config_, first));
    } else {
      loss = model_.differentiate(data_.pixels(first, images), data_.labels(first, images),
                                  config_.schedule.global_batch(step), probe);
      update();
    }
    log_.losses.push_back(static_cast<float>(loss));
    log_.images += images;
  }

  void update() {
    if (config_.exchange != nullptr) {
      std::vector<float> summed = gradients();
      config_.exchange->sum(summed.data(), std::ssize(summed), nullptr);
      std::ranges::copy(summed, model_.gradients().begin());
    }
    model_.descend(config_.learning_rate);
  }

  EngineConfig config_;
  const Network& network_;
  DataSet data_;
  Model<Real> model_;
  std::vector<float> outputs_;
  TrainingLog log_;
  std::vector<std::chrono::steady_clock::time_point> marks_;
};

template <class Real>
class CpuEngineFactory : public EngineFactory {
 public:
  [[nodiscard]] int revision() const override { return 2; }
  [[nodiscard]] std::vector<Precision> precisions(int /*device*/) const override {
    return {Precision::fp32, Precision::int8};
  }
  [[nodiscard]] std::int64_t working_bytes(const EngineConfig& config) const override {
    return model_bytes<Real>(config);
  }
  [[nodiscard]] std::unique_ptr<Engine> create(const EngineConfig& config) const override {
    return std::make_unique<CpuEngine<Real>>(config);
  }
};

}  // namespace
}  // namespace cpu

const EngineFactory& cpu_engine_factory() {
  static const cpu::CpuEngineFactory<float> factory;
  return factory;
}

const EngineFactory& float64_cpu_engine_factory() {
  static const cpu::CpuEngineFactory<double> factory;
  return factory;
}

}  // namespace cnnbench
