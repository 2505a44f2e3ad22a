#pragma once

#include <cstdint>
#include <vector>

#include "assay/tensor/tensor.h"

namespace assay::test {

/// Seeded float32 values, uniform between `low` and `high`.
Tensor random_tensor(const Shape& shape, uint64_t seed, float low = -1, float high = 1);

/// 0, 1, 2, ... as float32.
Tensor counting_tensor(const Shape& shape);

/// ‖actual − expected‖₂ / ‖expected‖₂. Infinite when the shapes differ.
double relative_error(const Tensor& actual, const Tensor& expected);

}  // namespace assay::test
