#include "assay/ops/operator.h"
#include "assay/ops/sliding_window.h"
#include "assay/ops/weighted_layer.h"

namespace assay {
namespace {

ConvolutionGeometry conv_geometry(const Lowering& lowering) {
  const Shape& input = lowering.float_input(0).shape();
  const Shape& weights = lowering.float_input(1).shape();
  if (weights.size() < 3) refuse("its weights are {}, with no kernel", format_shape(weights));
  const Shape kernel(weights.begin() + 2, weights.end());
  if (lowering.attributes().find<Ints>("kernel_shape").value_or(kernel) != kernel) {
    refuse("kernel_shape is not that of the weights, {}", format_shape(kernel));
  }
  const Window window = sliding_window(lowering.attributes(), input, kernel);
  const int64_t groups = lowering.attributes().integer("group", 1);
  if (groups < 1 || weights[0] % groups != 0 || input[1] % groups != 0 ||
      input[1] / groups != weights[1]) {
    refuse("weights of {} in {} groups do not fit an input of {}", format_shape(weights), groups,
           format_shape(input));
  }
  return {input[0], input[1], weights[0], groups, window};
}

Operands lower_conv(Lowering& lowering) {
  const ConvolutionGeometry geometry = conv_geometry(lowering);
  const Operand& image = lowering.input(0);
  const Tensor weights = lowering.constant_input(1).reshape(
      {geometry.out_channels, geometry.in_channels / geometry.groups, geometry.window.height.kernel,
       geometry.window.width.kernel});
  std::vector<float> bias;
  if (lowering.has_input(2)) {
    if (lowering.float_input(2).size() != geometry.out_channels) {
      refuse("its bias is {}, for {} channels", format_shape(lowering.input(2).shape()),
             geometry.out_channels);
    }
    bias = lowering.constant_input(2).to_vector<float>();
  }
  lowering.expect_macs(geometry.macs());
  const Operand output =
      allocate_window_output(lowering, image, geometry.out_channels, geometry.window);
  const Operand input =
      lowering.arranged(image, Layout::channels_last(image.dtype(), image.shape()));
  emit_weighted_layer(lowering, geometry, input, weights, std::move(bias), output);
  return {output};
}

}  // namespace

std::vector<Operator> conv_operators() {
  return {{"Conv",
           3,
           {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"},
           lower_conv}};
}

}  // namespace assay
