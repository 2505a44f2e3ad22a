#pragma once

#include "assay/schemes/definition.h"

namespace assay::schemes {

/// For layers that 8 bits would ruin. Weights of 11 bits leave room for 64 products in a 32-bit
/// sum, and with so many values to spare, room for inputs that the samples never showed is free.
inline constexpr SchemeDefinition kInt16{
    .name = "int16",
    .activations = {Element::Integer, 16, RangeSource::Calibrated},
    .weights = {Element::Integer, 16, RangeSource::Weights},
    .used_weight_bits = 11,
    .headroom = 8,
    .priority = 0.6};

}  // namespace assay::schemes
