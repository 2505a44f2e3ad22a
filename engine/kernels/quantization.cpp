#include "assay/kernels/quantization.h"

#include <algorithm>
#include <cmath>

namespace assay {

Quantization Quantization::spanning(float low, float high) {
  low = std::min(low, 0.0F);
  high = std::max(high, 0.0F);
  const auto scale = static_cast<float>((static_cast<double>(high) - low) / kQuantizedMax);
  if (!std::isfinite(scale)) return {scale, 0};
  // Kernels multiply by 1 / scale. A range too narrow for that is as good as all zeros.
  if (!std::isnormal(scale)) return {};
  return {scale, std::min(static_cast<int32_t>(std::rint(-low / scale)), kQuantizedMax)};
}

}  // namespace assay
