#include "assay/ops/operator.h"
#include "assay/ops/scalar_arithmetic.h"

namespace assay {
namespace {

void require_same_type(const Operand& a, const Operand& b) {
  if (a.dtype() == b.dtype()) return;
  refuse("its inputs are {} and {}, and must be of one type", kDTypeNames.name(a.dtype()),
         kDTypeNames.name(b.dtype()));
}

// Applies `function` to widened elements, one pair at a time.
template <class Function>
Operand combine_scalars(Lowering& lowering, const Operand& a, const Operand& b,
                        const Function& function) {
  const Shape shape = broadcast_shapes(a.shape(), b.shape());
  return visit_widened(a.dtype(), [&]<class T>(T zero) {
    using Result = decltype(function(zero, zero));
    const Layout wide(dtype_of<T>(), shape);
    Operand result = lowering.allocate(Layout(dtype_of<Result>(), shape));
    const auto run = [function, size = wide.size()](const KernelArguments& at) {
      std::transform(at.input<T>(0), at.input<T>(0) + size, at.input<T>(1), at.output<Result>(),
                     function);
    };
    lowering.emit({lowering.arranged(a, wide), lowering.arranged(b, wide)}, result,
                  [run](const Target& /*target*/) { return Kernel{run}; });
    return result;
  });
}

Operand combine(Lowering& lowering, PointwiseOp op, const Operand& a, const Operand& b) {
  require_same_type(a, b);
  if (a.dtype() == DType::Float32) return lowering.pointwise({{op, 0, 1}}, {a, b});
  const auto function = [op](auto x, auto y) { return apply_scalar(op, x, y); };
  return lowering.contiguous(combine_scalars(lowering, a, b, function), a.dtype());
}

Operator folding(std::string_view name, PointwiseOp op, size_t max_inputs) {
  return {name, max_inputs, {}, [=](Lowering& lowering) {
            const size_t count = max_inputs == kAnyInputs ? lowering.input_count() : max_inputs;
            Operand result = lowering.input(0);
            for (size_t i = 1; i < count; ++i) {
              result = combine(lowering, op, result, lowering.input(i));
            }
            return Operands{result};
          }};
}

Operands lower_equal(Lowering& lowering) {
  require_same_type(lowering.input(0), lowering.input(1));
  return {combine_scalars(lowering, lowering.input(0), lowering.input(1), std::equal_to<>())};
}

Operands lower_clip(Lowering& lowering) {
  Operand result = lowering.input(0);
  if (lowering.has_input(1))
    result = combine(lowering, PointwiseOp::Max, result, lowering.input(1));
  if (lowering.has_input(2))
    result = combine(lowering, PointwiseOp::Min, result, lowering.input(2));
  return {result};
}

void lift_clip(Node& node, Graph& graph, int /*opset*/) {
  attribute_to_input(node, graph, "min", 1);
  attribute_to_input(node, graph, "max", 2);
}

}  // namespace

std::vector<Operator> arithmetic_operators() {
  return {
      folding("Add", PointwiseOp::Add, 2),          folding("Sub", PointwiseOp::Sub, 2),
      folding("Mul", PointwiseOp::Mul, 2),          folding("Div", PointwiseOp::Div, 2),
      folding("Sum", PointwiseOp::Add, kAnyInputs), folding("Min", PointwiseOp::Min, kAnyInputs),
      folding("Max", PointwiseOp::Max, kAnyInputs), {"Equal", 2, {}, lower_equal},
      {"Clip", 3, {}, lower_clip, lift_clip}};
}

}  // namespace assay
