#pragma once

namespace assay {

/// A function applied to each result before a kernel stores it. NaN passes through all of them.
struct Activation {
  enum class Kind {
    Identity,
    Clip,         ///< min(max(x, alpha), beta); Relu is Clip from 0 to infinity.
    LeakyRelu,    ///< x, or alpha * x where x is negative.
    HardSigmoid,  ///< alpha * x + beta, clipped to [0, 1].
    HardSwish,    ///< x * clip(x / 6 + 1 / 2, 0, 1).
  };

  Kind kind = Kind::Identity;
  float alpha = 0;
  float beta = 0;
};

/// Whether it leaves each value as it is, or else at a bound. Rounding commutes with such a one.
constexpr bool only_clips(const Activation& activation) {
  return activation.kind == Activation::Kind::Identity || activation.kind == Activation::Kind::Clip;
}

}  // namespace assay
