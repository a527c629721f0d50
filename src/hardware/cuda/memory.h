#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kernels/cuda_error.h"

namespace cnnbench::gpu {

// Counts the bytes of its buffers, which must not outlive it.
class MemoryLedger {
 public:
  explicit MemoryLedger(std::optional<std::int64_t> limit = std::nullopt) : limit_(limit) {}

  // Throws OutOfMemory, also where the driver would have spilled to host memory, as it does under WSL.
  void* allocate(std::int64_t bytes);
  void release(void* memory, std::int64_t bytes);

  // What the card has free, within the limit.
  [[nodiscard]] std::int64_t available() const;
  [[nodiscard]] std::int64_t held() const { return held_; }
  [[nodiscard]] std::int64_t peak() const { return peak_; }

 private:
  std::optional<std::int64_t> limit_;
  std::int64_t held_ = 0;
  std::int64_t peak_ = 0;
};

// These wait for the stream and for the copy.
template <class T>
void upload(T* device, std::span<const T> values, cudaStream_t stream) {
  if (!values.empty()) {
    CNNBENCH_CUDA(
        cudaMemcpyAsync(device, values.data(), values.size_bytes(), cudaMemcpyHostToDevice, stream));
  }
  CNNBENCH_CUDA(cudaStreamSynchronize(stream));
}

template <class T>
void download(std::span<T> values, const T* device, cudaStream_t stream) {
  if (!values.empty()) {
    CNNBENCH_CUDA(
        cudaMemcpyAsync(values.data(), device, values.size_bytes(), cudaMemcpyDeviceToHost, stream));
  }
  CNNBENCH_CUDA(cudaStreamSynchronize(stream));
}

// Uninitialised device memory.
template <class T>
class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  DeviceBuffer(MemoryLedger& ledger, std::int64_t size)
      : size_(size), data_(static_cast<T*>(ledger.allocate(bytes())), Release{&ledger, bytes()}) {}

  [[nodiscard]] T* data() const { return data_.get(); }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::int64_t bytes() const { return size_ * static_cast<std::int64_t>(sizeof(T)); }

  void fill_bytes(int byte, cudaStream_t stream) const {
    if (size_ > 0) CNNBENCH_CUDA(cudaMemsetAsync(data(), byte, bytes(), stream));
  }
  void upload(std::span<const T> values, cudaStream_t stream) const {
    if (std::ssize(values) > size_) throw std::logic_error("more values than the buffer holds");
    gpu::upload(data(), values, stream);
  }
  [[nodiscard]] std::vector<T> download(cudaStream_t stream) const {
    std::vector<T> values(size_);
    gpu::download<T>(values, data(), stream);
    return values;
  }

 private:
  struct Release {
    MemoryLedger* ledger;
    std::int64_t bytes;
    void operator()(T* memory) const { ledger->release(memory, bytes); }
  };

  std::int64_t size_ = 0;
  std::unique_ptr<T, Release> data_{nullptr, Release{}};
};

}  // namespace cnnbench::gpu
