#pragma once

#include "engine/kernels/drivers/vector_path.h"
#include "engine/kernels/micro/vector.h"

// Two real channels a and b are transformed as z = a + ib. Their own spectra are the parts of Z
// that are even and odd under conjugation: A(f) = (Z(f) + Z(−f)*) / 2, iB(f) = (Z(f) − Z(−f)*) / 2.

namespace assay {
namespace {

struct SplitSpectrum {
  Floats real;
  Floats imaginary;
};

/// Multiplies each pair of lanes, taken as a complex number, by −i.
ASSAY_INLINE Floats quarter_turn(Floats x) {
  Ints signs{};
  ASSAY_UNROLL
  for (int lane = 1; lane < kLanes; lane += 2) signs[lane] = INT32_MIN;
  return bits_as<Floats>(bits_as<Ints>(exchange_lanes(x, 1)) ^ signs);
}

ASSAY_INLINE SplitSpectrum load_split(const float* paired, FrequencyPair at) {
  const Floats positive = load(paired + at.positive);
  const Floats negative = load(paired + at.negative);
  return {positive + negative, quarter_turn(positive - negative)};
}

ASSAY_INLINE void store_merged(float* paired, FrequencyPair at, SplitSpectrum value) {
  const Floats turned = quarter_turn(value.imaginary);
  store(paired + at.positive, value.real - turned);
  store(paired + at.negative, value.real + turned);
}

template <class Visit>
ASSAY_INLINE void for_each_frequency(const SpectrumTask task, Visit visit) {
  for (int64_t f = 0; f < task.frequency_count; ++f) {
    for (int64_t channel = 0; channel < task.channels; channel += kLanes) {
      visit(task.paired + channel, task.frequencies[f], f * task.frequency_stride + channel,
            task.row_stride);
    }
  }
}

inline void split_spectrum(const SpectrumTask& task, const float* factors, float* apart) {
  for_each_frequency(
      task, [=, first = task.paired](float* paired, FrequencyPair pair, int64_t at, int64_t row) {
        const SplitSpectrum value = load_split(paired, pair);
        const Floats factor = load(factors + (paired - first));
        store(apart + at, value.real * factor);
        store(apart + at + row, value.imaginary * factor);
        store(apart + at + 2 * row, -(value.real * factor));
      });
}

inline void merge_spectrum(const SpectrumTask& task, const float* apart) {
  for_each_frequency(task, [=](float* paired, FrequencyPair pair, int64_t at, int64_t row) {
    store_merged(paired, pair, {load(apart + at), load(apart + at + row)});
  });
}

inline void filter_spectrum(const SpectrumTask& task, const float* weights) {
  for_each_frequency(task, [=](float* paired, FrequencyPair pair, int64_t at, int64_t row) {
    const SplitSpectrum x = load_split(paired, pair);
    const Floats real = load(weights + at);
    const Floats imaginary = load(weights + at + row);
    store_merged(paired, pair,
                 {multiply_add(x.real, real, x.imaginary * imaginary),
                  multiply_add(x.imaginary, real, -x.real * imaginary)});
  });
}

}  // namespace
}  // namespace assay
