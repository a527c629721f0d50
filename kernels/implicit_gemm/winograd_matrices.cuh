// The three matrices of F(4, 3), from the points at which Toom and Cook's method evaluates its polynomials.
// The sixth point is infinity. The others lie close to each other's inverses, which rounds better than the
// usual 1 and 2, and are short binary fractions, so that the input's matrix is exact.
#pragma once

#include "kernels/implicit_gemm/winograd.h"
#include "kernels/layers/vector.cuh"

namespace cnnbench::kernels::implicit_gemm::winograd {

template <int Rows, int Columns>
struct Matrix {
  static constexpr int rows = Rows;
  static constexpr int columns = Columns;
  float at[Rows][Columns];

  [[nodiscard]] CNNBENCH_HOST_DEVICE constexpr Matrix<Columns, Rows> transposed() const {
    Matrix<Columns, Rows> other{};
    for (int i = 0; i < Rows * Columns; ++i)
      other.at[i % Columns][i / Columns] = at[i / Columns][i % Columns];
    return other;
  }
};

inline constexpr int finite_points = winograd_points - 1;

CNNBENCH_HOST_DEVICE constexpr double point(int index) {
  return index == 0 ? 0 : (index % 2 == 1 ? 1 : -1) * (index <= 2 ? 0.625 : 1.5);
}

// Evaluates a polynomial of so many terms at each point. For the weights it also divides as Lagrange's
// interpolation has to.
template <int Terms>
CNNBENCH_HOST_DEVICE constexpr Matrix<winograd_points, Terms> evaluation(bool divides) {
  Matrix<winograd_points, Terms> matrix{};
  for (int row = 0; row < finite_points; ++row) {
    double power = 1;
    for (int other = 0; other < finite_points; ++other)
      power /= divides && other != row ? point(row) - point(other) : 1;
    for (int term = 0; term < Terms; ++term, power *= point(row))
      matrix.at[row][term] = static_cast<float>(power);
  }
  matrix.at[finite_points][Terms - 1] = 1;
  return matrix;
}

// Each row has the terms of the polynomial that is zero at all the other finite points.
CNNBENCH_HOST_DEVICE constexpr Matrix<winograd_points, winograd_points> interpolation() {
  Matrix<winograd_points, winograd_points> matrix{};
  for (int row = 0; row < winograd_points; ++row) {
    float(&terms)[winograd_points] = matrix.at[row];
    terms[0] = 1;
    for (int other = 0; other < finite_points; ++other) {
      for (int term = finite_points; term >= 0 && other != row; --term)
        terms[term] = (term > 0 ? terms[term - 1] : 0) - static_cast<float>(point(other)) * terms[term];
    }
  }
  return matrix;
}

// Each is a type, so that its zeros and ones are known to the compiler. The paper calls them B^T, G and A.
struct OfInput {
  CNNBENCH_HOST_DEVICE static constexpr auto matrix() { return interpolation(); }
};
struct OfWeights {
  CNNBENCH_HOST_DEVICE static constexpr auto matrix() { return evaluation<3>(true); }
};
struct OfOutput {
  CNNBENCH_HOST_DEVICE static constexpr auto matrix() { return evaluation<winograd_side>(false); }
};
template <class Of>
struct Transposed {
  CNNBENCH_HOST_DEVICE static constexpr auto matrix() { return Of::matrix().transposed(); }
};

using Vector = layers::Floats<float>;

// One row of the matrix, times `term(column)`.
template <class Of, class Term>
__device__ __forceinline__ Vector row_times(int row, const Term& term) {
  constexpr auto matrix = Of::matrix();
  Vector sum{};
  bool is_first = true;
#pragma unroll
  for (int column = 0; column < matrix.columns; ++column) {
    const float factor = matrix.at[row][column];
    if (factor == 0) continue;
    const Vector values = term(column);
#pragma unroll
    for (int i = 0; i < 4; ++i)
      sum.at[i] = is_first ? factor * values.at[i] : fmaf(factor, values.at[i], sum.at[i]);
    is_first = false;
  }
  return sum;
}

// Calls `use(row, column, value)` for matrix * tile * transposed matrix. `row_of(y)` gives the tile's rows in
// turn, as functions of their column.
template <class Of, class RowOf, class Use>
__device__ __forceinline__ void transform(const RowOf& row_of, const Use& use) {
  constexpr auto matrix = Of::matrix();
  Vector halfway[matrix.columns][matrix.rows];
#pragma unroll
  for (int y = 0; y < matrix.columns; ++y) {
    const auto row = row_of(y);
#pragma unroll
    for (int x = 0; x < matrix.rows; ++x) halfway[y][x] = row_times<Of>(x, row);
  }
#pragma unroll
  for (int x = 0; x < matrix.rows; ++x) {
#pragma unroll
    for (int y = 0; y < matrix.rows; ++y)
      use(y, x, row_times<Of>(y, [&](int other) { return halfway[other][x]; }));
  }
}

}  // namespace cnnbench::kernels::implicit_gemm::winograd
