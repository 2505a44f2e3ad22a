#pragma once

#include "assay/kernels/drivers/vector_path.h"
#include "assay/kernels/micro/activate.h"

// An arithmetic says how words of input and weights multiply, and how their sum becomes a float.

namespace assay {
namespace {

struct FloatArithmetic {
  using Word = float;
  using Vector = Floats;
  static ASSAY_INLINE Floats add_product(Floats sums, Floats input, Floats weights) {
    return multiply_add(input, weights, sums);
  }
  static ASSAY_INLINE Floats result(Floats sums, const Epilogue& /*epilogue*/,
                                    int64_t /*channel*/) {
    return sums;
  }
};

struct IntegerArithmetic {
  using Word = int32_t;
  using Vector = Ints;
  /// Not fused, so that paths with and without FMA agree to the bit.
  static ASSAY_INLINE Floats result(Ints sums, const Epilogue& epilogue, int64_t channel) {
    return __builtin_convertvector(sums, Floats) * load(epilogue.scales + channel) +
           load(epilogue.bias + channel);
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
