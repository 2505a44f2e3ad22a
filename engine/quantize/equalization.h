#pragma once

#include <algorithm>
#include <vector>

#include "engine/quantize/patches.h"

namespace assay {

/// The usual size among some, of which there must be at least one.
template <class T>
T upper_median(std::vector<T> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// A layer that reads a value, with patches of it.
struct ValueReader {
  const LinearLayer* layer;
  const Patches* patches;
};

/// What to divide each channel of a value by, so that small channels get their share of the
/// quantised values. The readers' weights grow to make up for it, and round worse. Empty unless
/// some choice clearly lowers the error of the readers' outputs, or with no readers, that of the
/// value itself.
std::vector<float> choose_factors(const RoundedValue& value, std::span<const ValueReader> all,
                                  int max_weight, Isa isa);

/// The layer that gives the same results from an input divided by `factors`, which may be empty.
LinearLayer equalized_layer(const LinearLayer& layer, std::span<const float> factors);

/// A copy with each channel divided by its factor.
Tensor equalized_patches(const Tensor& patches, std::span<const float> factors);

}  // namespace assay
