#include "engine/analysis/inverse_factor.h"

#include <Eigen/Cholesky>
#include <Eigen/SparseCholesky>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "assay/core/parallel.h"

namespace assay {
namespace {

// A row costs the cube of its entries.
constexpr int kMostEntriesInRow = 48;
// Added to a unit diagonal, so that dependent columns still have a factor.
constexpr double kDiagonalShift = 1e-13;
constexpr int64_t kRowsInTask = 1024;

// Works on the matrix scaled to a unit diagonal.
class InverseRows {
 public:
  explicit InverseRows(const UpperTriangle& matrix) : matrix_(matrix) {
    scales_.reserve(matrix.row_starts.size());
    for (const int start : std::span(matrix.row_starts).first(matrix.side())) {
      scales_.push_back(matrix.values[start] > 0 ? 1 / std::sqrt(matrix.values[start]) : 1);
    }
  }

  int entries_in(int64_t row) const {
    return std::min(matrix_.row_starts[row + 1] - matrix_.row_starts[row], kMostEntriesInRow);
  }

  // The row is the first of the inverse of the submatrix on its own columns, normalised.
  void solve(int row, Triplet* entries) const {
    const std::vector<int> columns = strongest_columns(row);
    const Eigen::LLT<Eigen::MatrixXd> factor(submatrix(columns));
    Eigen::VectorXd solved = Eigen::VectorXd::Unit(std::ssize(columns), 0);
    if (factor.info() == Eigen::Success) solved = factor.solve(solved);
    solved /= std::sqrt(solved[0]);
    for (int64_t i = 0; i < solved.size(); ++i) {
      entries[i] = {row, columns[i], solved[i] * scales_[columns[i]]};
    }
  }

 private:
  std::vector<int> strongest_columns(int row) const {
    std::vector<int> places(matrix_.row_starts[row + 1] - matrix_.row_starts[row]);
    std::iota(places.begin(), places.end(), matrix_.row_starts[row]);
    const auto strength = [&](int place) {
      return std::abs(matrix_.values[place]) * scales_[matrix_.columns[place]];
    };
    std::ranges::stable_sort(std::span(places).subspan(1), std::greater(), strength);
    places.resize(entries_in(row));
    for (int& place : places) place = matrix_.columns[place];
    std::ranges::sort(places);
    return places;
  }

  // Only its lower triangle is set.
  Eigen::MatrixXd submatrix(const std::vector<int>& columns) const {
    const int64_t size = std::ssize(columns);
    Eigen::MatrixXd part = (1 + kDiagonalShift) * Eigen::MatrixXd::Identity(size, size);
    for (int64_t i = 0; i < size; ++i) {
      auto place = matrix_.columns.begin() + matrix_.row_starts[columns[i]];
      const auto end = matrix_.columns.begin() + matrix_.row_starts[columns[i] + 1];
      for (int64_t j = i + 1; j < size; ++j) {
        place = std::lower_bound(place, end, columns[j]);
        if (place == end || *place != columns[j]) continue;
        part(j, i) = matrix_.values[place - matrix_.columns.begin()] * scales_[columns[i]] *
                     scales_[columns[j]];
      }
    }
    return part;
  }

  const UpperTriangle& matrix_;
  std::vector<double> scales_;
};

// These keep the whole attempt within about 500 MB.
constexpr int64_t kMaxEntriesToFactor = 6'000'000;
constexpr int64_t kMaxFactorEntries = 20'000'000;
// Of the operations allowed, for a product that only might be better than one at hand.
constexpr double kSecondProductShare = 0.125;
// Relative. It outweighs the rounding in a product and its factor.
constexpr double kSingularShift = 1e-13;

using EigenSparse = Eigen::SparseMatrix<double>;
using Cholesky = Eigen::SimplicialLLT<EigenSparse, Eigen::Upper, Eigen::NaturalOrdering<int>>;

using Permutation = Eigen::PermutationMatrix<Eigen::Dynamic>;

class TriangularInverse final : public LinearMap {
 public:
  TriangularInverse(const UpperTriangle& matrix, const std::vector<int>& order, double shift)
      : places_(matrix.side()) {
    for (int place = 0; place < matrix.side(); ++place) places_.indices()[order[place]] = place;
    // Eigen stores columns, so to it this is the lower triangle.
    const Eigen::Map<const EigenSparse> lower(matrix.side(), matrix.side(),
                                              std::ssize(matrix.values), matrix.row_starts.data(),
                                              matrix.columns.data(), matrix.values.data());
    EigenSparse upper(lower.rows(), lower.cols());
    upper.selfadjointView<Eigen::Upper>() =
        lower.selfadjointView<Eigen::Lower>().twistedBy(places_);
    cholesky_.setShift(0, 1 + shift);
    cholesky_.compute(upper);
  }

  bool exists() const { return cholesky_.info() == Eigen::Success; }
  int64_t entries() const { return cholesky_.matrixL().nestedExpression().nonZeros(); }
  int64_t rows() const override { return cholesky_.rows(); }
  int64_t columns() const override { return rows(); }

