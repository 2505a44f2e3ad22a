#pragma once

#include <string>
#include <vector>

#include "assay/kernels/convolution_algorithm.h"
#include "assay/kernels/convolution_geometry.h"
#include "assay/kernels/quantization.h"
#include "assay/kernels/target.h"

namespace assay {

/// Every algorithm but Auto.
std::vector<ConvolutionAlgorithm> convolution_algorithms();

/// Why an algorithm does not apply to a layer, such as "the stride is not 1". Empty if it applies.
std::string convolution_obstacle(const ConvolutionGeometry& geometry, Scheme scheme,
                                 ConvolutionAlgorithm algorithm);

/// Each algorithm that applies, with each tile size that could be its best. Direct comes first.
std::vector<ConvolutionMethod> candidate_methods(const ConvolutionGeometry& geometry,
                                                 Scheme scheme);

/// What runs when `wanted` is asked for: Direct in place of Auto or of an algorithm that does not
/// apply, and the real tile size.
ConvolutionMethod resolve_method(const ConvolutionGeometry& geometry, Scheme scheme,
                                 const ConvolutionMethod& wanted);

/// What a method does, counted from the sizes alone, on the busiest thread.
struct ConvolutionWork {
  double product_steps = 0;    ///< Vector multiply-adds, with those that a partial tile wastes.
  double result_vectors = 0;   ///< Sums that are started and stored.
  double copied_vectors = 0;   ///< Staged, packed or gathered.
  double pieces = 0;           ///< Short loops entered, each with a cost of its own.
  double transform_steps = 0;  ///< Vector operations in Winograd's transforms.
  double fourier_steps = 0;    ///< n log₂ n for each complex transform of n points.
  double streamed_bytes = 0;   ///< Read again from beyond the second-level cache.
  double weight_bytes = 0;     ///< As packed or transformed, for all threads.
  int workers = 1;             ///< The threads that it uses.
};

ConvolutionWork convolution_work(const ConvolutionGeometry& geometry, Scheme scheme,
                                 const ConvolutionMethod& method, const Target& target);

/// The floats in one vector of the target's path.
int64_t vector_lanes(const Target& target);

/// Decides how layers run, without timing anything. Called from any thread.
class MethodChooser {
 public:
  virtual ~MethodChooser() = default;

  /// Unless `wanted` is Auto or does not apply, only its tile size is open.
  virtual ConvolutionMethod choose(const ConvolutionGeometry& geometry, Scheme scheme,
                                   ConvolutionAlgorithm wanted, const Target& target) const = 0;
};

}  // namespace assay
