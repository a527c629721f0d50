// Runs a list of steps on a thread's values: `Rows` pixels by `Columns` vectors of channels.
//
// The list is read at run time, so one compiled kernel serves every run of steps. Each step works on all the
// values before the next is read, which spreads the cost of reading it and keeps its loads in flight
// together.
//
// The kernel says where the values lie through a `Places` object, such as PixelPlaces:
//   int vector(column)             which vector of a pixel's channels it is
//   uint4 load(step, row, column)  the step's operand there
//   void store(tensor, values)
// Beyond the common steps it needs `load_mask` and `store_mask`, and for an epilogue's also `has`,
// `with_sampling` and `add_sums`. For int8 it needs `load_bytes` and `store_quantized`.
#pragma once

#include "kernels/layers/function.cuh"
#include "kernels/layers/gradient_lanes.cuh"
#include "kernels/layers/levels.cuh"
#include "kernels/steps/steps.h"
#include "kernels/tile/access.cuh"

namespace cnnbench::kernels {

template <class T, int Rows, int Columns>
struct Values {
  layers::Floats<T> at[Rows][Columns];

  // Calls `use(row, column, vector)`.
  template <class Use>
  __device__ __forceinline__ void for_each(const Use& use) {
#pragma unroll
    for (int row = 0; row < Rows; ++row) {
#pragma unroll
      for (int column = 0; column < Columns; ++column) use(row, column, at[row][column]);
    }
  }

  // Calls `use(value, other's value)`.
  template <class Use>
  __device__ __forceinline__ void zip(const Values& other, const Use& use) {
    for_each([&](int row, int column, layers::Floats<T>& vector) {
#pragma unroll
      for (int i = 0; i < layers::lanes<T>; ++i) use(vector.at[i], other.at[row][column].at[i]);
    });
  }

  // The same in a loop, for long code that is to be compiled once. A loop cannot index registers, so it
  // works on the first value, and moves the others up.
  template <class Use>
  __device__ __forceinline__ void zip_in_a_loop(Values other, const Use& use) {
#pragma unroll 1
    for (int vector = 0; vector < Rows * Columns; ++vector) {
#pragma unroll 1
      for (int lane = 0; lane < layers::lanes<T>; ++lane) {
        use(at[0][0].at[0], other.at[0][0].at[0]);
        rotate_lanes();
        other.rotate_lanes();
      }
      rotate_vectors();
      other.rotate_vectors();
    }
  }

 private:
  __device__ __forceinline__ void rotate_lanes() {
    const layers::Floats<T> before = at[0][0];
#pragma unroll
    for (int i = 0; i < layers::lanes<T>; ++i) at[0][0].at[i] = before.at[(i + 1) % layers::lanes<T>];
  }

