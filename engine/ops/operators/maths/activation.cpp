#include "engine/ops/operator.h"
#include "engine/ops/term.h"

namespace assay {
namespace {

using Formula = Term (*)(const Term& x, const Attributes&);

Operator activation(std::string_view name, std::vector<std::string_view> attributes,
                    Formula formula) {
  return {name, 1, std::move(attributes), [formula](Lowering& lowering) {
            return Operands{formula(Term::real_input(lowering, 0), lowering.attributes())};
          }};
}

// The first input is the gate, and the second what it lets through.
Operator gated(std::string_view name, std::string_view attribute, Formula gate) {
  return {name, 2, {attribute}, [gate](Lowering& lowering) {
            return Operands{gate(Term::real_input(lowering, 0), lowering.attributes()) *
                            Term::input(lowering, 1)};
          }};
}

Term positive_part(const Term& x) { return maximum(x, x.literal(0)); }
Term negative_part(const Term& x) { return minimum(x, x.literal(0)); }

// One that a layer's kernel can apply too.
Term fusable(const Term& x, const Attributes& /*given*/) {
  return x.activated(*activation_of(x.lowering().node(), {}));
}

Term sigmoid(const Term& x, const Attributes& /*given*/) { return x.map(PointwiseOp::Sigmoid); }

Term exponential_unit(const Term& x, double alpha, double slope) {
  return positive_part(x) + (negative_part(x) * slope).map(PointwiseOp::ExpMinusOne) * alpha;
}

Term elu(const Term& x, const Attributes& given) {
  return exponential_unit(x, given.real("alpha", 1), 1);
}

Term celu(const Term& x, const Attributes& given) {
  const double alpha = given.real("alpha", 1);
  return exponential_unit(x, alpha, 1 / alpha);
}

Term selu(const Term& x, const Attributes& given) {
  return exponential_unit(x, given.real("alpha", 1.67326319F), 1) *
         given.real("gamma", 1.05070102F);
}

// In a form that cannot overflow.
Term softplus(const Term& x, const Attributes& /*given*/) {
  using enum PointwiseOp;
  return positive_part(x) + x.map(Abs).map(Neg).map(Exp).map(LogOnePlus);
}

Term softsign(const Term& x, const Attributes& /*given*/) {
  return x / (x.map(PointwiseOp::Abs) + 1);
}

Term mish(const Term& x, const Attributes& given) {
  return x * softplus(x, given).map(PointwiseOp::Tanh);
}

Term swish(const Term& x, const Attributes& given) {
  return x * sigmoid(x * given.real("alpha", 1), given);
}

Term gelu(const Term& x, const Attributes& given) {
  const std::string form = given.text("approximate", "none");
  if (form != "none" && form != "tanh") refuse("approximate \"{}\" is not supported", form);
  return x.map(form == "none" ? PointwiseOp::Gelu : PointwiseOp::TanhGelu);
}

Term thresholded_relu(const Term& x, const Attributes& given) {
  return where(less(x.literal(given.real("alpha", 1)), x), x, x.literal(0));
}

Operands lower_relu(Lowering& lowering) {
  const Term x = Term::input(lowering, 0);
  return {is_floating(x.dtype()) ? fusable(x, {}) : positive_part(x)};
}

Operands lower_prelu(Lowering& lowering) {
  const Term x = Term::input(lowering, 0);
  return {positive_part(x) + negative_part(x) * Term::input(lowering, 1)};
}

Operands lower_shrink(Lowering& lowering) {
  const DType dtype = lowering.input(0).dtype();
  const Term x = Term::input(lowering, 0).cast(is_floating(dtype) ? dtype : DType::Float64);
  const double bound = lowering.attributes().real("lambd", 0.5F);
  const double bias = lowering.attributes().real("bias", 0);
  const Term upper = where(less(x.literal(bound), x), x + -bias, x.literal(0));
  return {where(less(x, x.literal(-bound)), x + bias, upper).cast(dtype)};
}

}  // namespace

std::vector<Operator> activation_operators() {
  return {{"Relu", 1, {}, lower_relu},
          activation("LeakyRelu", {"alpha"}, fusable),
          activation("HardSigmoid", {"alpha", "beta"}, fusable),
          activation("HardSwish", {}, fusable),
          activation("Sigmoid", {}, sigmoid),
          activation("Elu", {"alpha"}, elu),
          activation("Celu", {"alpha"}, celu),
          activation("Selu", {"alpha", "gamma"}, selu),
          activation("Softplus", {}, softplus),
          activation("Softsign", {}, softsign),
          activation("Mish", {}, mish),
          activation("Swish", {"alpha"}, swish),
          activation("Gelu", {"approximate"}, gelu),
          activation("ThresholdedRelu", {"alpha"}, thresholded_relu),
          gated("SwiGLU", "alpha", swish),
          gated("GeGLU", "approximate", gelu),
          {"PRelu", 2, {}, lower_prelu},
          {"Shrink", 1, {"bias", "lambd"}, lower_shrink}};
}

}  // namespace assay
