#include <Eigen/Householder>

#include "engine/analysis/bidiagonal.h"

namespace assay {

// Golub and Kahan's bidiagonalisation by Householder reflections. Eigen's BDCSVD is not used: in
// 3.4.0 it can be wrong in the first digit when singular values repeat, and reports success.
//
// A large matrix is limited by memory, so each step passes over it only once. While a row is in the
// cache it gets both reflections, and adds its share of the product that the next step starts from.
std::vector<double> dense_singular_values(const Tensor& matrix, const Monitor& monitor) {
  using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  monitor.report("Decomposing", 0);
  const int64_t rows = matrix.shape()[0];
  const int64_t order = matrix.shape()[1];
  RowMajor a = Eigen::Map<const RowMajor>(matrix.data<double>(), rows, order);
  // Of the column below the diagonal with the rows beside it.
  Eigen::RowVectorXd product = Eigen::RowVectorXd::Zero(order - 1);
  for (int64_t i = 1; i < rows; ++i) product += a(i, 0) * a.row(i).tail(order - 1);
  std::vector<double> entries(2 * order);
  for (int64_t k = 0; k < order; ++k) {
    monitor.check();
    const int64_t width = order - k - 1;
    Eigen::VectorXd left = a.col(k).tail(rows - k);
    double left_tau = 0;
    left.makeHouseholderInPlace(left_tau, entries[2 * k]);
    if (width == 0) break;
    Eigen::RowVectorXd shift = Eigen::RowVectorXd::Zero(width);
    if (left_tau != 0)
      shift = left_tau * (a.row(k).tail(width) + product / (a(k, k) - entries[2 * k]));
    Eigen::RowVectorXd right = a.row(k).tail(width) - shift;
    double right_tau = 0;
    right.makeHouseholderInPlace(right_tau, entries[2 * k + 1]);
    right[0] = 1;
    const double overlap = shift.dot(right);
    product.setZero(width - 1);
    for (int64_t i = k + 1; i < rows; ++i) {
      auto row = a.row(i).tail(width);
      const double share = left[i - k];
      row -= share * shift + right_tau * (row.dot(right) - share * overlap) * right;
      if (i > k + 1) product += row[0] * row.tail(width - 1);
    }
  }
  for (double& entry : entries) entry = std::abs(entry);
  return Bidiagonal(entries).singular_values();
}

}  // namespace assay
