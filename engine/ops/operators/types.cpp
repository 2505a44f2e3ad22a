#include <algorithm>
#include <bit>
#include <cstring>

#include "engine/formats/half.h"
#include "engine/ops/axes.h"
#include "engine/ops/element_code.h"
#include "engine/ops/gather_along.h"
#include "engine/ops/operator.h"
#include "engine/ops/registry.h"
#include "engine/ops/rounding.h"
#include "engine/ops/term.h"
#include "engine/ops/weighted_layer.h"

namespace assay {
namespace {

Term map_floats(const Term& x, std::function<float(float)> function) {
  const Operand source = x.lowering().packed(x, DType::Float32);
  const auto run = [size = source.size(), function = std::move(function)](const KernelArguments& at,
                                                                          const Target&) {
    std::transform(at.input(), at.input() + size, at.output(), function);
  };
  return {x.lowering(), x.lowering().compute({source}, source.layout, run)};
}

Term rounded_to_power_of_two(const Term& x, const NarrowType& type, bool saturates) {
  // From which fraction of the next power a value goes up to that.
  const std::string mode = x.lowering().attributes().text("round_mode", "up");
  if (mode != "up" && mode != "down" && mode != "nearest")
    refuse("the round_mode \"{}\" is not supported", mode);
  const float threshold = mode == "up" ? std::nextafter(0.5F, 1.0F) : mode == "down" ? 1 : 0.75F;
  return map_floats(x, [=](float value) {
    int exponent = 0;
    const float fraction = std::frexp(std::abs(value), &exponent);
    float power = std::ldexp(1.0F, fraction < threshold ? exponent - 1 : exponent);
    if (value == 0 || !std::isfinite(value)) power = std::abs(value);
    const float inside = std::clamp(power, type.lowest(), type.highest());
    return saturates || inside == power ? inside : std::numeric_limits<float>::quiet_NaN();
  });
}

// A narrow float is held as float32, so converting to it only rounds.
Term rounded_to(const Term& x, const NarrowType& type) {
  if (type.code == kOnnxFloat16) return map_floats(x, round_to_half);
  const bool saturates = type.bits <= 8 && x.lowering().attributes().flag("saturate", true);
  if (type.patterns == NarrowType::Patterns::PowersOfTwo)
    return rounded_to_power_of_two(x, type, saturates);
  return map_floats(x, [=](float value) { return type.round(value, saturates); });
}

Operands lower_cast(Lowering& lowering) {
  const Term x = Term::input(lowering, 0);
  const auto code = lowering.attributes().require<int64_t>("to");
  const NarrowType* narrow = find_narrow_type(code);
  if (narrow == nullptr) return {x.cast(dtype_from_onnx(code))};
  if (is_floating(narrow->held)) return {rounded_to(x, *narrow)};
  const Term low_bits = x.cast(DType::Int64).cast(DType::UInt8);
  return {map_floats(low_bits, [narrow](float byte) {
            return narrow->decode(static_cast<uint32_t>(byte));
          }).cast(narrow->held)};
}

// Importing sets "to" where the second input is of a narrow type.
Operands lower_cast_like(Lowering& lowering) {
  if (lowering.attributes().find<int64_t>("to")) return lower_cast(lowering);
  return {Term::input(lowering, 0).cast(lowering.input(1).dtype())};
}

Operands lower_bit_cast(Lowering& lowering) {
  const auto code = lowering.attributes().require<int64_t>("to");
  const Operand data = lowering.contiguous(lowering.input(0));
  const Layout layout(dtype_from_onnx(code), data.shape());
  if (find_narrow_type(code) != nullptr ||
      element_bytes(layout.dtype()) != element_bytes(data.dtype()))
    refuse("reading these bits as element type {} is not supported", code);
  // Not every byte is a bool.
  const Layout bits(layout.dtype() == DType::Bool ? DType::UInt8 : layout.dtype(), data.shape());
  const auto copy = [bytes = layout.bytes()](const KernelArguments& at, const Target&) {
    std::memcpy(at.write, at.reads[0], bytes);
  };
  return {Term(lowering, lowering.compute({data}, bits, copy)).cast(layout.dtype())};
}

constexpr int64_t kLargestByte = 255;

Term as_float(Lowering& lowering, size_t index) {
  return Term::input(lowering, index).cast(DType::Float32);
}

// A scale or a zero point, as floats that broadcast against input 0.
Term spread_parameter(Lowering& lowering, size_t index) {
  const Operand& data = lowering.input(0);
  Term values = as_float(lowering, index);
  const int64_t block =
      checked_size(lowering.attributes().integer("block_size", 0), 0, "block_size");
  if (values.operand().size() == 1) return values.reshaped({});
  const int axis = lowering.axis_attribute(1);
  if (block == 0) {
    values = values.along(axis, data.rank());
  } else if (values.operand().rank() == data.rank()) {
    const Term places = Term::counting(lowering, data.extent(axis));
    const Term blocks = places / places.literal(static_cast<double>(block));
    values = {lowering, gather_along(lowering, values, axis, blocks.operand())};
  }
  return {lowering, values.operand().broadcast_to(data.shape())};
}

void require_float32_code(const Lowering& lowering, const char* attribute) {
  const int64_t code = lowering.attributes().integer(attribute, 0);
  if (code != 0 && dtype_from_onnx(code) != DType::Float32) {
    refuse("{} is supported only as float32", attribute);
  }
}

Operands lower_quantize(Lowering& lowering) {
  require_float32_code(lowering, "precision");
  std::ignore = lowering.float_input(1);
  const int64_t code = lowering.attributes().integer("output_dtype", 0);
  DType dtype = code == 0 ? DType::UInt8 : dtype_from_onnx(code);
  const NarrowType* narrow = find_narrow_type(code);
  Term integers = as_float(lowering, 0) / spread_parameter(lowering, 1);
  if (!is_floating(dtype)) integers = integers.map(PointwiseOp::Round);
  if (lowering.has_input(2)) {
    if (code != 0 && lowering.input(2).dtype() != dtype)
      refuse("output_dtype is not its zero point's");
    dtype = lowering.input(2).dtype();
    integers = integers + spread_parameter(lowering, 2);
  }
  if (narrow != nullptr && is_floating(dtype)) return {rounded_to(integers, *narrow)};
  if (narrow != nullptr) {
    integers = minimum(maximum(integers, integers.literal(narrow->lowest())),
                       integers.literal(narrow->highest()));
  }
  if (element_bytes(dtype) > 2 || dtype == DType::Bool) {
    refuse("quantising to {} is not supported", kDTypeNames.name(dtype));
  }
  return {integers.cast(dtype)};
}

Operands lower_dequantize(Lowering& lowering) {
  if (const std::optional<Rounding> rounding = rounding_of(lowering.node())) {
    const Term x = as_float(lowering, 0);
    const Term scale = x.literal(rounding->scale);
    const Activation clip{Activation::Kind::Clip, static_cast<float>(rounding->least),
                          static_cast<float>(rounding->most)};
    // No integer is −0.
    return {((x / scale).activated(clip).map(PointwiseOp::Round) + 0) * scale};
  }
  require_float32_code(lowering, "output_dtype");
  std::ignore = lowering.float_input(1);
  Term integers = as_float(lowering, 0);
  if (lowering.has_input(2)) integers = integers - spread_parameter(lowering, 2);
  return {integers * spread_parameter(lowering, 1)};
}

Operands lower_dynamic_quantize(Lowering& lowering) {
  const Term x(lowering, lowering.float_input(0));
  const std::vector<int> axes = all_axes(x.operand().rank());
  const Term zero = x.literal(0);
  const Term low = minimum(x.reduced(Reducer::Min, axes).reshaped({}), zero);
  const Term range = maximum(x.reduced(Reducer::Max, axes).reshaped({}), zero) - low;
  const Term scale = where(equal(range, zero), x.literal(1), range / x.literal(kLargestByte));
  const Term zero_point = (zero - low / scale).map(PointwiseOp::Round);
  return {((x / scale).map(PointwiseOp::Round) + zero_point).cast(DType::UInt8), scale,
          zero_point.cast(DType::UInt8)};
}

// Input `index` less its zero point, as floats. A vector of zero points lies along `axis`.
Term less_zero_point(Lowering& lowering, size_t index, int axis) {
  const Operand& data = lowering.input(index);
  if (data.dtype() != DType::Int8 && data.dtype() != DType::UInt8) {
    refuse("input {} is {}, not int8 or uint8", index, kDTypeNames.name(data.dtype()));
  }
  Term integers = as_float(lowering, index);
  if (!lowering.has_input(index + 2)) return integers;
  require_same_type(data, lowering.input(index + 2));
  Term zero_point = as_float(lowering, index + 2);
  if (zero_point.operand().size() == 1) {
    zero_point = zero_point.reshaped({});
  } else if (zero_point.operand().rank() == 1) {
    zero_point = zero_point.along(resolve_axis(axis, data.rank()), data.rank());
  }
  return integers - Term(lowering, zero_point.operand().broadcast_to(data.shape()));
}

// The float32 kernels are exact while sums stay within 2^24. Weights that could carry a sum over
// `summed_axes` past that are taken a digit at a time, and the digits' products added as integers.
Operands multiply_exactly(const char* op, const Term& integers, Term weights,
                          const std::vector<int>& summed_axes) {
  constexpr int64_t kMostWeight = (int64_t{1} << 24) / kLargestByte;
  Lowering& lowering = integers.lowering();
  int64_t terms = 1;
  for (const int axis : summed_axes) terms *= weights.shape()[axis];
  int64_t largest = kLargestByte;
  if (lowering.is_foldable(weights)) {
    const Operand heaviest = weights.map(PointwiseOp::Abs)
                                 .reduced(Reducer::Sum, summed_axes)
                                 .reduced(Reducer::Max, all_axes(weights.operand().rank()));
    if (heaviest.constant().to_vector<int64_t>()[0] <= kMostWeight) largest = 0;
  }
  const auto base =
      static_cast<int64_t>(std::bit_floor<uint64_t>(kMostWeight / std::max<int64_t>(terms, 1)));
  if (largest > 0 && base < 2) refuse("sums of {} terms are not supported", terms);

  const auto product = [&](const Term& digits, double place) {
    // Algorithms that transform their input would not be exact for whole numbers.
    const Operand sums = lower_as(lowering, op, {integers, digits}, lowering.attributes(),
                                  ConvolutionAlgorithm::Direct);
    return Term(lowering, sums).cast(DType::Int32) * place;
  };
  std::vector<Term> parts;
  double place = 1;
  for (; largest > base;
       largest = (largest + base - 1) / base, place *= static_cast<double>(base)) {
    const Term high = (weights * (1 / static_cast<double>(base))).map(PointwiseOp::Floor);
    parts.push_back(product(weights - high * static_cast<double>(base), place));
    weights = high;
  }
  Term total = product(weights, place);
  for (const Term& part : parts) total = total + part;
  record_fp32_work(lowering, {.macs = total.operand().size() * terms,
                              .int8_obstacle = "it works on integers already"});
  return {total};
}

Operands lower_matmul_integer(Lowering& lowering) {
  const Term b = less_zero_point(lowering, 1, -1);
  const int rank = b.operand().rank();
  return multiply_exactly("MatMul", less_zero_point(lowering, 0, -2), b,
                          {resolve_axis(std::max(rank - 2, 0), rank)});
}

Operands lower_conv_integer(Lowering& lowering) {
  const Term weights = less_zero_point(lowering, 1, 0);
  return multiply_exactly("Conv", less_zero_point(lowering, 0, 1), weights,
                          all_axes(weights.operand().rank(), 1));
}

}  // namespace

std::vector<Operator> type_operators() {
  return {{"Cast", 1, {"to", "saturate", "round_mode"}, lower_cast},
          {"CastLike", 2, {"to", "saturate", "round_mode"}, lower_cast_like},
          {"BitCast", 1, {"to"}, lower_bit_cast},
          {"QuantizeLinear",
           3,
           {"axis", "block_size", "output_dtype", "precision", "saturate"},
           lower_quantize},
          {"DequantizeLinear", 3, {"axis", "block_size", "output_dtype"}, lower_dequantize},
          {"DynamicQuantizeLinear", 1, {}, lower_dynamic_quantize},
          {"MatMulInteger", 4, {}, lower_matmul_integer},
          {"ConvInteger",
           4,
           {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"},
           lower_conv_integer}};
}

}  // namespace assay
