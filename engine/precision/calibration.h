#pragma once

#include <span>
#include <vector>

#include "assay/core/monitor.h"
#include "assay/skeleton/samples.h"
#include "assay/skeleton/skeleton.h"

namespace assay {

/// The least and greatest element seen. It always holds 0, so that padding is exact in int8.
struct ValueRange {
  float low = 0;
  float high = 0;
  bool finite = true;
  bool empty = true;  ///< Nothing was seen, as in a branch that no sample takes.

  void include(std::span<const float> values);
  void include(const ValueRange& other);

  /// Spreads the 256 levels over the range.
  Quantization quantization() const;
};

/// Throws an InputError that names the first sample and input with a NaN or an infinity.
void require_finite(const Graph& graph, std::span<const Sample> samples, const Monitor& monitor);

/// The range of each of `values`, which are float32, when `graph` runs on `samples` in fp32.
std::vector<ValueRange> calibrate(const Graph& graph, const std::vector<ValueId>& values,
                                  std::span<const Sample> samples, const Target& target,
                                  const Monitor& monitor);

}  // namespace assay
