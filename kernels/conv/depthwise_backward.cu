// Both gradients in one pass. Each pixel of the input meets the same pixels of the output's gradient in both,
// so a thread keeps a window of that gradient in its registers, and reads the input with no halo.
#include "kernels/conv/depthwise.cuh"
#include "kernels/tile/dependent_launch.cuh"

namespace cnnbench::kernels::conv {
namespace {

template <class T, int Size, int Stride>
class BackwardStrips {
  using Own = Pixel<T, Size>;
  using Values = typename Own::Values;
  static constexpr int pad = Size / 2;
  static constexpr int width = strip_width(Stride) * Stride;  // of the input
  // The output's rows that reach the input's rows from Stride * r on are r - behind to r + ahead.
  static constexpr int behind = pad / Stride;
  static constexpr int ahead = (Stride - 1 + pad) / Stride;
  static constexpr int window_rows = behind + 1 + ahead;
  static constexpr int span = strip_width(Stride) + window_rows - 1;
  static constexpr bool normalises = takes_neighbours(Size);
  using Inputs = Columns<typename Own::Word, width>;
  using Outputs = Columns<typename Own::Word, span>;
  using Window = Values[window_rows][span];

 public:
  // The gradient's sum, its moment, and then each tap's gradient.
  using Totals = Values[2 + Size * Size];

  __device__ __forceinline__ BackwardStrips(const Backward& task, int column, Totals& totals)
      : task_(task),
        column_(column),
        scale_(Own::of_channels(task.pointwise.affine.scale, column, 1)),
        shift_(Own::of_channels(task.pointwise.affine.shift, column)),
        mean_(Own::of_channels(task.after.mean, column)),
        totals_(totals) {
    Own::load_filter(filter_, task.weights, column);
#pragma unroll
    for (int i = 0; i < layers::dinput_arrays; ++i)
      norm_[i] = Own::of_channels(
          has_norm() ? task.before.dinput_coefficients + i * task.geometry.channels : nullptr, column);
  }

  __device__ __forceinline__ void convolve(const Strip& strip) {
    const Axis& rows = task_.geometry.rows;
    const Axis& columns = task_.geometry.columns;
    const int pitch = task_.geometry.channels / Own::count;
    const Inputs inputs(strip.image, rows.extent, columns.extent, strip.first_column * Stride, pitch,
                        column_);
    const Outputs outputs(strip.image, rows.output_extent, columns.output_extent, strip.first_column - behind,
                          pitch, column_);
    const int output_end = min(rows.output_extent, strip.end_row + ahead);
    const int input_end = min(rows.extent, strip.end_row * Stride);

    unsigned doutput_words[span];
    unsigned norm_words[span] = {};
    unsigned input_words[Stride][width];
    const auto load_output_row = [&](int row) {
      outputs.load(doutput_words, task_.doutput, row, row < output_end);
      if (has_norm()) outputs.load(norm_words, task_.before.input, row, row < output_end);
    };
    // The rows above the image are zeros, as the window starts.
    Window window = {};
    const int first_row = max(strip.first_row - behind, 0);
    load_output_row(first_row);
#pragma unroll
    for (int phase = 0; phase < Stride; ++phase) {
      const int row = strip.first_row * Stride + phase;
      inputs.load(input_words[phase], task_.input, row, row < input_end);
    }

#pragma unroll 1
    for (int newest = first_row; newest < strip.end_row + ahead; ++newest) {
#pragma unroll
      for (int x = 0; x < span; ++x) {
#pragma unroll
        for (int y = 0; y + 1 < window_rows; ++y) window[y][x] = window[y + 1][x];
        window[window_rows - 1][x] = Own::widened(doutput_words[x]);
      }
      if (has_norm() && newest < output_end)
        finish_norm_gradient(window[window_rows - 1], norm_words, outputs);
      load_output_row(newest + 1);
      if (newest - ahead < strip.first_row) continue;
#pragma unroll
      for (int phase = 0; phase < Stride; ++phase) {
        const int row = (newest - ahead) * Stride + phase;
        if (row >= input_end) continue;
        Values line[width];
#pragma unroll
        for (int x = 0; x < width; ++x) line[x] = Own::widened(input_words[phase][x]);
        inputs.load(input_words[phase], task_.input, row + Stride, row + Stride < input_end);
        add_line(window, line, inputs, row, phase);
      }
    }
  }

 private:
  [[nodiscard]] __device__ __forceinline__ bool has_norm() const {
    return normalises && task_.before.input != nullptr;
  }

  __device__ __forceinline__ void finish_norm_gradient(Values (&line)[span],
                                                       const unsigned (&norm_words)[span],
                                                       const Outputs& outputs) const {
#pragma unroll
    for (int x = 0; x < span; ++x) {
      if (x == behind || outputs.has(x))
        line[x] =
            multiply_add(line[x], norm_[0], multiply_add(Own::widened(norm_words[x]), norm_[1], norm_[2]));
    }
  }

