// The order in which each stage wants its weights. The update kernel keeps these copies current.
#include <algorithm>
#include <stdexcept>

#include "kernels/fused/stages.h"

namespace cnnbench::kernels::fused {
namespace {

constexpr int padding = -1;

struct Filters {
  int offset;
  int outputs;
  int inputs;

  [[nodiscard]] int at(int output, int input, int row, int column) const {
    if (output >= outputs || input >= inputs || column < 0 || column >= filter_side) return padding;
    return offset + (output * inputs + input) * taps + row * filter_side + column;
  }
};

constexpr Filters conv1{conv1_weight, channels1, image_channels};
constexpr Filters conv2{conv2_weight, channels2, channels1};

// One of a lane's 8 values of a fragment, in the terms of mma.cuh.
struct Slot {
  int group;
  int member;
  int second_half;  // of the sum
  int lower;        // row `group + 8`
  int odd;          // within its pair
};

class Packer {
 public:
  explicit Packer(Variant variant) : variant_(variant) {}

  void place(int index, int parameter) {
    if (parameter == padding) return;
    auto& places = copies_.at(parameter).at;
    int* vacant = std::find(std::begin(places), std::end(places), padding);
    if (vacant == std::end(places)) throw std::logic_error("a parameter has too many packed copies");
    *vacant = index;
  }

  // The lanes' 16-byte loads lie side by side.
  template <class Parameter>
  void fragments(int offset, int count, Parameter parameter) {
    const int per_load = 16 / stored_bytes(variant_);
    for (int index = 0; index < count * fragment_values; ++index) {
      const int lane = index / per_load % 32;
      const int value = index % fragment_values / (32 * per_load) * per_load + index % per_load;
      const Slot slot{lane / 4, lane % 4, value / 4, value / 2 % 2, value % 2};
      place(offset + index, parameter(index / fragment_values, slot));
    }
  }

  // As dense.cuh reads it: [tile of outputs][tile of inputs].
  void matrix(int offset, int weight, int outputs, int inputs, int output_stride, int input_stride) {
    const auto tiles = [](int size) { return (size + fragment_side - 1) / fragment_side; };
    fragments(offset, tiles(outputs) * tiles(inputs), [&](int fragment, Slot slot) {
      int output = fragment / tiles(inputs) * fragment_side;
      int input = fragment % tiles(inputs) * fragment_side;
      if (uses_tensor_cores(variant_)) {
        output += slot.group + 8 * slot.lower;
        input += 4 * slot.member + 2 * slot.second_half + slot.odd;
      } else {
        output += 4 * slot.member + ((2 * slot.lower + slot.odd) ^ slot.group % 4);
        input += 2 * slot.group + slot.second_half;
      }
      return output < outputs && input < inputs ? weight + output * output_stride + input * input_stride
                                                : padding;
    });
  }

  void linear(int forward, int backward, int weight, int units, int fan_in) {
    matrix(forward, weight, units, fan_in, fan_in, 1);
    matrix(backward, weight, fan_in, units, 1, fan_in);
  }

  [[nodiscard]] const std::vector<Copies>& copies() const { return copies_; }

 private:
  Variant variant_;
  std::vector<Copies> copies_{parameter_count, {{padding, padding, padding, padding}}};
};

// [8 output channels][pair of input channels][row]. The lower rows hold the filter one pixel further right.
void pack_tensor_forward(Packer& packer, int offset, const Filters& filters) {
  const int pairs = (filters.inputs + 1) / 2;
  packer.fragments(offset, (filters.outputs + 7) / 8 * pairs * filter_side, [&](int fragment, Slot slot) {
    return filters.at(fragment / filter_side / pairs * 8 + slot.group,
                      fragment / filter_side % pairs * 2 + slot.second_half, fragment % filter_side,
                      2 * slot.member + slot.odd - slot.lower);
  });
}

// [8 output channels][3 pairs of columns, mirrored][row].
void pack_tensor_backward(Packer& packer) {
  packer.fragments(packed_conv2_back, 2 * 3 * filter_side, [&](int fragment, Slot slot) {
    const int step = fragment / filter_side;
    return conv2.at(step / 3 * 8 + 4 * slot.second_half + slot.member, slot.group, fragment % filter_side,
                    slot.lower + 4 - 2 * (step % 3) - slot.odd);
  });
}

void pack_portable_filters(Packer& packer) {
  for (int i = 0; i < image_channels * filter_side * conv1_filter_row; ++i) {
    const int row = i / conv1_filter_row;
    const int value = i % conv1_filter_row;
    packer.place(packed_conv1 + i,
                 conv1.at(value % channels1, row / filter_side, row % filter_side, value / channels1));
  }
  for (int i = 0; i < channels1 * filter_side * conv2_filter_row; ++i) {
    const int row = i / conv2_filter_row;
    const int load = i % conv2_filter_row / 32;
    const int width = load < 2 ? 4 : 2;
    const int place = i % conv2_filter_row % 32;
    const int value = 4 * load + place % width;
    packer.place(packed_conv2 + i,
                 conv2.at(place / width * 2 + value % 2, row / filter_side, row % filter_side, value / 2));
  }
  for (int i = 0; i < channels2 * channels1 * taps; ++i) {
    const int row = i / filter_side % (channels1 * filter_side);
    const int column = i % filter_side;
    packer.place(packed_conv2_back + i / (channels1 * taps) * conv2_back_filters +
                     (column < 4 ? 4 * row + column : 4 * 32 + row),
                 conv2_weight + i);
  }
}

}  // namespace

std::vector<Copies> packed_copies(Variant variant) {
  Packer packer(variant);
  if (uses_tensor_cores(variant)) {
    pack_tensor_forward(packer, packed_conv1, conv1);
    pack_tensor_forward(packer, packed_conv2, conv2);
    pack_tensor_backward(packer);
  } else {
    pack_portable_filters(packer);
  }
  packer.linear(packed_fc1, packed_fc1_back, fc1_weight, units1, features);
  packer.linear(packed_fc2, packed_fc2_back, fc2_weight, units2, units1);
  packer.linear(packed_fc3, packed_fc3_back, fc3_weight, classes, units2);
  return packer.copies();
}

}  // namespace cnnbench::kernels::fused
