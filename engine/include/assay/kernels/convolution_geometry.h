#pragma once

#include "assay/kernels/window.h"
#include "assay/tensor/layout.h"

namespace assay {

/// The sizes of a convolution. Axes that a 1-D or 2-D layer lacks keep their defaults.
struct ConvolutionGeometry {
  int64_t batch = 1;
  int64_t in_channels = 1;
  int64_t out_channels = 1;
  int64_t groups = 1;
  Window window{};
  WindowAxis depth{};
  /// Along each axis, input i adds tap t to output `i * stride + t * dilation - pad_begin`.
  bool transposed = false;

  int64_t group_inputs() const { return in_channels / groups; }
  int64_t group_outputs() const { return out_channels / groups; }
  int64_t taps() const { return depth.kernel * window.height.kernel * window.width.kernel; }
  int64_t input_pixels() const {
    return batch * depth.input * window.height.input * window.width.input;
  }
  int64_t output_pixels() const {
    return batch * depth.output * window.height.output * window.width.output;
  }
  /// Those of the plain sum, whatever the algorithm.
  int64_t macs() const {
    return (transposed ? input_pixels() : output_pixels()) * out_channels * group_inputs() * taps();
  }

  bool is_depthwise() const { return groups > 1 && group_inputs() == 1; }
  bool is_3d() const { return depth != WindowAxis{}; }

  /// [out_channels, in_channels / groups, depth, height, width], when transposed too.
  Shape weights_shape() const {
    return {out_channels, group_inputs(), depth.kernel, window.height.kernel, window.width.kernel};
  }

  bool operator==(const ConvolutionGeometry&) const = default;
};

}  // namespace assay
