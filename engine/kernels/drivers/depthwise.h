#pragma once

#include "assay/kernels/drivers/algorithm.h"

namespace assay {

SharedDriver make_depthwise(const LayerSource& source);
ConvolutionWork depthwise_work(const LayerShape& shape);

}  // namespace assay
