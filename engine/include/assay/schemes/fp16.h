#pragma once

#include "assay/schemes/definition.h"

namespace assay::schemes {

/// IEEE's 16-bit floats, as GPUs multiply them. They end at 65504, so a layer whose values could
/// pass that has only its weights narrowed.
inline constexpr SchemeDefinition kFp16{.name = "fp16",
                                        .activations = {Element::Float, 16},
                                        .weights = {Element::Float, 16},
                                        .priority = 0.1};

}  // namespace assay::schemes
