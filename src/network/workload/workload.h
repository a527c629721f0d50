#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "network/graph/network.h"
#include "network/workload/data.h"
#include "network/workload/model_input.h"

namespace cnnbench {

inline constexpr double standard_learning_rate = 0.001;

// In inference there is only the forward pass, and a batch norm uses its running statistics.
enum class Task { train, infer };

// An inference workload's name ends in this.
inline constexpr std::string_view inference_suffix = "-infer";

// A network with the settings that it is scored at.
struct Workload {
  std::string name;
  Network network;
  int batch = 0;
  int epochs = 0;
  std::optional<std::int64_t> default_images;  // none: sized from the card's memory
  double score_per_image_per_second = 1;
  std::string stresses;  // what in a card decides its speed
  Task task = Task::train;

  // Only a file's network has these.
  std::shared_ptr<const ModelState> weights;
  std::vector<std::int64_t> output_dimensions;  // of one image's first output, as the file has them
  std::vector<ModelInput> inputs;
  std::vector<std::string> notes;  // for the user

  // From --input, or made for a file that takes bytes. They lie end to end, and are repeated to fill the data
  // set.
  std::shared_ptr<const std::vector<float>> images;
  bool has_users_images = false;  // and not those that the host generates for a file that takes bytes

  // Of the data set. Inference has no loss, so it holds only one label, even for a segmenter.
  [[nodiscard]] std::int64_t held_labels_per_image() const;
  [[nodiscard]] std::int64_t held_bytes_per_image() const;
  // What --size and "Size MB" count. A built-in network's sizes are those of training in both tasks.
  [[nodiscard]] std::int64_t nominal_bytes_per_image() const;
};

// A built-in network has one, which is its image.
std::vector<ModelInput> inputs_of(const Workload& workload);

// Fills `pixels` with one image of the workload's data set, from its value number `first` on.
void data_set_image(const Workload& workload, std::uint64_t seed, std::int64_t image, std::span<float> pixels,
                    std::int64_t first = 0);

Workload for_inference(Workload workload);

// The built-in networks, for each task.
const std::vector<Workload>& all_workloads();
const std::vector<Workload>& inference_workloads();

// Of either task. Throws a UsageError that lists each workload, with its size and what it stresses.
const Workload& find_workload(std::string_view name);

// As many images as fit, rounded down to a multiple of 100.
std::int64_t images_in_megabytes(const Workload& workload, double megabytes);

}  // namespace cnnbench
