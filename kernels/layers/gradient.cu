#include "kernels/layers/function.cuh"
#include "kernels/layers/gradient.h"
#include "kernels/layers/gradient_lanes.cuh"
#include "kernels/layers/sweep.cuh"

namespace cnnbench::kernels::layers {
namespace {

// Where a FunctionGradient's slope comes from.
enum class Slope { mask, function, gated_function };

Slope slope_of(const FunctionGradient& from) {
  if (from.gate != nullptr) return Slope::gated_function;
  return from.pointwise.function == Function::identity ? Slope::mask : Slope::function;
}

// A function takes more registers, so half as many threads each keep more loads in flight.
template <Slope Kind>
constexpr int resident_blocks = Kind == Slope::mask ? 4 : 2;
template <Slope Kind>
constexpr int gradient_rows = Kind == Slope::mask ? 2 : (Kind == Slope::function ? 4 : 3);

struct GradientInputs {
  uint4 doutput;
  uint4 second;
  uint4 input;
  uint4 gate;
  uint4 dpooled;
  unsigned passed;
};

// Loads all that the slope needs but the input.
template <class T, Slope Kind>
__device__ __forceinline__ void fetch_slope(const FunctionGradient& from, const Matrix& matrix, int row,
                                            std::int64_t index, GradientInputs& inputs) {
  if (Kind == Slope::mask) inputs.passed = from.mask != nullptr ? from.mask[index] : ~0U;
  if (Kind == Slope::gated_function) {
    inputs.gate = load_image_row<T>(from.gate, matrix, row, from.area);
    inputs.dpooled = load_image_row<T>(from.dpooled, matrix, row, from.area);
  }
}

template <class T, Slope Kind>
__device__ __forceinline__ Floats<T> apply_slope(const FunctionGradient& from,
                                                 const PointwiseLanes<T>& pointwise,
                                                 const GradientInputs& inputs, Floats<T> gradient) {
  if constexpr (Kind == Slope::mask) {
    return masked(gradient, inputs.passed);
  } else {
    if (Kind == Slope::gated_function) {
      const Floats<T> gate = unpack<T>(inputs.gate);
      const Floats<T> dpooled = unpack<T>(inputs.dpooled);
      const float share = __fdividef(1.0F, static_cast<float>(from.area));
#pragma unroll
      for (int i = 0; i < lanes<T>; ++i)
        gradient.at[i] = fmaf(gradient.at[i], gate.at[i], dpooled.at[i] * share);
    }
    return pointwise.backward(gradient, unpack<T>(inputs.input));
  }
}

template <class T, Slope Kind, bool HasSecond, bool HasScale>
__global__ void __launch_bounds__(block_threads, resident_blocks<Kind>)
    sum_gradient_kernel(GradientSum task) {
  follow_earlier_kernels();
  Floats<T> sums{};
  Floats<T> moments{};
  if (sweep_column() * lanes<T> < task.matrix.channels) {
    const Floats<T> mean = load_floats<T>(HasScale ? nullptr : task.mean, sweep_column());
    const PointwiseLanes<T> pointwise(task.from.pointwise, sweep_column());
    sweep<T, HasSecond && sizeof(T) == 2 ? 1 : gradient_rows<Kind>, true>(
        task.matrix,
        [&](int row, std::int64_t index) {
          GradientInputs inputs{};
          inputs.doutput = load(task.from.doutput, sweep_index<T>(row, task.from.doutput_pitch));
          fetch_slope<T, Kind>(task.from, task.matrix, row, index, inputs);
          if (task.input != nullptr) inputs.input = load(task.input, index);
          if (HasSecond) inputs.second = load_second<T>(task, row, sweep_column(), index);
          return inputs;
        },
        [&](int, std::int64_t index, const GradientInputs& inputs) {
          Floats<T> gradient = unpack<T>(inputs.doutput);
          if (HasSecond) {
            add_to(gradient, unpack<T>(inputs.second));
            gradient = unpack<T>(pack<T>(gradient));  // the sums must be of what later passes will read
          }
          gradient = apply_slope<T, Kind>(task.from, pointwise, inputs, gradient);
          if (task.gradient != nullptr) store<T>(task.gradient, index, gradient);
          const Floats<T> input = unpack<T>(inputs.input);
#pragma unroll
          for (int i = 0; i < lanes<T>; ++i) {
            sums.at[i] += gradient.at[i];
            moments.at[i] = fmaf(gradient.at[i], input.at[i] - mean.at[i], moments.at[i]);
          }
          if (HasScale) {
            multiply_by(gradient, pointwise.affine.scale);
            store<T>(task.dinput, index, gradient);
          }
        });
  }
  if (task.scratch != nullptr) {
    store_block_sums(sums, moments, task.matrix.channels, static_cast<float2*>(task.scratch));
  }
}

__global__ void __launch_bounds__(block_threads) finish_gradient_kernel(GradientSum task, int chunks) {
  follow_earlier_kernels();
  // Loaded first, so that this short kernel waits for memory once.
  const int channel = finished_channel();
  const int channels = task.matrix.channels;
  const Affine& affine = task.from.pointwise.affine;
  const bool has_norm = task.mean != nullptr;
  const float mean = has_norm ? task.mean[channel] : 0.0F;
  const float rstd = has_norm ? task.rstd[channel] : 0.0F;
  const float scale = affine.scale != nullptr ? affine.scale[channel] : 1.0F;
  const float shift = affine.shift != nullptr ? affine.shift[channel] : 0.0F;
  const float2 sums = total_of_chunks(static_cast<const float2*>(task.scratch), chunks, channels);
  if (threadIdx.x >= finished_channels) return;

  if (!has_norm) {
    if (task.dbias != nullptr) task.dbias[channel] = scale * sums.x;
    if (task.dweight != nullptr) task.dweight[channel] = fmaf(shift, sums.x, sums.y);
    return;
  }
  const auto count = static_cast<float>(task.norm_rows);
  const float dweight = sums.y * rstd;
  const float of_input = -scale * rstd * dweight / count;
  task.dbias[channel] = sums.x;
  task.dweight[channel] = dweight;
  task.dinput_coefficients[channel] = scale;
  task.dinput_coefficients[channels + channel] = of_input;
  task.dinput_coefficients[2 * channels + channel] = fmaf(-of_input, mean, -scale * sums.x / count);
}

template <class T, Slope Kind>
__global__ void __launch_bounds__(block_threads, resident_blocks<Kind>)
    norm_gradient_kernel(NormGradient task) {
  follow_earlier_kernels();
  if (sweep_column() * lanes<T> >= task.matrix.channels) return;
  const NormGradientLanes<T> norm(task.dinput_coefficients, task.matrix.channels, sweep_column());
  const PointwiseLanes<T> pointwise(task.from.pointwise, sweep_column());
  sweep<T, gradient_rows<Kind>, false>(
      task.matrix,
      [&](int row, std::int64_t index) {
        GradientInputs inputs{};
        inputs.doutput = load_once(task.from.doutput, sweep_index<T>(row, task.from.doutput_pitch));
        inputs.input = load(task.input, index);
        fetch_slope<T, Kind>(task.from, task.matrix, row, index, inputs);
        return inputs;
      },
      [&](int, std::int64_t index, const GradientInputs& inputs) {
        const Floats<T> gradient =
            apply_slope<T, Kind>(task.from, pointwise, inputs, unpack<T>(inputs.doutput));
        store<T>(task.dinput, index, norm(gradient, unpack<T>(inputs.input)));
      });
}

template <class T>
auto sum_gradient_kernel_for(const GradientSum& task) {
  const Slope slope = slope_of(task.from);
  if (slope == Slope::function) return sum_gradient_kernel<T, Slope::function, false, false>;
  if (slope == Slope::gated_function) return sum_gradient_kernel<T, Slope::gated_function, false, false>;
  if (task.dinput != nullptr) {
    return task.second != nullptr ? sum_gradient_kernel<T, Slope::mask, true, true>
                                  : sum_gradient_kernel<T, Slope::mask, false, true>;
  }
  return task.second != nullptr ? sum_gradient_kernel<T, Slope::mask, true, false>
                                : sum_gradient_kernel<T, Slope::mask, false, false>;
}

template <Slope Kind>
void launch_norm_gradient(const NormGradient& task, cudaStream_t stream) {
  with_type(task.matrix.element, [&](auto type) {
    launch_sweep(norm_gradient_kernel<decltype(type), Kind>, sweep_shape(task.matrix, gradient_rows<Kind>), 0,
                 stream, task);
  });
}

}  // namespace

void sum_gradient(const GradientSum& task, cudaStream_t stream) {
  const SweepShape shape = summing_shape(task.matrix);
  with_type(task.matrix.element, [&](auto type) {
    using T = decltype(type);
    launch_sweep(sum_gradient_kernel_for<T>(task), shape, block_sum_bytes<T>, stream, task);
  });
  finish_gradient_sum(task, shape.chunks, stream);
}

void finish_gradient_sum(const GradientSum& task, int chunks, cudaStream_t stream) {
  if (task.scratch == nullptr) return;
  launch_early(finish_gradient_kernel, task.matrix.channels / finished_channels, block_threads,
               finishing_bytes, stream, task, chunks);
}

void norm_gradient(const NormGradient& task, cudaStream_t stream) {
  switch (slope_of(task.from)) {
    case Slope::mask:
      return launch_norm_gradient<Slope::mask>(task, stream);
    case Slope::function:
      return launch_norm_gradient<Slope::function>(task, stream);
    case Slope::gated_function:
      return launch_norm_gradient<Slope::gated_function>(task, stream);
  }
}

}  // namespace cnnbench::kernels::layers
