#pragma once

#include <numbers>

#include "engine/kernels/micro/piecewise.h"

// Elementary functions, within 1e-6 relative and right at infinities and NaN.

namespace assay {
namespace {

/// Coefficients go from the highest power down.
template <int Count>
ASSAY_INLINE Floats polynomial(Floats x, const float (&coefficients)[Count]) {
  Floats sum = splat(coefficients[0]);
  ASSAY_UNROLL
  for (int i = 1; i < Count; ++i) sum = multiply_add(sum, x, splat(coefficients[i]));
  return sum;
}

/// `exponent` is from −126 to 127.
ASSAY_INLINE Floats power_of_two(Ints exponent) {
  return bits_as<Floats>((bits_as<Words>(exponent) + 127) << 23);
}

/// eˣ as 2^exponent × (1 + fraction).
struct SplitExponential {
  Ints exponent;
  Floats fraction;
};

ASSAY_INLINE SplitExponential split_exponential(Floats x) {
  constexpr float kLog2E = std::numbers::log2e_v<float>;
  // ln 2 in two parts. The first has few bits, so its multiples are exact.
  constexpr float kLn2High = 355.0F / 512;
  constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - 355.0 / 512);
  constexpr float kTaylor[] = {1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F};
  const Floats shifted = multiply_add(x, splat(kLog2E), splat(kRoundingShift));
  const Floats whole = shifted - kRoundingShift;
  const Floats rest =
      multiply_add(whole, splat(-kLn2Low), multiply_add(whole, splat(-kLn2High), x));
  return {bits_as<Ints>(bits_as<Words>(shifted) - kRoundingShiftBits),
          multiply_add(polynomial(rest, kTaylor), rest * rest, rest)};
}

ASSAY_INLINE Floats exponential(Floats x) {
  // Past these the result is 0 or infinite. Reaching 0 by underflow is slow on some CPUs, and
  // masked attention is full of such inputs, so they are taken out first.
  constexpr float kLowest = -104;
  constexpr float kHighest = 89;
  const Ints vanishes = x < kLowest;
  const auto bounded = bits_as<Floats>(bits_as<Ints>(lesser(splat(kHighest), x)) & ~vanishes);
  const SplitExponential split = split_exponential(bounded);
  // In two factors, since one cannot reach subnormal numbers or infinity.
  const Ints half = split.exponent >> 1;
  const Floats result =
      (split.fraction + 1.0F) * power_of_two(half) * power_of_two(split.exponent - half);
  return bits_as<Floats>(bits_as<Ints>(result) & ~vanishes);
}

/// eˣ − 1, for |x| up to 80.
ASSAY_INLINE Floats exponential_minus_one(Floats x) {
  const SplitExponential split = split_exponential(x);
  const Floats scale = power_of_two(split.exponent);
  return multiply_add(scale, split.fraction, scale - 1.0F);
}

ASSAY_INLINE Floats any_exponential_minus_one(Floats x) {
  // Past this, one of the two terms is lost in rounding.
  constexpr float kLarge = 20;
  const Floats near = exponential_minus_one(clip(x, splat(-kLarge), splat(kLarge)));
  return x > kLarge ? exponential(x) : near;
}

ASSAY_INLINE Floats logarithm(Floats x) {
  constexpr float kSmallestNormal = 0x1p-126F;
  constexpr auto kRootHalfBits = __builtin_bit_cast(int32_t, std::numbers::sqrt2_v<float> / 2);
  // ln m = 2 artanh((m − 1) / (m + 1)), with m from √½ to √2.
  constexpr float kSeries[] = {2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2};
  const Ints subnormal = x < kSmallestNormal;
  const Ints bits = bits_as<Ints>(magnitude(subnormal ? x * 0x1p24F : x));
  const Ints exponent = (bits - kRootHalfBits) >> 23;
  const auto m = bits_as<Floats>(bits - exponent * (1 << 23));
  const Floats ratio = (m - 1.0F) / (m + 1.0F);
  const Floats result =
      multiply_add(__builtin_convertvector(exponent - (subnormal & 24), Floats),
                   splat(std::numbers::ln2_v<float>), ratio * polynomial(ratio * ratio, kSeries));
  const Floats outside = x == 0 ? splat(-kInfinity) : splat(__builtin_nanf(""));
  return x > 0 ? (x < kInfinity ? result : x) : outside;
}

ASSAY_INLINE Floats logarithm_of_one_plus(Floats x) {
  // The quotient undoes the rounding of the sum.
  const Floats sum = x + 1.0F;
  return ((sum == 1) | (sum == kInfinity)) ? x : logarithm(sum) * (x / (sum - 1.0F));
}

/// Ties go to even.
ASSAY_INLINE Floats nearest_integer(Floats x) {
  constexpr float kWhole = 0x1p23F;  // Floats from here up have no fraction.
  const Floats size = magnitude(x);
  return size < kWhole ? with_sign_of(x, size + kWhole - kWhole) : x;
}

ASSAY_INLINE Floats sigmoid(Floats x) {
  const Floats small = exponential(-magnitude(x));
  return (x < 0 ? small : splat(1.0F)) / (small + 1.0F);
}

ASSAY_INLINE Floats hyperbolic_tangent(Floats x) {
  constexpr float kSaturated = 10;
  const Floats grown = exponential_minus_one(2.0F * lesser(splat(kSaturated), magnitude(x)));
  return with_sign_of(x, grown / (grown + 2.0F));
}

/// erf is 1 from here on, to a float's precision.
inline constexpr float kErfSaturated = 4;

/// The minimax fit to ln(erfc x) / x up to there, weighted for the relative error of erf.
inline constexpr float kLogErfcFit[] = {-4.07080443e-05F, 0.000381001504F, -0.00125174911F,
                                        -0.000205712466F, 0.0193217136F,   -0.102814406F,
                                        -0.636616468F,    -1.12837923F};

ASSAY_INLINE Floats error_function(Floats x) {
  const Floats size = lesser(splat(kErfSaturated), magnitude(x));
  return with_sign_of(x, magnitude(exponential_minus_one(size * polynomial(size, kLogErfcFit))));
}

/// eˣ, for |x| up to 87.
template <class Vector>
ASSAY_INLINE Vector bounded_exponential(Vector x) {
  if constexpr (HoldsTable<Vector>) return exponential_by_table(x);
  const SplitExponential split = split_exponential(x);
  const Floats scale = power_of_two(split.exponent);
  return multiply_add(scale, split.fraction, scale);
}

/// eˣ, for x up to 0. It gives 0 in place of subnormal numbers.
ASSAY_INLINE Floats decaying_exponential(Floats x) {
  constexpr float kLowest = -87;
  return x < kLowest ? Floats{} : bounded_exponential(greater(splat(kLowest), x));
}

// The errors of these two are relative to x, and not to a result that is close to 0.

template <class Vector>
ASSAY_INLINE Vector gelu(Vector x) {
  if constexpr (HoldsTable<Vector>) {
    static constexpr DecayingFunction kTail(exact_normal_tail, 0.39);
    return gated_by_tail(x, kTail);
  }
  // The same fit, as log₂ of the normal distribution's tail beyond |x|.
  struct Fit {
    float terms[9];
  };
  static constexpr Fit kLogTail = [] {
    Fit fit{};
    double factor = std::numbers::log2e;
    for (int i = 7; i >= 0; --i) {
      factor /= std::numbers::sqrt2;
      fit.terms[i] = static_cast<float>(kLogErfcFit[i] * factor);
    }
    fit.terms[8] = -1;
    return fit;
  }();
  // The minimax fit to 2ˣ from −½ to ½.
  // NOLINTBEGIN(modernize-use-std-numbers): one is near ln 2, but fitted.
  constexpr float kPowerFit[] = {0.00132647274F, 0.00967151297F, 0.0555073375F,
                                 0.240222421F,   0.693146978F,   1};
  // NOLINTEND(modernize-use-std-numbers)
  constexpr float kSaturated = kErfSaturated * std::numbers::sqrt2_v<float>;
  const Floats size = lesser(splat(kSaturated), magnitude(x));
  const Floats exponent = polynomial(size, kLogTail.terms);
  const Floats shifted = exponent + kRoundingShift;
  const Floats power = polynomial(exponent - (shifted - kRoundingShift), kPowerFit);
  const auto tail = bits_as<Floats>(bits_as<Words>(power) + (bits_as<Words>(shifted) << 23));
  return multiply_add(size == kSaturated ? Floats{} : -size, tail, greater(Floats{}, x));
}

template <class Vector>
ASSAY_INLINE Vector tanh_gelu(Vector x) {
  // (1 + tanh u) / 2 is the sigmoid of 2u, which is 0 or 1 well before x is this large.
  constexpr float kSaturated = 9;
  constexpr auto kSlope = static_cast<float>(-2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  constexpr float kCubic = 0.044715F;
  if constexpr (HoldsTable<Vector>) {
    static constexpr DecayingFunction kTail(
        [](double u) { return 1 / (1 + exact_exponential(-kSlope * u * (1 + kCubic * u * u))); },
        0.38);
    return gated_by_tail(x, kTail);
  }
  const Floats floored = greater(splat(-kSaturated), x);
  const Floats u = lesser(splat(kSaturated), floored);
  const Floats exponent = u * multiply_add(u * u, splat(kCubic * kSlope), splat(kSlope));
  return floored / (bounded_exponential(exponent) + 1.0F);
}

}  // namespace
}  // namespace assay
