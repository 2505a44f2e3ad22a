#pragma once

#include "engine/kernels/micro/vector.h"

// The ways in which pooling and reductions combine values.

namespace assay {
namespace {

struct Summing {
  static constexpr float kNeutral = 0;
  ASSAY_INLINE Floats operator()(Floats a, Floats b) const { return a + b; }
};

struct Maximizing {
  static constexpr float kNeutral = -kInfinity;
  ASSAY_INLINE Floats operator()(Floats a, Floats b) const { return maximum(a, b); }
};

struct Minimizing {
  static constexpr float kNeutral = kInfinity;
  ASSAY_INLINE Floats operator()(Floats a, Floats b) const { return minimum(a, b); }
};

}  // namespace
}  // namespace assay
