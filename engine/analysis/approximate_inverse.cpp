#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "assay/core/parallel.h"
#include "engine/analysis/symmetric_matrix.h"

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

}  // namespace assay
