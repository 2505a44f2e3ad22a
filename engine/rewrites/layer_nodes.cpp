#include "assay/rewrites/layer_nodes.h"

#include <algorithm>
#include <cmath>

#include "assay/ops/element_code.h"
#include "assay/ops/linear_layer.h"
#include "assay/ops/weighted_layer.h"

namespace assay {
namespace {

// Without VNNI, ONNX Runtime adds two products of unsigned activations and signed weights in 16
// bits, which is exact only up to this level. Larger weights are written unsigned.
constexpr int kMostSignedLevel = 64;
constexpr int kUnsignedZero = 128;

Attributes along(int64_t axis) { return {{{"axis", axis}}}; }

ValueId write_activation(NodeWriter& writer, const Activation& activation, ValueId x) {
  const auto bound = [&](const char* role, float value) {
    return std::isinf(value) ? kNoValue : writer.constant(role, Tensor::from_scalar(value));
  };
  switch (activation.kind) {
    case Activation::Kind::Identity:
      return x;
    case Activation::Kind::Clip:
      if (commutes_with_factors(activation)) return writer.add("Relu", {x});
      return writer.add("Clip", {x, bound("min", activation.alpha), bound("max", activation.beta)});
    case Activation::Kind::LeakyRelu:
      return writer.add("LeakyRelu", {x}, {{{"alpha", activation.alpha}}});
    case Activation::Kind::HardSigmoid:
      return writer.add("HardSigmoid", {x},
                        {{{"alpha", activation.alpha}, {"beta", activation.beta}}});
    case Activation::Kind::HardSwish:
      break;
  }
  return writer.add("HardSwish", {x});
}

class LayerSpeller {
 public:
  LayerSpeller(NodeWriter& writer, const Graph& planned, const Node& node, LinearLayer layer)
      : writer_(writer),
        node_(node),
        plan_(node.plan),
        layer_(std::move(layer)),
        stored_shape_(planned.constant(node.input(1))->shape()),
        addend_(planned.constant(node.input(2))),
        weights_(divided_by_factors(*plan_.weights, plan_.output_factors)) {}

  ValueId write(const LayerContext& context) {
    ValueId y = plan_.scheme == Scheme::Dynamic ? dynamic_sums() : static_sums(context);
    ValueId levels = kNoValue;
    if (plan_.output) {
      levels = quantize(y, *plan_.output);
      y = dequantize_results(levels, context.needs_shield && clips_by_rounding(0));
    }
    if (node_.op == "MatMul" && addend_ != nullptr && addend_->rank() > 1) {
      // The bias was written as a vector, but its further axes are the result's too.
      const Tensor ones = Tensor::from_scalar(int64_t{1}, {addend_->rank()});
      y = writer_.add("Expand", {y, writer_.constant("shape", ones)});
    }
    if (layer_.has_addend) {
      const ValueId beta = number("beta", node_.attributes.real("beta", 1));
      y = writer_.add("Add", {y, writer_.add("Mul", {writer_.constant("addend", *addend_), beta})});
    }
    if (is_convolution() && node_.input(kResidualInput) != kNoValue) {
      y = writer_.add("Add", {y, node_.input(kResidualInput)});
    }
    if (!clips_by_rounding(0)) write_activation(writer_, node_.activation, y);
    writer_.finish(node_.outputs[0]);
    // Rounding again would undo a clip of less than half a step.
    return clips_by_rounding(0.499F) ? levels : kNoValue;
  }

 private:
  bool is_convolution() const { return node_.op.starts_with("Conv"); }

  // Whether the results' levels lie within the activation's bounds, give or take some steps.
  bool clips_by_rounding(float slack) const {
    const Activation& clip = node_.activation;
    if (!plan_.output || !rounds_its_output(node_)) return false;
    if (clip.kind == Activation::Kind::Identity) return true;
    if (!plan_.output_factors.empty() && !commutes_with_factors(clip)) return false;
    const auto zero = static_cast<float>(plan_.output->zero_point);
    return (slack - zero) * plan_.output->scale >= clip.alpha &&
           (kTopLevel - slack - zero) * plan_.output->scale <= clip.beta;
  }

