#include "engine/quantize/covariance.h"

namespace assay {

std::vector<WeightBlock> blocks_of(int64_t depth) {
  std::vector<WeightBlock> blocks((depth + kMostBlockWeights - 1) / kMostBlockWeights);
  for (int64_t block = 0; block < std::ssize(blocks); ++block) {
    const int64_t first = block * depth / std::ssize(blocks);
    blocks[block] = {first, (block + 1) * depth / std::ssize(blocks) - first};
  }
  return blocks;
}

std::vector<float> column_means(const Tensor& patches) {
  const int64_t width = patches.shape()[1];
  std::vector<double> sums(width);
  const std::span<const float> values = patches.values<float>();
  for (size_t first = 0; first < values.size(); first += width) {
    for (int64_t i = 0; i < width; ++i) sums[i] += values[first + i];
  }
  for (double& sum : sums) sum /= static_cast<double>(patches.shape()[0]);
  return {sums.begin(), sums.end()};
}

void centre_columns(Tensor& patches, std::span<const float> means) {
  const std::span<float> values = patches.values<float>();
  for (size_t row = 0; row < values.size(); row += means.size()) {
    for (size_t i = 0; i < means.size(); ++i) values[row + i] -= means[i];
  }
}

std::vector<double> factor_covariance(const Tensor& covariance, std::span<const int64_t> order,
                                      double damping) {
  const size_t size = order.size();
  const auto* entries = covariance.data<float>();
  std::vector<double> upper(size * size);
  for (size_t i = 0; i < size; ++i) {
    double* row = &upper[i * size];
    for (size_t j = i; j < size; ++j) row[j] = entries[order[i] * size + order[j]];
    row[i] += damping;
    for (size_t k = 0; k < i; ++k) {
      const double* earlier = &upper[k * size];
      const double share = earlier[i] * earlier[k];
      for (size_t j = i; j < size; ++j) row[j] -= share * earlier[j];
    }
    for (size_t j = i + 1; j < size; ++j) row[j] /= row[i];
  }
  return upper;
}

Tensor solve_factored(std::span<const double> factors, const Tensor& right) {
  const int64_t size = right.shape()[0];
  const int64_t width = right.shape()[1];
  std::vector<double> rows = right.to_vector<double>();
  const auto subtract = [&](int64_t from, int64_t row, double factor) {
    for (int64_t i = 0; i < width; ++i) rows[from * width + i] -= factor * rows[row * width + i];
  };
  for (int64_t row = 0; row < size; ++row) {
    for (int64_t k = 0; k < row; ++k) subtract(row, k, factors[k * size + row]);
  }
  for (int64_t row = size - 1; row >= 0; --row) {
    for (int64_t i = 0; i < width; ++i) rows[row * width + i] /= factors[row * size + row];
    for (int64_t k = row + 1; k < size; ++k) subtract(row, k, factors[row * size + k]);
  }
  return Tensor::from_values(rows).cast(DType::Float32).reshape(right.shape());
}

}  // namespace assay
