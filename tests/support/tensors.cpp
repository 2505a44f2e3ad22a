#include "tests/support/tensors.h"

#include <cmath>
#include <limits>
#include <numeric>
#include <random>

namespace assay::test {

Tensor random_tensor(const Shape& shape, uint64_t seed, float low, float high) {
  Tensor tensor(DType::Float32, shape);
  std::mt19937_64 generator(seed);
  std::uniform_real_distribution<float> uniform(low, high);
  for (float& value : tensor.values<float>()) value = uniform(generator);
  return tensor;
}

Tensor counting_tensor(const Shape& shape) {
  Tensor tensor(DType::Float32, shape);
  const auto values = tensor.values<float>();
  std::iota(values.begin(), values.end(), 0.0F);
  return tensor;
}

double relative_error(const Tensor& actual, const Tensor& expected) {
  if (actual.shape() != expected.shape()) return std::numeric_limits<double>::infinity();
  const auto got = actual.to_vector<double>();
  const auto wanted = expected.to_vector<double>();
  double error = 0;
  double norm = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    error += (got[i] - wanted[i]) * (got[i] - wanted[i]);
    norm += wanted[i] * wanted[i];
  }
  return error == 0 ? 0 : std::sqrt(error / norm);
}

}  // namespace assay::test
