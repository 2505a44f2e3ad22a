#pragma once

#include "engine/kernels/drivers/vector_path.h"
#include "engine/kernels/micro/vector.h"

namespace assay {
namespace {

ASSAY_INLINE void store_as_float(std::byte* target, Ints x) {
  store(target, __builtin_convertvector(x, Floats));
}

class Quantizer {
 public:
  ASSAY_INLINE Quantizer(float inverse_scale, int32_t zero_point, int32_t quantized_max = 255)
      : factor_(splat(inverse_scale)),
        low_(splat(static_cast<float>(-zero_point))),
        high_(low_ + static_cast<float>(quantized_max)) {}

  /// quantised value − zero_point + kRoundingShift.
  ASSAY_INLINE Floats shifted_integer(Floats x) {
    nans_ |= is_nan(x);
    // In this order a NaN becomes the lowest quantised value.
    return lesser(greater(x * factor_, low_), high_) + kRoundingShift;
  }

  ASSAY_INLINE bool met_nan() const {
    const auto either = [](Floats a, Floats b) {
      return bits_as<Floats>(bits_as<Ints>(a) | bits_as<Ints>(b));
    };
    return bits_as<int32_t>(fold_lanes(bits_as<Floats>(nans_), either)) != 0;
  }

 private:
  Floats factor_;
  Floats low_;
  Floats high_;
  Ints nans_{};
};

/// Rounds a kernel's results as a Quantizer does, and stores them as bytes.
class ResultQuantizer {
 public:
  /// Its channels count from `first_channel`.
  ASSAY_INLINE ResultQuantizer(const QuantizedOutput& output, const Epilogue& epilogue,
                               int64_t first_channel)
      : factors_(epilogue.output_rounding.inverse_steps + first_channel),
        low_(splat(epilogue.output_rounding.low)),
        high_(splat(epilogue.output_rounding.high)),
        excess_(bits_as<Ints>(low_ + kRoundingShift)),
        checksum_(output.checksum) {}

  ASSAY_INLINE void write(std::byte* target, Floats x, int64_t lanes, int64_t channel = 0) {
    const Floats clipped = clip(x * load(factors_ + channel), low_, high_);
    total_ += clipped;
    const Ints integers =
        bits_as<Ints>(bits_as<Words>(clipped + kRoundingShift) - bits_as<Words>(excess_));
    if (lanes == kLanes) return store_as_uint8(target, integers);
    std::byte bytes[kLanes];
    store_as_uint8(bytes, integers);
    int done = 0;
    ASSAY_UNROLL
    for (int piece = kLanes / 2; piece > 0; piece /= 2) {
      if ((lanes & piece) == 0) continue;
      __builtin_memcpy(target + done, bytes + done, piece);
      done += piece;
    }
  }

  ASSAY_INLINE void finish() const { store(checksum_, load(checksum_) + total_); }

 private:
  const float* factors_;
  Floats low_;
  Floats high_;
  Ints excess_;
  Floats total_{};
  float* checksum_;
};

/// Stores each quantised value in `Bytes` bytes. Where there is room for a sign, the zero point is
/// left out.
template <int Bytes, void (*Store)(std::byte*, Ints)>
bool quantize(const QuantizeTask& shared) {
  QuantizeTask task = shared;  // The stores cannot alias a copy.
  if (task.input_stride == task.length && task.output_stride == task.length * Bytes &&
      task.multipliers == nullptr) {
    task.length *= task.pieces;
    task.pieces = 1;
  }
  Quantizer quantizer(task.inverse_scale, task.zero_point, task.quantized_max);
  const int32_t excess = kRoundingShiftBits - (Bytes == 1 ? task.zero_point : 0);
  const int64_t whole = task.length / kLanes * kLanes;
  const LaneMask tail = first_lanes(whole < task.length ? task.length - whole : kLanes);
  const auto convert_all = [&](auto multiplied) ASSAY_INLINE_LAMBDA {
    for (int64_t piece = 0; piece < task.pieces; ++piece) {
      const float* input = static_cast<const float*>(task.input) + piece * task.input_stride;
      std::byte* output = task.output + piece * task.output_stride;
      const auto convert = [&](Floats x, int64_t i) ASSAY_INLINE_LAMBDA {
        Store(output + i * Bytes, bits_as<Ints>(quantizer.shifted_integer(
                                      multiplied(x, piece * task.multiplier_stride + i))) -
                                      excess);
      };
      for (int64_t i = 0; i < whole; i += kLanes) convert(load(input + i), i);
      if (whole < task.length) convert(load_masked(input + whole, tail), whole);
    }
  };
  if (task.multipliers == nullptr) {
    convert_all([](Floats x, int64_t /*i*/) ASSAY_INLINE_LAMBDA { return x; });
  } else {
    convert_all([&](Floats x, int64_t i)
                    ASSAY_INLINE_LAMBDA { return x * load(task.multipliers + i); });
  }
  return quantizer.met_nan();
}

template <int Bytes, void (*Store)(std::byte*, Ints)>
bool recode(const QuantizeTask& shared) {
  const QuantizeTask task = shared;  // The stores cannot alias a copy.
  const int32_t excess = Bytes == 1 ? 0 : task.zero_point;
  for (int64_t piece = 0; piece < task.pieces; ++piece) {
    const std::byte* input = static_cast<const std::byte*>(task.input) + piece * task.input_stride;
    std::byte* output = task.output + piece * task.output_stride;
    for (int64_t i = 0; i < task.length; i += kLanes)
      Store(output + i * Bytes, load_uint8(input + i) - excess);
  }
  return false;
}

}  // namespace
}  // namespace assay
