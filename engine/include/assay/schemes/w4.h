#pragma once

#include "assay/schemes/definition.h"

namespace assay::schemes {

/// Weights alone in 4 bits. With only 16 values, much depends on how many weights share a scale and
/// whether they have a zero point, so both are measured for each layer.
inline constexpr SchemeDefinition kW4{
    .name = "w4",
    .weights = {Element::Integer, 4, RangeSource::Weights, /*symmetric=*/false, /*group_size=*/128},
    .priority = 0.1};

}  // namespace assay::schemes
