// The operators on the bits of constant integers. Each hands its input's type on, since the next may need it.
#include <cmath>

#include "network/onnx/algebra.h"
#include "network/onnx/use.h"

namespace cnnbench::onnx {
namespace {

using BitOperation = std::function<std::int64_t(std::int64_t, std::int64_t)>;

Tensor on_bits(Use& use, const Tensor& right, const BitOperation& operation) {
  const Tensor& left = use.constant(0);
  require(left.integral && right.integral, "its inputs must be integers");
  const std::int64_t element = left.element != 0 ? left.element : right.element;
  // A double holds every integer only up to there. A uint64 with its top bit set is held as a negative one.
  const auto exact = [&](double value) {
    require(std::abs(value) < 0x1p53 && (value >= 0 || element != u64), "its integers must fit in 53 bits");
    return static_cast<std::int64_t>(value);
  };
  Tensor result = folded(use.draft, left, right, true, [&](double a, double b) {
    return static_cast<double>(exact(static_cast<double>(operation(exact(a), exact(b)))));
  });
  result.element = element;
  return result;
}

// The value of the lowest bits, in the type of the operator's inputs. Arithmetic does not keep track of that.
std::int64_t in_own_type(const Use& use, std::uint64_t bits) {
  const std::int64_t type =
      use.input().element != 0 || !use.has(1) ? use.input().element : use.input(1).element;
  require(type != 0, "cnnbench does not know how many bits its input has. Put a Cast to its type before it");
  const std::size_t unused = 64 - 8 * element_bytes(type);
  const bool is_signed = type == i8 || type == i16 || type == i32 || type == i64;
  return is_signed ? static_cast<std::int64_t>(bits << unused) >> unused
                   : static_cast<std::int64_t>(bits << unused >> unused);
}

// A shift that is negative or too long leaves only what the sign fills in.
Tensor convert_bit_shift(Use& use) {
  require(use.find("direction") != nullptr, "its direction is missing");
  const bool leftwards = use.choice("direction", {"LEFT", "RIGHT"}) == 0;
  return on_bits(use, use.constant(1), [&](std::int64_t x, std::int64_t by) {
    const bool clears = by < 0 || by > 63;
    if (leftwards) return clears ? 0 : in_own_type(use, static_cast<std::uint64_t>(x) << by);
    return x >> (clears ? 63 : by);
  });
}

Tensor convert_bitwise_not(Use& use) {
  return on_bits(use, integer_of(0),
                 [&](std::int64_t x, std::int64_t /*unused*/) { return in_own_type(use, ~x); });
}

Converter bitwise(const BitOperation& operation) {
  return {[=](Use& use) { return on_bits(use, use.constant(1), operation); }, Converter::only_constants};
}

}  // namespace

void add_bits(Converters& all) {
  all["BitwiseAnd"] = bitwise(std::bit_and<>());
  all["BitwiseOr"] = bitwise(std::bit_or<>());
  all["BitwiseXor"] = bitwise(std::bit_xor<>());
  all["BitwiseNot"] = {convert_bitwise_not, Converter::only_constants};
  all["BitShift"] = {convert_bit_shift, Converter::only_constants};
}

}  // namespace cnnbench::onnx
