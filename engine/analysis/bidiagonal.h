#pragma once

#include <cstdint>
#include <span>

namespace assay {

/// A view of the upper bidiagonal matrix that Lanczos steps build. Its entries alternate between
/// the diagonal and the one above, and end with the one that would lead to the next step.
class Bidiagonal {
 public:
  explicit Bidiagonal(std::span<const double> entries) : entries_(entries) {}

  int64_t order() const { return std::ssize(entries_) / 2; }
  /// As it was after `steps` steps.
  Bidiagonal leading(int64_t steps) const { return Bidiagonal(entries_.first(2 * steps)); }

  /// The one that has `smaller_ones` below it.
  double singular_value(int64_t smaller_ones) const;
  double largest_singular_value() const { return singular_value(order() - 1); }
  double smallest_singular_value() const { return singular_value(0); }

  /// For a `limit` outside its singular values: a bound on the share of the starting vector's
  /// squared length that belongs to the large matrix's singular values beyond that limit.
  double weight_beyond(double limit) const;

  /// The share of that squared length which a singular value of this matrix stands for, together
  /// with any others within kResolution of it: its weight in Gauss quadrature.
  double weight_at(double value) const;
  static constexpr double kResolution = 1e-8;  ///< Relative.

 private:
  int64_t count_below(double limit) const;

  std::span<const double> entries_;
};

}  // namespace assay
