// The product that most of a forward pass consists of, with the widest instructions that the processor has.
#pragma once

#include <cstdint>

namespace cnnbench::cpu {

// Each matrix is dense, and stored row by row.
template <class Real>
struct MatrixProduct {
  std::int64_t rows = 0;
  std::int64_t depth = 0;
  std::int64_t columns = 0;
  const Real* left = nullptr;
  const Real* right = nullptr;
  Real* result = nullptr;
};

// matrix_product.cpp is compiled once for each of these two.
namespace portable {
template <class Real>
void multiply(const MatrixProduct<Real>& product);
}
namespace avx2 {
template <class Real>
void multiply(const MatrixProduct<Real>& product);
}

template <class Real>
void multiply(const MatrixProduct<Real>& product) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return avx2::multiply(product);
#endif
  portable::multiply(product);
}

}  // namespace cnnbench::cpu
