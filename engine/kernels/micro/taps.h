#pragma once

#include <cstdint>

#include "assay/kernels/window.h"
#include "engine/kernels/micro/compiler.h"

namespace assay {
namespace {

/// The taps of one window that fall inside the input, along one axis.
struct Taps {
  int64_t first;     ///< The first such tap.
  int64_t position;  ///< Where it lies in the input.
  int64_t count;
};

/// How many of the taps from `start` on lie before `limit`.
ASSAY_INLINE int64_t taps_before(const WindowAxis& axis, int64_t start, int64_t limit) {
  if (start >= limit) return 0;
  if (start + (axis.kernel - 1) * axis.dilation < limit) return axis.kernel;
  return (limit - start + axis.dilation - 1) / axis.dilation;
}

ASSAY_INLINE Taps taps_inside(const WindowAxis& axis, int64_t output) {
  const int64_t start = output * axis.stride - axis.pad_begin;
  const int64_t first = taps_before(axis, start, 0);
  return {first, start + first * axis.dilation, taps_before(axis, start, axis.input) - first};
}

}  // namespace
}  // namespace assay
