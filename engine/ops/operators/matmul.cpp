#include "assay/kernels/gemm.h"
#include "assay/ops/operator.h"
#include "assay/ops/weighted_layer.h"

namespace assay {
namespace {

Shape with_matrix(Shape batch, int64_t rows, int64_t columns) {
  batch.insert(batch.end(), {rows, columns});
  return batch;
}

Shape batch_of(const Operand& matrices) {
  return {matrices.shape().begin(), matrices.shape().end() - 2};
}

// Whether `addend` is one constant for each column, which the product's kernel can add.
bool is_column_bias(const Operand& addend, int64_t columns) {
  return addend.is_constant() && addend.rank() > 0 && addend.size() == columns &&
         addend.shape().back() == columns;
}

void multiply_by_weights(Lowering& lowering, const Operand& a, const Tensor& b,
                         std::vector<float> bias, const Operand& product) {
  const int64_t depth = a.shape().back();
  const int64_t columns = product.shape().back();
  const int64_t rows = a.size() / depth;
  const ConvolutionGeometry geometry{1, depth, columns, 1, {.width = {rows, rows}}};
  const Tensor weights = b.reshape({depth, columns, 1, 1}).transpose({1, 0, 2, 3});
  emit_weighted_layer(lowering, geometry, lowering.contiguous(a), weights, std::move(bias),
                      product);
}

void multiply_batches(Lowering& lowering, const Operand& a, const Operand& b,
                      const Operand& product) {
  const int64_t depth = a.shape().back();
  record_fp32_work(lowering, {.macs = product.size() * depth,
                              .int8_obstacle = "its second input is not one constant matrix"});
  const Shape batch = batch_of(product);
  const Operand left = a.broadcast_to(with_matrix(batch, a.extent(a.rank() - 2), depth));
  const Operand right = b.broadcast_to(with_matrix(batch, depth, b.shape().back()));
  lowering.emit({left, right}, product, [x = left.layout, y = right.layout](const Target& target) {
    const auto gemm = std::make_shared<const Gemm>(x, y, target);
    return Kernel{[gemm](const KernelArguments& at) {
                    gemm->run(at.input(0), at.input(1), at.output(), at.scratch);
                  },
                  gemm->scratch_bytes()};
  });
}

// activation(a × b + addend), for operands of two or more axes.
Operand multiply_add(Lowering& lowering, const Operand& a, const Operand& b,
                     std::optional<Operand> addend) {
  const int64_t depth = a.shape().back();
  const int64_t columns = b.shape().back();
  if (b.extent(b.rank() - 2) != depth) {
    refuse("{} cannot be multiplied by {}", format_shape(a.shape()), format_shape(b.shape()));
  }
  const Shape shape =
      with_matrix(broadcast_shapes(batch_of(a), batch_of(b)), a.extent(a.rank() - 2), columns);
  const Layout layout(DType::Float32, shape);
  lowering.expect_macs(layout.size() * depth);
  Operand result = lowering.allocate(layout);
  if (a.size() == 0 || b.size() == 0) {
    lowering.copy(Operand::of(Tensor::from_scalar(0.0F)), result);
  } else if (lowering.is_foldable(b) && b.size() == depth * columns) {
    const bool biased = addend && is_column_bias(*addend, columns);
    if (!addend || biased) {
      multiply_by_weights(lowering, a, b.constant(),
                          biased ? addend->constant().to_vector<float>() : std::vector<float>(),
                          result);
      return result;
    }
    multiply_by_weights(lowering, a, b.constant(), {}, result);
  } else {
    multiply_batches(lowering, a, b, result);
  }
  if (addend) result = lowering.pointwise({{PointwiseOp::Add, 0, 1}}, {result, *addend});
  const Activation activation = lowering.node().activation;
  if (activation.kind == Activation::Kind::Identity) return result;
  return lowering.pointwise({{PointwiseOp::Activate, 0, 0, activation}}, {result});
}

// A third input is a bias, which only fusion adds.
Operands lower_matmul(Lowering& lowering) {
  const Operand& a = lowering.float_input(0);
  const Operand& b = lowering.float_input(1);
  if (a.rank() == 0 || b.rank() == 0) refuse("a scalar is not a matrix");
  const auto bias = lowering.has_input(2) ? std::optional(lowering.input(2)) : std::nullopt;
  const Operand product =
      multiply_add(lowering, a.rank() == 1 ? lowering.reshaped(a, {1, a.size()}) : a,
                   b.rank() == 1 ? lowering.reshaped(b, {b.size(), 1}) : b, bias);
  Shape shape = product.shape();
  if (a.rank() == 1) shape.erase(shape.end() - 2);
  if (b.rank() == 1) shape.pop_back();
  return {lowering.reshaped(product, bias ? broadcast_shapes(shape, bias->shape()) : shape)};
}

Operand scaled(Lowering& lowering, const Operand& operand, float factor) {
  if (factor == 1) return operand;
  return lowering.pointwise({{PointwiseOp::Mul, 0, 1}},
                            {operand, Operand::of(Tensor::from_scalar(factor))});
}

Operands lower_gemm(Lowering& lowering) {
  const Attributes& attributes = lowering.attributes();
  const auto matrix = [&](size_t index, const char* transpose) {
    const Operand& operand = lowering.float_input(index);
    if (operand.rank() != 2)
      refuse("input {} is {}, not a matrix", index, format_shape(operand.shape()));
    return attributes.flag(transpose) ? operand.transposed({1, 0}) : operand;
  };
  const Operand a = matrix(0, "transA");
  const Operand b = scaled(lowering, matrix(1, "transB"), attributes.real("alpha", 1));
  std::optional<Operand> addend;
  if (const float beta = attributes.real("beta", 1); lowering.has_input(2) && beta != 0) {
    addend = scaled(lowering, lowering.float_input(2), beta);
    std::ignore = addend->broadcast_to({a.extent(0), b.extent(1)});
  }
  return {multiply_add(lowering, a, b, addend)};
}

}  // namespace

std::vector<Operator> matmul_operators() {
  return {{"MatMul", 2, {}, lower_matmul},
          {"Gemm", 3, {"alpha", "beta", "transA", "transB"}, lower_gemm}};
}

}  // namespace assay
