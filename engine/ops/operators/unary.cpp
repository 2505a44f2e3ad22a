#include "assay/ops/activation_of.h"
#include "assay/ops/operator.h"

namespace assay {
namespace {

Operator unary(std::string_view name, PointwiseOp op) {
  return {name, 1, {}, [op](Lowering& lowering) {
            return Operands{lowering.pointwise({{op}}, {lowering.float_input(0)})};
          }};
}

Operands lower_activation(Lowering& lowering) {
  const Activation activation = *activation_of(lowering.node(), {});
  return {
      lowering.pointwise({{PointwiseOp::Activate, 0, 0, activation}}, {lowering.float_input(0)})};
}

}  // namespace

std::vector<Operator> unary_operators() {
  return {unary("Neg", PointwiseOp::Neg),
          unary("Abs", PointwiseOp::Abs),
          unary("Sqrt", PointwiseOp::Sqrt),
          unary("Reciprocal", PointwiseOp::Reciprocal),
          unary("Exp", PointwiseOp::Exp),
          unary("Sigmoid", PointwiseOp::Sigmoid),
          unary("Tanh", PointwiseOp::Tanh),
          unary("Erf", PointwiseOp::Erf),
          {"Relu", 1, {}, lower_activation},
          {"LeakyRelu", 1, {"alpha"}, lower_activation},
          {"HardSigmoid", 1, {"alpha", "beta"}, lower_activation},
          {"HardSwish", 1, {}, lower_activation}};
}

}  // namespace assay
