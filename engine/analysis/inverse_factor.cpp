#include "assay/analysis/inverse_factor.h"

#include <Eigen/SparseCholesky>
#include <optional>

namespace assay {
namespace {

// These keep the whole attempt within about 500 MB.
constexpr int64_t kMaxEntriesToFactor = 6'000'000;
constexpr int64_t kMaxFactorEntries = 20'000'000;
// A sum this far below its terms is taken for the rounding error of orthogonal columns.
constexpr double kCancelled = 1e-10;

using EigenSparse = Eigen::SparseMatrix<double>;
using Cholesky = Eigen::SimplicialLLT<EigenSparse, Eigen::Upper, Eigen::NaturalOrdering<int>>;

class TriangularInverse final : public LinearMap {
 public:
  explicit TriangularInverse(const EigenSparse& upper) : cholesky_(upper) {}

  bool exists() const { return cholesky_.info() == Eigen::Success; }
  int64_t rows() const override { return cholesky_.rows(); }
  int64_t columns() const override { return rows(); }

  double update(bool transposed, double a, std::span<const double> x, double b,
                std::span<double> y) const override {
    Eigen::VectorXd solved = Eigen::Map<const Eigen::VectorXd>(x.data(), rows());
    if (transposed) {
      cholesky_.matrixU().solveInPlace(solved);
    } else {
      cholesky_.matrixL().solveInPlace(solved);
    }
    Eigen::Map<Eigen::VectorXd> result(y.data(), rows());
    result = a * solved + b * result;
    return result.norm();
  }

 private:
  Cholesky cholesky_;
};

// Follows the elimination tree to count the factor's entries, and gives up as soon as it must.
bool factor_is_affordable(const EigenSparse& upper, double max_flops) {
  std::vector<int> parent(upper.cols(), -1);
  std::vector<int> seen_in(upper.cols(), -1);
  std::vector<int> column_entries(upper.cols());
  int64_t entries = 0;
  double flops = 0;
  for (int column = 0; column < upper.cols(); ++column) {
    seen_in[column] = column;
    for (EigenSparse::InnerIterator entry(upper, column); entry; ++entry) {
      for (int node = entry.index(); seen_in[node] != column; node = parent[node]) {
        if (parent[node] < 0) parent[node] = column;
        seen_in[node] = column;
        ++entries;
        flops += 2 * ++column_entries[node];
      }
    }
    if (entries > kMaxFactorEntries || flops > max_flops) return false;
  }
  return true;
}

// `lower` is one triangle of a symmetric matrix, with the whole diagonal stored.
std::unique_ptr<LinearMap> invert_factor_of(const EigenSparse& lower, double max_flops,
                                            const Monitor& monitor) {
  monitor.check();
  Eigen::PermutationMatrix<Eigen::Dynamic> order;
  Eigen::AMDOrdering<int>()(lower.selfadjointView<Eigen::Lower>(), order);
  const Eigen::PermutationMatrix<Eigen::Dynamic> places = order.inverse();
  EigenSparse upper(lower.rows(), lower.cols());
  upper.selfadjointView<Eigen::Upper>() = lower.selfadjointView<Eigen::Lower>().twistedBy(places);
  monitor.check();
  if (!factor_is_affordable(upper, max_flops)) return nullptr;
  auto inverse = std::make_unique<TriangularInverse>(upper);
  return inverse->exists() ? std::move(inverse) : nullptr;
}

template <class Visitor>
void for_each_in_row(const SparseMatrix& matrix, int64_t row, const Visitor& visit) {
  for (int64_t i = matrix.row_starts()[row]; i < matrix.row_starts()[row + 1]; ++i) {
    visit(matrix.column_indices()[i], matrix.values()[i]);
  }
}

bool are_equal_matrices(const SparseMatrix& a, const SparseMatrix& b) {
  return std::ranges::equal(a.row_starts(), b.row_starts()) &&
         std::ranges::equal(a.column_indices(), b.column_indices()) &&
         std::ranges::equal(a.values(), b.values());
}

// Of a symmetric matrix. False unless its diagonal is positive.
bool copy_if_maybe_definite(const SparseMatrix& matrix, EigenSparse& lower) {
  if (matrix.nonzeros() > 2 * kMaxEntriesToFactor) return false;
  int64_t positive = 0;
  for (int64_t column = 0; column < matrix.columns(); ++column) {
    lower.startVec(column);
    for_each_in_row(matrix, column, [&](int row, double value) {
      if (row >= column) lower.insertBack(row, column) = value;
      if (row == column && value > 0) ++positive;
    });
  }
  lower.finalize();
  return positive == matrix.columns();
}

// Sets the lower triangle of AᵀA, and gives the largest row sum of what it left out. Empty if the
// product is too large.
std::optional<double> form_gram_matrix(const SparseMatrix& matrix, const SparseMatrix& transpose,
                                       double max_flops, EigenSparse& lower,
                                       const Monitor& monitor) {
  struct Sum {
    double value = 0;
    double magnitude = 0;
    int64_t column = -1;
  };
  std::vector<Sum> sums(matrix.columns());
  std::vector<double> neglected(matrix.columns());
  std::vector<int> rows;
  double flops = 0;
  int64_t entries = 0;
  for (int64_t column = 0; column < matrix.columns(); ++column) {
    monitor.check();
    rows.clear();
    for_each_in_row(transpose, column, [&](int shared, double factor) {
      for_each_in_row(matrix, shared, [&](int row, double value) {
        flops += 4;
        if (row < column) return;
        if (sums[row].column != column) sums[rows.emplace_back(row)] = {0, 0, column};
        sums[row].value += factor * value;
        sums[row].magnitude += std::abs(factor * value);
      });
    });
    std::ranges::sort(rows);
    lower.startVec(column);
    for (const int row : rows) {
      const double size = std::abs(sums[row].value);
      if (row == column || size > kCancelled * sums[row].magnitude) {
        lower.insertBack(row, column) = sums[row].value;
        ++entries;
      } else {
        neglected[row] += size;
        neglected[column] += size;
      }
    }
    if (flops > max_flops || entries > kMaxEntriesToFactor) return std::nullopt;
  }
  lower.finalize();
  return std::ranges::max(neglected);
}

}  // namespace

InverseFactor inverse_factor(const SparseMatrix& tall, double max_flops, const Monitor& monitor) {
  const SparseMatrix transpose = tall.transposed();
  EigenSparse lower(tall.columns(), tall.columns());
  const bool is_symmetric = are_equal_matrices(tall, transpose);
  if (is_symmetric && copy_if_maybe_definite(tall, lower)) {
    if (auto inverse = invert_factor_of(lower, max_flops, monitor)) return {std::move(inverse)};
  }
  // For a square matrix AAᵀ serves as well, and its factor may be far sparser.
  for (const auto& [matrix, other] : {std::pair(&tall, &transpose), std::pair(&transpose, &tall)}) {
    lower.setZero();
    if (const auto neglected = form_gram_matrix(*matrix, *other, max_flops, lower, monitor)) {
      auto inverse = invert_factor_of(lower, max_flops, monitor);
      if (inverse) return {std::move(inverse), true, *neglected};
    }
    if (is_symmetric || tall.rows() != tall.columns()) break;
  }
  return {};
}

}  // namespace assay