  double update(bool transposed, double a, std::span<const double> x, double b,
                std::span<double> y) const override {
    Eigen::VectorXd solved = Eigen::Map<const Eigen::VectorXd>(x.data(), rows());
    if (transposed) {
      cholesky_.matrixU().solveInPlace(solved);
      solved = (places_.transpose() * solved).eval();
    } else {
      solved = (places_ * solved).eval();
      cholesky_.matrixL().solveInPlace(solved);
    }
    Eigen::Map<Eigen::VectorXd> result(y.data(), rows());
    result = a * solved + b * result;
    return result.norm();
  }

 private:
  Permutation places_;
  Cholesky cholesky_;
};

// A product that is singular as far as rounding can tell is factored with a larger diagonal.
InverseFactor invert_cholesky_factor(const UpperTriangle& matrix, InverseFactor::Of of,
                                     double neglected, double max_flops, const Monitor& monitor) {
  const std::vector<int> order = elimination_order(matrix, kMaxFactorEntries, max_flops, monitor);
  if (order.empty()) return {};
  for (const double shift : {0.0, kSingularShift}) {
    monitor.check();
    auto inverse = std::make_unique<TriangularInverse>(matrix, order, shift);
    if (inverse->exists()) {
      const int64_t entries = inverse->entries();
      return {std::move(inverse), entries, of, shift > 0 ? HUGE_VAL : neglected};
    }
    if (of == InverseFactor::Of::Matrix) break;
  }
  return {};
}

bool are_equal_matrices(const SparseMatrix& a, const SparseMatrix& b) {
  return std::ranges::equal(a.row_starts(), b.row_starts()) &&
         std::ranges::equal(a.column_indices(), b.column_indices()) &&
         std::ranges::equal(a.values(), b.values());
}

// Of a symmetric matrix. There is none unless its diagonal is positive.
std::optional<UpperTriangle> triangle_if_maybe_definite(const SparseMatrix& matrix) {
  if (matrix.nonzeros() > 2 * kMaxEntriesToFactor) return std::nullopt;
  UpperTriangle triangle;
  for (int64_t row = 0; row < matrix.rows(); ++row) {
    bool positive = false;
    for (int64_t i = matrix.row_starts()[row]; i < matrix.row_starts()[row + 1]; ++i) {
      const int column = matrix.column_indices()[i];
      if (column >= row) triangle.append(column, matrix.values()[i]);
      if (column == row) positive = matrix.values()[i] > 0;
    }
    if (!positive) return std::nullopt;
    triangle.end_row();
  }
  return triangle;
}

}  // namespace

SparseMatrix approximate_inverse_factor(const UpperTriangle& matrix, const Monitor& monitor) {
  const int64_t side = matrix.side();
  const InverseRows rows(matrix);
  std::vector<int64_t> starts(side + 1);
  for (int64_t row = 0; row < side; ++row) starts[row + 1] = starts[row] + rows.entries_in(row);
  std::vector<Triplet> entries(starts.back());
  parallel_for((side + kRowsInTask - 1) / kRowsInTask, available_threads(), [&](int64_t task, int) {
    monitor.check();
    for (int64_t row = task * kRowsInTask; row < std::min(side, (task + 1) * kRowsInTask); ++row) {
      rows.solve(static_cast<int>(row), &entries[starts[row]]);
    }
  });
  return SparseMatrix::from_triplets(side, side, entries);
}

InverseFactor inverse_factor(const SparseMatrix& tall, double max_flops, const Monitor& monitor) {
  using enum InverseFactor::Of;
  const SparseMatrix transpose = tall.transposed();
  const bool is_symmetric = are_equal_matrices(tall, transpose);
  if (const auto own = is_symmetric ? triangle_if_maybe_definite(tall) : std::nullopt) {
    InverseFactor factor = invert_cholesky_factor(*own, Matrix, 0, max_flops, monitor);
    if (factor.inverse) return factor;
  }
  // For a square matrix AAᵀ serves as well, and may be far sparser.
  std::vector<InverseFactor::Of> products{Columns};
  if (!is_symmetric && tall.rows() == tall.columns()) products.push_back(Rows);
  std::optional<UpperTriangle> sparsest;
  InverseFactor approximate{.neglected = HUGE_VAL};
  for (const InverseFactor::Of of : products) {
    auto gram =
        gram_matrix(of == Columns ? tall : transpose, of == Columns ? transpose : tall,
                    kMaxEntriesToFactor, (sparsest ? kSecondProductShare : 1) * max_flops, monitor);
    if (!gram) continue;
    InverseFactor factor =
        invert_cholesky_factor(gram->triangle, of, gram->neglected, max_flops, monitor);
    if (factor.inverse) return factor;
    if (!sparsest || gram->triangle.values.size() < sparsest->values.size()) {
      sparsest = std::move(gram->triangle);
      approximate.of = of;
    }
  }
  if (!sparsest) return {};
  const SparseMatrix factor = approximate_inverse_factor(*sparsest, monitor);
  approximate.entries = factor.nonzeros();
  approximate.inverse = TallMatrix::of(factor, 1);
  return approximate;
}

}  // namespace assay
