#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/kernels/micro/compiler.h"

namespace assay {
namespace {

/// Lanes whose arithmetic wraps around.
using Words = uint32_t __attribute__((vector_size(sizeof(Ints))));

inline constexpr float kInfinity = __builtin_inff();

constexpr int64_t at_most(int64_t value, int64_t limit) { return value < limit ? value : limit; }

/// The same bits as another type.
template <class To, class From>
ASSAY_INLINE To bits_as(From x) {
  return __builtin_bit_cast(To, x);
}

// Subtracting zero keeps the sign of −0, which adding it would lose.
ASSAY_INLINE Floats splat(float value) { return value - Floats{}; }
ASSAY_INLINE Ints splat(int32_t value) { return value - Ints{}; }

/// Needs no alignment.
template <class Value = Floats>
ASSAY_INLINE Value load(const void* source) {
  Value x;
  __builtin_memcpy(&x, source, sizeof x);
  return x;
}

template <class Vector>
ASSAY_INLINE void store(void* target, Vector x) {
  __builtin_memcpy(target, &x, sizeof x);
}

/// An address that may leave its buffer is kept as a number, as no pointer may do that.
ASSAY_INLINE const void* as_pointer(uintptr_t address) {
  return reinterpret_cast<const void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

/// How far ahead a product fetches its weights, where it reads them in one stream.
inline constexpr int kAheadBytes = 2048;

/// Stops the compiler from turning one running address into a table of them on the stack.
ASSAY_INLINE void keep_in_register(uintptr_t& address) { asm("" : "+r"(address)); }

/// `count` is from 1 to kLanes.
ASSAY_INLINE Floats load_first(const void* source, int64_t count) {
  return load_masked(source, first_lanes(count));
}

/// As load_first(), with `filler` in the other lanes.
ASSAY_INLINE Floats load_first_or(const float* source, int64_t count, Floats filler) {
  Ints lanes{};
  ASSAY_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = lane;
  return lanes < static_cast<int32_t>(count) ? load_first(source, count) : filler;
}

/// All ones, which is itself a NaN, in the lanes that hold one.
ASSAY_INLINE Ints is_nan(Floats x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

// These three pass NaN through.
ASSAY_INLINE Floats clip(Floats x, Floats low, Floats high) {
  return lesser(high, greater(low, x));
}

ASSAY_INLINE Floats minimum(Floats a, Floats b) {
  return bits_as<Floats>(bits_as<Ints>(lesser(b, a)) | is_nan(b));
}

ASSAY_INLINE Floats maximum(Floats a, Floats b) {
  return bits_as<Floats>(bits_as<Ints>(greater(b, a)) | is_nan(b));
}

ASSAY_INLINE Floats magnitude(Floats x) { return bits_as<Floats>(bits_as<Ints>(x) & INT32_MAX); }

/// `size`, which is not negative, with the sign of `x`.
ASSAY_INLINE Floats with_sign_of(Floats x, Floats size) {
  return bits_as<Floats>(bits_as<Ints>(size) | (bits_as<Ints>(x) & INT32_MIN));
}

/// Adding 1.5 × 2²³ to a small float rounds it, ties to even, and leaves the integer in the low
/// bits.
inline constexpr float kRoundingShift = 12582912.0F;
inline constexpr int32_t kRoundingShiftBits = __builtin_bit_cast(int32_t, kRoundingShift);

/// Lane i of the result is lane i ^ `distance`, which must be known when compiling.
ASSAY_INLINE Floats exchange_lanes(Floats x, int distance) {
  Floats partners{};
  ASSAY_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) partners[lane] = x[lane ^ distance];
  return partners;
}

/// Combines all the lanes, as a tree.
template <class Combine>
ASSAY_INLINE float fold_lanes(Floats x, Combine combine) {
  ASSAY_UNROLL
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    x = combine(x, exchange_lanes(x, distance));
  }
  return x[0];
}

}  // namespace
}  // namespace assay