  ValueId number(const char* role, float value) {
    return writer_.constant(role, Tensor::from_scalar(value));
  }

  // So that it broadcasts against the layer's input or output.
  ValueId per_channel(const char* role, const Tensor& values) {
    Shape shape(is_convolution() ? stored_shape_.size() - 1 : 1, 1);
    shape[0] = values.size();
    return writer_.constant(role, values.reshape(shape));
  }

  std::vector<ValueId> with_parameters(ValueId x, const Quantization& quantization) {
    const Tensor zero = plan_.scheme == Scheme::Int16
                            ? Tensor::from_scalar(int16_t{0})
                            : Tensor::from_scalar(static_cast<uint8_t>(quantization.zero_point));
    return {x, number("scale", quantization.scale), writer_.constant("zero_point", zero)};
  }

  ValueId quantize(ValueId x, const Quantization& quantization) {
    return writer_.add("QuantizeLinear", with_parameters(x, quantization));
  }

  ValueId dequantize(ValueId levels, const Quantization& quantization) {
    return writer_.add("DequantizeLinear", with_parameters(levels, quantization));
  }

  ValueId dequantize_results(ValueId levels, bool is_shielded) {
    const Quantization& grid = *plan_.output;
    if (!plan_.output_factors.empty()) {
      return writer_.add("Mul",
                         {dequantize(levels, grid),
                          per_channel("factors", Tensor::from_values(plan_.output_factors))});
    }
    if (!is_shielded) return dequantize(levels, grid);
    // Halving and doubling is exact.
    return writer_.add("Mul",
                       {dequantize(levels, {grid.scale / 2, grid.zero_point}), number("two", 2)});
  }

  ValueId equalized_input() {
    ValueId x = node_.input(0);
    if (node_.attributes.flag("transA")) x = writer_.add("Transpose", {x});
    if (plan_.input_factors.empty()) return x;
    return writer_.add("Mul",
                       {x, per_channel("inverse_factors", inverse_factors(plan_.input_factors))});
  }

  // The levels in the type that is safe for them, and their zero point.
  std::pair<ValueId, Tensor> stored_levels(const Tensor& arranged, bool stays_signed) {
    const Tensor levels = arranged.contiguous();
    if (levels.dtype() != DType::Int8 || stays_signed) {
      return {writer_.constant("weights", levels), Tensor::zeros(levels.dtype(), {})};
    }
    Tensor shifted(DType::UInt8, levels.shape());
    std::ranges::transform(levels.values<int8_t>(), shifted.data<uint8_t>(),
                           [](int8_t level) { return level + kUnsignedZero; });
    return {writer_.constant("weights", shifted), Tensor::from_scalar(uint8_t{kUnsignedZero})};
  }

  bool has_small_levels() const {
    return std::ranges::all_of(weights_.levels.to_vector<int16_t>(),
                               [](int level) { return std::abs(level) <= kMostSignedLevel; });
  }

  ValueId dequantized_weights(const Tensor& arranged, int64_t axis) {
    // Depthwise kernels widen before they multiply.
    const bool is_depthwise =
        layer_.groups > 1 && layer_.groups == layer_.inputs() && layer_.groups == layer_.outputs();
    const auto [levels, zero] = stored_levels(arranged, is_depthwise || has_small_levels());
    return writer_.add(
        "DequantizeLinear",
        {levels, writer_.constant("weight_scales", Tensor::from_values(weights_.scales)),
         writer_.constant("weight_zero_points", zero.broadcast_to({layer_.outputs()}))},
        along(axis));
  }

  ValueId transposed_weights() {
    const int64_t groups = layer_.groups;
    const Shape parts{groups, layer_.outputs() / groups, layer_.inputs() / groups, layer_.taps};
    if (groups == 1) {
      return dequantized_weights(
          weights_.levels.reshape(parts).transpose({0, 2, 1, 3}).reshape(stored_shape_), 1);
    }
    // With groups, no one axis of the stored form counts the output channels.
    const auto reshaped = [&](ValueId x, const Shape& shape) {
      return writer_.add("Reshape", {x, writer_.constant("shape", Tensor::from_values(shape))});
    };
    const ValueId filters = reshaped(dequantized_weights(weights_.levels, 0), parts);
    return reshaped(writer_.add("Transpose", {filters}, {{{"perm", Ints{0, 2, 1, 3}}}}),
                    stored_shape_);
  }

