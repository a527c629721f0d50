#include "engine/cpu/data_set.h"

#include <algorithm>
#include <cstring>

#include "support/parallel.h"

namespace cnnbench::cpu {

DataSet::DataSet(const EngineConfig& config)
    : config_(config),
      image_values_(config.workload->network.image.values()),
      image_labels_(config.workload->held_labels_per_image()),
      pixels_(config.schedule.local_images() * image_values_),
      labels_(config.schedule.local_images() * image_labels_) {
  parallel_for(config.schedule.local_images(), [&](std::int64_t image) {
    generate(image, std::span(pixels_).subspan(image * image_values_, image_values_),
             std::span(labels_).subspan(image * image_labels_, image_labels_));
  });
}

void DataSet::generate(std::int64_t image, std::span<float> its_pixels,
                       std::span<std::int64_t> its_labels) const {
  const std::int64_t global = config_.schedule.global_image(image);
  data_set_image(*config_.workload, config_.seed, global, its_pixels);
  generate_labels(config_.seed, global, config_.workload->network.classes(), its_labels);
}

std::span<const float> DataSet::pixels(std::int64_t first_image, std::int64_t images) const {
  return std::span(pixels_).subspan(first_image * image_values_, images * image_values_);
}

std::span<const std::int64_t> DataSet::labels(std::int64_t first_image, std::int64_t images) const {
  return std::span(labels_).subspan(first_image * image_labels_, images * image_labels_);
}

std::optional<std::int64_t> DataSet::find_corrupt_image() const {
  std::vector<char> intact(config_.schedule.local_images());
  parallel_for(std::ssize(intact), [&](std::int64_t image) {
    std::vector<float> fresh(image_values_);
    std::vector<std::int64_t> fresh_labels(image_labels_);
    generate(image, fresh, fresh_labels);
    intact[image] = static_cast<char>(
        std::ranges::equal(fresh_labels, labels(image, 1)) &&
        std::ranges::equal(std::as_bytes(std::span(fresh)), std::as_bytes(pixels(image, 1))));
  });
  const auto corrupt = std::ranges::find(intact, 0);
  return corrupt == intact.end() ? std::nullopt : std::optional(corrupt - intact.begin());
}

void DataSet::flip_pixel_bit(std::int64_t value) {
  std::uint32_t bits = 0;
  std::memcpy(&bits, &pixels_.at(value), sizeof bits);
  bits ^= 1U;
  std::memcpy(&pixels_[value], &bits, sizeof bits);
}

}  // namespace cnnbench::cpu
