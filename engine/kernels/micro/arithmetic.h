#pragma once

#include "engine/kernels/drivers/vector_path.h"
#include "engine/kernels/micro/activate.h"

// An arithmetic says how words of input and weights multiply, and how their sum becomes a float.

namespace assay {
namespace {

/// Not fused, so that paths with and without FMA agree to the bit.
ASSAY_INLINE Floats dequantized(Floats sums, const Epilogue& epilogue, int64_t channel) {
  return sums * (load(epilogue.scales + channel) * epilogue.input_scale) +
         load(epilogue.bias + channel);
}

ASSAY_INLINE Floats rounded(Floats x, const Requantization& rounding, int64_t channel) {
  const Floats integer =
      clip(x * load(rounding.inverse_steps + channel), splat(rounding.low), splat(rounding.high));
  return (integer + kRoundingShift - kRoundingShift) * load(rounding.steps + channel);
}

/// `values` are rows of `Vectors` vectors, which start at `channel`.
template <int Vectors, int Count>
ASSAY_INLINE void requantize(const Requantization& requantization, int64_t channel,
                             Floats (&values)[Count]) {
  if (requantization.steps == nullptr) return;
  ASSAY_UNROLL
  for (int i = 0; i < Count; ++i)
    values[i] = rounded(values[i], requantization, channel + i % Vectors * kLanes);
}

/// If the task has a residual, calls `use` with a function that reads one vector of it, so that the
/// choice is made outside its loops. That takes an element, its channel, and a way to load floats.
template <bool MayRound, class Task, class Use>
ASSAY_INLINE void with_residual(const Task& task, const Requantization& rounding, Use use) {
  if constexpr (MayRound) {
    if (task.quantized_residual != nullptr) {
      return use([&](int64_t at, int64_t channel, auto /*load_floats*/) ASSAY_INLINE_LAMBDA {
        const Ints values = load_uint8(task.quantized_residual + at);
        return (__builtin_convertvector(values, Floats) + rounding.low) *
               load(rounding.steps + channel);
      });
    }
    if (task.residual != nullptr && rounding.steps != nullptr) {
      return use([&](int64_t at, int64_t channel, auto load_floats) ASSAY_INLINE_LAMBDA {
        return rounded(load_floats(task.residual + at), rounding, channel);
      });
    }
  }
  if (task.residual == nullptr) return;
  use([&](int64_t at, int64_t /*channel*/, auto load_floats)
          ASSAY_INLINE_LAMBDA { return load_floats(task.residual + at); });
}

struct FloatArithmetic {
  using Word = float;
  using Vector = Floats;
  static constexpr bool kInIntegers = false;
  static ASSAY_INLINE Floats add_product(Floats sums, Floats input, Floats weights) {
#if defined(__AVX2__) && !defined(ASSAY_EMULATED_INTRINSICS)
    // Left to choose, GCC overwrites a factor, and then moves the sum back to its register.
    asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sums) : "v"(input), "v"(weights));
    return sums;
#else
    return multiply_add(input, weights, sums);
#endif
  }
  static ASSAY_INLINE Floats result(Floats sums, const Epilogue& /*epilogue*/,
                                    int64_t /*channel*/) {
    return sums;
  }
};

struct IntegerArithmetic {
  using Word = int32_t;
  using Vector = Ints;
  static constexpr bool kInIntegers = true;
  static ASSAY_INLINE Floats result(Ints sums, const Epilogue& epilogue, int64_t channel) {
    return dequantized(__builtin_convertvector(sums, Floats), epilogue, channel);
  }
};

struct PairArithmetic : IntegerArithmetic {
  static ASSAY_INLINE Ints add_product(Ints sums, Ints input, Ints weights) {
    return add_pair_products(sums, input, weights);
  }
};

/// Takes a sum in chunks with an integer arithmetic, and keeps their total in a float.
template <class Exact>
struct Chunked {
  using Chunk = Exact;
  using Vector = Floats;
  /// Its totals are not, and int16 has neither a zero point to cancel nor results to round.
  static constexpr bool kInIntegers = false;
  static ASSAY_INLINE Floats result(Floats sums, const Epilogue& epilogue, int64_t channel) {
    return dequantized(sums, epilogue, channel);
  }
};

template <int Count>
ASSAY_INLINE void activate(const Activation& activation, Floats (&values)[Count]) {
  with_activation(activation, [&](auto function) ASSAY_INLINE_LAMBDA {
    ASSAY_UNROLL
    for (int i = 0; i < Count; ++i) values[i] = function(values[i]);
  });
}

}  // namespace
}  // namespace assay
