#pragma once

#include <cstdint>

#include "kernels/host_device.h"

namespace cnnbench::kernels {

// Divides a number below 2^31 in two instructions, where `/` takes twenty. The host makes it.
struct Divisor {
  unsigned value = 1;
  unsigned negated = ~0U;  // a multiply-add cannot subtract
  unsigned shift = 31;
  unsigned multiplier = 1U << 31U;

  Divisor() = default;
  explicit Divisor(unsigned its_value) : value(its_value), negated(0 - its_value) {
    while (std::uint64_t{1} << (shift - 31) < value) ++shift;
    multiplier = static_cast<unsigned>(((std::uint64_t{1} << shift) + value - 1) / value);
  }

  [[nodiscard]] CNNBENCH_INLINE unsigned quotient(unsigned number) const {
#ifdef __CUDA_ARCH__
    // nvcc would widen the multiplier outside a loop, and then multiply by its upper half of zero too.
    std::uint64_t product;
    asm("mul.wide.u32 %0, %1, %2;" : "=l"(product) : "r"(number), "r"(multiplier));
#else
    const std::uint64_t product = std::uint64_t{number} * multiplier;
#endif
    return static_cast<unsigned>(product >> shift);
  }

  // Leaves the quotient in `number`, and returns the remainder.
  CNNBENCH_INLINE unsigned take_from(unsigned& number) const {
    const unsigned whole = number;
    number = quotient(whole);
    return whole + number * negated;
  }
};

}  // namespace cnnbench::kernels
