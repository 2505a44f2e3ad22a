#pragma once

#include <array>
#include <cmath>
#include <span>
#include <vector>

namespace assay::optimize {

using Vector = std::vector<double>;

inline double dot(std::span<const double> a, std::span<const double> b) {
  // Separate sums, because one alone would wait on its own last addition.
  std::array<double, 4> sums{};
  size_t i = 0;
  for (; i + sums.size() <= a.size(); i += sums.size()) {
    for (size_t lane = 0; lane < sums.size(); ++lane) sums[lane] += a[i + lane] * b[i + lane];
  }
  for (; i < a.size(); ++i) sums[0] += a[i] * b[i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

inline double norm(std::span<const double> a) { return std::sqrt(dot(a, a)); }

/// `sum += factor * a`
inline void add_scaled(double factor, std::span<const double> a, std::span<double> sum) {
  for (size_t i = 0; i < a.size(); ++i) sum[i] += factor * a[i];
}

inline void subtract(const Vector& a, const Vector& b, Vector& difference) {
  difference.resize(a.size());
  for (size_t i = 0; i < a.size(); ++i) difference[i] = a[i] - b[i];
}

inline void scale(double factor, std::span<double> a) {
  for (double& value : a) value *= factor;
}

}  // namespace assay::optimize
