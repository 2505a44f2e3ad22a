#pragma once

#include <vector>

#include "assay/kernels/convolution.h"
#include "assay/ops/lowering.h"

namespace assay {

/// The input of a Conv into which an Add has been fused. No file can give it.
inline constexpr size_t kResidualInput = 3;

/// Adds the step of a layer with constant weights, in the scheme and algorithm of the node's plan
/// and with its fused activation. Convolutions and matrix products both end here. A `residual` is
/// laid out like the output.
void emit_weighted_layer(Lowering& lowering, const ConvolutionGeometry& geometry,
                         const Operand& input, const Tensor& weights, std::vector<float> bias,
                         const Operand& output, const Operand* residual = nullptr);

/// Records the work of a layer that has only an fp32 form. Throws InputError if the node's plan
/// asks for another.
void record_fp32_work(Lowering& lowering, NodeWork work);

}  // namespace assay
