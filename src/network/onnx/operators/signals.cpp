// Window functions and the Fourier transform, on constants. Models build fixed filters from them.
#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <utility>

#include "network/onnx/use.h"

namespace cnnbench::onnx {
namespace {

constexpr double full_turn = 2 * std::numbers::pi;

std::int64_t length_from(const Use& use, std::size_t i) {
  require(use.number(i) >= 1 && use.number(i) <= most_values, "its length is out of range");
  return static_cast<std::int64_t>(use.number(i));
}

// a0 - a1 cos(x) + a2 cos(2x), over one turn.
Tensor cosine_window(Use& use, double a0, double a1, double a2 = 0) {
  const std::int64_t length = length_from(use, 0);
  const auto period = static_cast<double>(use.flag("periodic", true) ? length : length - 1);
  use.draft.spend(4 * length);
  Numbers values{!is_real_type(use.integer("output_datatype", f32))};
  for (int i = 0; i < length; ++i) {
    const double angle = full_turn * i / period;
    values.push_back(a0 - a1 * std::cos(angle) + a2 * std::cos(2 * angle));
  }
  return constant_of({length}, std::move(values));
}

Tensor convert_hamming_window(Use& use) {
  if (use.opset < 29) return cosine_window(use, 25.0 / 46, 21.0 / 46);
  return cosine_window(use, use.real("alpha", 0.54F), use.real("beta", 0.46F));
}

// The last axis has a real part, and may have an imaginary one. The spectrum of a real signal is symmetric,
// so a one-sided transform gives half of it, and its inverse takes that half.
Tensor convert_dft(Use& use) {
  const Tensor& x = use.constant(0);
  require(x.rank() >= 2 && (x.dims.back() == 1 || x.dims.back() == 2),
          "its last axis must have one or two values");
  const Dims named = use.integers(2, "axis");
  const int axis = axis_in(named.empty() ? (use.opset < 20 ? 1 : -2) : named.front(), x.rank());
  require(axis < x.rank() - 1 && count_of(x.dims) > 0, "it has no signal along its axis");
  const bool inverse = use.flag("inverse");
  const bool gives_half = use.flag("onesided") && !inverse;
  const bool takes_half = use.flag("onesided") && inverse;
  const std::int64_t given = x.dims[axis];
  const std::int64_t length = use.has(1) ? length_from(use, 1) : takes_half ? 2 * (given - 1) : given;
  require(length > 0, "its length is out of range");
  const std::int64_t terms = std::min(given, takes_half ? length / 2 + 1 : length);
  Dims dims = x.dims;
  dims[axis] = gives_half ? length / 2 + 1 : length;
  dims.back() = takes_half ? 1 : 2;
  use.draft.spend(count_of(dims) * (2 + terms / 16) + 8 * length);

  std::vector<std::complex<double>> roots(length);
  for (int i = 0; i < length; ++i)
    roots[i] = std::polar(1.0, (inverse ? 1 : -1) * full_turn * i / static_cast<double>(length));
  const std::int64_t stride = count_of({x.dims.begin() + axis + 1, x.dims.end()});
  Numbers results;
  for (std::int64_t place = 0, end = count_of(dims); place < end; place += dims.back()) {
    Dims position = position_of(place, dims);
    const std::int64_t frequency = std::exchange(position[axis], 0);
    std::complex<double> total;
    for (std::int64_t i = 0, at = place_of(position, x.dims); i < terms; ++i, at += stride) {
      const std::complex term((*x.constant)[at], x.dims.back() == 2 ? (*x.constant)[at + 1] : 0);
      const bool has_mirror = takes_half && i > 0 && 2 * i < length;
      total += (has_mirror ? 2.0 : 1.0) * term * roots[i * frequency % length];
    }
    if (inverse) total /= static_cast<double>(length);
    results.push_back(total.real());
    if (!takes_half) results.push_back(total.imag());
  }
  return constant_of(dims, std::move(results));
}

}  // namespace

void add_signals(Converters& all) {
  all["HannWindow"] = {[](Use& use) { return cosine_window(use, 0.5, 0.5); }, Converter::only_constants};
  all["HammingWindow"] = {convert_hamming_window, Converter::only_constants};
  all["BlackmanWindow"] = {[](Use& use) { return cosine_window(use, 0.42, 0.5, 0.08); },
                           Converter::only_constants};
  all["DFT"] = {convert_dft, Converter::only_constants};
}

}  // namespace cnnbench::onnx
