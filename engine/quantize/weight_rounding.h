#pragma once

#include "engine/kernels/nearest_integer.h"
#include "engine/quantize/patches.h"

namespace assay {

/// A refinement is kept if it leaves at most this share of the squared error.
inline constexpr double kHelpfulShare = 0.95;

/// Scales each filter, or all alike, so that its largest weight is `top`, and rounds to
/// nearest. The quantised values are int8 if they fit.
QuantizedWeights round_to_nearest(const Tensor& filters, std::vector<float> bias, int top,
                                  bool has_one_scale = false);

/// What the quantised values stand for.
Tensor dequantized_filters(const QuantizedWeights& weights);

struct FittedWeights {
  QuantizedWeights weights{};
  bool corrects_bias = false;  ///< The bias takes back the mean error.
  bool compensates = false;    ///< Each weight's error is made up for by those rounded after it.
  bool refits = false;         ///< They were first fitted to the rounded inputs: see refit.h.
};

struct FittingOptions {
  bool may_compensate = true;  ///< If not, the rounded weights depend on no input.
  bool has_one_scale = false;
};

/// Tries both refinements of rounding to nearest, and keeps each only if it lowers the error on the
/// patches that it was not fitted to.
FittedWeights fit_weights(const LinearLayer& layer, const Patches& patches, int top, Isa isa,
                          const FittingOptions& options = {});

/// With the bias at the scale of an int32 sum. A channel whose bias would not fit there, as its
/// weights are tiny or zero, is first given a coarser scale.
QuantizedWeights with_integer_bias(QuantizedWeights weights, float input_scale);

}  // namespace assay
