// What ONNX Runtime's optimiser makes of a layer, a normalisation or an activation and its
// neighbours.

#include "engine/ops/axes.h"
#include "engine/ops/composition.h"
#include "engine/ops/operator.h"

namespace assay {
namespace {

constexpr float kFusedNormEpsilon = 1e-12F;

std::vector<Term> first_inputs(Lowering& lowering, size_t most) {
  std::vector<Term> inputs{Term::input(lowering, 0)};
  while (inputs.size() < most && lowering.has_input(inputs.size()))
    inputs.push_back(Term::input(lowering, inputs.size()));
  return inputs;
}

// `parameters` are the activation's own attributes, in their order.
Term with_named_activation(const Term& x, const std::vector<float>& parameters) {
  const std::string name = x.lowering().attributes().text("activation", "");
  if (name.empty()) return x;
  if (name == "Clip" && parameters.size() == 2)
    return x.activated({Activation::Kind::Clip, parameters[0], parameters[1]});
  constexpr std::array kPlain{"Relu", "LeakyRelu", "HardSigmoid", "Sigmoid",         "Tanh",
                              "Elu",  "Softplus",  "Softsign",    "ThresholdedRelu", "HardSwish"};
  if (std::ranges::count(kPlain, name) == 0) refuse("the activation \"{}\" is not supported", name);
  Attributes settings;
  if (!parameters.empty()) settings.entries["alpha"] = parameters[0];
  if (parameters.size() > 1) settings.entries["beta"] = parameters[1];
  return applied(name, {x}, settings);
}

Operands lower_fused_conv(Lowering& lowering) {
  const Term sums = applied("Conv", first_inputs(lowering, 3), lowering.attributes());
  return {
      with_named_activation(plus_input(sums, 3), lowering.attributes()
                                                     .find<std::vector<float>>("activation_params")
                                                     .value_or(std::vector<float>()))};
}

Operands lower_fused_gemm(Lowering& lowering) {
  std::vector<float> parameters;
  for (const char* name : {"activation_alpha", "activation_beta"}) {
    const auto value = lowering.attributes().find<float>(name);
    if (!value) break;
    parameters.push_back(*value);
  }
  return {with_named_activation(applied("Gemm", first_inputs(lowering, 3), lowering.attributes()),
                                parameters)};
}

Operands lower_fused_matmul(Lowering& lowering) {
  const Attributes& given = lowering.attributes();
  const auto matrices = [&](size_t index, const std::string& letter) {
    Term stored = Term::input(lowering, index);
    std::vector<int> order = all_axes(stored.rank());
    if (order.size() < 2) return stored;
    if (given.flag("transBatch" + letter))
      std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (given.flag("trans" + letter)) std::swap(order.back(), order[order.size() - 2]);
    return stored.transposed(order);
  };
  return {matmul(matrices(0, "A"), matrices(1, "B")) * given.real("alpha", 1)};
}

Operator biased_gelu(std::string_view name, PointwiseOp form) {
  return {name, 2, {}, [form](Lowering& lowering) {
            return Operands{plus_input(Term::real_input(lowering, 0), 1).map(form)};
          }};
}

Operands lower_quick_gelu(Lowering& lowering) {
  return {applied("Swish", {Term::input(lowering, 0)},
                  {{{"alpha", lowering.attributes().real("alpha", 1.702F)}}})};
}

Operands lower_simplified_norm(Lowering& lowering) {
  return {applied("RMSNormalization", first_inputs(lowering, 2), lowering.attributes())};
}

// By the scale at `index`, and where it `centers` by any bias after that.
Term fused_norm(const Term& x, size_t index, bool centers) {
  Lowering& lowering = x.lowering();
  std::vector<Term> inputs{x, Term::input(lowering, index)};
  if (centers && lowering.has_input(index + 1)) inputs.push_back(Term::input(lowering, index + 1));
  return applied(centers ? "LayerNormalization" : "RMSNormalization", inputs,
                 {{{"epsilon", lowering.attributes().real("epsilon", kFusedNormEpsilon)}}});
}

Operator skip_norm(std::string_view name, bool centers) {
  const size_t bias = centers ? 4 : 3;
  return {name, bias + 1, {"epsilon"}, [=](Lowering& lowering) {
            if (lowering.wants_output(1) || lowering.wants_output(2))
              refuse("its statistics, which are for training, are not supported");
            const Term sum = plus_input(Term::input(lowering, 0) + Term::input(lowering, 1), bias);
            return Operands{fused_norm(sum, 2, centers), {}, {}, sum};
          }};
}

// BERT's embeddings of words, places and segments, added up and normalised. In the quantised form,
// each of the five tables has a scale and a zero point.
Operator embedding_norm(std::string_view name, bool is_quantized) {
  constexpr size_t kToScale = 6;
  constexpr size_t kToZeroPoint = 11;
  const auto lower = [=](Lowering& lowering) {
    const auto in_floats = [&](const Term& part, size_t table) {
      return is_quantized
                 ? applied("DequantizeLinear", {part, Term::input(lowering, table + kToScale),
                                                Term::input(lowering, table + kToZeroPoint)})
                 : part;
    };
    const auto rows = [&](size_t table, const Term& indices) {
      return in_floats(taken(Term::input(lowering, table), 0, indices), table);
    };
    const Term words = input_of_rank(lowering, 0, 2);
    const Term places = !is_quantized && lowering.has_input(8)
                            ? Term::input(lowering, 8)
                            : Term::counting(lowering, words.shape()[1]);
    Term sum = rows(2, words) + rows(3, places);
    if (lowering.has_input(1)) sum = sum + rows(4, Term::input(lowering, 1));
    const Shape batch{words.shape()[0]};
    Term lengths = words.literal(0).broadcast_to(batch);
    if (lowering.has_input(7)) {
      const Term mask = input_of_rank(lowering, 7, 2);
      lengths = equal(mask, mask.literal(1))
                    .cast(DType::Int32)
                    .reduced(Reducer::Sum, {1})
                    .reshaped(batch);
    }
    const Term normalized = applied(
        "LayerNormalization",
        {sum, in_floats(Term::input(lowering, 5), 5), in_floats(Term::input(lowering, 6), 6)},
        {{{"epsilon", lowering.attributes().real("epsilon", kFusedNormEpsilon)}}});
    return Operands{normalized, lengths, sum};
  };
  return {name, is_quantized ? kToZeroPoint + 7 : 9, {"epsilon", "mask_index_type"}, lower};
}

}  // namespace

std::vector<Operator> fused_operators() {
  return {
      {"com.microsoft.FusedConv",
       4,
       {"activation", "activation_params", "auto_pad", "dilations", "group", "kernel_shape", "pads",
        "strides"},
       lower_fused_conv},
      {"com.microsoft.FusedGemm",
       3,
       {"activation", "activation_alpha", "activation_beta", "alpha", "beta", "transA", "transB"},
       lower_fused_gemm},
      {"com.microsoft.FusedMatMul",
       2,
       {"alpha", "transA", "transB", "transBatchA", "transBatchB"},
       lower_fused_matmul},
      biased_gelu("com.microsoft.Gelu", PointwiseOp::Gelu),
      biased_gelu("com.microsoft.BiasGelu", PointwiseOp::Gelu),
      biased_gelu("com.microsoft.FastGelu", PointwiseOp::TanhGelu),
      {"com.microsoft.QuickGelu", 1, {"alpha"}, lower_quick_gelu},
      {"SimplifiedLayerNormalization", 2, {"axis", "epsilon", "stash_type"}, lower_simplified_norm},
      skip_norm("com.microsoft.SkipLayerNormalization", true),
      skip_norm("com.microsoft.SkipSimplifiedLayerNormalization", false),
      embedding_norm("com.microsoft.EmbedLayerNormalization", false),
      embedding_norm("com.microsoft.QEmbedLayerNormalization", true)};
}

}  // namespace assay
