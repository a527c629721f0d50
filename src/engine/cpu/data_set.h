#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/engine.h"

namespace cnnbench::cpu {

// One rank's images, in host memory.
class DataSet {
 public:
  explicit DataSet(const EngineConfig& config);

  [[nodiscard]] std::span<const float> pixels(std::int64_t first_image, std::int64_t images) const;
  [[nodiscard]] std::span<const std::int64_t> labels(std::int64_t first_image, std::int64_t images) const;

  [[nodiscard]] std::optional<std::int64_t> find_corrupt_image() const;
  void flip_pixel_bit(std::int64_t value);

 private:
  void generate(std::int64_t image, std::span<float> its_pixels, std::span<std::int64_t> its_labels) const;

  EngineConfig config_;
  std::int64_t image_values_;
  std::int64_t image_labels_;
  std::vector<float> pixels_;
  std::vector<std::int64_t> labels_;
};

}  // namespace cnnbench::cpu
