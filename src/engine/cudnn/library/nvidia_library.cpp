#include "engine/cudnn/library/nvidia_library.h"

#include <fmt/format.h>

#include "engine/cudnn/library/proposals.h"
#include "kernels/cuda_error.h"

namespace cnnbench::cudnn {
namespace {

class NvidiaLibrary final : public ConvolutionLibrary {
 public:
  explicit NvidiaLibrary(CudnnInterfaces interfaces) : interfaces_(interfaces) {}

  Plans propose(const Convolution& convolution, const PlanLimits& limits) override {
    Plans plans = direct_plans(convolution, limits);
    // Hopper's fastest TF32 products need the summed index innermost, as only a forward pass has it.
    const std::optional<Convolution> forward = convolution.as_forward();
    if (!forward || convolution.precision != Precision::tf32) return plans;
    for (const auto& plan : direct_plans(*forward, limits))
      plans.push_back(with_mirrored_filters(plan, convolution));
    return plans;
  }

  [[nodiscard]] std::int64_t reserved_bytes() const override { return nvidia_library_bytes; }

 private:
  [[nodiscard]] Plans direct_plans(const Convolution& convolution, const PlanLimits& limits) const {
    const Handles& handles = convolution.pass == Pass::weight_gradient ? side_handles_ : main_handles_;
    Plans plans;
    if (convolution.is_gemm()) plans = cublas_plans(handles, convolution, limits);
    Plans offered;
    try {
      if (interfaces_ == CudnnInterfaces::all) offered = graph_plans(handles, convolution, limits);
    } catch (const Error&) {
      // The older interface may still run it, and the record says which did.
    }
    if (offered.empty()) {
      offered = descriptor_plans(handles, convolution, CUDNN_TENSOR_NHWC, limits);
      if (convolution.precision == Precision::fp32 && !convolution.is_gemm()) {
        for (const auto& plan : descriptor_plans(handles, convolution, CUDNN_TENSOR_NCHW, limits)) {
          offered.push_back(with_transposes(plan, convolution));
        }
      }
    }
    for (const auto& plan : offered) plans.push_back(with_fp32_gradient(plan, convolution));
    return plans;
  }

  CudnnInterfaces interfaces_;
  Handles main_handles_;
  Handles side_handles_;
};

template <class Status>
std::string version_from(Status (*get_property)(libraryPropertyType, int*)) {
  const auto part = [&](libraryPropertyType property) {
    int value = 0;
    CNNBENCH_LIBRARY(get_property(property, &value));
    return value;
  };
  return fmt::format("{}.{}.{}", part(MAJOR_VERSION), part(MINOR_VERSION), part(PATCH_LEVEL));
}

}  // namespace

std::shared_ptr<ConvolutionLibrary> nvidia_library(int device, CudnnInterfaces interfaces) {
  CNNBENCH_CUDA(cudaSetDevice(device));
  return std::make_shared<NvidiaLibrary>(interfaces);
}

std::vector<LibraryVersion> nvidia_library_versions() {
  return {{"cudnn", version_from(cudnnGetProperty)}, {"cublas", version_from(cublasGetProperty)}};
}

}  // namespace cnnbench::cudnn
