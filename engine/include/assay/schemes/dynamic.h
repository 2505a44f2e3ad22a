#pragma once

#include "assay/schemes/definition.h"

namespace assay::schemes {

/// Dynamic quantisation: 8 bits over the range that each run's input has. Nothing is ever clipped,
/// but finding the range takes a pass over the input, and results are always floats.
inline constexpr SchemeDefinition kDynamic{
    .name = "dynamic",
    .activations = {Element::Integer, 8, RangeSource::EachRun, /*symmetric=*/false},
    .weights = {Element::Integer, 8, RangeSource::Weights},
    .equalizes = true,
    .priority = 0.4};

}  // namespace assay::schemes
