#include "network/reference/data_set.h"

#include <fmt/core.h>

#include <algorithm>

#include "network/reference/rules/input.h"
#include "network/reference/tolerance.h"

namespace cnnbench::check {

std::vector<Comparison> compare_data_set(Engine& engine, const EngineConfig& config) {
  const Network& network = config.workload->network;
  const std::int64_t held = config.schedule.local_images();
  const std::int64_t sampled = std::min<std::int64_t>(held, 9);
  std::vector<Comparison> comparisons;
  std::vector<float> pixels(network.image.values());
  // Inference reads no labels.
  std::vector<std::int64_t> labels(config.workload->task == Task::train ? network.labels_per_image() : 0, -1);
  std::vector<std::int64_t> expected_labels(labels.size());
  for (std::int64_t i = 0; i < sampled; ++i) {
    const std::int64_t local = i * (held - 1) / std::max<std::int64_t>(sampled - 1, 1);
    const std::int64_t image = config.schedule.global_image(local);
    engine.read_data(local, pixels, labels);
    // Of a large image, the start and the end.
    constexpr std::int64_t most_at_an_end = 1 << 18;
    const std::int64_t count = std::min(most_at_an_end, (std::ssize(pixels) + 1) / 2);
    Plane expected;
    std::vector<double> actual;
    for (const std::int64_t first : {std::int64_t{0}, std::ssize(pixels) - count}) {
      std::vector<float> part(count);
      data_set_image(*config.workload, config.seed, image, part, first);
      std::ranges::transform(part, std::back_inserter(expected), expected_pixel);
      std::copy_n(pixels.begin() + first, count, std::back_inserter(actual));
    }
    comparisons.push_back(compare("data set", fmt::format("image {}", image), expected, actual,
                                  forward_tolerance(Precision::fp32)));
    if (labels.empty()) continue;
    generate_labels(config.seed, image, network.classes(), expected_labels);
    const bool right = labels == expected_labels;
    comparisons.push_back({"data set", fmt::format("label {}", image), right ? 0.0 : 1.0, 0});
  }
  const std::optional<std::int64_t> corrupt = engine.find_corrupt_image();
  comparisons.push_back(
      {"data set", corrupt ? fmt::format("bits of image {}", *corrupt) : "bits", corrupt ? 1.0 : 0.0, 0});
  return comparisons;
}

}  // namespace cnnbench::check
