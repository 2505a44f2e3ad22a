#pragma once

#include <string>
#include <vector>

#include "assay/core/timing.h"
#include "assay/kernels/convolution_algorithm.h"
#include "assay/kernels/convolution_geometry.h"
#include "assay/kernels/quantization.h"

namespace assay {

/// What was measured of one method on one layer.
struct MethodTrial {
  ConvolutionMethod method{};
  Timing time{};
  double error = 0;       ///< Relative L2, against the plain sum in double precision.
  bool rejected = false;  ///< The error is too high for it to be chosen.
  int64_t scratch_bytes = 0;
  int64_t weight_bytes = 0;
};

/// The outcome of tuning a layer, which is also its record.
struct LayerTuning {
  std::vector<MethodTrial> trials{};
  int64_t evicted_bytes = 0;  ///< Of other data, read between two runs of a method.
  /// Other work held up every run of a method that won, or might have. It is then not recorded.
  bool disturbed = false;

  /// The fastest trial that is not rejected, or if all are, the most accurate. With an algorithm,
  /// the same among its tile sizes. Null if there is none.
  const MethodTrial* best(ConvolutionAlgorithm algorithm = ConvolutionAlgorithm::Auto) const;
  /// Null if it was not timed.
  const MethodTrial* find(const ConvolutionMethod& method) const;
};

/// Text that is the same for two layers only if their sizes and scheme are. Records are stored
/// under it.
std::string layer_key(const ConvolutionGeometry& geometry, Scheme scheme);

/// Such as "direct" or "winograd 4×4".
std::string describe_method(const ConvolutionMethod& method);

}  // namespace assay
