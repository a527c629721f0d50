#include <fmt/core.h>

#include "bench/kernels/suites.h"
#include "bench/kernels/timing.h"
#include "hardware/cuda/memory.h"
#include "kernels/layers/convert.h"

namespace cnnbench::bench {
namespace {

class CopyLoad final : public gpu::Load {
 public:
  enum class From { device, pinned_host };

  CopyLoad(From from, std::int64_t values, cudaStream_t queue)
      : Load(queue), source_(ledger_, values), target_(ledger_, values) {
    kernels::layers::fill_random(kernels::Element::f32, values, source_.data(), queue);
    if (from == From::device) return;
    void* host = nullptr;
    CNNBENCH_CUDA(cudaMallocHost(&host, source_.bytes()));
    pinned_.reset(host);
    gpu::download<float>({static_cast<float*>(host), static_cast<std::size_t>(values)}, source_.data(),
                         queue);
  }

  void enqueue() override {
    if (pinned_) {
      CNNBENCH_CUDA(
          cudaMemcpyAsync(target_.data(), pinned_.get(), source_.bytes(), cudaMemcpyHostToDevice, stream()));
    } else {
      // A kernel, since a graph hands a memcpy to the copy engines, which cannot fill the memory's bus.
      kernels::layers::widen(kernels::Element::f32, source_.data(), source_.size(), target_.data(), stream());
    }
  }

  void check() override {
    target_.fill_bytes(0xFF, stream());
    enqueue();
    constexpr std::int64_t window = 1 << 16;
    std::vector<float> sent(window);
    std::vector<float> arrived(window);
    for (std::int64_t first = source_.size() - window; first >= 0; first -= 31 * window) {
      gpu::download<float>(sent, source_.data() + first, stream());
      gpu::download<float>(arrived, target_.data() + first, stream());
      if (sent != arrived) throw Error("the copy differs from its source");
    }
  }

  [[nodiscard]] double flops() const override { return 0; }
  // On the card, each byte is read and also written.
  [[nodiscard]] double bytes() const override {
    return static_cast<double>(source_.bytes()) * (pinned_ ? 1 : 2);
  }

 private:
  gpu::MemoryLedger ledger_;
  gpu::DeviceBuffer<float> source_;
  gpu::DeviceBuffer<float> target_;
  gpu::Owner<void*, cudaFreeHost> pinned_;
};

// Keeps the card at work for a moment, so that an idle card's low clock is not what gets measured.
Prepared warmed(std::unique_ptr<gpu::Load> load, std::string label) {
  constexpr double warm_up_seconds = 0.1;
  for (double spent = 0; spent < warm_up_seconds;)
    spent += gpu::seconds_of(load->stream(), [&] { load->enqueue(); });
  return {std::move(load), std::move(label)};
}

}  // namespace

void add_hardware_benchmarks(int device, std::span<const Precision> precisions, cudaStream_t stream) {
  add_benchmark("peak/fma", [=] { return warmed(gpu::make_fma_load(device, stream), "fp32"); });
  for (const Precision precision : precisions) {
    if (precision == Precision::fp32) continue;
    add_benchmark(fmt::format("peak/gemm/{}", precision_name(precision)), [=] {
      return warmed(gpu::make_gemm_load(device, precision, stream), "cuBLAS, 32-bit sums");
    });
  }
  // Several times the largest cache.
  constexpr std::int64_t device_values = 1 << 27;
  constexpr std::int64_t host_values = 1 << 25;
  add_benchmark("peak/device_memory", [=] {
    return warmed(std::make_unique<CopyLoad>(CopyLoad::From::device, device_values, stream), "512 MB copy");
  });
  add_benchmark("peak/host_to_device", [=] {
    return warmed(std::make_unique<CopyLoad>(CopyLoad::From::pinned_host, host_values, stream),
                  "128 MB, pinned");
  });
}

}  // namespace cnnbench::bench
