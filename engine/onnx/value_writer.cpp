#include "engine/onnx/value_writer.h"

#include "engine/ops/element_code.h"
#include "engine/ops/linear_layer.h"

namespace assay {
namespace {

// The first opsets with QuantizeLinear, with DynamicQuantizeLinear, and with 16-bit values.
constexpr int kQuantizeOpset = 10;
constexpr int kDynamicQuantizeOpset = 11;
constexpr int kWideQuantizeOpset = 21;

}  // namespace

ValueId per_channel_constant(NodeWriter& writer, const char* role, const Tensor& values,
                             int trailing_axes) {
  Shape shape(trailing_axes + 1, 1);
  shape[0] = values.size();
  return writer.constant(role, values.reshape(shape));
}

bool ValueWriter::is_half(ValueId value) const {
  return value != kNoValue && value < std::ssize(types_) && types_[value] == kOnnxFloat16;
}

ValueId ValueWriter::widened(NodeWriter& writer, ValueId value) {
  if (!is_half(value)) return value;
  return writer.add("Cast", {value}, {{{"to", int64_t{onnx_code(DType::Float32)}}}});
}

void ValueWriter::finish(NodeWriter& writer, ValueId value) {
  if (is_half(value)) writer.add("Cast", {writer.last()}, {{{"to", kOnnxFloat16}}});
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
  const ValueId x = widened(writer, value);
  if (factors.empty()) return x;
  return writer.add("Mul", {x, per_channel_constant(writer, "inverse_factors",
                                                    inverse_factors(factors), trailing_axes)});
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

}  // namespace assay
