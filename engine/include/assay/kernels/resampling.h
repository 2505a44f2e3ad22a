#pragma once

#include <cstdint>
#include <vector>

#include "assay/kernels/reduction.h"

namespace assay {

struct ResamplingTap {
  int32_t source;
  float weight;
};

/// Each output along an axis as a weighted sum of inputs. Output `i` has the taps from `starts[i]`
/// up to `starts[i + 1]`.
struct Resampling {
  std::vector<int64_t> starts{0};
  std::vector<ResamplingTap> taps{};
};

/// Writes [outer, outputs, inner].
void resample_axis(const Resampling& resampling, const AxisSplit& split, const float* input,
                   float* output, const Target& target);

}  // namespace assay
