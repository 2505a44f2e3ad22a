#pragma once

#include <string>

#include "assay/kernels/convolution_geometry.h"

namespace assay {

/// The most that a channel count, a length, a stride, a dilation or a padding may be.
inline constexpr int64_t kLargestLayerSize = int64_t{1} << 24;

/// `geometry` with each axis's output worked out. A transposed layer's negative `pad_end` lengthens
/// its output. Throws as require_tunable() does.
ConvolutionGeometry with_outputs(ConvolutionGeometry geometry);

/// A square kernel over a square image, padded so that an odd kernel keeps its size, with as many
/// channels out as in.
ConvolutionGeometry square_layer(int64_t kernel, int64_t channels, int64_t image,
                                 int64_t groups = 1);

/// Throws an InputError that says why a layer is impossible, or too large to time.
void require_tunable(const ConvolutionGeometry& geometry);

/// Such as "3×3, 64→128 on 56×56, stride 2".
std::string describe_layer(const ConvolutionGeometry& geometry);

/// The longest side of the kernel, in taps.
int64_t kernel_side(const ConvolutionGeometry& geometry);

}  // namespace assay
