#include "engine/onnx/layer_writer.h"

#include <algorithm>
#include <climits>
#include <cmath>

#include "engine/formats/half.h"
#include "engine/onnx/dialects/dialect.h"
#include "engine/onnx/narrow_writer.h"
#include "engine/ops/element_code.h"
#include "engine/ops/linear_layer.h"
#include "engine/quantize/weight_rounding.h"

namespace assay {
namespace {

// The first opsets with QuantizeLinear, with DynamicQuantizeLinear, and with 16-bit values.
constexpr int kQuantizeOpset = 10;
constexpr int kDynamicQuantizeOpset = 11;
constexpr int kWideQuantizeOpset = 21;

constexpr int kUnsignedZero = 128;
// The first in which DequantizeLinear takes a scale for each channel.
constexpr int kPerAxisOpset = 13;

LinearLayer planned_layer(const Graph& planned, const Node& node) {
  std::optional<LinearLayer> layer = LinearLayer::of(planned, node);
  const NodePlan& plan = node.plan;
  const auto has_weights = [&] {
    const Shape& shape = layer->filters.shape();
    if (has_groups(plan.scheme))
      return plan.grouped && Shape{plan.grouped->rows(), plan.grouped->depth} == shape;
    return plan.weights ? plan.weights->integers.shape() == shape
                        : !multiplies_integers(plan.scheme, CHAR_BIT);
  };
  if (!layer || !has_weights()) {
    refuse("the plan holds no weights that fit it: run the analysis again to export it");
  }
  if (node.plan.has_row_scales &&
      !(finds_range_each_run(node.plan.scheme) && can_scale_rows(node, *layer))) {
    refuse("it cannot have the row scales that its plan asks for");
  }
  return std::move(*layer);
}

// Where floats are multiplied, it has only the bias.
QuantizedWeights integer_weights(const NodePlan& plan, const LinearLayer& layer) {
  if (!is_integer(plan.scheme)) return {.bias = layer.bias};
  if (plan.weights) return divided_by_factors(*plan.weights, plan.output_factors);
  return round_to_nearest(layer.filters, layer.bias, max_quantized_weight(plan.scheme));
}

}  // namespace

bool ValueWriter::is_half(ValueId value) const {
  return value != kNoValue && value < std::ssize(types_) && is_half_code(types_[value]);
}

ValueId ValueWriter::widened(NodeWriter& writer, ValueId value) {
  if (!is_half(value)) return value;
  return writer.add("Cast", {value}, {{{"to", int64_t{onnx_code(DType::Float32)}}}});
}

void ValueWriter::finish(NodeWriter& writer, ValueId value) {
  if (is_half(value)) writer.add("Cast", {writer.last()}, {{{"to", int64_t{types_[value]}}}});
  writer.finish(value);
}

std::pair<ValueId, ValueId> ValueWriter::parameters(NodeWriter& writer,
                                                    const QuantizedValue& value) {
  // DynamicQuantizeLinear's other outputs.
  if (finds_range_each_run(value.scheme)) return {value.values + 1, value.values + 2};
  const bool is_wide = scheme_bits(value.scheme) > 8;
  need_opset(is_wide ? kWideQuantizeOpset : kQuantizeOpset);
  Tensor zero = Tensor::from_scalar(static_cast<uint8_t>(value.quantization.zero_point));
  if (is_wide || is_signed_) zero = Tensor::zeros(is_wide ? DType::Int16 : DType::Int8, {});
  const ValueId scale = writer.constant("scale", Tensor::from_scalar(value.quantization.scale));
  return {scale, writer.constant("zero_point", zero)};
}

QuantizedValue ValueWriter::quantized_results(NodeWriter& writer, ValueId results,
                                              QuantizedValue wanted) {
  if (finds_range_each_run(wanted.scheme)) {
    need_opset(kDynamicQuantizeOpset);
    wanted.values = writer.add("DynamicQuantizeLinear", {results}, {}, 3);
  } else {
    const auto [scale, zero] = parameters(writer, wanted);
    wanted.values = writer.add("QuantizeLinear", {results, scale, zero});
  }
  return wanted;
}

ValueId ValueWriter::equalized(NodeWriter& writer, ValueId value, const std::vector<float>& factors,
                               int trailing_axes) {
  if (factors.empty()) return widened(writer, value);
  if (folded_.contains(value)) return folded_[value];
  const auto [entry, is_new] = scope_.equalized.try_emplace({value, factors});
  if (is_new) {
    const ValueId x = widened(writer, value);
    entry->second =
        writer.add("Mul", {x, per_channel_constant(writer, "inverse_factors",
                                                   inverse_factors(factors), trailing_axes)});
  }
  return entry->second;
}

QuantizedValue ValueWriter::quantized(NodeWriter& writer, ValueId value, QuantizedValue wanted,
                                      int trailing_axes) {
  for (auto [form, end] = scope_.forms.equal_range(value); form != end; ++form) {
    const QuantizedValue& made = form->second;
    if (made.scheme == wanted.scheme && made.quantization == wanted.quantization &&
        made.factors == wanted.factors)
      return made;
  }
  const ValueId x = equalized(writer, value, wanted.factors, trailing_axes);
  wanted = quantized_results(writer, x, std::move(wanted));
  remember(value, wanted);
  return wanted;
}

const QuantizedValue* ValueWriter::first_form_of(ValueId value) const {
  const auto [first, end] = scope_.forms.equal_range(value);
  return first == end ? nullptr : &first->second;
}

ValueId ValueWriter::dequantized(NodeWriter& writer, const QuantizedValue& value) {
  // Readers share it, since OpenVINO matches a QuantizeLinear only if it has one reader.
  const auto [entry, is_new] = scope_.dequantized.try_emplace(value.values);
  if (is_new) {
    const auto [scale, zero] = parameters(writer, value);
    entry->second = writer.add("DequantizeLinear", {value.values, scale, zero});
  }
  return entry->second;
}

void ValueWriter::define(NodeWriter& writer, ValueId value, const QuantizedValue& form,
                         int trailing_axes, bool is_hidden) {
  // Halving and doubling is exact.
  const bool is_halved = is_hidden && form.factors.empty();
  QuantizedValue read = form;
  if (is_halved) read.quantization.scale /= 2;
  const auto [scale, zero] = parameters(writer, read);
  const ValueId x = writer.add("DequantizeLinear", {form.values, scale, zero});
  if (is_halved) writer.add("Mul", {x, writer.constant("two", Tensor::from_scalar(2.0F))});
  if (!form.factors.empty()) {
    writer.add("Mul", {x, per_channel_constant(writer, "factors", Tensor::from_values(form.factors),
                                               trailing_axes)});
  }
  finish(writer, value);
  remember(value, form);
}

void ValueWriter::define_rounded(NodeWriter& writer, ValueId result, ValueId value,
                                 const ChannelQuantization& rounding, int trailing_axes,
                                 bool is_hidden) {
  if (is_half(value)) {
    types_.resize(result + 1);
    types_[result] = types_[value];
  }
  const QuantizedValue form =
      quantized(writer, value, {kNoValue, Scheme::Int8, rounding.quantization, rounding.factors},
                trailing_axes);
  define(writer, result, form, trailing_axes, is_hidden);
}

LayerWriter::LayerWriter(NodeWriter& writer, ValueWriter& values, const Graph& planned,
                         const Node& layer)
    : writer_(writer),
      values_(values),
      node_(layer),
      layer_(planned_layer(planned, layer)),
      stored_shape_(planned.constant(layer.input(1))->shape()),
      addend_(planned.constant(layer.input(2))),
      weights_(integer_weights(plan(), layer_)) {}

bool LayerWriter::weights_fit(int bits) const {
  if (weights_.integers.dtype() != DType::Int8) return false;
  const Tensor packed = weights_.integers.contiguous();
  int largest = 0;
  for (const int8_t weight : packed.values<int8_t>()) largest = std::max(largest, std::abs(weight));
  return largest <= max_quantized_weight(bits);
}

int LayerWriter::trailing_axes() const {
  return is_convolution() ? static_cast<int>(stored_shape_.size()) - 2 : 0;
}

bool LayerWriter::has_bias() const {
  return std::ranges::any_of(weights_.bias, [](float bias) { return bias != 0; });
}

ValueId LayerWriter::input() {
  if (!node_.attributes.flag("transA")) return node_.input(0);
  return writer_.add("Transpose", {values_.widened(writer_, node_.input(0))});
}

QuantizedValue LayerWriter::quantized_input() {
  return values_.quantized(writer_, input(),
                           {kNoValue, plan().scheme, plan().input, plan().input_factors},
                           trailing_axes());
}

Ints LayerWriter::window_list(const char* name, int length, int64_t absent) const {
  Ints numbers = node_.attributes.find<Ints>(name).value_or(Ints{});
  numbers.resize(length, absent);
  return numbers;
}

ValueId LayerWriter::padded(ValueId image) {
  Ints pads = window_list("pads", 2 * trailing_axes(), 0);
  if (pads == Ints(pads.size(), 0) || node_.attributes.text("auto_pad", "") == "VALID")
    return image;
  // None for the batch and the channels.
  pads.insert(pads.begin() + trailing_axes(), 2, 0);
  pads.insert(pads.begin(), 2, 0);
  return writer_.add("Pad", {image, writer_.constant("pads", Tensor::from_values(pads))});
}

// The pixels of a padded image that one tap reads, as an image of the output's size.
ValueId LayerWriter::under_tap(ValueId image, int64_t tap) {
  const int count = trailing_axes();
  const Ints strides = window_list("strides", count, 1);
  if (layer_.taps == 1 && strides == Ints(count, 1)) return image;
  const Ints dilations = window_list("dilations", count, 1);
  Ints starts(count);
  Ints ends(count);
  Ints axes(count);
  for (int place = count - 1; place >= 0; --place) {
    axes[place] = place + 2;
    const int64_t side = stored_shape_[axes[place]];
    const int64_t later_taps = side - 1 - tap % side;
    starts[place] = tap % side * dilations[place];
    ends[place] = later_taps > 0 ? -later_taps * dilations[place] : INT64_MAX;
    tap /= side;
  }
  const auto list = [&](const char* role, const Ints& numbers) {
    return writer_.constant(role, Tensor::from_values(numbers));
  };
  return writer_.add("Slice", {image, list("starts", starts), list("ends", ends),
                               list("axes", axes), list("steps", strides)});
}

// With their zero point.
std::pair<ValueId, Tensor> LayerWriter::stored_weights(const Tensor& arranged, bool is_signed) {
  const Tensor integers = arranged.contiguous();
  if (integers.dtype() != DType::Int8 || is_signed) {
    return {writer_.constant("weights", integers), Tensor::zeros(integers.dtype(), {})};
  }
  Tensor shifted(DType::UInt8, integers.shape());
  std::ranges::transform(integers.values<int8_t>(), shifted.data<uint8_t>(),
                         [](int8_t integer) { return integer + kUnsignedZero; });
  return {writer_.constant("weights", shifted), Tensor::from_scalar(uint8_t{kUnsignedZero})};
}

ValueId LayerWriter::dequantized_weights(const Tensor& arranged, int64_t axis, bool is_signed) {
  values_.need_opset(kPerAxisOpset);
  const auto [integers, zero] = stored_weights(arranged, is_signed);
  return writer_.add(
      "DequantizeLinear",
      {integers, writer_.constant("weight_scales", Tensor::from_values(weights_.scales)),
       writer_.constant("weight_zero_points", zero.broadcast_to({layer_.outputs()}))},
      {{{"axis", axis}}});
}

ValueId LayerWriter::transposed_weights(bool is_signed) {
  const int64_t groups = layer_.groups;
  const Shape parts{groups, layer_.outputs() / groups, layer_.inputs() / groups, layer_.taps};
  if (groups == 1) {
    return dequantized_weights(
        weights_.integers.reshape(parts).transpose({0, 2, 1, 3}).reshape(stored_shape_), 1,
        is_signed);
  }
  // With groups, no one axis of the stored form counts the output channels.
  return as_transposed_weights(dequantized_weights(weights_.integers, 0, is_signed));
}

ValueId LayerWriter::as_transposed_weights(ValueId filters) {
  const int64_t groups = layer_.groups;
  const Shape parts{groups, layer_.outputs() / groups, layer_.inputs() / groups, layer_.taps};
  const ValueId swapped = writer_.add("Transpose", {write_reshape(writer_, filters, parts)},
                                      {{{"perm", Ints{0, 2, 1, 3}}}});
  return write_reshape(writer_, swapped, stored_shape_);
}

// `filters` is a matrix, or for a Conv may have its shape already. The bias is of that `element`.
ValueId LayerWriter::float_operator(ValueId x, ValueId filters, int64_t element) {
  const ValueId bias =
      has_bias() ? writer_.constant("bias", Tensor::from_values(weights_.bias), element) : kNoValue;
  if (is_convolution()) {
    if (node_.op != "Conv") filters = as_transposed_weights(filters);
    return writer_.add_main(node_.op, {x, filters, bias}, node_.attributes);
  }
  // Before opset 11, a Gemm must have a bias.
  if (node_.op == "Gemm" && bias != kNoValue)
    return writer_.add_main("Gemm", {x, filters, bias}, {{{"transB", int64_t{1}}}});
  const ValueId product = writer_.add_main(
      "MatMul", {x, writer_.add("Transpose", {filters}, {{{"perm", Ints{1, 0}}}})});
  return bias == kNoValue ? product : writer_.add("Add", {product, bias});
}

ValueId LayerWriter::with_narrow_weights(const Dialect& dialect) {
  const ValueId x = values_.equalized(writer_, input(), plan().input_factors, trailing_axes());
  NarrowWriter narrow(writer_, values_, plan(), dialect.has_block_operators);
  if (narrow.has_blocked_product() && !is_convolution()) {
    const ValueId product = narrow.blocked_product(x);
    if (!has_bias()) return product;
    return writer_.add("Add",
                       {product, writer_.constant("bias", Tensor::from_values(weights_.bias))});
  }
  const Shape shape = node_.op == "Conv" ? stored_shape_ : layer_.filters.shape();
  if (has_groups(plan().scheme)) {
    const ValueId matrix = narrow.widened_groups();
    return float_operator(x, node_.op == "Conv" ? write_reshape(writer_, matrix, shape) : matrix,
                          0);
  }
  const ValueId halves = narrow.halves(layer_.filters.reshape(shape));
  if (!plan().narrows_activations) return float_operator(x, narrow.as_float32(halves), 0);
  const auto narrowed = [&](ValueId floats) {
    return writer_.add("Cast", {floats}, {{{"to", narrow.half_code()}}});
  };
  if (plan().scheme == Scheme::Bf16 && dialect.lacks_bfloat_products) {
    // The same roundings around a product in float32, so that the loss is the measured one.
    round_to_16_bits(Element::BFloat, weights_.bias.data(), std::ssize(weights_.bias),
                     weights_.bias.data());
    const ValueId rounded = narrow.as_float32(narrowed(x));
    return narrow.as_float32(narrowed(float_operator(rounded, narrow.as_float32(halves), 0)));
  }
  return narrow.as_float32(float_operator(narrowed(x), halves, narrow.half_code()));
}

ValueId LayerWriter::integer_bias() {
  Tensor integers(DType::Float64, {layer_.outputs()});
  std::vector<float> steps = weights_.scales;
  for (size_t channel = 0; channel < steps.size(); ++channel) {
    steps[channel] *= plan().input.scale;
    integers.values<double>()[channel] = std::rint(double{weights_.bias[channel]} / steps[channel]);
  }
  return writer_.add("DequantizeLinear",
                     {writer_.constant("bias", integers.cast(DType::Int32)),
                      writer_.constant("bias_scales", Tensor::from_values(steps))},
                     {{{"axis", int64_t{0}}}});
}

ValueId LayerWriter::between_dequantizers(const Dequantizers& style) {
  const ValueId x = values_.dequantized(writer_, quantized_input());
  ValueId bias = kNoValue;
  if (has_bias()) {
    bias = style.integer_bias ? integer_bias()
                              : writer_.constant("bias", Tensor::from_values(weights_.bias));
  }
  if (is_convolution()) {
    const ValueId filters =
        node_.op == "Conv"
            ? dequantized_weights(weights_.integers.reshape(stored_shape_), 0, style.signed_weights)
            : transposed_weights(style.signed_weights);
    return writer_.add_main(node_.op, {x, filters, bias}, node_.attributes);
  }
  // Only products of two matrices round their results.
  if (node_.op == "Gemm" || plan().output) {
    const ValueId rows = dequantized_weights(weights_.integers, 0, style.signed_weights);
    return writer_.add_main("Gemm", {x, rows, bias}, {{{"transB", int64_t{1}}}});
  }
  const ValueId columns =
      dequantized_weights(weights_.integers.transpose({1, 0}), 1, style.signed_weights);
  const ValueId product = writer_.add_main("MatMul", {x, columns});
  return bias == kNoValue ? product : writer_.add("Add", {product, bias});
}

ValueId LayerWriter::scaled_products(const QuantizedValue& x, const Tensor& arranged,
                                     bool signed_weights, const Attributes& window) {
  auto [scale, zero_point] = values_.parameters(writer_, x);
  if (is_calibrated(x.scheme)) {
    // A runtime fuses the scaling into the product only if it sees both scales, and would fold two
    // constants into one. It leaves a DequantizeLinear alone.
    scale = writer_.add("DequantizeLinear",
                        {writer_.constant("one", Tensor::from_scalar(uint8_t{1})), scale});
  }
  const auto [filters, zero] =
      stored_weights(is_convolution() ? arranged : arranged.transpose({1, 0}), signed_weights);
  ValueId y = writer_.add_main(
      is_convolution() ? "ConvInteger" : "MatMulInteger",
      {x.values, filters, zero_point, writer_.constant("weight_zero_point", zero)}, window);
  y = writer_.add("Cast", {y}, {{{"to", int64_t{onnx_code(DType::Float32)}}}});
  const bool are_equal =
      std::ranges::count(weights_.scales, weights_.scales[0]) == std::ssize(weights_.scales);
  const ValueId scales =
      are_equal ? writer_.constant("weight_scale", Tensor::from_scalar(weights_.scales[0]))
                : per_channel_constant(writer_, "weight_scales",
                                       Tensor::from_values(weights_.scales), trailing_axes());
  return writer_.add("Mul", {y, writer_.add("Mul", {scale, scales})});
}

// An integer sum cannot mix scales, so each tap of a Conv is a pointwise Conv of its own.
ValueId LayerWriter::products_with_row_scales(bool signed_weights) {
  const ValueId x =
      padded(values_.equalized(writer_, input(), plan().input_factors, trailing_axes()));
  const ValueId peaks = writer_.add("ReduceMax", {writer_.add("Abs", {x})},
                                    {{{"axes", Ints{is_convolution() ? 1 : -1}}}});
  const ValueId scales = writer_.add(
      "Max", {peaks, writer_.constant("least_scale", Tensor::from_scalar(kLeastRowScale))});
  const ValueId rows = writer_.add("Div", {x, scales});
  Shape pointwise{layer_.outputs(), layer_.inputs()};
  pointwise.resize(stored_shape_.size(), 1);
  ValueId sums = kNoValue;
  for (int64_t tap = 0; tap < layer_.taps; ++tap) {
    const QuantizedValue quantized =
        values_.quantized_results(writer_, under_tap(rows, tap), {kNoValue, plan().scheme});
    const Tensor filters = weights_.integers.slice(1, tap, layer_.inputs(), layer_.taps);
    ValueId y = scaled_products(quantized, filters.reshape(pointwise), signed_weights, {});
    y = writer_.add("Mul", {y, under_tap(scales, tap)});
    sums = tap == 0 ? y : writer_.add("Add", {sums, y});
  }
  return sums;
}

ValueId LayerWriter::integer_operator(bool signed_weights) {
  ValueId y = kNoValue;
  if (plan().has_row_scales) {
    y = products_with_row_scales(signed_weights);
  } else if (is_convolution()) {
    y = scaled_products(quantized_input(), weights_.integers.reshape(stored_shape_), signed_weights,
                        node_.attributes);
  } else {
    y = scaled_products(quantized_input(), weights_.integers, signed_weights, {});
  }
  if (!has_bias()) return y;
  return writer_.add("Add",
                     {y, per_channel_constant(writer_, "bias", Tensor::from_values(weights_.bias),
                                              trailing_axes())});
}

ValueId LayerWriter::with_addend(ValueId sums, const std::function<int()>& product_rank) {
  if (node_.op == "MatMul" && addend_ != nullptr && addend_->rank() > 1 && !plan().output &&
      addend_->rank() > product_rank()) {
    // The bias was written as a vector, but its further axes are the result's too.
    const Tensor ones = Tensor::from_scalar(int64_t{1}, {addend_->rank()});
    return writer_.add("Expand", {sums, writer_.constant("shape", ones)});
  }
  if (!layer_.has_addend) return sums;
  const ValueId beta =
      writer_.constant("beta", Tensor::from_scalar(node_.attributes.real("beta", 1)));
  return writer_.add("Add",
                     {sums, writer_.add("Mul", {writer_.constant("addend", *addend_), beta})});
}

}  // namespace assay
