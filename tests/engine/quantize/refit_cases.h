#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "assay/kernels/quantization.h"
#include "tests/support/tensors.h"

namespace assay::test {

using Numbers = std::vector<double>;

/// Rows whose elements all follow one of `sources` signals, so that they have only that rank. Each
/// element has a gain of its own, which is the same at every seed.
inline Tensor related_rows(int64_t count, int64_t width, int64_t sources, uint64_t seed) {
  const Tensor shared = random_tensor({count, sources}, seed);
  const Tensor gains = random_tensor({width}, 99, 0.5F, 1);
  Tensor rows(DType::Float32, {count, width});
  for (int64_t i = 0; i < rows.size(); ++i) {
    rows.values<float>()[i] = gains.values<float>()[i % width] *
                              shared.values<float>()[i / width * sources + i % width % sources];
  }
  return rows;
}

inline double naive_rounded(float value, const Quantization& input) {
  const double step =
      std::nearbyint(value * (1 / input.scale)) + static_cast<double>(input.zero_point);
  return (std::clamp(step, 0.0, 255.0) - input.zero_point) * input.scale;
}

/// The weights v, and then the bias c, that minimise the mean of (v·rounded(x) + c − w·x)² plus
/// ‖v − w‖² × step² / 12: from the normal equations, by Gauss-Jordan elimination.
inline Numbers naive_refit(const Tensor& rows, const Numbers& weights, const Quantization& input) {
  const size_t size = weights.size();
  const int64_t count = rows.shape()[0];
  std::vector<Numbers> system(size + 1, Numbers(size + 2));
  for (int64_t row = 0; row < count; ++row) {
    const std::vector<float> exact = rows.row(row).to_vector<float>();
    Numbers line(size + 2);
    line[size] = 1;
    for (size_t i = 0; i < size; ++i) {
      line[i] = naive_rounded(exact[i], input);
      line[size + 1] += weights[i] * exact[i];
    }
    for (size_t i = 0; i <= size; ++i) {
      for (size_t j = 0; j < line.size(); ++j) system[i][j] += line[i] * line[j];
    }
  }
  const double damping = static_cast<double>(count) * input.scale * input.scale / 12;
  for (size_t i = 0; i < size; ++i) {
    system[i][i] += damping;
    system[i][size + 1] += damping * weights[i];
  }
  for (size_t pivot = 0; pivot <= size; ++pivot) {
    for (size_t i = 0; i <= size; ++i) {
      const double share = i == pivot ? 0 : system[i][pivot] / system[pivot][pivot];
      for (size_t j = 0; j < size + 2; ++j) system[i][j] -= share * system[pivot][j];
    }
  }
  Numbers solution(size + 1);
  for (size_t i = 0; i <= size; ++i) solution[i] = system[i][size + 1] / system[i][i];
  return solution;
}

/// The summed squares of v·rounded(x) + c − w·x, where `fitted` has v and then c.
inline double naive_squared_error(const Tensor& rows, const Numbers& weights, const Numbers& fitted,
                                  const Quantization& input) {
  double error = 0;
  for (int64_t row = 0; row < rows.shape()[0]; ++row) {
    const std::vector<float> exact = rows.row(row).to_vector<float>();
    double sum = fitted.back();
    for (size_t i = 0; i < weights.size(); ++i)
      sum += fitted[i] * naive_rounded(exact[i], input) - weights[i] * exact[i];
    error += sum * sum;
  }
  return error;
}

}  // namespace assay::test
