// A run of elementwise steps, as a kernel takes it: alone as a pass over memory, or as a convolution's
// prologue or epilogue. Each step changes a value that stays in a register. Plain C++.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/layers/tensor.h"
#include "kernels/steps/binary_operators.h"
#include "kernels/tile/divisor.h"

namespace cnnbench::kernels {

// Any view of a batch of tensors. Strides count values, and one of 0 repeats along its axis.
struct StridedTensor {
  void* data;
  std::int64_t image_stride;
  int row_stride;
  int pixel_stride;
  int channel_stride;
  bool in_vectors;      // its channels can be read, or written, 16 bytes at a time
  bool is_outputs;      // of the whole data set, so a kernel must add its step's first image
  int padded_channels;  // how many a store writes
  layers::Levels levels;
};

// The pixels of the tensors that a convolution's steps see, which are counted through the whole batch.
struct PixelGrid {
  Divisor area;
  Divisor width;
  unsigned vectors;   // of a pixel
  int used_channels;  // those before the padding

  PixelGrid(int its_height, int its_width, int its_vectors, int its_used_channels)
      : area(its_height * its_width),
        width(its_width),
        vectors(its_vectors),
        used_channels(its_used_channels) {}
};

enum class StepKind : std::uint8_t {
  affine,      // value * scale + shift
  activation,  // function(value); with a `mask`, it stores where the slope is 1
  binary,      // op(value, factor * affine(operand)), or with the two swapped
  store,       // writes the value to `operand`
  keep,        // remembers the value for later binary steps, which have no operand
  mask,        // zeroes the values whose bit in `mask` is clear
  slope,       // value * the function's slope at affine(operand)
  // For each channel, adds up the values and their products with operand - `affine.shift`, or without an
  // operand their squares. A norm needs these in both of its passes.
  sums,
};

struct ElementwiseStep {
  StepKind kind;
  bool swapped;
  bool is_copied;      // a convolution has copied the operand to shared memory, beside its input
  std::uint8_t stage;  // in an epilogue, which of the staged operands it is, from 1 on
  Function function;
  BinaryOperator op;
  float alpha;
  float beta;
  float factor;
  int sampling;  // above 1, the operand holds only every such row and column, and is zero elsewhere
  layers::Affine affine;
  StridedTensor operand;
  std::uint8_t* mask;  // a byte for each vector

  [[nodiscard]] bool reads_each_pixel() const {
    return kind != StepKind::store && operand.data != nullptr && operand.pixel_stride != 0 && sampling == 1;
  }
};

inline bool is_common(Function function) {
#define CNNBENCH_IS(name, title) || function == Function::name
  return false CNNBENCH_COMMON_ACTIVATIONS(CNNBENCH_IS);  // NOLINT(readability-simplify-boolean-expr)
#undef CNNBENCH_IS
}

// The steps that a kernel is compiled for. Each of the others has all of the first.
enum class Repertoire {
  common,    // affine maps, activations without a mask, stores, and plain sums and products with a tensor
  prologue,  // what comes before a convolution in training: masks to store, and an operand's affine map
  epilogue,  // what comes after one: masks, slopes, a sampled operand, and sums
  int8,      // before and after a convolution of integers: sums with quantised tensors, and stores to them
  pass,      // all but sums
};

inline bool is_in(Repertoire kinds, const ElementwiseStep& step) {
  if (kinds == Repertoire::pass) return step.kind != StepKind::sums;
  const bool is_epilogue = kinds == Repertoire::epilogue;
  switch (step.kind) {
    case StepKind::affine:
    case StepKind::store:
      return true;
    case StepKind::activation:
      return step.mask == nullptr || is_epilogue || kinds == Repertoire::prologue;
    case StepKind::binary:
      if (kinds == Repertoire::int8 && step.operand.levels.exist() && step.op != BinaryOperator::add)
        return false;
      return step.op <= BinaryOperator::multiply && step.operand.data != nullptr && step.factor == 1 &&
             (step.sampling == 1 || (is_epilogue && step.sampling == 2)) &&
             (!step.affine.exists() || (kinds == Repertoire::prologue && step.op == BinaryOperator::add));
    case StepKind::slope:
      return is_epilogue && step.operand.data != nullptr && is_common(step.function);
    case StepKind::mask:
    case StepKind::sums:
      return is_epilogue;
    default:
      return false;
  }
}

// Each function's slope is unrolled for each of a thread's values, which is too much code for the most.
CNNBENCH_HOST_DEVICE constexpr bool has_room_for_slopes(int values) { return values <= 64; }

template <int Most>
struct StepList {
  static constexpr int most = Most;
  int count;
  ElementwiseStep at[Most];

  [[nodiscard]] const ElementwiseStep* begin() const { return at; }
  [[nodiscard]] const ElementwiseStep* end() const { return at + count; }
  [[nodiscard]] bool has(StepKind kind) const {
    return std::any_of(begin(), end(), [&](const ElementwiseStep& step) { return step.kind == kind; });
  }
  [[nodiscard]] bool are_in(Repertoire kinds) const {
    return std::all_of(begin(), end(), [&](const ElementwiseStep& step) { return is_in(kinds, step); });
  }
};

// A kernel's arguments are limited to 4 KB.
using PassSteps = StepList<24>;
using FusedSteps = StepList<8>;

}  // namespace cnnbench::kernels
