#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "assay/tensor/sparse_matrix.h"
#include "assay/tensor/tensor.h"

namespace assay {

/// A problem's data, dense or sparse, read a row at a time. Copies share the elements.
class DataMatrix {
 public:
  /// The first axis by all the rest.
  explicit DataMatrix(const Tensor& dense);
  explicit DataMatrix(SparseMatrix sparse);

  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }

  /// The elements that are stored for a row.
  std::span<const double> row_values(int64_t row) const;
  double row_dot(int64_t row, std::span<const double> weights) const;
  /// `sum += factor * row`
  void add_row(int64_t row, double factor, std::span<double> sum) const;
  /// The same with each element squared.
  void add_squared_row(int64_t row, double factor, std::span<double> sum) const;

 private:
  template <class Visit>
  void for_each_element(int64_t row, const Visit& visit) const;

  int64_t rows_;
  int64_t columns_;
  Tensor dense_;
  std::span<const double> values_;
  std::shared_ptr<const SparseMatrix> sparse_;
};

}  // namespace assay
