#include "network/onnx/onnx_workload.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "network/onnx/conversion.h"
#include "network/onnx/tensor_reader.h"

namespace cnnbench {
namespace {

std::string model_bytes(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) throw Error("it cannot be read: " + error.message());
  if (size > onnx::most_model_bytes) throw Error("it is over the limit of 2 GB");
  std::ifstream stream(path, std::ios::binary);
  std::string bytes(size, '\0');
  if (!stream.read(bytes.data(), static_cast<std::streamsize>(size)))
    throw Error("it cannot be read. Check its permissions");
  if (bytes.starts_with("version https://git-lfs"))
    throw Error("it is a Git LFS pointer. Fetch the model with: git lfs pull");
  if (bytes.starts_with("PK\3\4"))
    throw Error("it is a zip archive, such as a PyTorch checkpoint. Export the model with torch.onnx.export");
  return bytes;
}

void prepare_for_training(Workload& workload, bool has_one_logit) {
  const Network& network = workload.network;
  const Node& logits = network[network.logits()];
  if (!logits.has_gradient) throw UsageError("--task train needs a first output that its weights lead to");
  for (const Node& node : network.nodes) {
    if (!trains(node.op))
      throw UsageError(fmt::format(
          "cnnbench has no backward pass for {}, so the file runs only with --task infer", node.describe()));
  }
  workload.notes.push_back(fmt::format(
      "The loss is the {}, with {}.",
      has_one_logit ? "binary cross-entropy of the first output, taken as a logit"
                    : fmt::format("cross-entropy of the first output, taken as logits of {} classes",
                                  network.classes()),
      network.labels_per_image() == 1
          ? "one random label an image"
          : fmt::format("a random label for each of its {} positions", network.labels_per_image())));
  if (network.statistics.empty()) {
    workload.notes.emplace_back(
        "The file has no batch norm. Exporters fold it away by default, so this may be less work than "
        "training the model is. "
        "To keep it, export with training=TrainingMode.TRAINING and do_constant_folding=False.");
  }
  if (logits.is<ops::Softmax>())
    workload.notes.emplace_back("The file ends in a softmax, whose outputs the loss takes for logits.");
}

// The engines generate only normal numbers, so the host makes images for a file that takes bytes.
void give_byte_images(Workload& workload) {
  const std::int64_t each = workload.network.image.values();
  const std::int64_t images = std::clamp<std::int64_t>((std::int64_t{1} << 23) / each, 3, 257);
  std::vector<float> pixels(images * each);
  for (std::int64_t i = 0; i < images; ++i) {
    const std::span<float> image = std::span(pixels).subspan(i * each, each);
    generate_image(0, i, image);
    for (const ModelInput& input : workload.inputs) {
      if (input.takes_bytes()) input.round_to_bytes(image);
    }
  }
  workload.images = std::make_shared<const std::vector<float>>(std::move(pixels));
}

Workload workload_of(const std::filesystem::path& path, const OnnxOptions& options) {
  constexpr int batch = 32;
  constexpr double megabytes = 1500;
  const std::filesystem::path folder = std::filesystem::absolute(path).parent_path();
  onnx::ConvertedModel model = onnx::convert_model(model_bytes(path), folder, options);
  Workload workload{.name = fmt::format("{}@{:08x}", path.stem().string(), model.hash),
                    .batch = batch,
                    .epochs = 5,
                    .score_per_image_per_second = 10,
                    .weights = std::make_shared<const ModelState>(std::move(model.weights)),
                    .output_dimensions = model.output_dimensions,
                    .inputs = std::move(model.inputs),
                    .notes = std::move(model.notes)};
  workload.network = std::move(model.network);
  if (std::ranges::any_of(workload.inputs, &ModelInput::takes_bytes)) give_byte_images(workload);
  if (options.task == Task::infer) {
    workload = for_inference(std::move(workload));
  } else {
    prepare_for_training(workload, model.has_one_logit);
  }
  workload.default_images = std::max<std::int64_t>(images_in_megabytes(workload, megabytes), batch);
  return workload;
}

}  // namespace

Workload load_onnx_workload(const std::filesystem::path& path, const OnnxOptions& options) {
  const auto about_file = [&](const char* problem) { return fmt::format("{}: {}.", path.string(), problem); };
  try {
    return workload_of(path, options);
  } catch (const UsageError& error) {
    throw UsageError(about_file(error.what()));
  } catch (const Error& error) {
    throw Error(about_file(error.what()));
  } catch (const std::bad_alloc&) {
    throw Error(about_file("the host has too little memory to read it"));
  }
}

}  // namespace cnnbench
