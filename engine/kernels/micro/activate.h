#pragma once

#include "assay/kernels/activation.h"
#include "engine/kernels/micro/vector.h"

namespace assay {
namespace {

/// Calls `use` with the activation as a function of a vector, so that the choice is made outside
/// its loops; for Identity it does nothing. No step is fused, so every path rounds alike.
template <class Use>
ASSAY_INLINE void with_activation(const Activation& activation, Use use) {
  const Floats alpha = splat(activation.alpha);
  const Floats beta = splat(activation.beta);
  switch (activation.kind) {
    case Activation::Kind::Identity:
      break;
    case Activation::Kind::Clip:
      if (activation.beta == kInfinity) {
        use([=](Floats x) { return greater(alpha, x); });
      } else {
        use([=](Floats x) { return clip(x, alpha, beta); });
      }
      break;
    case Activation::Kind::LeakyRelu:
      use([=](Floats x) { return x < 0 ? alpha * x : x; });
      break;
    case Activation::Kind::HardSigmoid:
      use([=](Floats x) { return clip(alpha * x + beta, Floats{}, splat(1.0F)); });
      break;
    case Activation::Kind::HardSwish:
      use([](Floats x) { return x * clip(x * (1.0F / 6) + 0.5F, Floats{}, splat(1.0F)); });
      break;
  }
}

}  // namespace
}  // namespace assay
