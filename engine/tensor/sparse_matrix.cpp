#include "assay/tensor/sparse_matrix.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace assay {
namespace {

void require_vector_length(std::span<const double> vector, int64_t length) {
  if (std::ssize(vector) != length) {
    throw Error(
        fmt::format("a sparse product needs a vector of {}, not {}", length, vector.size()));
  }
}

}  // namespace

Shape matrix_shape(const Shape& shape) {
  if (shape.empty()) return {1, 1};
  return {shape.front(),
          std::accumulate(shape.begin() + 1, shape.end(), int64_t{1}, std::multiplies<>())};
}

SparseMatrix::SparseMatrix(int64_t rows, int64_t columns) : columns_(columns) {
  if (std::min(rows, columns) < 0 || std::max(rows, columns) > kMaxSide) {
    refuse("a sparse matrix cannot be {}x{}: a side is from 0 to {}", rows, columns, kMaxSide);
  }
  row_starts_.resize(rows + 1);
}

void SparseMatrix::append(int64_t column, double value) {
  if (value == 0) return;
  column_indices_.push_back(static_cast<int32_t>(column));
  values_.push_back(value);
}

SparseMatrix SparseMatrix::from_triplets(int64_t rows, int64_t columns,
                                         std::span<const Triplet> triplets) {
  SparseMatrix matrix(rows, columns);
  std::vector<int64_t>& starts = matrix.row_starts_;
  for (const auto& [row, column, value] : triplets) {
    if (row < 0 || row >= rows || column < 0 || column >= columns) {
      refuse("the entry ({}, {}) is outside a {}x{} matrix", row, column, rows, columns);
    }
    ++starts[row + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  // Sorting (column, position) pairs adds duplicates up in the order given.
  std::vector<std::pair<int64_t, int64_t>> by_row(triplets.size());
  for (int64_t i = 0; i < std::ssize(triplets); ++i) {
    by_row[starts[triplets[i].row]++] = {triplets[i].column, i};
  }

  matrix.column_indices_.reserve(triplets.size());
  matrix.values_.reserve(triplets.size());
  auto entry = by_row.begin();
  for (int64_t row = 0; row < rows; ++row) {
    const auto end = by_row.begin() + std::exchange(starts[row], matrix.nonzeros());
    std::sort(entry, end);
    while (entry != end) {
      const int64_t column = entry->first;
      double sum = 0;
      for (; entry != end && entry->first == column; ++entry) sum += triplets[entry->second].value;
      matrix.append(column, sum);
    }
  }
  starts.back() = matrix.nonzeros();
  return matrix;
}

SparseMatrix SparseMatrix::from_dense(const Tensor& tensor) {
  const Shape shape = matrix_shape(tensor.shape());
  SparseMatrix matrix(shape[0], shape[1]);
  const Tensor dense = tensor.cast(DType::Float64).contiguous();
  const auto* element = dense.data<double>();
  for (int64_t row = 0; row < shape[0]; ++row) {
    for (int64_t column = 0; column < shape[1]; ++column) matrix.append(column, *element++);
    matrix.row_starts_[row + 1] = matrix.nonzeros();
  }
  return matrix;
}

void SparseMatrix::multiply(std::span<const double> x, std::span<double> y) const {
  require_vector_length(x, columns());
  require_vector_length(y, rows());
  for (int64_t row = 0; row < rows(); ++row) {
    double sum = 0;
    for (int64_t i = row_starts_[row]; i < row_starts_[row + 1]; ++i) {
      sum += values_[i] * x[column_indices_[i]];
    }
    y[row] = sum;
  }
}

void SparseMatrix::multiply_transposed(std::span<const double> x, std::span<double> y) const {
  require_vector_length(x, rows());
  require_vector_length(y, columns());
  std::ranges::fill(y, 0.0);
  for (int64_t row = 0; row < rows(); ++row) {
    const double factor = x[row];
    for (int64_t i = row_starts_[row]; i < row_starts_[row + 1]; ++i) {
      y[column_indices_[i]] += values_[i] * factor;
    }
  }
}

SparseMatrix SparseMatrix::transposed() const {
  SparseMatrix result(columns(), rows());
  std::vector<int64_t>& starts = result.row_starts_;
  for (const int32_t column : column_indices_) ++starts[column];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  result.column_indices_.resize(values_.size());
  result.values_.resize(values_.size());
  // Filling each row from its end leaves `starts` at the rows' beginnings.
  for (int64_t row = rows() - 1; row >= 0; --row) {
    for (int64_t i = row_starts_[row]; i < row_starts_[row + 1]; ++i) {
      const int64_t place = --starts[column_indices_[i]];
      result.column_indices_[place] = static_cast<int32_t>(row);
      result.values_[place] = values_[i];
    }
  }
  return result;
}

Tensor SparseMatrix::to_dense() const {
  Tensor dense = Tensor::zeros(DType::Float64, shape());
  const std::span<double> elements = dense.values<double>();
  for (int64_t row = 0; row < rows(); ++row) {
    for (int64_t i = row_starts_[row]; i < row_starts_[row + 1]; ++i) {
      elements[row * columns_ + column_indices_[i]] = values_[i];
    }
  }
  return dense;
}

}  // namespace assay
