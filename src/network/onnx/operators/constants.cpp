// The operators that make constants, and those that exporters use only on shapes and weights.
#include <algorithm>
#include <cmath>

#include "network/onnx/algebra.h"
#include "network/onnx/batch.h"
#include "network/onnx/scope.h"

namespace cnnbench::onnx {
namespace {

Tensor convert_constant(Use& use) {
  require(use.node.attributes.size() == 1, "it needs one value");
  const auto& [name, value] = *use.node.attributes.begin();
  use.allow({name});
  return name == "value" ? use.scope.weight(value.tensor) : listed_constant(name, value);
}

Tensor with_type(Tensor integers, std::int64_t element) {
  integers.element = element;
  return integers;
}

Tensor convert_shape(Use& use) {
  const Dims dims = file_dims(use.draft, use.input());
  const auto bound = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + std::ssize(dims) : axis, 0, std::ssize(dims));
  };
  const std::int64_t first = bound(use.integer("start", 0));
  const std::int64_t end = std::max(first, bound(use.integer("end", std::ssize(dims))));
  return with_type(integers_of({dims.begin() + first, dims.begin() + end}), i64);
}

Tensor convert_constant_of_shape(Use& use) {
  const Tensor value =
      use.find("value") != nullptr ? use.reader.read(use.find("value")->tensor) : scalar_of(0);
  const Dims dims = use.integers(0);
  count_of(dims);
  return expanded(use.draft, reshaped(value, {}), dims);
}

Tensor convert_range(Use& use) {
  const double start = use.number(0);
  const double step = use.number(2);
  const double count = std::max(std::ceil((use.number(1) - start) / step), 0.0);
  require(count <= most_values, "it has too many steps");
  use.draft.spend(2 * static_cast<std::int64_t>(count));
  Numbers values{use.constant(0).constant->integral};
  for (int i = 0; i < count; ++i) values.push_back(start + i * step);
  return with_type(constant_of({static_cast<std::int64_t>(count)}, std::move(values)), use.input().element);
}

Tensor convert_mod(Use& use) {
  const bool sign_of_dividend = use.flag("fmod");
  return folded(
      use.draft, use.constant(0), use.constant(1), use.constant(0).constant->integral,
      [=](double a, double b) { return sign_of_dividend ? std::fmod(a, b) : a - b * std::floor(a / b); });
}

Tensor convert_is_inf(Use& use) {
  const bool below = use.flag("detect_negative", true);
  const bool above = use.flag("detect_positive", true);
  return folded(use.draft, use.constant(0), true,
                [=](double x) { return std::isinf(x) && (x < 0 ? below : above); });
}

// By Gaussian elimination, with the largest pivot in each column.
double determinant_of(std::vector<double> matrix, std::int64_t size) {
  const auto row = [&](std::int64_t i) { return std::span(matrix).subspan(i * size, size); };
  double determinant = 1;
  for (std::int64_t k = 0; k < size; ++k) {
    std::int64_t pivot = k;
    for (std::int64_t i = k + 1; i < size; ++i) {
      if (std::abs(row(i)[k]) > std::abs(row(pivot)[k])) pivot = i;
    }
    if (row(pivot)[k] == 0) return 0;
    if (pivot != k) std::ranges::swap_ranges(row(k), row(pivot));
    determinant *= pivot == k ? row(k)[k] : -row(k)[k];
    for (std::int64_t i = k + 1; i < size; ++i) {
      const double factor = row(i)[k] / row(k)[k];
      for (std::int64_t j = k; j < size; ++j) row(i)[j] -= factor * row(k)[j];
    }
  }
  return determinant;
}

Tensor convert_det(Use& use) {
  const Tensor& x = use.constant(0);
  require(x.rank() >= 2 && x.dims.back() == x.dims[x.rank() - 2], "its input must be square matrices");
  const std::int64_t size = x.dims.back();
  const Dims dims(x.dims.begin(), x.dims.end() - 2);
  use.draft.spend(count_of(dims) + count_of(x.dims) * (2 + size / 64));
  Numbers determinants;
  for (std::int64_t place = 0, end = count_of(dims); place < end; ++place) {
    std::vector<double> matrix(size * size);
    for (std::size_t i = 0; i < matrix.size(); ++i) matrix[i] = (*x.constant)[place * matrix.size() + i];
    determinants.push_back(determinant_of(std::move(matrix), size));
  }
  return constant_of(dims, std::move(determinants));
}

Converter of_one_constant(double (*fold)(double)) {
  return {[=](Use& use) { return folded(use.draft, use.constant(0), use.constant(0).integral, fold); },
          Converter::only_constants};
}

}  // namespace

void add_constants(Converters& all) {
  all["Constant"] = {convert_constant};
  all["Shape"] = {convert_shape, Converter::any_type};
  all["Size"] = {[](Use& use) {
                   const std::int64_t images = use.input().batch.is_known() ? use.draft.file_batch() : 1;
                   return with_type(integer_of(images * count_of(use.input().dims)), i64);
                 },
                 Converter::any_type};
  all["ConstantOfShape"] = {convert_constant_of_shape, Converter::only_constants};
  all["Range"] = {convert_range, Converter::only_constants};
  all["Mod"] = {convert_mod, Converter::only_constants};
  all["IsInf"] = {convert_is_inf, Converter::only_constants};
  all["Det"] = {convert_det, Converter::only_constants};
  all["Expm1"] = of_one_constant(std::expm1);
  all["Log1p"] = of_one_constant(std::log1p);
  all["Floor"] = of_one_constant(std::floor);
  all["Ceil"] = of_one_constant(std::ceil);
  all["Round"] = of_one_constant(std::nearbyint);
  all["Sign"] = of_one_constant([](double x) { return x == 0 ? 0 : std::copysign(1.0, x); });
  all["Tan"] = of_one_constant(std::tan);
  all["Asin"] = of_one_constant(std::asin);
  all["Acos"] = of_one_constant(std::acos);
  all["Atan"] = of_one_constant(std::atan);
  all["Sinh"] = of_one_constant(std::sinh);
  all["Cosh"] = of_one_constant(std::cosh);
  all["Asinh"] = of_one_constant(std::asinh);
  all["Acosh"] = of_one_constant(std::acosh);
  all["Atanh"] = of_one_constant(std::atanh);
}

}  // namespace cnnbench::onnx
