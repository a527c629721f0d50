#include "kernels/layers/activation.h"
#include "kernels/layers/function.cuh"
#include "kernels/layers/sweep.cuh"
#include "kernels/tile/dependent_launch.cuh"

namespace cnnbench::kernels::layers {
namespace {

// The first three clamp, and the last two take any function.
enum class Variant { alone, residual, normalized_residual, smooth, gated };

template <Variant Kind>
constexpr int activated_rows = Kind == Variant::alone || Kind == Variant::smooth ? 4 : 2;

struct ActivationInputs {
  uint4 input;
  uint4 other;  // the residual or the gate
};

template <class T, Variant Kind, bool Backwards>
__global__ void __launch_bounds__(block_threads, 4) activate_kernel(Activation task) {
  follow_earlier_kernels();
  constexpr bool adds = Kind == Variant::residual || Kind == Variant::normalized_residual;
  if (sweep_column() * lanes<T> >= task.matrix.channels) return;
  const PointwiseLanes<T> pointwise(task.pointwise, sweep_column());
  const AffineLanes<T> residual_affine(task.residual_affine, sweep_column());
  sweep<T, activated_rows<Kind>, Backwards>(
      task.matrix,
      [&](int row, std::int64_t index) {
        ActivationInputs inputs{load_once(task.input, index), {}};
        if (adds) inputs.other = load_once(task.residual, index);
        if (Kind == Variant::gated) inputs.other = load_image_row<T>(task.gate, task.matrix, row, task.area);
        return inputs;
      },
      [&](int row, std::int64_t index, const ActivationInputs& inputs) {
        Floats<T> values = unpack<T>(inputs.input);
        if constexpr (Kind == Variant::smooth || Kind == Variant::gated) {
          values = pointwise(values);
          if (Kind == Variant::gated) multiply_by(values, unpack<T>(inputs.other));
        } else {
          values = pointwise.affine(values);
          if (Kind == Variant::residual) add_to(values, unpack<T>(inputs.other));
          if (Kind == Variant::normalized_residual) add_to(values, residual_affine(unpack<T>(inputs.other)));
          std::uint8_t passed = 0;
          if (pointwise.function == Function::relu) passed = clamp_lanes<T, Function::relu>(values);
          if (pointwise.function == Function::relu6) passed = clamp_lanes<T, Function::relu6>(values);
          if (task.mask != nullptr) task.mask[index] = passed;
        }
        store<T>(task.output, sweep_index<T>(row, task.output_pitch), values);
      });
}

template <Variant Kind, bool Backwards = false>
void launch_activation(const Activation& task, cudaStream_t stream) {
  with_type(task.matrix.element, [&](auto type) {
    const SweepShape shape = sweep_shape(task.matrix, activated_rows<Kind>);
    launch_early(activate_kernel<decltype(type), Kind, Backwards>, dim3(shape.tiles, shape.chunks),
                 dim3(shape.width, shape.height), 0, stream, task);
  });
}

template <class T>
__global__ void __launch_bounds__(block_threads, 4) cap_kernel(Matrix matrix, void* tensor) {
  follow_earlier_kernels();
  if (sweep_column() * lanes<T> >= matrix.channels) return;
  sweep<T, 4, true>(
      matrix, [&](int, std::int64_t index) { return load(tensor, index); },
      [&](int, std::int64_t index, const uint4& vector) {
        Floats<T> values = unpack<T>(vector);
        bool changes = false;
#pragma unroll
        for (float& value : values.at) {
          changes = changes || value > 6;
          value = value > 6 ? 6 : value;
        }
        if (changes) store<T>(tensor, index, values);
      });
}

}  // namespace

void cap_at_six(const Matrix& matrix, void* values, cudaStream_t stream) {
  with_type(matrix.element, [&](auto type) {
    launch_sweep(cap_kernel<decltype(type)>, sweep_shape(matrix, 4), 0, stream, matrix, values);
  });
}

void activate(const Activation& task, cudaStream_t stream) {
  if (task.gate != nullptr) {
    launch_activation<Variant::gated>(task, stream);
  } else if (!is_clamp(task.pointwise.function)) {
    launch_activation<Variant::smooth>(task, stream);
  } else if (task.residual == nullptr && task.input == task.output) {
    // Straight after a convolution, the end of its output is still in the cache, and the next starts where
    // this ends.
    launch_activation<Variant::alone, true>(task, stream);
  } else if (task.residual == nullptr) {
    launch_activation<Variant::alone>(task, stream);
  } else if (task.residual_affine.shift == nullptr) {
    launch_activation<Variant::residual>(task, stream);
  } else {
    launch_activation<Variant::normalized_residual>(task, stream);
  }
}

}  // namespace cnnbench::kernels::layers
