#include <limits>

#include "engine/ops/operator.h"
#include "engine/ops/term.h"

namespace assay {
namespace {

using Relation = Term (*)(const Term&, const Term&);

Operator relation(std::string_view name, Relation holds, size_t first = 0) {
  return {name, 2, {}, [=](Lowering& lowering) {
            return Operands{holds(Term::input(lowering, first), Term::input(lowering, 1 - first))};
          }};
}

Term negated(const Term& x) { return where(x, x.literal(0), x.literal(1)); }

Operands lower_not(Lowering& lowering) { return {negated(Term::input(lowering, 0))}; }

Operands lower_where(Lowering& lowering) {
  return {where(Term::input(lowering, 0), Term::input(lowering, 1), Term::input(lowering, 2))};
}

Operands lower_is_nan(Lowering& lowering) {
  const Term x = Term::real_input(lowering, 0);
  return {negated(equal(x, x))};
}

Operands lower_is_inf(Lowering& lowering) {
  using Limits = std::numeric_limits<double>;
  const Term x = Term::real_input(lowering, 0);
  const bool positive = lowering.attributes().flag("detect_positive", true);
  const bool negative = lowering.attributes().flag("detect_negative", true);
  const Term tested = negative ? x.map(positive ? PointwiseOp::Abs : PointwiseOp::Neg) : x;
  return {
      equal(tested, x.literal(positive || negative ? Limits::infinity() : Limits::quiet_NaN()))};
}

}  // namespace

std::vector<Operator> logic_operators() {
  return {relation("Equal", equal),
          relation("Less", less),
          relation("LessOrEqual", less_or_equal),
          relation("Greater", less, 1),
          relation("GreaterOrEqual", less_or_equal, 1),
          relation("And", [](const Term& a, const Term& b) { return where(a, b, a); }),
          relation("Or", [](const Term& a, const Term& b) { return where(a, a, b); }),
          relation("Xor", [](const Term& a, const Term& b) { return where(a, negated(b), b); }),
          {"Not", 1, {}, lower_not},
          {"Where", 3, {}, lower_where},
          {"IsNaN", 1, {}, lower_is_nan},
          {"IsInf", 1, {"detect_negative", "detect_positive"}, lower_is_inf}};
}

}  // namespace assay
