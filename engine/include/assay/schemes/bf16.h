#pragma once

#include "assay/schemes/definition.h"

namespace assay::schemes {

/// The top half of a float32. Nothing overflows, but its steps are eight times as coarse as fp16's.
inline constexpr SchemeDefinition kBf16{.name = "bf16",
                                        .activations = {Element::BFloat, 16},
                                        .weights = {Element::BFloat, 16},
                                        .priority = 0.05};

}  // namespace assay::schemes
