#pragma once

#include <algorithm>

namespace assay {

/// Within the bounds, with ties to even. Unlike std::rint, it vectorises on every path.
inline float nearest_integer(float value, float least, float most) {
  constexpr float kShift = 12582912.0F;
  return std::min(std::max(least, value), most) + kShift - kShift;
}

}  // namespace assay
