#pragma once

#include "engine/kernels/micro/arithmetic.h"

namespace assay {
namespace {

inline void raise_peaks(const PixelCopyTask& task) {
  for (int64_t channel = 0; channel < task.channels; channel += kLanes) {
    const LaneMask mask = first_lanes(at_most(task.channels - channel, kLanes));
    // As integers, magnitudes keep their order and NaN is above them all.
    Ints peak = load<Ints>(task.output + channel);
    for (int64_t pixel = 0; pixel < task.pixels; ++pixel) {
      const auto size = bits_as<Ints>(
          magnitude(load_masked(task.input + pixel * task.input_stride + channel, mask)));
      peak = size > peak ? size : peak;
    }
    store(task.output + channel, peak);
  }
}

inline void copy_pixels(const PixelCopyTask& shared) {
  const PixelCopyTask task = shared;  // The stores cannot alias a copy.
  for (int64_t channel = 0; channel < task.channels; channel += kLanes) {
    const LaneMask mask = first_lanes(at_most(task.channels - channel, kLanes));
    const Floats factor = load(task.factors + channel);
    for (int64_t pixel = 0; pixel < task.pixels; ++pixel) {
      const Floats scaled =
          factor * load_masked(task.input + pixel * task.input_stride + channel, mask);
      store(task.output + pixel * task.output_stride + channel, factor == 0 ? Floats{} : scaled);
    }
  }
}

inline void finish_pixels(const FinishTask& shared) {
  const FinishTask task = shared;  // The stores cannot alias a copy.
  for (int64_t channel = 0; channel < task.channels; channel += kLanes) {
    const int64_t lanes = at_most(task.channels - channel, kLanes);
    const Floats bias = load(task.bias + channel);
    const Floats scale = task.scales == nullptr ? splat(1.0F) : load(task.scales + channel);
    for (int64_t pixel = 0; pixel < task.pixels; ++pixel) {
      const int64_t at = pixel * task.output_stride + channel;
      Floats result[1] = {load(task.sums + pixel * task.sum_stride + channel) * scale + bias};
      if (task.residual != nullptr) result[0] += load_first(task.residual + at, lanes);
      activate(task.activation, result);
      store_first(task.output + at, result[0], lanes);
    }
  }
}

}  // namespace
}  // namespace assay
