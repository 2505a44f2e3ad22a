#pragma once

#include <functional>

#include "engine/kernels/drivers/algorithm.h"

namespace assay {

/// A 3-D layer makes each plane of its output with this 2-D one, whose channels are those of all
/// the input planes in the window. Any other layer is returned as it is.
ConvolutionGeometry plane_geometry(const ConvolutionGeometry& geometry);

using PartMaker = std::function<SharedDriver(const LayerSource&)>;

SharedDriver make_plane_stack(const LayerSource& source, const PartMaker& make_part);

}  // namespace assay
