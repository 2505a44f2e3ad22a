#pragma once

#include "assay/kernels/drivers/vector_path.h"
#include "assay/kernels/micro/vector.h"

namespace assay {
namespace {

ASSAY_INLINE void store_as_int32(std::byte* target, Ints x) { store(target, x); }

/// Stores each level in `Bytes` bytes. Where there is room for a sign, the zero point is left out.
template <int Bytes, void (*Store)(std::byte*, Ints)>
bool quantize(const QuantizeTask& shared) {
  const QuantizeTask task = shared;  // The stores cannot alias a copy.
  const Floats low = splat(static_cast<float>(-task.zero_point));
  const Floats high = low + 255.0F;
  const int32_t excess = kRoundingShiftBits - (Bytes == 1 ? task.zero_point : 0);
  Ints nans{};
  const auto convert = [&](Floats x, std::byte* target) ASSAY_INLINE_LAMBDA {
    nans |= is_nan(x);
    // In this order a NaN becomes the lowest level.
    const Floats clamped = lesser(greater(x * task.inverse_scale, low), high);
    Store(target, bits_as<Ints>(clamped + kRoundingShift) - excess);
  };
  const int64_t whole = task.length / kLanes * kLanes;
  const LaneMask tail = first_lanes(whole < task.length ? task.length - whole : kLanes);
  for (int64_t piece = 0; piece < task.pieces; ++piece) {
    const float* input = task.input + piece * task.input_stride;
    std::byte* output = task.output + piece * task.output_stride;
    for (int64_t i = 0; i < whole; i += kLanes) convert(load(input + i), output + i * Bytes);
    if (whole < task.length) convert(load_masked(input + whole, tail), output + whole * Bytes);
  }
  int32_t any = 0;
  for (int lane = 0; lane < kLanes; ++lane) any |= nans[lane];
  return any != 0;
}

}  // namespace
}  // namespace assay
