#pragma once

#include <algorithm>
#include <cmath>

namespace assay {

/// A power of two that brings `magnitude` near 1, so that squares neither overflow nor vanish.
inline double unit_scale(double magnitude) {
  constexpr int kLargestExponent = 1000;  // The scale and its inverse must be normal doubles.
  return std::ldexp(1.0, -std::clamp(std::ilogb(magnitude), -kLargestExponent, kLargestExponent));
}

}  // namespace assay
