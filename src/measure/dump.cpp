#include "measure/dump.h"

#include <fmt/core.h>

#include <algorithm>

#include "measure/dumped_inputs.h"
#include "measure/options.h"
#include "support/pending_file.h"

namespace cnnbench {
namespace {

namespace fs = std::filesystem;

void write_floats(const fs::path& path, const std::vector<std::int64_t>& dimensions,
                  std::span<const float> values) {
  BinaryFile file(path);
  file.write<char>(npy_header(npy_float32, dimensions));
  file.write(values);
  file.finish();
}

// A name from an ONNX file may hold anything, and must not lead out of the folder.
std::string file_name(const Variable& variable) {
  std::string name;
  for (const char letter : variable.name) {
    const auto code = static_cast<unsigned char>(letter);
    name +=
        letter == '/' || letter == '%' || code < ' ' ? fmt::format("%{:02X}", code) : std::string(1, letter);
  }
  return name + ".npy";
}

std::string rank_folder(int rank) { return fmt::format("rank-{}", rank); }

// The batch, then the dimensions of one image's values.
std::vector<std::int64_t> batch_of(std::int64_t images, std::vector<std::int64_t> dimensions) {
  dimensions.insert(dimensions.begin(), images);
  return dimensions;
}

// How many images to hold on the host at once.
std::int64_t piece_of(const Shape& shape) {
  return std::max<std::int64_t>(1, (std::int64_t{4} << 20) / shape.values());
}

}  // namespace

Dump::Dump(fs::path folder, const EngineConfig& config)
    : folder_(std::move(folder)),
      workload_(*config.workload),
      network_(config.workload->network),
      schedule_(config.schedule),
      seed_(config.seed) {
  const bool whole = schedule_.rank == 0;
  if (!whole) folder_ /= rank_folder(schedule_.rank);
  for (const char* subfolder : {"before", "after"}) {
    if (subfolder == std::string_view("before") ? !whole : infers()) continue;
    std::error_code error;
    fs::create_directories(folder_ / subfolder, error);
    if (error) {
      throw DumpError(fmt::format("Cannot make the folder {}: {}. Give --dump another.",
                                  (folder_ / subfolder).string(), error.message()));
    }
  }
  try {
    const PendingFile proof_of_access(folder_ / dump_record_file);
    if (whole) require_free_names(folder_, files());
  } catch (const Error& error) {
    throw DumpError(error.what());
  }
  const std::int64_t output_bytes = infers() ? 4 * network_[network_.logits()].shape.values() : 0;
  const std::int64_t needed =
      (whole ? schedule_.images : 0) * (workload_.held_bytes_per_image() + output_bytes) +
      8 * network_.parameter_values();
  const auto free = static_cast<std::int64_t>(fs::space(folder_).available);
  if (needed > free) {
    throw DumpError(
        fmt::format("The dump needs {:.0f} MB, and {} has {:.0f} MB free. Use --images to train on fewer.",
                    megabytes(needed), folder_.string(), megabytes(free)));
  }
}

DumpFiles Dump::files() const {
  DumpFiles files{dump_record_file};
  for (std::size_t i = 0; i < inputs_of(workload_).size(); ++i) files.insert(DumpedInputs::file_name(i));
  std::vector<std::string> states{"before/"};
  if (infers()) {
    files.insert("output.npy");
  } else {
    files.insert({"labels.npy", "loss.npy"});
    states.emplace_back("after/");
  }
  for (int rank = 1; rank < schedule_.ranks; ++rank) states.push_back(rank_folder(rank) + "/after/");
  for (const std::string& subfolder : states) {
    for (const auto* variables : {&network_.parameters, &network_.statistics}) {
      for (const Variable& variable : *variables) files.insert(subfolder + file_name(variable));
    }
  }
  return files;
}

// Other ranks' images come from the generator, which their checks compared them with.
void Dump::read_images(Engine& engine, std::int64_t first, std::span<float> pixels,
                       std::span<std::int64_t> labels) const {
  if (schedule_.ranks == 1) {
    engine.read_data(first, pixels, labels);
    return;
  }
  const std::int64_t image_labels = workload_.held_labels_per_image();
  for (std::int64_t i = 0; i < std::ssize(labels) / image_labels; ++i) {
    const std::span<std::int64_t> its_labels = labels.subspan(i * image_labels, image_labels);
    const std::span<float> image = pixels.subspan(i * network_.image.values(), network_.image.values());
    const std::int64_t step = (first + i) / schedule_.stride();
    const std::int64_t place = (first + i) % schedule_.stride();
    if (place < schedule_.batch) {
      engine.read_data(step * schedule_.batch + place, image, its_labels);
    } else {
      data_set_image(workload_, seed_, first + i, image);
      generate_labels(seed_, first + i, network_.classes(), its_labels);
    }
  }
}

void Dump::write_data_set(Engine& engine) const {
  const Shape& image = network_.image;
  const Shape& logits = network_[network_.logits()].shape;
  DumpedInputs input(folder_, workload_, schedule_.images);
  std::optional<BinaryFile> labels;
  if (!infers()) {
    std::vector<std::int64_t> dimensions;
    if (logits.area() > 1) dimensions = {logits.height, logits.width};
    labels.emplace(folder_ / "labels.npy")
        .write<char>(npy_header(npy_int64, batch_of(schedule_.images, dimensions)));
  }
  for (std::int64_t first = 0; first < schedule_.images; first += piece_of(image)) {
    const std::int64_t images = std::min(piece_of(image), schedule_.images - first);
    std::vector<std::int64_t> some_labels(images * workload_.held_labels_per_image());
    std::vector<float> pixels(images * image.values());
    read_images(engine, first, pixels, some_labels);
    input.write(pixels);
    if (labels) labels->write<std::int64_t>(some_labels);
  }
  input.finish();
  if (labels) labels->finish();
}

void Dump::write_outputs(Engine& engine) const {
  const Shape& shape = network_[network_.logits()].shape;
  std::vector<std::int64_t> dimensions{shape.channels};
  if (shape.area() > 1) dimensions.insert(dimensions.end(), {shape.height, shape.width});
  if (workload_.weights) dimensions = workload_.output_dimensions;
  const std::int64_t images = schedule_.local_images();
  BinaryFile file(folder_ / "output.npy");
  file.write<char>(npy_header(npy_float32, batch_of(images, dimensions)));
  for (std::int64_t first = 0; first < images; first += piece_of(shape)) {
    std::vector<float> outputs(std::min(piece_of(shape), images - first) * shape.values());
    engine.read_outputs(first, outputs);
    file.write<float>(outputs);
  }
  file.finish();
}

void Dump::write_state(const std::string& subfolder, const ModelState& state) const {
  const auto write_all = [&](const std::vector<Variable>& variables, std::span<const float> flat) {
    for (const Variable& variable : variables) {
      write_floats(folder_ / subfolder / file_name(variable), variable.dimensions,
                   flat.subspan(variable.offset, variable.size));
    }
  };
  write_all(network_.parameters, state.parameters);
  write_all(network_.statistics, state.statistics);
}

void Dump::write_tensors(Engine& engine, const ModelState& start, std::span<const float> losses) const {
  if (schedule_.rank == 0) replace_earlier_dump(folder_, files());
  if (!infers()) write_state("after", engine.state());
  if (schedule_.rank > 0) return;
  write_data_set(engine);
  write_state("before", start);
  if (infers()) {
    write_outputs(engine);
  } else {
    write_floats(folder_ / "loss.npy", {std::ssize(losses)}, losses);
  }
}

void Dump::write_record(std::string_view json) const {
  if (schedule_.rank > 0) return;
  BinaryFile file(folder_ / dump_record_file);
  file.write<char>(json);
  file.write<char>(std::string_view("\n"));
  file.finish();
}

}  // namespace cnnbench
