#include "network/reference/update.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <limits>

#include "support/parallel.h"

namespace cnnbench::check {
namespace {

// How two runs' values differ, relative to the L2 norm of the first run's.
class Distance {
 public:
  void add(std::span<const float> first, std::span<const float> second) {
    for (std::size_t i = 0; i < first.size(); ++i) {
      difference_ += std::pow(double{first[i]} - second[i], 2);
      first_ += std::pow(double{first[i]}, 2);
      second_ += std::pow(double{second[i]}, 2);
    }
  }
  [[nodiscard]] double relative() const { return difference_ == 0 ? 0 : std::sqrt(difference_ / first_); }
  // Noise turns a gradient much more than it stretches it.
  [[nodiscard]] double in_length() const {
    return difference_ == 0 ? 0 : std::abs(std::sqrt(second_ / first_) - 1);
  }

 private:
  double difference_ = 0;
  double first_ = 0;
  double second_ = 0;
};

// Sums in another order round otherwise. In the forward pass that also flips a few ReLUs and argmaxes, and
// each flip moves every gradient below it.
double replay_tolerance(const EngineConfig& config, bool same_forward_pass) {
  constexpr std::array with_flips{0.02, 0.25, 0.25, 0.6};
  constexpr std::array without_flips{0.02, 0.05, 0.05, 0.15};
  const auto precision = static_cast<std::size_t>(floating_part(config.precision));
  return config.deterministic ? 0 : (same_forward_pass ? without_flips : with_flips).at(precision);
}

Comparison compare_images_counted(int batch, const StepOutcome& replayed) {
  return {"step", "images counted when replayed", std::abs(static_cast<double>(replayed.images - batch)), 0};
}

// A module's parameters go together, since a bias's gradient may be nothing but rounding.
struct Module {
  std::string name;
  std::vector<int> parameters;
};

std::vector<Module> modules_of(const Network& network) {
  std::vector<Module> modules;
  for (const Node& node : network.nodes) {
    if (node.parameters.empty()) continue;
    if (modules.empty() || modules.back().name != node.name) modules.push_back({node.name});
    std::ranges::copy(node.parameters, std::back_inserter(modules.back().parameters));
  }
  return modules;
}

}  // namespace

std::vector<Comparison> compare_update(const EngineConfig& config, const ModelState& before,
                                       const StepOutcome& after, const std::string& signal) {
  const std::vector<Variable>& parameters = config.workload->network.parameters;
  std::vector<Comparison> comparisons(parameters.size());
  parallel_for(std::ssize(parameters), [&](std::int64_t index) {
    const Variable& parameter = parameters[index];
    double worst = 0;
    for (std::int64_t i = parameter.offset; i < parameter.offset + parameter.size; ++i) {
      const double weight = before.parameters[i];
      const double change = config.learning_rate * after.gradients[i];
      const double error = std::abs(after.state.parameters[i] - (weight - change)) /
                           (std::abs(weight) + 4 * std::abs(change) + 1e-30);
      if (error > worst || std::isnan(error)) worst = error;
    }
    comparisons[index] = {parameter.name, signal, worst, 2 * std::numeric_limits<float>::epsilon()};
  });
  return comparisons;
}

std::vector<Comparison> compare_replay(const EngineConfig& config, int batch, const StepOutcome& observed,
                                       const StepOutcome& replayed, bool same_forward_pass) {
  const Network& network = config.workload->network;
  Distance loss;
  loss.add({&observed.loss, 1}, {&replayed.loss, 1});
  Distance statistics;
  statistics.add(observed.state.statistics, replayed.state.statistics);
  const double tolerance = replay_tolerance(config, same_forward_pass);
  const double widest = replay_tolerance(config, false);

  const std::vector<Module> modules = modules_of(network);
  std::vector<Comparison> comparisons(2 * modules.size());
  parallel_for(std::ssize(modules), [&](std::int64_t index) {
    const auto& [name, parameters] = modules[index];
    Distance gradients;
    for (const int parameter : parameters) {
      const Variable& variable = network.parameters[parameter];
      gradients.add(values_of(variable, observed.gradients), values_of(variable, replayed.gradients));
    }
    comparisons[2 * index] = {name, "gradients when replayed", gradients.relative(), tolerance};
    comparisons[2 * index + 1] = {name, "gradients' length when replayed", gradients.in_length(), widest / 2};
  });
  comparisons.push_back({"step", "loss when replayed", loss.relative(), widest / 20});
  comparisons.push_back({"step", "running statistics when replayed", statistics.relative(), widest / 20});
  comparisons.push_back(compare_images_counted(batch, replayed));
  return comparisons;
}

std::vector<Comparison> compare_inference_replay(const EngineConfig& config, int batch,
                                                 const StepOutcome& observed, const StepOutcome& replayed) {
  const std::vector<float>& outputs = observed.outputs;
  const Network& network = config.workload->network;
  const std::size_t each = network[network.outputs.front()].shape.values();
  double difference = 0;
  double spread = 0;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    difference += std::pow(double{outputs[i]} - replayed.outputs[i], 2);
    spread += std::pow(double{outputs[i]} -
                           (batch > 1 ? outputs[i < each ? outputs.size() - each + i : i - each] : 0),
                       2) /
              2;
  }
  const double error = difference == 0 ? 0 : std::sqrt(difference / spread);
  return {{"step", "outputs when replayed", error, replay_tolerance(config, false)},
          compare_images_counted(batch, replayed)};
}

}  // namespace cnnbench::check
