#pragma once

#include <vector>

#include "assay/kernels/convolution.h"
#include "tests/engine/kernels/harness.h"

namespace assay::test {

/// The quantised value of `x`, less the zero point.
float steps_in(float x, const ChannelQuantization& rounding, size_t channel,
               float quantized_max = 255);

/// A layer with its data, and plain references for what it should give.
struct ConvolutionCase {
  /// With random values.
  ConvolutionCase(const ConvolutionGeometry& shape, Dice& dice);

  /// The terms in one sum.
  int64_t terms() const;

  std::vector<float> run(Scheme scheme, const ConvolutionMethod& method,
                         const Target& target) const;

  std::vector<double> fp32_reference() const;
  /// Exact, but for the rounding of an activation.
  std::vector<double> int8_reference() const { return integer_reference(255, 127); }
  std::vector<double> integer_reference(float quantized_max, float top_weight) const;

  ConvolutionGeometry geometry;
  std::vector<float> input;     ///< Channels last.
  std::vector<float> weights;   ///< Output channels first.
  std::vector<float> residual;  ///< May be empty.
  ConvolutionOptions options;
};

}  // namespace assay::test
