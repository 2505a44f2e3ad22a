#pragma once

#include "assay/schemes/definition.h"

namespace assay::schemes {

/// Weights alone in 8 bits, with a scale for each group of them. No activation has a range to be
/// clipped to, and a product of few rows, which waits on memory, has a quarter as much to read.
inline constexpr SchemeDefinition kW8{
    .name = "w8",
    .weights = {Element::Integer, 8, RangeSource::Weights, /*symmetric=*/false, /*group_size=*/128},
    .priority = 0.1};

}  // namespace assay::schemes
