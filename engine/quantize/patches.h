#pragma once

#include <vector>

#include "engine/ops/linear_layer.h"
#include "engine/quantize/calibration.h"

namespace assay {

/// A layer whose input is to be sampled.
struct PatchSource {
  ValueId input = kNoValue;
  const LinearLayer* layer = nullptr;
  std::optional<ConvolutionGeometry> geometry{};  ///< Empty for a product.
  int64_t first_channel = 0;  ///< Of the input, if `layer` is a part that reads only some.

  /// How many patches are taken, if the samples have them.
  int64_t wanted() const;
  int64_t bytes() const;
};

/// What some outputs of a layer were computed from: a row each, of input channels × taps. The two
/// parts come from different samples, so that what is fitted to one can be judged on the other.
struct Patches {
  /// False if there were too few to divide. Both parts are then the same.
  bool can_judge() const { return fitting.shape()[0] > 0 && judging.raw() != fitting.raw(); }

  Tensor fitting;
  Tensor judging;
};

/// A seeded choice of each layer's patches, of a size that does not grow with the samples.
std::vector<Patches> sample_patches(const Calibration& calibration,
                                    std::span<const PatchSource> sources, uint64_t seed,
                                    const Monitor& monitor);

/// The products of patches and filters, as [groups, patches, output channels of a group].
Tensor filter_responses(const Tensor& patches, const Tensor& filters, int64_t groups, Isa isa);

/// Batched products, on one thread.
Tensor multiply_matrices(const Tensor& a, const Tensor& b, Isa isa);

}  // namespace assay
