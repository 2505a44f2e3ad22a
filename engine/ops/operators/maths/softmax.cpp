#include "engine/ops/axes.h"
#include "engine/ops/registry.h"
#include "engine/ops/term.h"

namespace assay {
namespace {

Term log_softmax(const Term& x, int axis) {
  const Term shifted = x - x.reduced(Reducer::Max, {axis});
  return shifted -
         shifted.map(PointwiseOp::Exp).reduced(Reducer::Sum, {axis}).map(PointwiseOp::Log);
}

Term softmax(const Term& x, int axis) {
  if (x.dtype() != DType::Float32) return log_softmax(x, axis).map(PointwiseOp::Exp);
  const Operand data = x.lowering().packed(x);
  const auto run = [split = split_around(data.layout, axis)](const KernelArguments& at,
                                                             const Target& target) {
    softmax_axis(split, at.input(), at.output(), target);
  };
  return {x.lowering(), x.lowering().compute({data}, data.layout, run)};
}

Term hardmax(const Term& x, int axis) {
  Lowering& lowering = x.lowering();
  if (x.operand().size() == 0) return x;
  const Term winners(lowering, lower_as(lowering, "ArgMax", {x}, {{{"axis", int64_t{axis}}}}));
  const Term places = Term::counting(lowering, x.shape()[axis]).along(axis, x.operand().rank());
  return equal(winners, places).cast(x.dtype());
}

void lift_softmax(Node& node, Graph& /*graph*/, int opset) {
  if (opset >= 13) return;
  node.attributes.entries.try_emplace("axis", int64_t{1});
  node.attributes.entries[kThroughLastAxis] = int64_t{1};
}

Operator along_axis(std::string_view name, Term (*formula)(const Term&, int axis)) {
  const auto lower = [formula](Lowering& lowering) {
    const Term x = Term::real_input(lowering, 0);
    const int rank = x.operand().rank();
    const int axis = resolve_axis(lowering.attributes().integer("axis", -1), rank);
    Shape shape = x.shape();
    if (lowering.attributes().flag(kThroughLastAxis)) {
      shape[axis] = extent_product(shape, axis, rank);
      shape.resize(axis + 1);
    }
    return Operands{formula(x.reshaped(shape), axis).reshaped(x.shape())};
  };
  return {name, 1, {"axis", kThroughLastAxis}, lower, lift_softmax};
}

}  // namespace

std::vector<Operator> softmax_operators() {
  return {along_axis("Softmax", softmax), along_axis("LogSoftmax", log_softmax),
          along_axis("Hardmax", hardmax)};
}

}  // namespace assay
