#pragma once

// A layer of stride 2 is one of stride 1 on an image whose pixels are squares of four, with a
// kernel half as wide. That opens it to the algorithms that need a stride of 1. Only in fp32, with
// no groups and no dilation.

#include <functional>

#include "engine/kernels/drivers/algorithm.h"

namespace assay {

/// The layer of stride 1. Its kernel is padded with zeros to an odd side, and its padding is a part
/// of its image.
ConvolutionGeometry space_to_depth(const ConvolutionGeometry& strided);

/// `make_dense` makes the driver of the layer of stride 1.
SharedDriver make_space_to_depth(const LayerSource& source,
                                 const std::function<SharedDriver(const LayerSource&)>& make_dense);

}  // namespace assay
