#include "engine/analysis/bidiagonal.h"

#include <algorithm>
#include <array>
#include <bit>
#include <complex>
#include <limits>
#include <utility>

// The entries are also the off-diagonal of a symmetric tridiagonal matrix with a zero diagonal,
// whose eigenvalues are plus and minus the singular values. Working on it squares nothing small.

namespace assay {

namespace {

// This many bisections run side by side in the time of one, whose divisions wait on each other.
constexpr int kBisectionLanes = 8;
using BisectionLanes = std::array<double, kBisectionLanes>;

// How many singular values are no more than each limit, by Sylvester's law of inertia.
BisectionLanes counts_up_to(std::span<const double> entries, const BisectionLanes& limits) {
  const int64_t order = std::ssize(entries) / 2;
  BisectionLanes pivots = limits;
  BisectionLanes counts;
  counts.fill(static_cast<double>(1 - order));
  for (const double entry : entries.first(entries.size() - 1)) {
    for (int lane = 0; lane < kBisectionLanes; ++lane) {
      // The addend only keeps a pivot from being zero.
      pivots[lane] =
          limits[lane] - entry * entry / pivots[lane] + std::numeric_limits<double>::min();
      counts[lane] += pivots[lane] > 0 ? 1 : 0;
    }
  }
  return counts;
}

// The singular values that have `smaller_ones` below them, and one more, and so on.
BisectionLanes bisect_singular_values(std::span<const double> entries, int64_t smaller_ones) {
  constexpr double kLowestRatio = 1e-20;  // Anything less is given as 0.
  const double ceiling = 2 * std::ranges::max(entries);
  if (!(ceiling > 0)) return {};
  // Positive doubles are ordered as their bits are, so halving those ends on neighbouring doubles.
  const auto floor = std::bit_cast<uint64_t>(ceiling * kLowestRatio);
  std::array<uint64_t, kBisectionLanes> too_low{};
  too_low.fill(floor);
  BisectionLanes values;
  for (uint64_t step = std::bit_floor(std::bit_cast<uint64_t>(ceiling) - floor); step > 0;
       step /= 2) {
    for (int lane = 0; lane < kBisectionLanes; ++lane) {
      values[lane] = std::bit_cast<double>(too_low[lane] + step);
    }
    const BisectionLanes counts = counts_up_to(entries, values);
    for (int lane = 0; lane < kBisectionLanes; ++lane) {
      if (counts[lane] <= static_cast<double>(smaller_ones + lane)) too_low[lane] += step;
    }
  }
  for (int lane = 0; lane < kBisectionLanes; ++lane) {
    values[lane] = too_low[lane] == floor ? 0 : std::bit_cast<double>(too_low[lane] + 1);
  }
  return values;
}

}  // namespace

double Bidiagonal::largest_singular_value() const {
  return bisect_singular_values(entries_, order() - 1).front();
}

double Bidiagonal::smallest_singular_value() const {
  return bisect_singular_values(entries_, 0).front();
}

std::vector<double> Bidiagonal::singular_values() const {
  std::vector<double> values;
  while (std::ssize(values) < order()) {
    const BisectionLanes next = bisect_singular_values(entries_, std::ssize(values));
    values.insert(values.end(), next.begin(), next.end());
  }
  return {values.rend() - order(), values.rend()};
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
