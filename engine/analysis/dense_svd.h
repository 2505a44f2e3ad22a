#pragma once

#include <optional>
#include <vector>

#include "assay/core/monitor.h"
#include "assay/tensor/tensor.h"

namespace assay {

/// The singular values of a contiguous float64 matrix, largest first. Empty if the decomposition
/// fails. Throws Cancelled if the monitor asks.
std::optional<std::vector<double>> dense_singular_values(const Tensor& matrix,
                                                         const Monitor& monitor);

}  // namespace assay
