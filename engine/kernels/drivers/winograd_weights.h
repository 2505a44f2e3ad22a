#pragma once

#include "assay/kernels/drivers/transformed_weights.h"

namespace assay {

/// For transforms of `side` × `side` points. In int8 the side is 4, and the weights are four times
/// the transforms of the levels: whole numbers, in pairs of int16.
TransformedWeights winograd_weights(const LayerSource& source, int64_t side);

}  // namespace assay
