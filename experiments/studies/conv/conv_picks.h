#pragma once

#include "experiments/studies/conv/conv_result.h"

namespace assay {

/// Sets each chooser's method, with no timing.
void make_picks(ConvLayer& layer, Scheme scheme, const Target& target,
                const ConvolutionPerformanceHints& hints);

/// Sets each pick's time and each trial's predicted time, once the layer has been timed.
void price_picks(ConvLayer& layer, Scheme scheme, const Target& target,
                 const ConvolutionPerformanceHints& hints);

/// A finished result as it would be with other hints. It times nothing, so a tile size that was not
/// timed gets an estimate. Throws InputError for impossible hints, and for a result of a vector
/// path that this CPU lacks.
ConvResult with_hints(ConvResult result, const ConvolutionPerformanceHints& hints);

}  // namespace assay
