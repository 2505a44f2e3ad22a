#pragma once

#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "assay/tensor/sparse_matrix.h"

namespace assay {

enum class SpectrumSpacing { Geometric, Linear };

/// `count` values from 1 down to 1 / `condition`.
inline std::vector<double> spaced_singular_values(int64_t count, double condition,
                                                  SpectrumSpacing spacing) {
  std::vector<double> values(count);
  for (int64_t i = 0; i < count; ++i) {
    const double along = static_cast<double>(i) / static_cast<double>(count - 1);
    values[i] = spacing == SpectrumSpacing::Geometric ? std::pow(condition, -along)
                                                      : std::lerp(1, 1 / condition, along);
  }
  return values;
}

/// A square matrix with the given singular values, of which there must be an even number. Each of
/// the `rotations` mixes all rows, or by turns all columns, in random pairs, and so doubles the
/// entries.
inline SparseMatrix matrix_with_singular_values(const std::vector<double>& values, int rotations,
                                                uint64_t seed) {
  const int64_t side = std::ssize(values);
  std::vector<Triplet> entries;
  entries.reserve(side);
  for (int64_t i = 0; i < side; ++i) entries.push_back({i, i, values[i]});
  std::mt19937_64 random(seed);
  std::vector<int64_t> place(side);
  std::iota(place.begin(), place.end(), 0);
  std::vector<double> angles(side / 2);
  for (int rotation = 0; rotation < rotations; ++rotation) {
    for (int64_t i = side - 1; i > 0; --i) std::swap(place[i], place[random() % (i + 1)]);
    for (double& angle : angles) angle = std::ldexp(static_cast<double>(random()), -61);
    std::vector<Triplet> mixed;
    for (const auto& [row, column, value] : entries) {
      // Swapping rows and columns makes the next rotation act on the other side.
      const int64_t to = place[row];
      const double angle = angles[to / 2];
      mixed.push_back({column, to, value * std::cos(angle)});
      mixed.push_back({column, to ^ 1, value * std::sin(to % 2 == 0 ? angle : -angle)});
    }
    entries = std::move(mixed);
  }
  return SparseMatrix::from_triplets(side, side, entries);
}

}  // namespace assay
