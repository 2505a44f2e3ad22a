#include "engine/ops/weighted_layer.h"

#include <utility>

#include "engine/ops/linear_layer.h"
#include "engine/ops/narrow_layer.h"
#include "engine/ops/sliding_window.h"
#include "engine/ops/term.h"
#include "engine/tuning/cost_model.h"

namespace assay {
namespace {

ConvolutionMethod choose_method(const ConvolutionGeometry& geometry, const NodePlan& plan,
                                const Target& target) {
  const Scheme scheme = kernel_scheme(plan.scheme);
  if (target.chooser) return target.chooser->choose(geometry, scheme, plan.algorithm, target);
  return predict_method(geometry, scheme, target, ConvolutionPerformanceHints::typical(target),
                        plan.algorithm);
}

// The layer's input, divided by its factors unless `options` can be made to do that.
Operand equalized_input(Lowering& lowering, const WeightedLayer& layer,
                        ConvolutionOptions& options) {
  const std::vector<float>& factors = lowering.node().plan.input_factors;
  const Operand& input = layer.input;
  if (factors.empty()) return input;
  if (std::ssize(factors) != layer.geometry.in_channels) {
    refuse("the plan has {} factors for {} input channels", factors.size(),
           layer.geometry.in_channels);
  }
  if (forms_regions(options.scheme) && Convolution::supports_quantized_io(layer.geometry)) {
    options.input_factors = factors;
    return input;
  }
  const Tensor inverses = inverse_factors(factors);
  Shape shape(input.rank(), 1);
  (lowering.node().op.starts_with("Conv") ? shape[1] : shape.back()) = inverses.size();
  return lowering.arranged(
      lowering.pointwise({{PointwiseOp::Mul, 0, 1}}, {input, Operand::of(inverses.reshape(shape))}),
      input.layout);
}

// Takes from the plan what it has in place of the model's own.
ConvolutionOptions planned_options(const NodePlan& plan, WeightedLayer& layer) {
  ConvolutionOptions options{plan.scheme, {}, plan.input, std::move(layer.bias), layer.activation};
  if (plan.output) options.rounding = {*plan.output, plan.output_factors};
  if (layer.residual != nullptr) options.residual_rounding = plan.residual;
  if (!plan.weights) return options;
  if (plan.weights->integers.size() != layer.weights.size()) {
    refuse("the plan has {} weights for its {}", plan.weights->integers.size(),
           layer.weights.size());
  }
  layer.weights = plan.weights->integers.reshape(layer.geometry.weights_shape());
  options.weight_scales = plan.weights->scales;
  options.bias = plan.weights->bias;
  return options;
}

// Writing quantised values may already do what rounding the results would, or a Relu.
void drop_what_links_do(ConvolutionOptions& options, bool has_residual) {
  const ChannelQuantization& output = *options.links.output;
  if (options.rounding == output && !has_residual && only_clips(options.activation))
    options.rounding.reset();
  if (output.quantization.zero_point == 0 && commutes_with_factors(options.activation))
    options.activation = {};
}

void emit_kernel(Lowering& lowering, std::vector<Operand> reads, const WeightedLayer& layer,
                 ConvolutionOptions options) {
  const Node& node = lowering.node();
  const ConvolutionGeometry& geometry = layer.geometry;
  const bool takes_residual = !node.op.starts_with("Conv") && layer.residual == nullptr &&
                              !options.rounding &&
                              options.activation.kind == Activation::Kind::Identity;
  std::vector<ChannelQuantization> roundings{{options.input_quantization, options.input_factors}};
  if (options.residual_rounding) roundings.push_back(*options.residual_rounding);
  const auto make_kernel =
      [geometry, weights = layer.weights, is_convolution = node.op.starts_with("Conv"),
       has_residual = layer.residual != nullptr, options = std::move(options),
       plan = NodePlan{node.plan.scheme, node.plan.algorithm},
       store = lowering.weights()](const Target& target, const QuantizedLinks& links = {}) {
        ConvolutionOptions chosen = options;
        if (is_convolution) chosen.method = choose_method(geometry, plan, target);
        chosen.links = links;
        if (links.output) drop_what_links_do(chosen, has_residual);
        const Convolution kernel(geometry, weights, chosen, target, store.get());
        return Kernel{[kernel](const KernelArguments& at) {
                        kernel.run(at.reads[0], at.write, at.scratch,
                                   at.reads.size() > 1 ? at.reads[1] : nullptr);
                      },
                      kernel.scratch_bytes(), kernel.weight_bytes()};
      };
  std::optional<Int8Step> int8;
  if (forms_regions(node.plan.scheme) && Convolution::supports_quantized_io(geometry)) {
    int8 = Int8Step{make_kernel, geometry.out_channels, std::move(roundings)};
  }
  lowering.emit(std::move(reads), layer.output, make_kernel, std::move(int8));
  if (takes_residual) lowering.label(layer.output, StepKind::LinearLayer);
}

// A matrix with a row for each output pixel: the channels under one tap of its window.
Operand rows_under(Lowering& lowering, const Operand& input, const ConvolutionGeometry& geometry,
                   int64_t tap) {
  const Layout layout(DType::Float32, {geometry.output_pixels(), geometry.in_channels});
  const std::array axes{geometry.depth, geometry.window.height, geometry.window.width};
  const auto is_plain = [](const WindowAxis& axis) {
    return axis == WindowAxis{axis.input, axis.input};
  };
  if (std::ranges::all_of(axes, is_plain)) return input.viewed(layout);
  const auto gather = [=](const KernelArguments& at, const Target& /*target*/) {
    const int64_t channels = geometry.in_channels;
    const int64_t outputs = geometry.output_pixels() / geometry.batch;
    float* next = at.output();
    for (int64_t row = 0; row < geometry.output_pixels(); ++row) {
      const int64_t image = row / outputs * (geometry.input_pixels() / geometry.batch);
      const int64_t pixel = pixel_under(axes, /*transposed=*/false, row % outputs, tap);
      next = pixel < 0 ? std::fill_n(next, channels, 0.0F)
                       : std::copy_n(at.input() + (image + pixel) * channels, channels, next);
    }
  };
  return lowering.compute({input}, layout, gather);
}

// An integer sum cannot mix scales, so each tap is a product of its own, and all that follows the
// sums has to wait until their scales are back.
void emit_with_row_scales(Lowering& lowering, const Operand& input, const WeightedLayer& layer,
                          ConvolutionOptions options) {
  const ConvolutionGeometry& whole = layer.geometry;
  if (!finds_range_each_run(options.scheme) || whole.groups != 1 || whole.transposed)
    refuse("it cannot have the row scales that its plan asks for");
  const int64_t count = whole.output_pixels();
  const ConvolutionGeometry geometry{
      1, whole.in_channels, whole.out_channels, 1, {.width = {count, count}}};
  const Layout matrix(DType::Float32, {count, whole.out_channels});
  const Tensor taps =
      layer.weights.reshape({whole.out_channels, whole.in_channels, 1, 1, whole.taps()});
  options.bias.resize(whole.out_channels);
  Term sums(lowering, Operand::of(Tensor::from_values(std::exchange(options.bias, {}))));
  options.activation = {};
  for (int64_t tap = 0; tap < whole.taps(); ++tap) {
    const Term rows(lowering, rows_under(lowering, input, whole, tap));
    const Term scales = maximum(rows.map(PointwiseOp::Abs).reduced(Reducer::Max, {1}),
                                rows.literal(kLeastRowScale));
    const WeightedLayer product{geometry, lowering.contiguous(rows / scales), taps.slice(4, tap, 1),
                                {},       lowering.allocate(matrix),          {}};
    emit_kernel(lowering, {product.input}, product, options);
    sums = sums + Term(lowering, product.output) * scales;
  }
  if (layer.residual != nullptr) sums = sums + Term(lowering, layer.residual->viewed(matrix));
  lowering.copy(sums.activated(layer.activation), layer.output.viewed(matrix));
}

// Weights whose zero point lies off their middle do not fit in signed bytes. What they lack is the
// same throughout a channel, so a second layer of ones finds the sums to multiply that by.
void emit_with_weight_offsets(Lowering& lowering, const WeightedLayer& layer,
                              ConvolutionOptions options) {
  const QuantizedWeights& weights = *lowering.node().plan.weights;
  const int64_t groups = layer.geometry.groups;
  const Shape shape{layer.geometry.output_pixels(), groups, layer.geometry.group_outputs()};
  const Layout layout(DType::Float32, shape);
  options.activation = {};
  WeightedLayer part{layer.geometry, layer.input, layer.weights, {}, lowering.allocate(layout), {}};
  emit_kernel(lowering, {part.input}, part, options);
  Term sums(lowering, part.output);

  part.geometry.out_channels = groups;
  part.weights = Tensor::from_scalar(int8_t{1}, part.geometry.weights_shape());
  part.output = lowering.allocate(Layout(DType::Float32, {shape[0], groups, 1}));
  options.weight_scales.assign(groups, 1);
  options.bias.clear();
  emit_kernel(lowering, {part.input}, part, options);
  Tensor lacking(DType::Float32, {groups, shape[2]});
  std::ranges::transform(weights.offsets, weights.scales, lacking.data<float>(),
                         std::multiplies<>());
  sums = sums + Term(lowering, part.output) * Term(lowering, Operand::of(lacking));
  if (layer.residual != nullptr) sums = sums + Term(lowering, layer.residual->viewed(layout));
  lowering.copy(sums.activated(layer.activation), layer.output.viewed(layout));
}

}  // namespace

void record_fp32_work(Lowering& lowering, NodeWork work) {
  if (is_quantized(lowering.node().plan.scheme)) {
    refuse("it cannot run in {}: {}", kSchemeNames.name(lowering.node().plan.scheme),
           work.int8_obstacle);
  }
  lowering.record_work(std::move(work));
}

void emit_weighted_layer(Lowering& lowering, WeightedLayer layer) {
  if (layer.weights.size() == 0) {
    refuse("its weights are empty: {}", format_shape(layer.weights.shape()));
  }
  if (layer.output.size() == 0) return;
  const ConvolutionGeometry& geometry = layer.geometry;
  const Node& node = lowering.node();
  NodeWork work{geometry.macs()};
  if (node.op.starts_with("Conv")) work.geometry = geometry;
  if (Convolution::supports_int8(geometry)) {
    lowering.record_work(std::move(work));
  } else {
    work.int8_obstacle = "its sums could overflow 32 bits";
    record_fp32_work(lowering, std::move(work));
  }

  if (is_narrow_float(node.plan.scheme)) {
    ConvolutionOptions plain;
    layer.input = equalized_input(lowering, layer, plain);
    emit_narrow_layer(lowering, std::move(layer), [&](const WeightedLayer& widened) {
      std::vector<Operand> reads{widened.input};
      if (widened.residual != nullptr) reads.push_back(*widened.residual);
      emit_kernel(lowering, std::move(reads), widened,
                  {.bias = widened.bias, .activation = widened.activation});
    });
    return;
  }
  ConvolutionOptions options = planned_options(node.plan, layer);
  std::vector<Operand> reads{equalized_input(lowering, layer, options)};
  if (node.plan.has_row_scales) {
    emit_with_row_scales(lowering, reads[0], layer, std::move(options));
    return;
  }
  if (node.plan.weights && !node.plan.weights->offsets.empty()) {
    emit_with_weight_offsets(lowering, layer, std::move(options));
    return;
  }
  if (layer.residual != nullptr) reads.push_back(*layer.residual);
  emit_kernel(lowering, std::move(reads), layer, std::move(options));
}

}  // namespace assay
