#pragma once

#include <numbers>

#include "engine/kernels/micro/vector.h"

// Functions as low polynomials on sixteen pieces, which are fitted while compiling. A path with
// sixteen lanes holds a table in one register, and looks a coefficient up in one instruction.

namespace assay {
namespace {

inline constexpr int kPieces = 16;

template <class Vector>
concept HoldsTable = sizeof(Vector) == kPieces * sizeof(float);

constexpr double exact_exponential(double x) {
  if (x < 0) return 1 / exact_exponential(-x);
  double sum = 0;
  double term = 1;
  for (int i = 1; sum + term != sum; ++i) {
    sum += term;
    term *= x / i;
  }
  return sum;
}

/// The normal distribution's mass beyond `x`, for an `x` that is not large.
constexpr double exact_normal_tail(double x) {
  double sum = 0;
  double term = x;
  for (int odd = 3; sum + term != sum; odd += 2) {
    sum += term;
    term *= x * x / odd;
  }
  return 0.5 - sum * exact_exponential(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

/// Piece i is centred on i × `width`. The last is zero, and stands for all that lies beyond.
class DecayingFunction {
 public:
  /// Interpolating at Chebyshev's nodes is within a small factor of the best fit.
  constexpr DecayingFunction(double (*function)(double), double width)
      : inverse_width_(static_cast<float>(1 / width)) {
    constexpr double kNodes[kTerms] = {-0.48296, -0.35355, -0.12941, 0.12941, 0.35355, 0.48296};
    for (int piece = 0; piece + 1 < kPieces; ++piece) {
      double terms[kTerms] = {};
      for (int i = 0; i < kTerms; ++i) terms[i] = function((piece + kNodes[i]) / inverse_width_);
      // Newton's divided differences, and from those the powers' coefficients.
      for (int order = 1; order < kTerms; ++order) {
        for (int i = kTerms - 1; i >= order; --i)
          terms[i] = (terms[i] - terms[i - 1]) / (kNodes[i] - kNodes[i - order]);
      }
      for (int node = kTerms - 2; node >= 0; --node) {
        for (int i = node; i + 1 < kTerms; ++i) terms[i] -= kNodes[node] * terms[i + 1];
      }
      for (int i = 0; i < kTerms; ++i) terms_[i][piece] = static_cast<float>(terms[i]);
    }
  }

  /// The largest argument.
  constexpr float end() const { return (kPieces - 1) / inverse_width_; }

  template <HoldsTable Vector>
  ASSAY_INLINE Vector operator()(Vector x) const {
    const Vector shifted = multiply_add(x, splat(inverse_width_), splat(kRoundingShift));
    const Vector offset = multiply_add(x, splat(inverse_width_), kRoundingShift - shifted);
    Vector sum = look_up(load<Vector>(terms_[kTerms - 1]), bits_as<Ints>(shifted));
    ASSAY_UNROLL
    for (int i = kTerms - 2; i >= 0; --i)
      sum = multiply_add(sum, offset, look_up(load<Vector>(terms_[i]), bits_as<Ints>(shifted)));
    return sum;
  }

 private:
  static constexpr int kTerms = 6;

  float inverse_width_;
  float terms_[kTerms][kPieces] = {};
};

/// x × p(x), for a p that rises from 0 to 1 with p(−x) = 1 − p(x) = `tail`(x).
template <HoldsTable Vector>
ASSAY_INLINE Vector gated_by_tail(Vector x, const DecayingFunction& tail) {
  const Vector size = lesser(splat(tail.end()), magnitude(x));
  return multiply_add(-size, tail(size), greater(Vector{}, x));
}

/// eˣ, for |x| up to 87, as 2^(n / 16) times a cubic.
template <HoldsTable Vector>
ASSAY_INLINE Vector exponential_by_table(Vector x) {
  // Shifted so, n adds its high bits to the exponent. The table takes away what the low ones add.
  constexpr int kShift = 23 - 4;
  struct Table {
    uint32_t bits[kPieces];
  };
  static constexpr Table kPowers = [] {
    Table table{};
    for (uint32_t i = 0; i < kPieces; ++i) {
      const auto power = static_cast<float>(exact_exponential(std::numbers::ln2 * i / kPieces));
      table.bits[i] = __builtin_bit_cast(uint32_t, power) - (i << kShift);
    }
    return table;
  }();
  // A step in two parts. The first has few bits, so its multiples are exact.
  constexpr float kStepHigh = 355.0F / 512 / kPieces;
  constexpr auto kStepLow = static_cast<float>(std::numbers::ln2 / kPieces - kStepHigh);
  const Vector shifted =
      multiply_add(x, splat(kPieces * std::numbers::log2e_v<float>), splat(kRoundingShift));
  const Vector whole = shifted - kRoundingShift;
  const Vector rest =
      multiply_add(whole, splat(-kStepLow), multiply_add(whole, splat(-kStepHigh), x));
  const auto power =
      bits_as<Vector>(bits_as<Words>(look_up(load<Vector>(kPowers.bits), bits_as<Ints>(shifted))) +
                      (bits_as<Words>(shifted) << kShift));
  const Vector square_term = multiply_add(rest, splat(1.0F / 6), splat(0.5F));
  return power * multiply_add(multiply_add(square_term, rest, splat(1.0F)), rest, splat(1.0F));
}

}  // namespace
}  // namespace assay
