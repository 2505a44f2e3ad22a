#include "engine/onnx/narrow_writer.h"

#include <climits>

#include "engine/formats/half.h"
#include "engine/ops/element_code.h"

namespace assay {
namespace {

// The first opsets with BitShift and a Slice of negative axes, in which Cast and products take
// bfloat16, and in which DequantizeLinear takes blocks.
constexpr int kSliceOpset = 11;
constexpr int kBFloatOpset = 13;
constexpr int kBlockOpset = 21;
// MatMulNBits's: the least precision that it may give its input.
constexpr int64_t kFloatAccuracy = 1;
constexpr int64_t kByteAccuracy = 4;

}  // namespace

ValueId write_reshape(NodeWriter& writer, ValueId x, const Shape& shape) {
  return writer.add("Reshape", {x, writer.constant("shape", Tensor::from_values(shape))});
}

int64_t NarrowWriter::half_code() const {
  const bool is_bfloat = definition_of(plan_.scheme).weights.element == Element::BFloat;
  return is_bfloat ? kOnnxBFloat16 : kOnnxFloat16;
}

ValueId NarrowWriter::halves(const Tensor& floats) {
  if (half_code() == kOnnxBFloat16) values_.need_opset(kBFloatOpset);
  return writer_.constant("weights", floats, half_code());
}

ValueId NarrowWriter::as_float32(ValueId x) {
  return writer_.add("Cast", {x}, {{{"to", int64_t{onnx_code(DType::Float32)}}}});
}

ValueId NarrowWriter::scales() {
  const Tensor& scales = plan_.grouped->scales;
  const bool are_halves =
      std::ranges::all_of(scales.values<float>(), [](float x) { return round_to_half(x) == x; });
  return are_halves ? as_float32(writer_.constant("weight_scales", scales, kOnnxFloat16))
                    : writer_.constant("weight_scales", scales);
}

ValueId NarrowWriter::packed_zero_points() {
  const GroupedWeights& grouped = *plan_.grouped;
  if (!grouped.zero_points) return kNoValue;
  return writer_.constant("weight_zero_points", grouped.bits == CHAR_BIT
                                                    ? *grouped.zero_points
                                                    : paired_nibbles(*grouped.zero_points));
}

// Without leave to round its input, MatMulNBits widens 8-bit weights anew in every run.
bool NarrowWriter::has_blocked_product() const {
  return has_block_operators_ && plan_.grouped &&
         (plan_.narrows_activations || plan_.grouped->bits < CHAR_BIT);
}

ValueId NarrowWriter::blocked_product(ValueId x) {
  const GroupedWeights& grouped = *plan_.grouped;
  const ValueId packed = writer_.constant("weights", grouped.packed);
  const ValueId steps = scales();
  return writer_.add_main(
      "com.microsoft.MatMulNBits", {x, packed, steps, packed_zero_points()},
      {{{"K", grouped.depth},
        {"N", grouped.rows()},
        {"bits", int64_t{grouped.bits}},
        {"block_size", grouped.group_size()},
        {"accuracy_level", plan_.narrows_activations ? kByteAccuracy : kFloatAccuracy}}});
}

ValueId NarrowWriter::without_padding(ValueId rows) {
  const GroupedWeights& grouped = *plan_.grouped;
  if (grouped.depth == grouped.groups() * grouped.group_size()) return rows;
  values_.need_opset(kSliceOpset);
  const auto one = [&](const char* role, int64_t number) {
    return writer_.constant(role, Tensor::from_scalar(number, {1}));
  };
  return writer_.add("Slice",
                     {rows, one("starts", 0), one("ends", grouped.depth), one("axes", -1)});
}

ValueId NarrowWriter::blocked_rows(ValueId indices) {
  const GroupedWeights& grouped = *plan_.grouped;
  const ValueId packed =
      write_reshape(writer_, writer_.constant("weights", grouped.packed), {grouped.rows(), -1});
  const ValueId steps = scales();
  return without_padding(writer_.add(
      "com.microsoft.GatherBlockQuantized", {packed, indices, steps, packed_zero_points()},
      {{{"bits", int64_t{grouped.bits}}, {"block_size", grouped.group_size()}}}));
}

// Without zero points the integers are signed, as TensorRT wants them.
ValueId NarrowWriter::dequantized_groups() {
  const GroupedWeights& grouped = *plan_.grouped;
  values_.need_opset(kBlockOpset);
  const Shape padded{grouped.rows(), grouped.groups() * grouped.group_size()};
  const bool has_nibbles = grouped.bits < CHAR_BIT;
  Tensor integers = has_nibbles
                        ? find_narrow_type(kOnnxUInt4)->unpack(grouped.packed.bytes(), padded)
                        : grouped.packed.reshape(padded);
  if (!grouped.zero_points) {
    Tensor centred(DType::Int8, padded);
    std::ranges::transform(integers.values<uint8_t>(), centred.data<int8_t>(),
                           [middle = grouped.zero_point(0, 0)](uint8_t q) { return q - middle; });
    integers = std::move(centred);
  }
  const int64_t element = !has_nibbles ? 0 : grouped.zero_points ? kOnnxUInt4 : kOnnxInt4;
  const ValueId stored = writer_.constant("weights", integers, element);
  const ValueId steps = scales();
  const ValueId zeros = grouped.zero_points
                            ? writer_.constant("weight_zero_points", *grouped.zero_points, element)
                            : kNoValue;
  return without_padding(
      writer_.add("DequantizeLinear", {stored, steps, zeros},
                  {{{"axis", int64_t{1}}, {"block_size", grouped.group_size()}}}));
}

// ONNX Runtime runs DequantizeLinear and its own operators every time, but plain arithmetic on
// constants only as it loads them.
ValueId NarrowWriter::widened_groups() {
  if (!has_block_operators_) return dequantized_groups();
  const GroupedWeights& grouped = *plan_.grouped;
  const auto number = [&](auto value) {
    return writer_.constant("number", Tensor::from_scalar(value));
  };
  ValueId integers = writer_.constant("weights", grouped.packed);
  if (grouped.bits < CHAR_BIT) {
    values_.need_opset(kSliceOpset);
    const ValueId bytes = write_reshape(writer_, integers, {-1, 1});
    const ValueId low =
        writer_.add("Mod", {bytes, number(static_cast<uint8_t>(1 << grouped.bits))});
    const ValueId high =
        writer_.add("BitShift", {bytes, number(static_cast<uint8_t>(grouped.bits))},
                    {{{"direction", std::string("RIGHT")}}});
    integers = writer_.add("Concat", {low, high}, {{{"axis", int64_t{1}}}});
  }
  integers = as_float32(write_reshape(writer_, integers, {-1, grouped.group_size()}));
  const ValueId zeros =
      grouped.zero_points
          ? write_reshape(writer_,
                          as_float32(writer_.constant("weight_zero_points", *grouped.zero_points)),
                          {-1, 1})
          : number(static_cast<float>(grouped.zero_point(0, 0)));
  const ValueId centred = writer_.add("Sub", {integers, zeros});
  const ValueId floats = writer_.add("Mul", {centred, write_reshape(writer_, scales(), {-1, 1})});
  return without_padding(write_reshape(writer_, floats, {grouped.rows(), -1}));
}

ValueId NarrowWriter::rows_of(const Tensor& table, ValueId indices) {
  if (is_half(plan_.scheme))
    return as_float32(writer_.add_main("Gather", {halves(table), indices}));
  if (!plan_.grouped || Shape{plan_.grouped->rows(), plan_.grouped->depth} != table.shape())
    refuse("the plan holds no weights that fit it: run the analysis again to export it");
  const ValueId rows = has_block_operators_
                           ? blocked_rows(indices)
                           : writer_.add_main("Gather", {dequantized_groups(), indices});
  return values_.equalized(writer_, rows, plan_.input_factors, 0);
}

}  // namespace assay