  bool has_bias() const {
    return node_.input(2) != kNoValue ||
           std::ranges::any_of(weights_.bias, [](float bias) { return bias != 0; });
  }

  ValueId dequantized_bias() {
    Tensor levels(DType::Float64, {layer_.outputs()});
    std::vector<float> steps = weights_.scales;
    for (size_t channel = 0; channel < steps.size(); ++channel) {
      steps[channel] *= plan_.input.scale;
      levels.values<double>()[channel] = std::rint(double{weights_.bias[channel]} / steps[channel]);
    }
    return writer_.add("DequantizeLinear",
                       {writer_.constant("bias", levels.cast(DType::Int32)),
                        writer_.constant("bias_scales", Tensor::from_values(steps))},
                       along(0));
  }

  ValueId static_sums(const LayerContext& context) {
    const ValueId levels = context.input_levels != kNoValue
                               ? context.input_levels
                               : quantize(equalized_input(), plan_.input);
    const ValueId x = dequantize(levels, plan_.input);
    if (!is_convolution()) {
      const ValueId matrix = dequantized_weights(weights_.levels.transpose({1, 0}), 1);
      const ValueId product = writer_.add_main("MatMul", {x, matrix});
      return has_bias() ? writer_.add("Add", {product, dequantized_bias()}) : product;
    }
    const ValueId filters = node_.op == "Conv"
                                ? dequantized_weights(weights_.levels.reshape(stored_shape_), 0)
                                : transposed_weights();
    return writer_.add_main(node_.op, {x, filters, has_bias() ? dequantized_bias() : kNoValue},
                            node_.attributes);
  }

  ValueId dynamic_sums() {
    const ValueId levels = writer_.add("DynamicQuantizeLinear", {equalized_input()}, {}, 3);
    const ValueId scale = levels + 1;
    const ValueId zero_point = levels + 2;
    ValueId y = kNoValue;
    if (node_.op == "ConvTranspose") {
      // ONNX has no integer form of it.
      const ValueId x = writer_.add("DequantizeLinear", {levels, scale, zero_point});
      y = writer_.add_main(node_.op, {x, transposed_weights()}, node_.attributes);
    } else {
      const auto [filters, zero] =
          is_convolution() ? stored_levels(weights_.levels.reshape(stored_shape_), false)
                           : stored_levels(weights_.levels.transpose({1, 0}), has_small_levels());
      y = writer_.add_main(
          is_convolution() ? "ConvInteger" : "MatMulInteger",
          {levels, filters, zero_point, writer_.constant("weight_zero_point", zero)},
          is_convolution() ? node_.attributes : Attributes{});
      y = writer_.add("Cast", {y}, {{{"to", int64_t{onnx_code(DType::Float32)}}}});
      const ValueId scales = per_channel("weight_scales", Tensor::from_values(weights_.scales));
      y = writer_.add("Mul", {y, writer_.add("Mul", {scale, scales})});
    }
    if (!has_bias()) return y;
    return writer_.add("Add", {y, per_channel("bias", Tensor::from_values(weights_.bias))});
  }

  NodeWriter& writer_;
  const Node& node_;
  const NodePlan& plan_;
  LinearLayer layer_;
  Shape stored_shape_;
  const Tensor* addend_;
  QuantizedWeights weights_;
};

}  // namespace

ValueId write_layer_nodes(NodeWriter& writer, const Graph& planned, const Node& layer,
                          const LayerContext& context) {
  std::optional<LinearLayer> linear = LinearLayer::of(planned, layer);
  const std::optional<QuantizedWeights>& weights = layer.plan.weights;
  if (!linear || !weights || weights->levels.shape() != linear->filters.shape()) {
    refuse("the plan holds no weights that fit it: run the analysis again to export it");
  }
  return LayerSpeller(writer, planned, layer, std::move(*linear)).write(context);
}

}  // namespace assay
