// The one file that includes Eigen, which is slow to compile.

#include "cuda/blas/numbers.h"

#include <Eigen/Core>

namespace ptxi::cuda::blas {

Dense operator*(const Dense& a, const Dense& b) {
  Dense product(a.rows_, b.columns_);
  const auto accumulate = [&](std::vector<double>& sum, double sign, const std::vector<double>& left,
                              const std::vector<double>& right) {
    if (left.empty() || right.empty())
      return;
    using View = Eigen::Map<const Eigen::MatrixXd>;
    sum.resize(product.real_.size());
    Eigen::Map<Eigen::MatrixXd>(sum.data(), a.rows_, b.columns_).noalias() +=
        sign * View(left.data(), a.rows_, a.columns_) * View(right.data(), b.rows_, b.columns_);
  };
  accumulate(product.real_, 1, a.real_, b.real_);
  accumulate(product.real_, -1, a.imaginary_, b.imaginary_);
  accumulate(product.imaginary_, 1, a.real_, b.imaginary_);
  accumulate(product.imaginary_, 1, a.imaginary_, b.real_);
  return product;
}

} // namespace ptxi::cuda::blas
