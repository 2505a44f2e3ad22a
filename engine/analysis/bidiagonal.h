#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "assay/core/monitor.h"
#include "assay/tensor/tensor.h"

namespace assay {

/// A view of an upper bidiagonal matrix. Its entries are not negative. They alternate between
/// the diagonal and the one above, and end with the one that would lead to the next Lanczos step.
class Bidiagonal {
 public:
  explicit Bidiagonal(std::span<const double> entries) : entries_(entries) {}

  int64_t order() const { return std::ssize(entries_) / 2; }
  /// As it was after `steps` steps.
  Bidiagonal leading(int64_t steps) const { return Bidiagonal(entries_.first(2 * steps)); }

  double largest_singular_value() const;
  double smallest_singular_value() const;
  /// Largest first.
  std::vector<double> singular_values() const;

  /// For a `limit` outside its singular values: a bound on the share of the starting vector's
  /// squared length that belongs to the large matrix's singular values beyond that limit.
  double weight_beyond(double limit) const;

  /// The share of that squared length which a singular value of this matrix stands for, together
  /// with any others within kResolution of it: its weight in Gauss quadrature.
  double weight_at(double value) const;
  static constexpr double kResolution = 1e-8;  ///< Relative.

 private:
  std::span<const double> entries_;
};

/// The singular values of a contiguous float64 matrix with no fewer rows than columns, largest
/// first. Throws Cancelled if the monitor asks.
std::vector<double> dense_singular_values(const Tensor& matrix, const Monitor& monitor);

}  // namespace assay