  __device__ __forceinline__ void rotate_vectors() {
    const Values before = *this;
    for_each([&](int row, int column, layers::Floats<T>& vector) {
      const int next = (row * Columns + column + 1) % (Rows * Columns);
      vector = before.at[next / Columns][next % Columns];
    });
  }
};

template <class T, int Rows, int Columns, class Places>
__device__ __forceinline__ void apply_affine(const layers::Affine& affine, Values<T, Rows, Columns>& values,
                                             const Places& places) {
  if constexpr (Columns == 1) {
    const layers::AffineLanes<T> map(affine, places.vector(0));
    values.for_each([&](int, int, layers::Floats<T>& vector) { vector = map(vector); });
  } else {
    // Beside many values there are registers for only one of the two arrays at a time.
#pragma unroll 1
    for (int turn = 0; turn < 2; ++turn) {
      const bool shifts = affine.shift_first == (turn == 0);
      const float* array = shifts ? affine.shift : affine.scale;
      if (array == nullptr) continue;
      const auto terms = [&](int column) {
        return reinterpret_cast<const layers::Floats<T>*>(array)[places.vector(column)];
      };
      if (shifts) {
        values.for_each(
            [&](int, int column, layers::Floats<T>& vector) { layers::add_to(vector, terms(column)); });
      } else {
        values.for_each(
            [&](int, int column, layers::Floats<T>& vector) { layers::multiply_by(vector, terms(column)); });
      }
    }
  }
}

// Returns false, and does nothing, for any other function.
template <class T, int Rows, int Columns>
__device__ __forceinline__ bool apply_common_activation(Function function, float alpha, float beta,
                                                        Values<T, Rows, Columns>& values) {
  return with_common_function(function, [&](auto tag) {
    values.zip(values, [&](float& x, float) {
      x = evaluate<decltype(tag)::value, float, sizeof(T) == 2>(x, alpha, beta).value;
    });
  });
}

template <class T, int Rows, int Columns>
__device__ __forceinline__ void apply_activation(Function function, float alpha, float beta,
                                                 Values<T, Rows, Columns>& values) {
  if (apply_common_activation(function, alpha, beta, values)) return;
  values.zip_in_a_loop(values, [&](float& x, float) {
    with_rare_function(function, [&](auto tag) {
      x = evaluate<decltype(tag)::value, float, sizeof(T) == 2>(x, alpha, beta).value;
    });
  });
}

template <class T, int Rows, int Columns, class Places>
__device__ __forceinline__ Values<T, Rows, Columns> load_operand(const ElementwiseStep& step,
                                                                 const Places& places) {
  Values<T, Rows, Columns> operand;
  uint4 vectors[Rows][Columns];
  operand.for_each(
      [&](int row, int column, auto&) { vectors[row][column] = places.load(step, row, column); });
  operand.for_each(
      [&](int row, int column, auto& vector) { vector = layers::unpack<T>(vectors[row][column]); });
  return operand;
}

// Beside a convolution's accumulators there are registers for only a few of an operand's vectors.
template <class T, int Rows, int Columns, class Places>
__device__ __forceinline__ void add_or_multiply(const ElementwiseStep& step, Values<T, Rows, Columns>& values,
                                                const Places& places) {
  constexpr int at_once =
      Rows * Columns <= 6 ? Rows * Columns : (Rows * Columns * layers::lanes<T> <= 64 ? 4 : 2);
#pragma unroll
  for (int first = 0; first < Rows * Columns; first += at_once) {
    uint4 vectors[at_once];
#pragma unroll
    for (int i = 0; i < at_once; ++i)
      vectors[i] = places.load(step, (first + i) / Columns, (first + i) % Columns);
    const auto apply = [&](auto use) {
#pragma unroll
      for (int i = 0; i < at_once; ++i)
        use(values.at[(first + i) / Columns][(first + i) % Columns], layers::unpack<T>(vectors[i]));
    };
    if (step.op == BinaryOperator::add) {
      apply([](auto& own, const auto& other) { layers::add_to(own, other); });
    } else {
      apply([](auto& own, const auto& other) { layers::multiply_by(own, other); });
    }
  }
}

// Calls `use(first row, column, operand's vectors)` for two rows at a time, column by column. The loads for
// the next call are under way meanwhile.
template <int Rows, int Columns, class Places, class Use>
__device__ __forceinline__ void stream_operand(const ElementwiseStep& step, const Places& places,
                                               const Use& use) {
  constexpr int at_once = Rows % 2 == 0 ? 2 : 1;
  uint4 next[at_once];
  const auto load = [&](int first) {
#pragma unroll
    for (int i = 0; i < at_once; ++i) next[i] = places.load(step, first % Rows + i, first / Rows);
  };
  load(0);
#pragma unroll
  for (int first = 0; first < Rows * Columns; first += at_once) {
    const auto own = bits_as<Array<uint4, at_once>>(next);
    if (first + at_once < Rows * Columns) load(first + at_once);
    use(first % Rows, first / Rows, own.at);
  }
}

template <class T, int Rows, int Columns, class Places>
__device__ __forceinline__ void apply_slope(const ElementwiseStep& step, Values<T, Rows, Columns>& values,
                                            const Places& places) {
  stream_operand<Rows, Columns>(step, places, [&](int first, int column, const auto& vectors) {
    constexpr int count = sizeof(vectors) / sizeof(uint4);
    Values<T, count, 1> inputs;
    inputs.for_each([&](int row, int, auto& vector) { vector = layers::unpack<T>(vectors[row]); });
    if (step.affine.exists()) {
      const layers::AffineLanes<T> map(step.affine, places.vector(column));
      inputs.for_each([&](int, int, auto& vector) { vector = map(vector); });
    }
    with_common_function(step.function, [&](auto tag) {
      inputs.zip(inputs, [&](float& x, float) {
        x = layers::evaluate<T, decltype(tag)::value>(x, step.alpha, step.beta).slope;
      });
    });
    inputs.for_each([&](int row, int, const auto& slopes) {
      layers::multiply_by(values.at[first + row][column], slopes);
    });
  });
}

template <class T, int Rows, int Columns, class Places>
__device__ __forceinline__ void add_up(const ElementwiseStep& step, const Values<T, Rows, Columns>& values,
                                       const Places& places) {
  layers::Floats<T> sums;
  layers::Floats<T> moments;
  // The sums must be of what later kernels will read. A row that is nowhere may hold anything.
  const auto stored = [&](int row, int column) {
    return layers::unpack<T>(places.has(row, column) ? layers::pack<T>(values.at[row][column]) : uint4{});
  };
  const auto add = [&](int row, int column, const layers::Floats<T>& own, const layers::Floats<T>& factors) {
#pragma unroll
    for (int i = 0; i < layers::lanes<T>; ++i) {
      sums.at[i] = row == 0 ? own.at[i] : sums.at[i] + own.at[i];
      moments.at[i] = row == 0 ? own.at[i] * factors.at[i] : fmaf(own.at[i], factors.at[i], moments.at[i]);
    }
    if (row == Rows - 1) places.add_sums(column, sums, moments);
  };
  if (step.operand.data == nullptr) {
#pragma unroll
    for (int i = 0; i < Rows * Columns; ++i) {
      const layers::Floats<T> own = stored(i % Rows, i / Rows);
      add(i % Rows, i / Rows, own, own);
    }
    return;
  }
  stream_operand<Rows, Columns>(step, places, [&](int first, int column, const auto& vectors) {
    const auto means = reinterpret_cast<const layers::Floats<T>*>(step.affine.shift)[places.vector(column)];
#pragma unroll
    for (int row = 0; row < static_cast<int>(sizeof(vectors) / sizeof(uint4)); ++row) {
      layers::Floats<T> distances = layers::unpack<T>(vectors[row]);
#pragma unroll
      for (int i = 0; i < layers::lanes<T>; ++i) distances.at[i] -= means.at[i];
      add(first + row, column, stored(first + row, column), distances);
    }
  });
}

template <class T, int Rows, int Columns, class Places>
__device__ __forceinline__ void apply_mask(const ElementwiseStep& step, Values<T, Rows, Columns>& values,
                                           const Places& places) {
  unsigned passed[Rows][Columns];
  values.for_each(
      [&](int row, int column, auto&) { passed[row][column] = places.load_mask(step.mask, row, column); });
  values.for_each(
      [&](int row, int column, auto& vector) { vector = layers::masked(vector, passed[row][column]); });
}

// ReLU or ReLU6.
template <class T, int Rows, int Columns, class Places>
__device__ __forceinline__ void clamp_with_mask(Function function, std::uint8_t* mask,
                                                Values<T, Rows, Columns>& values, const Places& places) {
  const auto apply = [&](auto tag) {
    values.for_each([&](int row, int column, auto& vector) {
      places.store_mask(mask, row, column, layers::clamp_lanes<T, decltype(tag)::value>(vector));
    });
  };
  function == Function::relu ? apply(FunctionTag<Function::relu>{}) : apply(FunctionTag<Function::relu6>{});
}

// The steps with an operand that have no shorter form.
template <class T, int Rows, int Columns, class Places>
__device__ __forceinline__ void apply_with_operand(const ElementwiseStep& step,
                                                   Values<T, Rows, Columns>& values,
                                                   Values<T, Rows, Columns> operand, const Places& places) {
  if (step.affine.exists()) apply_affine(step.affine, operand, places);
  const float alpha = step.alpha;
  const float beta = step.beta;
  const float factor = step.factor;
  if (step.kind == StepKind::slope) {
    const auto slope = [=](auto tag, float x) {
      return layers::evaluate<T, decltype(tag)::value>(x, alpha, beta).slope;
    };
    if (with_common_function(step.function, [&](auto tag) {
          values.zip(operand, [&](float& gradient, float x) { gradient *= slope(tag, x); });
        })) {
      return;
    }
    values.zip_in_a_loop(operand, [&](float& gradient, float x) {
      with_rare_function(step.function, [&](auto tag) { gradient *= slope(tag, x); });
    });
  } else if (step.op == BinaryOperator::add) {
    values.zip(operand, [&](float& value, float other) { value = fmaf(other, factor, value); });
  } else if (step.op == BinaryOperator::multiply) {
    values.zip(operand, [&](float& value, float other) { value *= other; });
  } else {
    values.zip_in_a_loop(operand, [&](float& value, float other) {
      value = combine(step.op, step.swapped ? other : value, step.swapped ? value : other);
    });
  }
}

template <int Rows, int Columns, class Places>
__device__ __forceinline__ void add_quantized(const StridedTensor& operand,
                                              Values<__half, Rows, Columns>& values, const Places& places) {
  constexpr int at_once = Rows * Columns % 8 == 0 ? 8 : Rows * Columns;
#pragma unroll
  for (int first = 0; first < Rows * Columns; first += at_once) {
    typename Places::Bytes bytes[at_once / Places::run];
#pragma unroll
    for (int i = 0; i < at_once; i += Places::run)
      bytes[i / Places::run] = places.load_bytes(operand, (first + i) / Columns, (first + i) % Columns);
#pragma unroll
    for (int i = 0; i < at_once; ++i)
      layers::add_to(values.at[(first + i) / Columns][(first + i) % Columns],
                     layers::dequantized(bytes[i / Places::run][i % Places::run], operand.levels));
  }
}

// Returns false, and does nothing, for a step that has nothing to do with quantisation.
template <int Rows, int Columns, class Places>
__device__ __forceinline__ bool apply_int8_step(const ElementwiseStep& step,
                                                Values<__half, Rows, Columns>& values, const Places& places) {
  if (step.operand.levels.exist()) {
    if (step.kind == StepKind::store) {
      places.store_quantized(step.operand, values);
    } else {
      add_quantized(step.operand, values, places);
    }
    return true;
  }
  if (step.kind != StepKind::activation || step.function != Function::quantize) return false;
  values.zip(values,
             [&](float& x, float) { x = evaluate<Function::quantize>(x, step.alpha, step.beta).value; });
  return true;
}

// `kept` is for a pass alone.
template <Repertoire Kinds, class T, int Rows, int Columns, class Places>
__device__ __forceinline__ void apply_step(const ElementwiseStep& step, Values<T, Rows, Columns>& values,
                                           const Places& places,
                                           [[maybe_unused]] Values<T, Rows, Columns>* kept = nullptr) {
  if constexpr (Kinds == Repertoire::int8) {
    if (!apply_int8_step(step, values, places)) apply_step<Repertoire::common>(step, values, places);
  } else if (step.kind == StepKind::activation) {
    if constexpr (Kinds != Repertoire::common) {
      if (step.mask != nullptr) {
        return clamp_with_mask(step.function, step.mask, values, places);
      }
    }
    apply_activation(step.function, step.alpha, step.beta, values);
  } else if (step.kind == StepKind::store) {
    places.store(step.operand, values);
  } else if (step.kind == StepKind::affine) {
    apply_affine(step.affine, values, places);
  } else if constexpr (Kinds == Repertoire::common) {
    add_or_multiply(step, values, places);
  } else if constexpr (Kinds == Repertoire::prologue) {
    if (!step.affine.exists()) return add_or_multiply(step, values, places);
    stream_operand<Rows, Columns>(step, places, [&](int first, int column, const auto& vectors) {
      const layers::AffineLanes<T> map(step.affine, places.vector(column));
#pragma unroll
      for (int row = 0; row < static_cast<int>(sizeof(vectors) / sizeof(uint4)); ++row)
        layers::add_to(values.at[first + row][column], map(layers::unpack<T>(vectors[row])));
    });
  } else if constexpr (Kinds == Repertoire::epilogue) {
    if (step.kind == StepKind::binary) {
      places.with_sampling(step.sampling,
                           [&](const auto& sampled) { add_or_multiply(step, values, sampled); });
    } else if (step.kind == StepKind::sums) {
      add_up(step, values, places);
    } else if (step.kind == StepKind::mask) {
      apply_mask(step, values, places);
    } else if constexpr (has_room_for_slopes(Rows * Columns * layers::lanes<T>)) {
      apply_slope(step, values, places);
    }
  } else if (step.kind == StepKind::mask) {
    apply_mask(step, values, places);
  } else if (step.kind == StepKind::keep) {
    *kept = values;
  } else {
    apply_with_operand(step, values,
                       step.operand.data != nullptr ? load_operand<T, Rows, Columns>(step, places) : *kept,
                       places);
  }
}

template <Repertoire Kinds, class T, int Rows, int Columns, int Most, class Places>
__device__ __forceinline__ void apply_steps(const StepList<Most>& steps, Values<T, Rows, Columns>& values,
                                            const Places& places) {
  Values<T, Rows, Columns> kept{};
#pragma unroll 1
  for (int index = 0; index < steps.count; ++index) apply_step<Kinds>(steps.at[index], values, places, &kept);
}

}  // namespace cnnbench::kernels
