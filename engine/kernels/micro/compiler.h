#pragma once

// The headers of this folder are compiled once for each path, after that path's primitives.
// Everything in them has internal linkage and they call nothing inline from outside, not even
// std::min: the linker could otherwise hand a copy built with AVX to code that runs without it.

// Arrays of vectors stay in registers only if their loops are unrolled and their functions inlined.
// Builds that check results and are never timed compile many times faster without that.
#if defined(ASSAY_EMULATED_INTRINSICS) || defined(__SANITIZE_ADDRESS__) || !defined(__OPTIMIZE__)
#define ASSAY_INLINE inline
#define ASSAY_INLINE_LAMBDA
#define ASSAY_UNROLL
#else
#define ASSAY_INLINE inline __attribute__((always_inline))
#define ASSAY_INLINE_LAMBDA __attribute__((always_inline))
#define ASSAY_UNROLL _Pragma("GCC unroll 32")
#endif
