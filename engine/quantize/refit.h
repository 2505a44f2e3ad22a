#pragma once

// A layer in int8 multiplies rounded inputs, so the weights that best give the fp32 layer's outputs
// are not quite its own. Where some inputs move together, or span only a step or two, other weights
// pass on less of their rounding noise. Finding them is a ridge regression.

#include <optional>

#include "engine/quantize/weight_rounding.h"

namespace assay {

/// How strongly a refit is drawn to the original weights, in squared steps of the input. It is the
/// variance of rounding itself, so where the patches show nothing but that noise, a weight goes
/// only half of the way: new inputs may have a signal there.
inline constexpr double kRefitDamping = 1.0 / 12;

/// Patches as a quantisation rounds and clips them. Both parts are in units of its scale.
struct RoundedPatches {
  /// `patches` may have any strides.
  static RoundedPatches of(const Tensor& patches, const Quantization& input);

  Tensor steps;   ///< The quantised values, less the zero point.
  Tensor errors;  ///< What those lack of the patches.
};

/// The layer whose outputs from the rounded `patches` are nearest to those of `layer` from the
/// exact ones. Its weights are floats. Each block of them matches its own part of the sums.
LinearLayer refitted_layer(const LinearLayer& layer, const Tensor& patches,
                           const Quantization& input, Isa isa);

/// With fewer patches than a block has weights, a fit would only learn their noise.
bool has_enough_to_refit(const LinearLayer& layer, const Patches& patches);

/// Whether a trial makes a refit worth trying. It takes only the first block of some filters.
bool promises_refit(const LinearLayer& layer, const Patches& patches, const Quantization& input,
                    Isa isa);

/// A layer's refit, which can be rounded to weights of any width.
class LayerRefit {
 public:
  LayerRefit(const LinearLayer& layer, const Patches& patches, const Quantization& input, Isa isa);

  /// The refitted weights, as fit_weights() rounds them. Empty unless, on the rounded patches that
  /// they were not fitted to, they clearly beat `rival`.
  std::optional<FittedWeights> improve_on(const QuantizedWeights& rival, int top,
                                          const FittingOptions& options = {}) const;

 private:
  // Squared, for each judging patch.
  std::vector<double> errors_of(const QuantizedWeights& weights) const;

  Isa isa_;
  LinearLayer refitted_;
  Patches rounded_;
  Tensor exact_outputs_;  // For the judging patches.
  double gain_ = 0;       // In squared error, before the weights are rounded.
};

}  // namespace assay
