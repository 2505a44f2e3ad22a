#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <utility>

#include "assay/core/parallel.h"
#include "engine/analysis/symmetric_matrix.h"

namespace assay {
namespace {

// A sum this far below its terms is taken for the rounding error of orthogonal columns.
constexpr double kCancelled = 1e-10;
constexpr int64_t kGramRowsInTask = 64;
// Each holds a sum for every column.
constexpr int kMostGramWorkers = 4;

struct GramPart {
  UpperTriangle rows;
  double neglected_squares = 0;
};

class GramRows {
 public:
  GramRows(const SparseMatrix& matrix, const SparseMatrix& transpose)
      : matrix_(matrix),
        transpose_(transpose),
        sums_(matrix.columns()),
        touched_(matrix.columns() + 1) {}

  void append(int row, GramPart& part) {
    kept_.assign(1, row);
    for (const int column : std::span(touched_).first(accumulate(row))) {
      if (column == row) continue;
      Sum& sum = sums_[column];
      if (std::abs(sum.value) > kCancelled * sum.magnitude) {
        kept_.push_back(column);
      } else {
        part.neglected_squares += sum.value * sum.value;
        sum = {};
      }
    }
    std::ranges::sort(kept_);
    for (const int column : kept_) part.rows.append(column, std::exchange(sums_[column], {}).value);
    part.rows.end_row();
  }

 private:
  struct Sum {
    double value = 0;
    double magnitude = 0;  ///< Above zero once it is touched.
  };

  // Returns how many columns it touched.
  size_t accumulate(int row) {
    const int64_t* starts = matrix_.row_starts().data();
    const int32_t* columns = matrix_.column_indices().data();
    const double* values = matrix_.values().data();
    size_t touched = 0;
    for (int64_t k = transpose_.row_starts()[row]; k < transpose_.row_starts()[row + 1]; ++k) {
      const int shared = transpose_.column_indices()[k];
      const double factor = transpose_.values()[k];
      for (int64_t i = starts[shared + 1] - 1; i >= starts[shared] && columns[i] >= row; --i) {
        Sum& sum = sums_[columns[i]];
        touched_[touched] = columns[i];
        touched += sum.magnitude == 0 ? 1 : 0;
        sum.value += factor * values[i];
        sum.magnitude += std::abs(factor * values[i]) + std::numeric_limits<double>::min();
      }
    }
    return touched;
  }

  const SparseMatrix& matrix_;
  const SparseMatrix& transpose_;
  std::vector<Sum> sums_;
  std::vector<int> touched_;
  std::vector<int> kept_;
};

double gram_flops(const SparseMatrix& matrix) {
  double flops = 0;
  for (int64_t row = 0; row < matrix.rows(); ++row) {
    flops += 2 * std::pow(matrix.row_starts()[row + 1] - matrix.row_starts()[row], 2);
  }
  return flops;
}

}  // namespace

std::optional<GramMatrix> gram_matrix(const SparseMatrix& matrix, const SparseMatrix& transpose,
                                      int64_t max_entries, double max_flops,
                                      const Monitor& monitor) {
  const int64_t side = matrix.columns();
  if (side > max_entries || gram_flops(matrix) > max_flops) return std::nullopt;
  std::vector<GramPart> parts((side + kGramRowsInTask - 1) / kGramRowsInTask);
  const int worker_count = std::min(available_threads(), kMostGramWorkers);
  std::vector<GramRows> workers(worker_count, GramRows(matrix, transpose));
  std::atomic<int64_t> entries = 0;
  parallel_for(std::ssize(parts), worker_count, [&](int64_t task, int worker) {
    monitor.check();
    GramPart& part = parts[task];
    const int64_t end = std::min(side, (task + 1) * kGramRowsInTask);
    for (int64_t row = task * kGramRowsInTask; row < end && entries <= max_entries; ++row) {
      const int before = part.rows.row_starts.back();
      workers[worker].append(static_cast<int>(row), part);
      entries += part.rows.row_starts.back() - before;
    }
  });
  if (entries > max_entries) return std::nullopt;

  GramMatrix gram;
  double neglected_squares = 0;
  for (const auto& [rows, squares] : parts) {
    for (int row = 0; row < rows.side(); ++row) {
      for (int i = rows.row_starts[row]; i < rows.row_starts[row + 1]; ++i) {
        gram.triangle.append(rows.columns[i], rows.values[i]);
      }
      gram.triangle.end_row();
    }
    neglected_squares += squares;
  }
  gram.neglected = std::sqrt(2 * neglected_squares);
  return gram;
}

}  // namespace assay
