#pragma once

#include <vector>

#include "assay/kernels/convolution.h"
#include "engine/ops/lowering.h"

namespace assay {

/// The input of a Conv into which an Add has been fused. No file can give it.
inline constexpr size_t kResidualInput = 3;

/// The operands of a layer with constant weights. Channels are innermost in all that vary.
struct WeightedLayer {
  ConvolutionGeometry geometry;
  Operand input;
  Tensor weights;
  std::vector<float> bias;
  Operand output;
  Activation activation;
  const Operand* residual = nullptr;  ///< Laid out like the output.
};

/// Adds the layer's steps, in the scheme and algorithm of the node's plan. Convolutions and matrix
/// products both end here.
void emit_weighted_layer(Lowering& lowering, WeightedLayer layer);

/// Records the work of a layer that has only an fp32 form. Throws InputError if the node's plan
/// asks for another.
void record_fp32_work(Lowering& lowering, NodeWork work);

}  // namespace assay
