#pragma once

#include "engine/kernels/drivers/vector_path.h"

namespace assay {

/// Whether the int8 product of `path`, which must take Encoding::Uint8, gives what the portable one
/// does on a few small tasks. Those have whole and partial tiles, rows at even and at uneven steps,
/// and sums that are resumed.
bool int8_product_agrees_with_portable(const VectorPath& path);

}  // namespace assay
