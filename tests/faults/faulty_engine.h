#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/engine.h"

namespace cnnbench {

// Ways for an engine to go wrong. Any may be left empty.
struct Fault {
  // Changes the weights that the engine computes with, behind the caller's back.
  std::function<void(std::vector<float>& parameters)> weights;
  // Changes a tensor as it is shown.
  std::function<void(ValueId value, Signal signal, std::vector<float>& values)> tensor;
  std::function<bool(ValueId value, Signal signal)> hides;
  // Changes what training arrived at.
  std::function<void(const ModelState& start, ModelState& state)> state;
  std::function<void(std::vector<float>& gradients)> gradients;
  std::function<void(std::span<float> outputs)> outputs;
  std::function<void(TrainingLog& log)> log;
  std::function<void(EngineReport& report)> report;
  // Called before each step of `train`, but not of `observe`. Returning false leaves the step out.
  std::function<bool(Engine& engine, std::int64_t step)> before_step;
};

// Any engine, on any device, with a fault planted in it.
class FaultyEngine : public Engine {
 public:
  FaultyEngine(Engine& healthy, Fault fault) : healthy_(healthy), fault_(std::move(fault)) {}
  FaultyEngine(std::unique_ptr<Engine> healthy, Fault fault)
      : owned_(std::move(healthy)), healthy_(*owned_), fault_(std::move(fault)) {}

  void reset(const ModelState& state) override;
  void train(std::int64_t first_step, std::int64_t steps) override;
  void observe(std::int64_t step, Probe& probe) override;
  [[nodiscard]] int steps_at_once() const override { return healthy_.steps_at_once(); }
  int mark() override { return healthy_.mark(); }
  double wait_for(int mark) override { return healthy_.wait_for(mark); }
  ModelState state() override;
  std::vector<float> gradients() override;
  TrainingLog log() override;
  EngineReport report() override;
  void read_outputs(std::int64_t first_image, std::span<float> outputs) override;
  void read_data(std::int64_t first_image, std::span<float> pixels, std::span<std::int64_t> labels) override {
    healthy_.read_data(first_image, pixels, labels);
  }
  std::optional<std::int64_t> find_corrupt_image() override { return healthy_.find_corrupt_image(); }
  void flip_pixel_bit(std::int64_t value) override { healthy_.flip_pixel_bit(value); }

 private:
  std::unique_ptr<Engine> owned_;
  Engine& healthy_;
  Fault fault_;
  ModelState start_;
  std::vector<float> altered_;  // the parameters that the healthy engine was given
};

// To nearest, with this many bits after the leading one: 10 for TF32 and fp16, 7 for bf16.
float round_to_bits(float value, int bits);

}  // namespace cnnbench
