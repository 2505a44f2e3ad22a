#include "assay/tuning/convolution_selector.h"

#include "assay/tuning/layer_sizes.h"
#include "engine/tuning/cost_model.h"

namespace assay {
namespace {

bool is_forced(ConvolutionAlgorithm wanted, const ConvolutionGeometry& geometry, Scheme scheme) {
  return wanted != ConvolutionAlgorithm::Auto &&
         convolution_obstacle(geometry, scheme, wanted).empty();
}

}  // namespace

ConvolutionSelector::ConvolutionSelector(const Target& target)
    : ConvolutionSelector(target, TuningStore(target).load()) {}

ConvolutionSelector::ConvolutionSelector(const Target& target, TuningRecords records)
    : isa_(target.isa), threads_(target.threads), records_(std::move(records)) {}

ConvolutionMethod ConvolutionSelector::choose(const ConvolutionGeometry& geometry, Scheme scheme,
                                              ConvolutionAlgorithm wanted,
                                              const Target& target) const {
  if (!is_forced(wanted, geometry, scheme)) wanted = ConvolutionAlgorithm::Auto;
  const bool same_machine = target.isa == isa_ && target.threads == threads_;
  const auto record = records_.layers.find(layer_key(geometry, scheme));
  if (same_machine && record != records_.layers.end()) {
    if (const MethodTrial* best = record->second.best(wanted)) {
      return resolve_method(geometry, scheme, best->method);
    }
  }
  const ConvolutionPerformanceHints hints = same_machine && records_.hints
                                                ? *records_.hints
                                                : ConvolutionPerformanceHints::typical(target);
  return predict_method(geometry, scheme, target, hints, wanted);
}

ConvolutionRule::ConvolutionRule(const ConvolutionPerformanceHints& hints) : hints_(hints) {
  hints.validate();
}

ConvolutionMethod ConvolutionRule::choose(const ConvolutionGeometry& geometry, Scheme scheme,
                                          ConvolutionAlgorithm wanted, const Target& target) const {
  ConvolutionMethod method{wanted};
  if (!is_forced(wanted, geometry, scheme)) {
    const int64_t side = kernel_side(geometry);
    method.algorithm = side >= hints_.fft_threshold ? hints_.large_kernel_algorithm
                                                    : hints_.small_kernel_algorithm;
    if (method.algorithm == ConvolutionAlgorithm::Winograd && side > hints_.winograd_threshold) {
      method.algorithm = ConvolutionAlgorithm::Direct;
    }
  }
  if (method.algorithm == ConvolutionAlgorithm::Auto) {
    return predict_method(geometry, scheme, target, hints_);
  }
  if (method.algorithm == ConvolutionAlgorithm::FftBased) method.tile = hints_.tile_size;
  return resolve_method(geometry, scheme, method);
}

}  // namespace assay
