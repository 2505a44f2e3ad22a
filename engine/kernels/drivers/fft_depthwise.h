#pragma once

#include "assay/kernels/drivers/algorithm.h"

namespace assay {

/// FFT for layers with one input and one output channel in each group.
SharedDriver make_depthwise_fft(const LayerSource& source, TileSize tile);
ConvolutionWork depthwise_fft_work(const LayerShape& layer, TileSize tile);

}  // namespace assay
