#include "assay/analysis/bidiagonal.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <utility>

// The entries are also the off-diagonal of a symmetric tridiagonal matrix with a zero diagonal,
// whose eigenvalues are plus and minus the singular values. Working on it squares nothing small.

namespace assay {

int64_t Bidiagonal::count_below(double limit) const {
  double pivot = -limit;
  int64_t negative_pivots = 1;
  for (const double entry : entries_.first(entries_.size() - 1)) {
    pivot = -limit - entry * entry / pivot;
    if (pivot == 0) pivot = -std::numeric_limits<double>::min();
    if (pivot < 0) ++negative_pivots;
  }
  return negative_pivots - order();
}

double Bidiagonal::singular_value(int64_t smaller_ones) const {
  // Halving the logarithm this often narrows twenty decades to thirteen digits.
  constexpr double kLowestRatio = 1e-20;
  constexpr int kBisections = 48;
  double high = 2 * std::ranges::max(entries_);
  double low = high * kLowestRatio;
  if (high == 0 || count_below(low) > smaller_ones) return 0;
  for (int bisection = 0; bisection < kBisections; ++bisection) {
    const double middle = std::sqrt(low * high);
    (count_below(middle) > smaller_ones ? high : low) = middle;
  }
  return high;
}

// The Christoffel function: one over the sum of the squared orthonormal polynomials at the limit.
double Bidiagonal::weight_beyond(double limit) const {
  constexpr double kAsGoodAsInfinite = 1e60;
  double polynomial = 1;
  double previous_term = 0;
  double squares = 1;
  for (size_t i = 0; i < entries_.size() && squares < kAsGoodAsInfinite; ++i) {
    if (entries_[i] == 0) return 0;
    const double next = (limit * polynomial - previous_term) / entries_[i];
    previous_term = entries_[i] * std::exchange(polynomial, next);
    if (i % 2 == 1) squares += polynomial * polynomial;
  }
  return 1 / squares;
}

// The weights are the residues of a continued fraction, read just off the real axis. Each is shared
// between plus and minus the value.
double Bidiagonal::weight_at(double value) const {
  const std::complex<double> near(value, kResolution * value);
  std::complex<double> fraction = near;
  for (int64_t i = std::ssize(entries_) - 2; i >= 0; --i) {
    fraction = near - entries_[i] * entries_[i] / fraction;
  }
  return -2 * near.imag() * (1.0 / fraction).imag();
}

}  // namespace assay
