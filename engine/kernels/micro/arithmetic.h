#pragma once

#include "assay/kernels/drivers/vector_path.h"
#include "assay/kernels/micro/activate.h"

// Left to itself, GCC regroups the sums of an unrolled loop and moves them between registers, which
// costs up to a third of the speed. So on x86 the instructions that add to a sum are spelled out.
#if defined(__AVX2__) && !defined(ASSAY_EMULATED_INTRINSICS)
#define ASSAY_X86_ASSEMBLY
#endif

// An arithmetic says how words of input and weights multiply, and how their sum becomes a float.

namespace assay {
namespace {

/// Not fused, so that paths with and without FMA agree to the bit.
ASSAY_INLINE Floats dequantized(Floats sums, const Epilogue& epilogue, int64_t channel) {
  return sums * load(epilogue.scales + channel) + load(epilogue.bias + channel);
}

struct FloatArithmetic {
  using Word = float;
  using Vector = Floats;
  static ASSAY_INLINE Floats add_product(Floats sums, Floats input, Floats weights) {
#ifdef ASSAY_X86_ASSEMBLY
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
  static ASSAY_INLINE Floats result(Ints sums, const Epilogue& epilogue, int64_t channel) {
    return dequantized(__builtin_convertvector(sums, Floats), epilogue, channel);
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
