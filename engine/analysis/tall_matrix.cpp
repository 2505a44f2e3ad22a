#include "engine/analysis/tall_matrix.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "assay/core/parallel.h"

namespace assay {
namespace {

// Elements this many powers of two from 1 need no scaling, even to their fourth power.
constexpr int kHarmlessExponent = 64;

// Cuts `length` results into parts that depend on the matrix alone, runs `update_part(begin, end)`
// on each, and gives the root of the sum of what they return.
template <class UpdatePart>
double length_over_parts(int64_t length, int64_t elements, const UpdatePart& update_part) {
  constexpr int64_t kMaxParts = 32;
  constexpr int64_t kElementsWorthAPart = 32768;
  constexpr int64_t kShortestPart = 128;
  const int64_t parts = std::clamp<int64_t>(
      std::min(elements / kElementsWorthAPart, length / kShortestPart), 1, kMaxParts);
  std::array<double, kMaxParts> squares{};
  parallel_for(parts, available_threads(), [&](int64_t part, int) {
    squares[part] = update_part(length * part / parts, length * (part + 1) / parts);
  });
  return std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0));
}

template <class T>
class DenseTallMatrix final : public TallMatrix {
 public:
  DenseTallMatrix(Tensor matrix, double scale)
      : matrix_(std::move(matrix)),
        height_(matrix_.shape()[0]),
        width_(matrix_.shape()[1]),
        scale_(scale) {}

  int64_t rows() const override { return std::max(height_, width_); }
  int64_t columns() const override { return std::min(height_, width_); }
  int64_t stored_elements() const override { return matrix_.size(); }
  double scale() const override { return scale_; }

  double update(bool transposed, double a, std::span<const double> x, double b,
                std::span<double> y) const override {
    const bool by_rows = transposed == (height_ < width_);
    return length_over_parts(std::ssize(y), matrix_.size(), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) y[i] = b * y[i] + (by_rows ? a * row_product(i, x) : 0);
      for (int64_t row = 0; row < height_ && !by_rows; ++row) {
        const T* elements = elements_ + row * width_;
        const double factor = a * x[row];
        for (int64_t i = begin; i < end; ++i) y[i] += factor * elements[i];
      }
      return std::inner_product(y.begin() + begin, y.begin() + end, y.begin() + begin, 0.0);
    });
  }

  Tensor dense() const override {
    const Tensor tall = height_ < width_ ? matrix_.transpose({1, 0}) : matrix_;
    return tall.cast(DType::Float64).contiguous();
  }

 private:
  double row_product(int64_t row, std::span<const double> x) const {
    // Independent sums let the compiler use vectors.
    constexpr int kSums = 8;
    std::array<double, kSums> sums{};
    const T* elements = elements_ + row * width_;
    int64_t i = 0;
    for (; i + kSums <= width_; i += kSums) {
      for (int lane = 0; lane < kSums; ++lane) sums[lane] += elements[i + lane] * x[i + lane];
    }
    for (; i < width_; ++i) sums[0] += elements[i] * x[i];
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  Tensor matrix_;
  const T* elements_ = matrix_.data<T>();
  int64_t height_;
  int64_t width_;
  double scale_;
};

class SparseTallMatrix final : public TallMatrix {
 public:
  SparseTallMatrix(SparseMatrix matrix, double scale)
      : matrix_(std::move(matrix)), transpose_(matrix_.transposed()), scale_(scale) {
    if (matrix_.rows() < matrix_.columns()) std::swap(matrix_, transpose_);
  }

  int64_t rows() const override { return matrix_.rows(); }
  int64_t columns() const override { return matrix_.columns(); }
  int64_t stored_elements() const override { return matrix_.nonzeros(); }
  double scale() const override { return scale_; }

  double update(bool transposed, double a, std::span<const double> x, double b,
                std::span<double> y) const override {
    const SparseMatrix& matrix = transposed ? transpose_ : matrix_;
    return length_over_parts(matrix.rows(), matrix.nonzeros(), [&](int64_t begin, int64_t end) {
      const int64_t* starts = matrix.row_starts().data();
      const int32_t* indices = matrix.column_indices().data();
      const double* values = matrix.values().data();
      double squares = 0;
      for (int64_t row = begin; row < end; ++row) {
        double sum = 0;
        for (int64_t i = starts[row]; i < starts[row + 1]; ++i) sum += values[i] * x[indices[i]];
        y[row] = a * sum + b * y[row];
        squares += y[row] * y[row];
      }
      return squares;
    });
  }

  const SparseMatrix* sparse() const override { return &matrix_; }
  Tensor dense() const override { return matrix_.to_dense(); }

 private:
  SparseMatrix matrix_;
  SparseMatrix transpose_;
  double scale_;
};

}  // namespace

std::unique_ptr<TallMatrix> TallMatrix::of(const Tensor& tensor, double largest_magnitude) {
  const Tensor matrix = tensor.contiguous().reshape(matrix_shape(tensor.shape()));
  if (matrix.dtype() == DType::Float32) return std::make_unique<DenseTallMatrix<float>>(matrix, 1);
  Tensor scaled(DType::Float64, matrix.shape());
  scaled.assign(matrix);
  const double scale = unit_scale(largest_magnitude);
  for (double& value : scaled.values<double>()) value *= scale;
  return std::make_unique<DenseTallMatrix<double>>(scaled, scale);
}

std::unique_ptr<TallMatrix> TallMatrix::of(const SparseMatrix& matrix, double largest_magnitude) {
  const double scale = unit_scale(largest_magnitude);
  std::vector<int32_t> new_column(matrix.columns() + 1);
  for (const int32_t column : matrix.column_indices()) new_column[column + 1] = 1;
  std::partial_sum(new_column.begin(), new_column.end(), new_column.begin());
  const int64_t columns = new_column.back();
  const auto starts = matrix.row_starts();
  if (columns == matrix.columns() && std::ranges::adjacent_find(starts) == starts.end() &&
      std::abs(std::ilogb(scale)) <= kHarmlessExponent) {
    return std::make_unique<SparseTallMatrix>(matrix, 1);
  }
  int64_t rows = 0;
  std::vector<Triplet> triplets;
  triplets.reserve(matrix.nonzeros());
  for (int64_t row = 0; row < matrix.rows(); ++row) {
    for (int64_t i = starts[row]; i < starts[row + 1]; ++i) {
      const int64_t column = new_column[matrix.column_indices()[i]];
      triplets.push_back({rows, column, matrix.values()[i] * scale});
    }
    if (starts[row] < starts[row + 1]) ++rows;
  }
  return std::make_unique<SparseTallMatrix>(SparseMatrix::from_triplets(rows, columns, triplets),
                                            scale);
}

}  // namespace assay
