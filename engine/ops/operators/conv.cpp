#include "assay/core/aligned_buffer.h"
#include "engine/ops/linear_layer.h"
#include "engine/ops/operator.h"
#include "engine/ops/sliding_window.h"
#include "engine/ops/term.h"
#include "engine/ops/weighted_layer.h"

namespace assay {
namespace {

struct ConvShapes {
  ConvolutionGeometry geometry;
  Shape output;
};

ConvShapes conv_shapes(const Lowering& lowering, bool transposed) {
  const Attributes& attributes = lowering.attributes();
  const auto shape_of = [&](size_t index) -> const Shape& {
    return (lowering.has_integer_weights() ? lowering.input(index) : lowering.float_input(index))
        .shape();
  };
  const Shape& input = shape_of(0);
  const Shape& weights = shape_of(1);
  if (weights.size() < 3) refuse("its weights are {}, with no kernel", format_shape(weights));
  const Shape kernel(weights.begin() + 2, weights.end());
  if (attributes.find<Ints>("kernel_shape").value_or(kernel) != kernel) {
    refuse("kernel_shape is not that of the weights, {}", format_shape(kernel));
  }
  if (kernel.size() > 3) refuse("a {}-D window is not supported", kernel.size());
  std::vector<WindowAxis> axes =
      (transposed ? transposed_axes : sliding_axes)(attributes, input, kernel);
  const int64_t groups = attributes.integer("group", 1);
  if (groups < 1 || weights[0] % groups != 0 || input[1] % groups != 0 ||
      (transposed ? input[1] != weights[0] : input[1] / groups != weights[1])) {
    refuse("weights of {} in {} groups do not fit an input of {}", format_shape(weights), groups,
           format_shape(input));
  }
  if (lowering.input(1).size() == 0) refuse("its weights are empty: {}", format_shape(weights));
  const int64_t channels = transposed ? weights[1] * groups : weights[0];
  if (lowering.has_input(2) && lowering.float_input(2).size() != channels) {
    refuse("its bias is {}, for {} channels", format_shape(lowering.input(2).shape()), channels);
  }
  Shape output{input[0], channels};
  for (const WindowAxis& axis : axes) output.push_back(axis.output);
  axes.insert(axes.begin(), 3 - axes.size(), WindowAxis{});
  return {{input[0], input[1], channels, groups, {axes[1], axes[2]}, axes[0], transposed}, output};
}

/// Weights or a bias that the run computes are packed in every run, so Auto means Direct.
void emit_varying_layer(Lowering& lowering, const ConvolutionGeometry& geometry,
                        const Operand& input, const Operand& output) {
  record_fp32_work(
      lowering, {geometry.macs(), geometry, "its weights or its bias are computed during the run"});
  std::vector<Operand> reads{input, lowering.contiguous(lowering.input(1))};
  if (lowering.has_input(2)) reads.push_back(lowering.contiguous(lowering.input(2)));
  const Shape shape = reads[1].shape();
  const ConvolutionAlgorithm algorithm = lowering.node().plan.algorithm;
  lowering.fill(std::move(reads), output, [=](const KernelArguments& at, const Target& target) {
    Tensor weights(DType::Float32, shape);
    std::copy_n(at.input(1), weights.size(), weights.data<float>());
    ConvolutionOptions options{.method = {algorithm}};
    if (at.reads.size() > 2) options.bias.assign(at.input(2), at.input(2) + geometry.out_channels);
    const Convolution layer(geometry,
                            by_output_channel(weights, geometry.groups, geometry.transposed)
                                .reshape(geometry.weights_shape()),
                            options, target);
    layer.run(at.input(), at.output(), AlignedBuffer(layer.scratch_bytes()).data());
  });
}

// As a layer that takes it would round it.
Operand planned_residual(Lowering& lowering, const Operand& sums) {
  const Term residual(lowering, lowering.float_input(kResidualInput));
  const std::optional<ChannelQuantization>& rounding = lowering.node().plan.residual;
  if (!rounding) return residual;
  const Term steps =
      Term(lowering, Operand::of(Tensor::from_values(rounding->steps(sums.extent(1)))))
          .along(1, sums.rank());
  const auto low = static_cast<float>(-rounding->quantization.zero_point);
  return (residual / steps)
             .map(PointwiseOp::Round)
             .activated({Activation::Kind::Clip, low, low + kQuantizedMax}) *
         steps;
}

Operand add_residual(Lowering& lowering, const Operand& sums) {
  PointwiseProgram program{{PointwiseOp::Add, 0, 1}};
  const Activation& activation = lowering.node().activation;
  if (activation.kind != Activation::Kind::Identity) {
    program.push_back({PointwiseOp::Activate, 2, 0, activation});
  }
  return lowering.pointwise(std::move(program), {sums, planned_residual(lowering, sums)});
}

Operands lower_convolution(Lowering& lowering, bool transposed) {
  const auto [geometry, shape] = conv_shapes(lowering, transposed);
  const Layout layout = Layout::channels_last(DType::Float32, shape);
  lowering.expect_macs(geometry.macs());
  const Operand output = lowering.allocate(layout);
  const Operand& image = lowering.input(0);
  const Operand input =
      lowering.arranged(image, Layout::channels_last(DType::Float32, image.shape()));
  const bool has_bias = lowering.has_input(2);
  const bool has_residual = lowering.has_input(kResidualInput);
  if (!lowering.input(1).is_constant() || (has_bias && !lowering.input(2).is_constant())) {
    emit_varying_layer(lowering, geometry, input, output);
    return {has_residual ? add_residual(lowering, output) : output};
  }
  const bool takes_residual = has_residual && Convolution::supports_residual(geometry) &&
                              lowering.float_input(kResidualInput).layout == layout;
  // A residual that the layer does not take is added afterwards, and the activation with it.
  emit_weighted_layer(
      lowering, {geometry, input,
                 by_output_channel(lowering.weights_input(1), geometry.groups, transposed)
                     .reshape(geometry.weights_shape()),
                 has_bias ? lowering.weights_input(2).to_vector<float>() : std::vector<float>{},
                 output, has_residual == takes_residual ? lowering.node().activation : Activation{},
                 takes_residual ? &lowering.input(kResidualInput) : nullptr});
  return {has_residual && !takes_residual ? add_residual(lowering, output) : output};
}

}  // namespace

std::vector<Operator> conv_operators() {
  return {{"Conv",
           3,
           {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"},
           [](Lowering& lowering) { return lower_convolution(lowering, false); }},
          {"ConvTranspose",
           3,
           {"auto_pad", "dilations", "group", "kernel_shape", "output_padding", "output_shape",
            "pads", "strides"},
           [](Lowering& lowering) { return lower_convolution(lowering, true); }}};
}

}  // namespace assay
