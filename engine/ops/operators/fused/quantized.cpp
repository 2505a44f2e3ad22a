// Operators that take quantised values along with their scales. Sums of products are exact, as in
// an integer kernel. The rest is worked out in floats, and rounded.

#include "engine/ops/axes.h"
#include "engine/ops/composition.h"
#include "engine/ops/element_code.h"
#include "engine/ops/gather_along.h"
#include "engine/ops/operator.h"
#include "engine/ops/registry.h"

namespace assay {
namespace {

// A quantised input, and the places of its scale and its zero point among the inputs.
struct QuantizedInput {
  size_t values;
  size_t scale;
  size_t zero_point;

  static QuantizedInput from(size_t first) { return {first, first + 1, first + 2}; }

  Term zero_point_in(Lowering& lowering) const {
    return lowering.has_input(zero_point) ? Term::input(lowering, zero_point)
                                          : Term::input(lowering, values).literal(0);
  }

  Term dequantized(Lowering& lowering) const {
    return applied("DequantizeLinear", {Term::input(lowering, values), Term::input(lowering, scale),
                                        zero_point_in(lowering)});
  }
};

// By the scale at `index` and the zero point after it. With no zero point it has the type `like`.
Term quantized_by(const Term& x, size_t index, size_t like) {
  Lowering& lowering = x.lowering();
  const QuantizedInput result{like, index, index + 1};
  return applied("QuantizeLinear",
                 {x, Term::input(lowering, index), result.zero_point_in(lowering)});
}

// A scale of the left matrix is one number or one for each row.
Term row_scales(Lowering& lowering, size_t index) {
  const Term scale(lowering, lowering.float_input(index));
  return scale.rank() == 1 ? scale.along(0, 2) : scale;
}

Term scaled_sums(const Term& sums, const Term& a_scale, const Term& b_scale) {
  const Term scale = a_scale * b_scale;
  return sums.cast(DType::Float32) * (scale.operand().size() == 1 ? scale.reshaped({}) : scale);
}

Term quantized_product(Lowering& lowering, const QuantizedInput& a, const QuantizedInput& b) {
  const Term sums =
      applied("MatMulInteger", {Term::input(lowering, a.values), Term::input(lowering, b.values),
                                a.zero_point_in(lowering), b.zero_point_in(lowering)});
  return scaled_sums(sums, row_scales(lowering, a.scale), Term::input(lowering, b.scale));
}

Operands lower_quantized_matmul(Lowering& lowering) {
  return {quantized_by(
      quantized_product(lowering, QuantizedInput::from(0), QuantizedInput::from(3)), 6, 0)};
}

Operands lower_integer_matmul_to_float(Lowering& lowering) {
  return {plus_input(quantized_product(lowering, {0, 2, 4}, {1, 3, 5}), 6)};
}

Operands lower_dynamic_matmul(Lowering& lowering) {
  const Node part{lowering.node().id, lowering.node().name, "DynamicQuantizeLinear"};
  Lowering nested = lowering.nested(part, {lowering.input(0)});
  const Operands a = operators().at(part.op).lower(nested);
  const QuantizedInput b = QuantizedInput::from(1);
  const Term sums = applied("MatMulInteger", {{lowering, a[0]},
                                              Term::input(lowering, b.values),
                                              {lowering, a[2]},
                                              b.zero_point_in(lowering)});
  return {plus_input(scaled_sums(sums, {lowering, a[1]}, Term::input(lowering, b.scale)), 4)};
}

Operands lower_quantized_gemm(Lowering& lowering) {
  const Attributes& given = lowering.attributes();
  const auto matrix = [&](size_t index, const char* transpose) {
    const Term stored = input_of_rank(lowering, index, 2);
    return given.flag(transpose) ? stored.transposed({1, 0}) : stored;
  };
  const Term sums = applied("MatMulInteger", {matrix(0, "transA"), matrix(3, "transB"),
                                              QuantizedInput::from(0).zero_point_in(lowering),
                                              QuantizedInput::from(3).zero_point_in(lowering)});
  const Term result =
      scaled_sums(plus_input(sums, 6), Term::input(lowering, 1) * given.real("alpha", 1),
                  Term::input(lowering, 4));
  return {lowering.has_input(7) ? quantized_by(result, 7, 0) : result};
}

Operands lower_quantized_conv(Lowering& lowering) {
  Term sums = applied("ConvInteger",
                      {Term::input(lowering, 0), Term::input(lowering, 3), Term::input(lowering, 2),
                       Term::input(lowering, 5)},
                      lowering.attributes());
  if (lowering.has_input(8)) sums = sums + Term::input(lowering, 8).along(1, sums.rank());
  return {quantized_by(
      scaled_sums(sums, Term::input(lowering, 1), Term::input(lowering, 4).along(1, sums.rank())),
      6, 0)};
}

// `op` between a dequantiser for each of `inputs` and a quantiser.
Operator between_conversions(std::string_view name, std::string_view op, size_t inputs,
                             std::vector<std::string_view> attributes = {}) {
  const auto lower = [=](Lowering& lowering) {
    std::vector<Term> floats;
    floats.reserve(inputs);
    for (size_t i = 0; i < inputs; ++i)
      floats.push_back(QuantizedInput::from(3 * i).dequantized(lowering));
    return Operands{quantized_by(applied(op, floats, lowering.attributes()), 3 * inputs, 0)};
  };
  const auto lift = [](Node& node, Graph& /*graph*/, int /*opset*/) {
    constexpr int kOneAxisSoftmaxOpset = 13;
    if (!node.attributes.flag("channels_last")) node.attributes.entries.erase("channels_last");
    if (node.attributes.integer("opset", kOneAxisSoftmaxOpset) < kOneAxisSoftmaxOpset)
      node.attributes.entries[kThroughLastAxis] = int64_t{1};
  };
  return {name, 3 * inputs + 2, std::move(attributes), lower, lift};
}

Operands lower_quantized_concat(Lowering& lowering) {
  std::vector<Term> parts{QuantizedInput::from(2).dequantized(lowering)};
  for (size_t first = 5; first < lowering.input_count(); first += 3)
    parts.push_back(QuantizedInput::from(first).dequantized(lowering));
  return {quantized_by(applied("Concat", parts, lowering.attributes()), 0, 2)};
}

Operands lower_quantized_where(Lowering& lowering) {
  const Term chosen = where(Term::input(lowering, 0), QuantizedInput::from(1).dequantized(lowering),
                            QuantizedInput::from(4).dequantized(lowering));
  return {quantized_by(chosen, 7, 1)};
}

// Where importing puts a MatMulNBits's weights, as floats. No file can give it.
constexpr size_t kUnpackedWeightsInput = 6;

// Each row of `packed` holds numbers of `bits`, from the lowest bit on.
int unpacked_at(const Tensor& packed, int64_t row_bytes, int64_t row, int64_t index, int64_t bits) {
  return (packed.data<uint8_t>()[row * row_bytes + index * bits / 8] >> (index * bits % 8)) &
         ((1 << bits) - 1);
}

// Those from `first` to `end` of one row.
void widen_block(const uint8_t* row, int64_t bits, int64_t first, int64_t end, float zero,
                 float scale, float* floats) {
  const int mask = (1 << bits) - 1;
  for (int64_t k = first; k < end; ++k)
    floats[k] = (static_cast<float>(row[k * bits >> 3] >> (k * bits & 7) & mask) - zero) * scale;
}

// They are unpacked once here, so that the skeletons for all shapes share them.
void lift_blocked_matmul(Node& node, Graph& graph, int /*opset*/) {
  const Attributes& given = node.attributes;
  const int64_t depth = checked_size(given.require<int64_t>("K"), 1, "K");
  const int64_t columns = checked_size(given.require<int64_t>("N"), 1, "N");
  const int64_t block = checked_size(given.require<int64_t>("block_size"), 16, "block_size");
  const int64_t bits = given.integer("bits", 4);
  if ((bits != 2 && bits != 4 && bits != 8) || block % 8 != 0 || node.input(4) != kNoValue ||
      node.inputs.size() > kUnpackedWeightsInput || given.flag("weight_prepacked"))
    refuse("only plain blocks of 2, 4 or 8 bits are supported");
  const int64_t blocks = (depth + block - 1) / block;
  const auto stored = [&](size_t index, int64_t row_size, DType dtype) {
    const Tensor* tensor =
        node.input(index) < std::ssize(graph.values) ? graph.constant(node.input(index)) : nullptr;
    if (tensor == nullptr) refuse("input {} is supported only as an initializer", index);
    if (tensor->dtype() != dtype || tensor->size() % columns != 0 ||
        tensor->size() / columns != row_size)
      refuse("input {} is {}, which does not fit its blocks", index,
             format_layout(tensor->layout()));
    return tensor->contiguous();
  };
  const int64_t row_bytes = blocks * block * bits / 8;
  const Tensor packed = stored(1, row_bytes, DType::UInt8);
  const Tensor scales = stored(2, blocks, DType::Float32);
  const Tensor* zeros = graph.constant(node.input(3));
  const bool has_real_zeros = zeros != nullptr && is_floating(zeros->dtype());
  const int64_t zero_bytes = (blocks * bits + 7) / 8;
  std::optional<Tensor> zero_points;
  if (node.input(3) != kNoValue)
    zero_points =
        has_real_zeros ? stored(3, blocks, DType::Float32) : stored(3, zero_bytes, DType::UInt8);

  const Layout layout(DType::Float32, {columns, depth});
  Tensor weights = packed.is_unread() ? Tensor::unread(layout) : Tensor(layout);
  for (int64_t column = 0; column < columns && !weights.is_unread(); ++column) {
    for (int64_t part = 0; part < blocks; ++part) {
      const float zero =
          has_real_zeros
              ? zero_points->data<float>()[column * blocks + part]
              : static_cast<float>(zero_points
                                       ? unpacked_at(*zero_points, zero_bytes, column, part, bits)
                                       : 1 << (bits - 1));
      widen_block(packed.data<uint8_t>() + column * row_bytes, bits, part * block,
                  std::min(depth, (part + 1) * block), zero,
                  scales.data<float>()[column * blocks + part],
                  weights.data<float>() + column * depth);
    }
  }
  node.inputs.resize(kUnpackedWeightsInput, kNoValue);
  node.inputs.push_back(graph.add_value(node.name + ":weights", weights.transpose({1, 0})));
}

Operands lower_blocked_matmul(Lowering& lowering) {
  return {plus_input(matmul(Term::input(lowering, 0), Term::input(lowering, kUnpackedWeightsInput)),
                     5)};
}

// Rows of a table that is packed as MatMulNBits's weights are.
Operands lower_blocked_gather(Lowering& lowering) {
  const Attributes& given = lowering.attributes();
  const Operand data = lowering.contiguous(lowering.input(0));
  const int64_t bits = given.integer("bits", 4);
  const int64_t block = checked_size(given.integer("block_size", 128), 16, "block_size");
  const int64_t axis = given.integer("quantize_axis", 1);
  if (data.dtype() != DType::UInt8 || data.rank() != 2 || (bits != 2 && bits != 4 && bits != 8) ||
      given.integer("gather_axis", 0) != 0 || (axis != 1 && axis != -1) || !data.is_constant() ||
      !lowering.input(2).is_constant() ||
      (lowering.has_input(3) && !lowering.input(3).is_constant()))
    refuse("only the rows of a constant uint8 matrix are supported, in blocks of 2, 4 or 8 bits");
  const int64_t rows = data.extent(0);
  const int64_t depth = data.extent(1) * 8 / bits;
  const int64_t blocks = (depth + block - 1) / block;
  const int64_t zero_bytes = (blocks * bits + 7) / 8;
  const auto stored = [&](size_t index, int64_t row_size, DType dtype) {
    const Operand& operand = lowering.input(index);
    if (operand.dtype() != dtype || operand.shape() != Shape{rows, row_size})
      refuse("input {} is {}, which does not fit its blocks", index, format_layout(operand.layout));
    return lowering.weights_input(index).contiguous();
  };
  const Operand indices = as_indices(lowering, lowering.input(1));
  const auto widen = [=, packed = lowering.weights_input(0).contiguous(),
                      scales = stored(2, blocks, DType::Float32),
                      zeros = lowering.has_input(3)
                                  ? std::optional(stored(3, zero_bytes, DType::UInt8))
                                  : std::nullopt,
                      count = indices.size()](const KernelArguments& at, const Target& /*target*/) {
    for (int64_t place = 0; place < count; ++place) {
      const int64_t row = resolve_index(at.input<int64_t>()[place], rows);
      for (int64_t part = 0; part < blocks; ++part) {
        const int zero = zeros ? unpacked_at(*zeros, zero_bytes, row, part, bits) : 1 << (bits - 1);
        widen_block(packed.data<uint8_t>() + row * packed.shape()[1], bits, part * block,
                    std::min(depth, (part + 1) * block), static_cast<float>(zero),
                    scales.data<float>()[row * blocks + part], at.output() + place * depth);
      }
    }
  };
  Shape shape = indices.shape();
  shape.push_back(depth);
  return {lowering.compute({indices, data}, Layout(DType::Float32, shape), widen)};
}

// ONNX Runtime's own spelling, for types that the model's opset lacks.
Operator conversion_alias(std::string_view name, std::string_view op) {
  return {name, 3, {"axis", "output_dtype"}, [op](Lowering& lowering) {
            return operators().at(op).lower(lowering);
          }};
}

}  // namespace

std::vector<Operator> quantized_operators() {
  // An accuracy_level lets a runtime round the activations too, and does not make it.
  return {{"QLinearMatMul", 8, {}, lower_quantized_matmul},
          {"QLinearConv",
           9,
           {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"},
           lower_quantized_conv},
          conversion_alias("com.microsoft.QuantizeLinear", "QuantizeLinear"),
          conversion_alias("com.microsoft.DequantizeLinear", "DequantizeLinear"),
          {"com.microsoft.QGemm", 9, {"alpha", "transA", "transB"}, lower_quantized_gemm},
          {"com.microsoft.MatMulIntegerToFloat", 7, {}, lower_integer_matmul_to_float},
          {"com.microsoft.DynamicQuantizeMatMul", 5, {}, lower_dynamic_matmul},
          {"com.microsoft.MatMulNBits",
           kUnpackedWeightsInput + 1,
           {"K", "N", "accuracy_level", "bits", "block_size", "weight_prepacked"},
           lower_blocked_matmul,
           lift_blocked_matmul},
          {"com.microsoft.GatherBlockQuantized",
           4,
           {"bits", "block_size", "gather_axis", "quantize_axis"},
           lower_blocked_gather},
          between_conversions("com.microsoft.QLinearAdd", "Add", 2),
          between_conversions("com.microsoft.QLinearMul", "Mul", 2),
          between_conversions("com.microsoft.QLinearSigmoid", "Sigmoid", 1),
          between_conversions("com.microsoft.QLinearLeakyRelu", "LeakyRelu", 1, {"alpha"}),
          between_conversions("com.microsoft.QLinearSoftmax", "Softmax", 1,
                              {"axis", "opset", kThroughLastAxis}),
          between_conversions("com.microsoft.QLinearGlobalAveragePool", "GlobalAveragePool", 1),
          between_conversions(
              "com.microsoft.QLinearAveragePool", "AveragePool", 1,
              {"auto_pad", "ceil_mode", "count_include_pad", "kernel_shape", "pads", "strides"}),
          {"com.microsoft.QLinearConcat", kAnyInputs, {"axis"}, lower_quantized_concat},
          {"com.microsoft.QLinearWhere", 9, {}, lower_quantized_where}};
}

}  // namespace assay
