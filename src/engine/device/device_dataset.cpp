#include "engine/device/device_dataset.h"

#include "kernels/given_images.h"

namespace cnnbench {

DeviceDataset::DeviceDataset(const EngineConfig& config, gpu::MemoryLedger& ledger, cudaStream_t stream)
    : stream_(stream),
      pixels_(ledger, config.schedule.local_images() * config.workload->network.image.values()),
      labels_(ledger, config.schedule.local_images() * config.workload->held_labels_per_image()),
      first_corrupt_(ledger, 1),
      view_{pixels_.data(),
            labels_.data(),
            config.schedule.local_images(),
            static_cast<int>(config.workload->network.image.values()),
            config.workload->network.classes(),
            static_cast<int>(config.workload->held_labels_per_image())},
      source_{config.seed, config.schedule.batch, config.schedule.stride(), config.schedule.global_image(0)} {
  if (const auto& images = config.workload->images) {
    given_ = {ledger, std::ssize(*images)};
    given_.upload(*images, stream_);
  }
  fill_or_verify(nullptr);
}

void DeviceDataset::fill_or_verify(unsigned long long* first_corrupt) const {
  kernels::DatasetView generated = view_;
  if (given_.size() > 0) {
    kernels::repeat_or_verify_images(view_, source_, {given_.data(), given_.size() / view_.image_values},
                                     first_corrupt, stream_);
    generated.image_values = 0;  // which leaves the labels
  }
  first_corrupt == nullptr ? kernels::generate_dataset(generated, source_, stream_)
                           : kernels::verify_dataset(generated, source_, first_corrupt, stream_);
}

void DeviceDataset::read(std::int64_t first_image, std::span<float> pixels,
                         std::span<std::int64_t> labels) const {
  const std::int64_t first_value = first_image * view_.image_values;
  const std::int64_t first_label = first_image * view_.image_labels;
  if (first_image < 0 || first_value + std::ssize(pixels) > pixels_.size() ||
      first_label + std::ssize(labels) > labels_.size()) {
    throw std::out_of_range("a read beyond the data set");
  }
  gpu::download(pixels, pixels_.data() + first_value, stream_);
  gpu::download(labels, labels_.data() + first_label, stream_);
}

std::optional<std::int64_t> DeviceDataset::find_corrupt_image() const {
  first_corrupt_.fill_bytes(0xFF, stream_);
  fill_or_verify(first_corrupt_.data());
  const auto image = static_cast<std::int64_t>(first_corrupt_.download(stream_).front());
  return image < 0 ? std::nullopt : std::optional(image);
}

void DeviceDataset::flip_pixel_bit(std::int64_t value) const {
  if (value < 0 || value >= pixels_.size()) throw std::out_of_range("a pixel beyond the data set");
  auto* word = reinterpret_cast<std::uint32_t*>(pixels_.data() + value);
  std::uint32_t bits = 0;
  gpu::download<std::uint32_t>({&bits, 1}, word, stream_);
  bits ^= 1U;
  gpu::upload<std::uint32_t>(word, {&bits, 1}, stream_);
}

}  // namespace cnnbench
