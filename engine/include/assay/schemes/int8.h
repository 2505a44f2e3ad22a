#pragma once

#include "assay/schemes/definition.h"

namespace assay::schemes {

/// Static quantisation. Since every scale is known before the run, a node can write the 8-bit
/// values that the next one reads, which is where most of its speed comes from.
inline constexpr SchemeDefinition kInt8{
    .name = "int8",
    .activations = {Element::Integer, 8, RangeSource::Calibrated, /*symmetric=*/false},
    .weights = {Element::Integer, 8, RangeSource::Weights},
    .equalizes = true,
    .forms_regions = true,
    .priority = 0.8};

}  // namespace assay::schemes
