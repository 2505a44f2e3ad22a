#pragma once

#include "assay/tuning/tuning_store.h"

namespace assay {

/// Chooses a layer's method from its tuning record, and with none from the cost model. Put one in
/// Target::chooser. It reads the records once, so all the skeletons of one selector agree.
class ConvolutionSelector : public MethodChooser {
 public:
  /// With the user's records for the target's vector path and threads.
  explicit ConvolutionSelector(const Target& target);
  /// With records that were made on `target`.
  ConvolutionSelector(const Target& target, TuningRecords records);

  /// On another vector path or number of threads, the records do not count.
  ConvolutionMethod choose(const ConvolutionGeometry& geometry, Scheme scheme,
                           ConvolutionAlgorithm wanted, const Target& target) const override;

 private:
  Isa isa_;
  int threads_;
  TuningRecords records_;
};

/// Chooses by the hints' rule, as a runtime with fixed thresholds would.
class ConvolutionRule : public MethodChooser {
 public:
  /// Throws as ConvolutionPerformanceHints::validate() does.
  explicit ConvolutionRule(const ConvolutionPerformanceHints& hints = {});

  /// A kernel with a side of `fft_threshold` or more takes the large-kernel algorithm, and any
  /// other the small one. Winograd above its threshold, or an algorithm that does not apply, gives
  /// way to Direct. A hint of Auto leaves its kernels to the cost model.
  ConvolutionMethod choose(const ConvolutionGeometry& geometry, Scheme scheme,
                           ConvolutionAlgorithm wanted, const Target& target) const override;

 private:
  ConvolutionPerformanceHints hints_;
};

}  // namespace assay
