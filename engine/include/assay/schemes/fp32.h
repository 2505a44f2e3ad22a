#pragma once

#include "assay/schemes/definition.h"

namespace assay::schemes {

/// The model as it is. Every node can take it, and it loses nothing.
inline constexpr SchemeDefinition kFp32{.name = "fp32", .priority = 0.2};

}  // namespace assay::schemes
