#include "network/workload/workload.h"

#include <fmt/core.h>

#include <utility>

#include "network/models/models.h"
#include "support/error.h"

namespace cnnbench {
namespace {

// `cnn` and `resnet50` keep benchmark_cnn's batches, epochs, sizes and scales.
std::vector<Workload> built_in_workloads() {
  constexpr std::int64_t resnet50_images = 43'600;  // 512 MB
  // name, network, batch, epochs, images, score for each image a second, what it stresses
  return {
      {"cnn", models::cnn(), 2048, 10, std::nullopt, 0.1, "tiny convolutions and kernel launches"},
      {"resnet50", models::resnet50(), 256, 3, resnet50_images, 10, "dense convolutions on small images"},
      {"resnet50-imagenet", models::resnet50_imagenet(), 64, 5, 2560, 10,
       "dense convolutions and batch norm"},
      {"mobilenet-v2", models::mobilenet_v2(), 32, 5, 2560, 10, "memory bandwidth: depthwise convolutions"},
      {"efficientnet-b0", models::efficientnet_b0(), 32, 5, 2560, 10,
       "memory bandwidth and many small kernels"},
      {"convnext-tiny", models::convnext_tiny(), 32, 5, 2560, 10,
       "matrix products, 7x7 depthwise, layer norm"},
      {"unet", models::unet(), 8, 5, 640, 10, "3x3 convolutions on large images"},
  };
}

std::string workload_table() {
  std::string table = fmt::format("  {:<19}{:<11}{:>10}  {}", "workload", "image", "parameters", "stresses");
  for (const Workload& workload : all_workloads()) {
    const auto millions = static_cast<double>(workload.network.parameter_values()) / 1e6;
    table += fmt::format("\n  {:<19}{:<11}{:>8.2f} M  {}", workload.name, workload.network.image.describe(),
                         millions, workload.stresses);
  }
  return table;
}

}  // namespace

std::int64_t Workload::held_labels_per_image() const {
  return task == Task::train ? network.labels_per_image() : 1;
}

std::int64_t Workload::held_bytes_per_image() const {
  return network.bytes_per_image() - 8 * (network.labels_per_image() - held_labels_per_image());
}

std::int64_t Workload::nominal_bytes_per_image() const {
  return weights ? held_bytes_per_image() : network.bytes_per_image();
}

std::vector<ModelInput> inputs_of(const Workload& workload) {
  return workload.inputs.empty() ? std::vector{ModelInput::whole(workload.network.image)} : workload.inputs;
}

void data_set_image(const Workload& workload, std::uint64_t seed, std::int64_t image, std::span<float> pixels,
                    std::int64_t first) {
  if (!workload.images) return generate_image(seed, image, pixels, first);
  const std::int64_t each = workload.network.image.values();
  const std::int64_t given = std::ssize(*workload.images) / each;
  std::copy_n(workload.images->begin() + image % given * each + first, pixels.size(), pixels.begin());
}

Workload for_inference(Workload workload) {
  workload.name += inference_suffix;
  workload.task = Task::infer;
  return workload;
}

const std::vector<Workload>& all_workloads() {
  static const std::vector<Workload> workloads = built_in_workloads();
  return workloads;
}

const std::vector<Workload>& inference_workloads() {
  static const std::vector<Workload> workloads = [] {
    std::vector<Workload> all;
    for (const Workload& workload : all_workloads()) all.push_back(for_inference(workload));
    return all;
  }();
  return workloads;
}

const Workload& find_workload(std::string_view name) {
  for (const Workload& workload :
       name.ends_with(inference_suffix) ? inference_workloads() : all_workloads()) {
    if (workload.name == name) return workload;
  }
  throw UsageError(fmt::format("there is no workload '{}'; choose from:\n{}", name, workload_table()));
}

std::int64_t images_in_megabytes(const Workload& workload, double megabytes) {
  return static_cast<std::int64_t>(megabytes * (1 << 20)) / workload.nominal_bytes_per_image() / 100 * 100;
}

}  // namespace cnnbench
