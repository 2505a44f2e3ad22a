#pragma once

#include "assay/kernels/window.h"
#include "engine/ops/operator.h"

namespace assay {

/// The window that a node's strides, dilations, pads, auto_pad and ceil_mode give `kernel` over
/// an input of shape [batch, channels, spatial...]. Throws InputError if it does not fit.
std::vector<WindowAxis> sliding_axes(const Attributes& attributes, const Shape& input,
                                     const Shape& kernel);

/// The same for a ConvTranspose, which also has output_padding and output_shape.
std::vector<WindowAxis> transposed_axes(const Attributes& attributes, const Shape& input,
                                        const Shape& kernel);

/// The pixel of an image that one tap of one output reads, or -1 for padding. All three are counted
/// in row-major order over the axes.
int64_t pixel_under(const std::array<WindowAxis, 3>& axes, bool transposed, int64_t output,
                    int64_t tap);

}  // namespace assay