  // Calls `use(x, tap, gradient)` for each tap that read a pixel of this line, with the gradient of its sum.
  template <class Use>
  __device__ __forceinline__ static void for_each_tap(const Window& window, int phase, const Use& use) {
#pragma unroll
    for (int tap = 0; tap < Size * Size; ++tap) {
#pragma unroll
      for (int x = 0; x < width; ++x) {
        const int down = behind * Stride + phase + pad - tap / Size;
        const int right = behind * Stride + x + pad - tap % Size;
        if (down % Stride == 0 && right % Stride == 0) use(x, tap, window[down / Stride][right / Stride]);
      }
    }
  }

  __device__ __forceinline__ void add_line(const Window& window, Values (&line)[width], const Inputs& inputs,
                                           int row, int phase) {
    Values gradients[width] = {};
    for_each_tap(window, phase, [&](int x, int tap, const Values& doutput) {
      gradients[x] = multiply_add(doutput, filter_[tap], gradients[x]);
    });
    if (normalises) activate_line(line, gradients, inputs);
    unsigned words[width];
#pragma unroll
    for (int x = 0; x < width; ++x) words[x] = Own::narrowed(gradients[x]);
    inputs.store(words, task_.dinput, row);
    for_each_tap(window, phase, [&](int x, int tap, const Values& doutput) {
      totals_[2 + tap] = multiply_add(doutput, line[x], totals_[2 + tap]);
    });
  }

  // Turns the line into what the convolution read, and takes its gradients back through the function.
  __device__ __forceinline__ void activate_line(Values (&line)[width], Values (&gradients)[width],
                                                const Inputs& inputs) {
    const auto activate = [&](auto evaluate) {
#pragma unroll
      for (int x = 0; x < width; ++x) {
        const bool inside = x == 0 || inputs.has(x);
#pragma unroll
        for (int i = 0; i < Own::count; ++i) {
          const ValueAndSlope<float> result = evaluate(fmaf(line[x][i], scale_[i], shift_[i]));
          gradients[x][i] *= inside ? result.slope : 0.0F;
          totals_[0][i] += gradients[x][i];
          totals_[1][i] = fmaf(gradients[x][i], line[x][i] - mean_[i], totals_[1][i]);
          line[x][i] = inside ? result.value : 0.0F;
        }
      }
    };
    const layers::Affine& affine = task_.pointwise.affine;
    if (task_.pointwise.function != Function::identity || affine.scale != nullptr ||
        affine.shift != nullptr || task_.after.scratch != nullptr)
      with_depthwise_function<T>(task_.pointwise.function, activate);
  }

  const Backward& task_;
  int column_;
  Values filter_[Size * Size];
  Values scale_;
  Values shift_;
  Values mean_;
  Values norm_[layers::dinput_arrays];
  Totals& totals_;
};

template <class T, int Size, int Stride>
__global__ void __launch_bounds__(depthwise_threads,
                                  depthwise_resident_blocks(Size, Stride, true, target_architecture))
    depthwise_backward_kernel(Backward task) {
  follow_earlier_kernels();
  using Strips = BackwardStrips<T, Size, Stride>;
  const int channels = task.geometry.channels;
  const int column = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  typename Strips::Totals totals = {};
  if (column * Pixel<T, Size>::count < channels) {
    Strips strips(task, column, totals);
    for_each_strip<strip_width(Stride)>(task.geometry, task.tiling,
                                        [&](const Strip& strip) { strips.convolve(strip); });
  }
  add_over_strips(totals, channels, [&](int which, int channel, float total) {
    if (which >= 2) {
      task.partial_dweights[(blockIdx.y * Size * Size + which - 2) * channels + channel] = total;
    } else if (task.after.scratch != nullptr) {
      static_cast<float*>(task.after.scratch)[2 * (blockIdx.y * channels + channel) + which] = total;
    }
  });
}

}  // namespace

void depthwise_backward(const Backward& task, cudaStream_t stream) {
  const dim3 grid = depthwise_grid(task.geometry, task.tiling);
  with_window(task.geometry, [&](auto type, auto size_type, auto stride_type) {
    constexpr int size = decltype(size_type)::value;
    constexpr int stride = decltype(stride_type)::value;
    launch_early(depthwise_backward_kernel<decltype(type), size, stride>, grid,
                 depthwise_block(task.geometry), task.tiling.block.shared_bytes, stream, task);
  });
  finish_gradient_sum(task.after, static_cast<int>(grid.y), stream);
}

void finish_depthwise_gradient(const Geometry& geometry, const Tiling& tiling, const float* partial_dweights,
                               float* dweights, cudaStream_t stream) {
  add_weight_chunks(partial_dweights, static_cast<int>(depthwise_grid(geometry, tiling).y),
                    geometry.rows.size * geometry.columns.size, geometry.channels, dweights, stream);
}

}  // namespace cnnbench::kernels::conv
