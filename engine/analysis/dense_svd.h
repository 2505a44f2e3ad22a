#pragma once

#include <vector>

#include "assay/core/monitor.h"
#include "assay/tensor/tensor.h"

namespace assay {

/// The singular values of a contiguous float64 matrix with no fewer rows than columns, largest
/// first. Throws Cancelled if the monitor asks.
std::vector<double> dense_singular_values(const Tensor& matrix, const Monitor& monitor);

}  // namespace assay
