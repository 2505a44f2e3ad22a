#include <cmath>

#include "engine/ops/operator.h"
#include "engine/ops/term.h"

namespace assay {
namespace {

Operator unary(std::string_view name, PointwiseOp op) {
  return {
      name, 1, {}, [op](Lowering& lowering) { return Operands{Term::input(lowering, 0).map(op)}; }};
}

Operator unary(std::string_view name, ScalarFunction function) {
  return {name, 1, {}, [function](Lowering& lowering) {
            return Operands{Term::input(lowering, 0).map(function)};
          }};
}

Operands lower_ceil(Lowering& lowering) {
  using enum PointwiseOp;
  return {Term::real_input(lowering, 0).map(Neg).map(Floor).map(Neg)};
}

}  // namespace

std::vector<Operator> unary_operators() {
  return {unary("Neg", PointwiseOp::Neg),
          unary("Abs", PointwiseOp::Abs),
          unary("Round", PointwiseOp::Round),
          unary("Floor", PointwiseOp::Floor),
          {"Ceil", 1, {}, lower_ceil},
          unary("Sqrt", PointwiseOp::Sqrt),
          unary("Reciprocal", PointwiseOp::Reciprocal),
          unary("Exp", PointwiseOp::Exp),
          unary("Log", PointwiseOp::Log),
          unary("Expm1", PointwiseOp::ExpMinusOne),
          unary("Log1p", PointwiseOp::LogOnePlus),
          unary("Erf", PointwiseOp::Erf),
          unary("Tanh", PointwiseOp::Tanh),
          unary("Sign", [](double x, double) { return x > 0 ? 1 : (x < 0 ? -1 : x); }),
          unary("Sin", [](double x, double) { return std::sin(x); }),
          unary("Cos", [](double x, double) { return std::cos(x); }),
          unary("Tan", [](double x, double) { return std::tan(x); }),
          unary("Asin", [](double x, double) { return std::asin(x); }),
          unary("Acos", [](double x, double) { return std::acos(x); }),
          unary("Atan", [](double x, double) { return std::atan(x); }),
          unary("Sinh", [](double x, double) { return std::sinh(x); }),
          unary("Cosh", [](double x, double) { return std::cosh(x); }),
          unary("Asinh", [](double x, double) { return std::asinh(x); }),
          unary("Acosh", [](double x, double) { return std::acosh(x); }),
          unary("Atanh", [](double x, double) { return std::atanh(x); })};
}

}  // namespace assay
