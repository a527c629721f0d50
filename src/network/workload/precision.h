#pragma once

#include <array>
#include <string_view>

namespace cnnbench {

enum class Precision { fp32, tf32, fp16, bf16, int8 };

// These train too. int8 is for inference only.
inline constexpr std::array floating_precisions{Precision::fp32, Precision::tf32, Precision::fp16,
                                                Precision::bf16};
inline constexpr std::array all_precisions{Precision::fp32, Precision::tf32, Precision::fp16, Precision::bf16,
                                           Precision::int8};

// The precision of all that is not quantised.
constexpr Precision floating_part(Precision precision) {
  return precision == Precision::int8 ? Precision::fp16 : precision;
}

constexpr std::string_view precision_name(Precision precision) {
  constexpr std::array<std::string_view, 5> names{"fp32", "tf32", "fp16", "bf16", "int8"};
  return names.at(static_cast<std::size_t>(precision));
}

// `compute_capability` is 10 * major + minor.
constexpr bool card_has_precision(int compute_capability, Precision precision) {
  constexpr std::array oldest{0, 80, 53, 80, 61};
  return compute_capability >= oldest.at(static_cast<std::size_t>(precision));
}

}  // namespace cnnbench
