#include "assay/optimize/data_matrix.h"

#include "engine/optimize/vectors.h"

namespace assay {

DataMatrix::DataMatrix(const Tensor& dense)
    : rows_(dense.rank() == 0 ? 1 : dense.shape()[0]),
      columns_(rows_ == 0 ? 0 : dense.size() / rows_),
      dense_(dense.cast(DType::Float64).contiguous()),
      values_(dense_.values<double>()) {}

DataMatrix::DataMatrix(SparseMatrix sparse)
    : rows_(sparse.rows()),
      columns_(sparse.columns()),
      sparse_(std::make_shared<const SparseMatrix>(std::move(sparse))) {
  values_ = sparse_->values();
}

std::span<const double> DataMatrix::row_values(int64_t row) const {
  if (!sparse_) return values_.subspan(row * columns_, columns_);
  const auto& starts = sparse_->row_starts();
  return values_.subspan(starts[row], starts[row + 1] - starts[row]);
}

template <class Visit>
void DataMatrix::for_each_element(int64_t row, const Visit& visit) const {
  const std::span<const double> values = row_values(row);
  if (sparse_) {
    const auto* columns = sparse_->column_indices().data() + sparse_->row_starts()[row];
    for (size_t i = 0; i < values.size(); ++i) visit(columns[i], values[i]);
  } else {
    for (size_t i = 0; i < values.size(); ++i) visit(i, values[i]);
  }
}

double DataMatrix::row_dot(int64_t row, std::span<const double> weights) const {
  if (!sparse_) return optimize::dot(row_values(row), weights);
  double sum = 0;
  for_each_element(row, [&](size_t column, double value) { sum += value * weights[column]; });
  return sum;
}

void DataMatrix::add_row(int64_t row, double factor, std::span<double> sum) const {
  if (factor == 0) return;
  for_each_element(row, [=](size_t column, double value) { sum[column] += factor * value; });
}

void DataMatrix::add_squared_row(int64_t row, double factor, std::span<double> sum) const {
  for_each_element(row,
                   [=](size_t column, double value) { sum[column] += factor * value * value; });
}

}  // namespace assay
