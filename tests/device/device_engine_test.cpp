// What the GPU engines share, on the emulator.
#include "engine/device/device_engine.h"

#include <gmock/gmock.h>

#include <numeric>

#include "tests/faults/small_networks.h"

namespace cnnbench {
namespace {

// A step's only output is a copy of the data set's first pixel.
class FirstPixelEngine : public DeviceEngine {
 public:
  explicit FirstPixelEngine(const EngineConfig& config) : DeviceEngine(config), output_(ledger(), 1) {
    capture_graphs();
  }
  ModelState state() override { return {}; }
  std::vector<float> gradients() override { return output_.download(stream().get()); }
  EngineReport report() override { return {.peak_bytes = ledger().peak()}; }

 private:
  void load_state(const ModelState& /*state*/) override {}
  void enqueue_step(const kernels::Step& step, Probe* /*probe*/) override {
    CNNBENCH_CUDA(
        cudaMemcpyAsync(output_.data(), step.data.pixels, 4, cudaMemcpyDeviceToDevice, stream().get()));
    kernels::close_step(step, stream().get());
  }
  [[nodiscard]] std::vector<std::span<const std::byte>> first_batch_outputs() const override {
    return {std::as_bytes(std::span(output_.data(), 1))};
  }

  gpu::DeviceBuffer<float> output_;
};

class WithGivenImages : public testing::Test {
 protected:
  WithGivenImages() {
    std::vector<float> pixels(3 * values);
    std::iota(pixels.begin(), pixels.end(), 1.0F);
    workload.images = std::make_shared<const std::vector<float>>(pixels);
  }

  Workload workload = for_inference(odd_network());
  std::int64_t values = workload.network.image.values();
};

TEST_F(WithGivenImages, EachRankHoldsItsShareOfThemRepeatedAndFindsAFlippedBit) {
  const EngineConfig config{.workload = &workload, .schedule = {11, 2, 1, 2}, .seed = 5};
  FirstPixelEngine engine(config);
  std::vector<float> pixels(values);
  std::vector<std::int64_t> label(1);
  for (std::int64_t image = 0; image < config.schedule.local_images(); ++image) {
    const std::int64_t global = config.schedule.global_image(image);
    engine.read_data(image, pixels, label);
    EXPECT_THAT(pixels, testing::ElementsAreArray(&workload.images->at(global % 3 * values), values));
    EXPECT_EQ(label[0], generate_label(5, global, workload.network.classes()));
  }
  EXPECT_EQ(engine.find_corrupt_image(), std::nullopt);
  engine.flip_pixel_bit(4 * values - 1);
  EXPECT_EQ(engine.find_corrupt_image(), 3);
  EXPECT_LE(engine.report().peak_bytes, DeviceEngine::bookkeeping_bytes(config) +
                                            config.schedule.local_images() * workload.held_bytes_per_image());
}

TEST(DeviceDataset, HoldsALabelForEachPixelOnlyInTraining) {
  const auto bytes_for = [](const char* name) {
    gpu::MemoryLedger ledger;
    const DeviceDataset data({.workload = &find_workload(name), .schedule = {1, 1}}, ledger, nullptr);
    EXPECT_EQ(data.find_corrupt_image(), std::nullopt);
    return ledger.peak();
  };
  EXPECT_EQ(bytes_for("unet") - bytes_for("unet-infer"), 8 * (256 * 256 - 1));
}

TEST_F(WithGivenImages, AStepFromTheHostReadsTheHostsCopyAndLeavesTheDataSetAsItWas) {
  FirstPixelEngine engine({.workload = &workload, .schedule = {4, 2}});
  engine.reset({});
  ASSERT_TRUE(engine.infer_from_host());
  engine.flip_pixel_bit(0);
  engine.flip_pixel_bit(2 * values - 1);
  ASSERT_TRUE(engine.infer_from_host());
  EXPECT_THAT(engine.gradients(), testing::ElementsAre(1.0F));
  EXPECT_EQ(engine.find_corrupt_image(), std::nullopt);
  EXPECT_EQ(engine.log().images, 4);
}

}  // namespace
}  // namespace cnnbench
