#include <cublas_v2.h>

#include <cmath>
#include <numeric>

#include "hardware/cuda/cublas_status.h"
#include "hardware/cuda/device.h"
#include "hardware/cuda/element.h"
#include "hardware/cuda/memory.h"
#include "hardware/peak/load.h"
#include "kernels/layers/convert.h"

namespace cnnbench::gpu {
namespace {

using kernels::Element;

void require_success(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw Error("cuBLAS failed: " + cublas_status_name(status));
}

// Sums are fp32, as in training. On GeForce cards that is half the rate of fp16 sums. In int8 they are int32.
class GemmLoad final : public Load {
 public:
  GemmLoad(int device, Precision precision, cudaStream_t queue)
      : Load(queue),
        integers_(precision == Precision::int8),
        element_(element_of(precision)),
        side_(side_for(device)),
        matrices_(ledger_, side_ * (2 * row_bytes(0) + row_bytes(product))),
        widened_(ledger_, side_) {
    cublasHandle_t handle = nullptr;
    require_success(cublasCreate(&handle));
    handle_.reset(handle);
    require_success(cublasSetStream(handle, stream()));
    // The bytes of random fp16 numbers serve as random integers.
    kernels::layers::fill_random(element_, matrices_.bytes() / kernels::layers::element_bytes(element_),
                                 matrices_.data(), stream());
  }

  // product[i][j] is row i of the second matrix times row j of the first.
  void enqueue() override {
    if (integers_) return multiply<std::int32_t>(CUDA_R_8I, CUDA_R_32I, CUBLAS_COMPUTE_32I);
    const bool tf32 = element_ == Element::f32;
    const cudaDataType type = tf32 ? CUDA_R_32F : element_ == Element::f16 ? CUDA_R_16F : CUDA_R_16BF;
    multiply<float>(type, type, tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F);
  }

  void check() override {
    enqueue();
    // A sum's standard deviation is sqrt(side) / 3, and bf16 keeps 8 bits of it.
    const double tolerance = integers_ ? 0 : 0.02 * std::sqrt(side_) / 3;
    for (std::int64_t i = side_ - 1; i >= 0; i -= side_ / 16 + 1) {
      const std::int64_t j = i * 37 % side_;
      const std::vector<double> first = read_row(0, j);
      const double exact = std::inner_product(first.begin(), first.end(), read_row(1, i).begin(), 0.0);
      if (!(std::abs(read_row(product, i)[j] - exact) <= tolerance))
        throw WrongAnswer("the GEMM came out wrong");
    }
  }

  [[nodiscard]] double flops() const override { return 2 * std::pow(side_, 3); }
  [[nodiscard]] double bytes() const override { return static_cast<double>(matrices_.bytes()); }

 private:
  static constexpr int product = 2;  // the third matrix

  template <class Sum>
  void multiply(cudaDataType factors, cudaDataType result, cublasComputeType_t arithmetic) {
    const int side = static_cast<int>(side_);
    const Sum one = 1;
    const Sum zero = 0;
    require_success(cublasGemmEx(handle_.get(), CUBLAS_OP_T, CUBLAS_OP_N, side, side, side, &one, row(0, 0),
                                 factors, side, row(1, 0), factors, side, &zero, row(product, 0), result,
                                 side, arithmetic, CUBLAS_GEMM_DEFAULT));
  }

  // The larger size keeps a large card's last, partial wave of tiles from counting.
  [[nodiscard]] std::int64_t side_for(int device) const {
    constexpr std::int64_t roomy_bytes = std::int64_t{1} << 30;
    const bool large = device_attribute(cudaDevAttrMultiProcessorCount, device) >= 60;
    return large && ledger_.available() >= roomy_bytes ? 8192 : 4096;
  }
  [[nodiscard]] std::int64_t row_bytes(int matrix) const {
    if (integers_) return side_ * (matrix == product ? 4 : 1);
    return side_ * kernels::layers::element_bytes(element_);
  }
  [[nodiscard]] std::byte* row(int matrix, std::int64_t index) const {
    return matrices_.data() + matrix * side_ * row_bytes(0) + index * row_bytes(matrix);
  }
  template <class Number>
  [[nodiscard]] std::vector<double> read_numbers(const void* first) const {
    std::vector<Number> numbers(side_);
    download<Number>(numbers, static_cast<const Number*>(first), stream());
    return {numbers.begin(), numbers.end()};
  }
  [[nodiscard]] std::vector<double> read_row(int matrix, std::int64_t index) const {
    if (integers_ && matrix == product) return read_numbers<std::int32_t>(row(matrix, index));
    if (integers_) return read_numbers<std::int8_t>(row(matrix, index));
    kernels::layers::widen(element_, row(matrix, index), side_, widened_.data(), stream());
    return read_numbers<float>(widened_.data());
  }

  MemoryLedger ledger_;
  bool integers_;
  Element element_;
  std::int64_t side_;
  DeviceBuffer<std::byte> matrices_;
  DeviceBuffer<float> widened_;
  Owner<cublasHandle_t, cublasDestroy> handle_;
};

}  // namespace

std::unique_ptr<Load> make_gemm_load(int device, Precision precision, cudaStream_t stream) {
  return std::make_unique<GemmLoad>(device, precision, stream);
}

}  // namespace cnnbench::gpu
