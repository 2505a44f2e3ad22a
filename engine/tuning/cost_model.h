#pragma once

#include "assay/tuning/performance_hints.h"

namespace assay {

/// An estimate of a layer's time inside a model, where its weights come from main memory. Of the
/// hints, it reads the bandwidth and the throughput.
double predict_ms(const ConvolutionGeometry& geometry, Scheme scheme,
                  const ConvolutionMethod& method, const Target& target,
                  const ConvolutionPerformanceHints& hints);

/// The candidate with the least predicted time. Unless `wanted` is Auto or does not apply, only
/// its tile size is open.
ConvolutionMethod predict_method(const ConvolutionGeometry& geometry, Scheme scheme,
                                 const Target& target, const ConvolutionPerformanceHints& hints,
                                 ConvolutionAlgorithm wanted = ConvolutionAlgorithm::Auto);

/// Whether Im2col has nothing to copy, and so runs Direct's code.
bool im2col_is_direct(const ConvolutionGeometry& geometry, Scheme scheme, const Target& target);

/// The algorithms that could prove quickest if they were timed, best first: those predicted to be
/// near the best on a typical machine.
std::vector<ConvolutionAlgorithm> rank_algorithms(const ConvolutionGeometry& geometry,
                                                  Scheme scheme, const Target& target);

}  // namespace assay
