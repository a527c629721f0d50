#include "engine/cpu/ops/matrix_product.h"

#include <Eigen/Core>

#ifndef CNNBENCH_INSTRUCTIONS
#define CNNBENCH_INSTRUCTIONS portable
#endif

namespace cnnbench::cpu::CNNBENCH_INSTRUCTIONS {

template <class Real>
void multiply(const MatrixProduct<Real>& product) {
  using Dense = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Eigen::Map<Dense>(product.result, product.rows, product.columns).noalias() =
      Eigen::Map<const Dense>(product.left, product.rows, product.depth) *
      Eigen::Map<const Dense>(product.right, product.depth, product.columns);
}

template void multiply(const MatrixProduct<float>&);
template void multiply(const MatrixProduct<double>&);

}  // namespace cnnbench::cpu::CNNBENCH_INSTRUCTIONS
