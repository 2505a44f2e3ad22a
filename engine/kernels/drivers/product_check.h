#pragma once

#include "engine/kernels/drivers/vector_path.h"

namespace assay {

/// Whether the int8 product of `path`, which must take Encoding::Uint8, and its bfloat16 product,
/// if it has one, give what the portable path does on a few small tasks. Those have whole and
/// partial tiles, rows at even and at uneven steps, and sums that are resumed.
bool products_agree_with_portable(const VectorPath& path);

}  // namespace assay
