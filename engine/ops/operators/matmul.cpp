#include <cmath>

#include "assay/kernels/gemm.h"
#include "engine/ops/operator.h"
#include "engine/ops/scalar_arithmetic.h"
#include "engine/ops/term.h"
#include "engine/ops/weighted_layer.h"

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
  return addend.is_constant() && addend.dtype() == DType::Float32 && addend.rank() > 0 &&
         addend.size() == columns && addend.shape().back() == columns;
}

void multiply_by_weights(Lowering& lowering, const Operand& a, const Tensor& b,
                         std::vector<float> bias, const Operand& product) {
  const int64_t depth = a.shape().back();
  const int64_t columns = product.shape().back();
  const int64_t rows = a.size() / depth;
  const ConvolutionGeometry geometry{1, depth, columns, 1, {.width = {rows, rows}}};
  const Tensor weights = b.reshape({depth, columns, 1, 1}).transpose({1, 0, 2, 3});
  emit_weighted_layer(lowering, {geometry, lowering.contiguous(a), weights, std::move(bias),
                                 product, lowering.node().activation});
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

template <class T>
void multiply_scalars(int64_t rows, int64_t depth, int64_t columns, int64_t size,
                      const KernelArguments& at) {
  for (int64_t line = 0; line < size / columns; ++line) {
    T* sums = at.output<T>() + line * columns;
    std::fill_n(sums, columns, T{});
    for (int64_t k = 0; k < depth; ++k) {
      const T left = at.input<T>(0)[line * depth + k];
      const T* right = at.input<T>(1) + (line / rows * depth + k) * columns;
      for (int64_t i = 0; i < columns; ++i) {
        sums[i] =
            apply_scalar(PointwiseOp::Add, sums[i], apply_scalar(PointwiseOp::Mul, left, right[i]));
      }
    }
  }
}

// For the types that have no vector kernel.
Term multiply_plainly(Lowering& lowering, const Operand& a, const Operand& b, const Shape& shape) {
  const Shape batch(shape.begin(), shape.end() - 2);
  const int64_t rows = shape[batch.size()];
  const int64_t depth = a.shape().back();
  const int64_t columns = shape.back();
  const DType wide = widened(a.dtype());
  const Operands reads{lowering.arranged(a, Layout(wide, with_matrix(batch, rows, depth))),
                       lowering.arranged(b, Layout(wide, with_matrix(batch, depth, columns)))};
  const Operand product = lowering.allocate(Layout(wide, shape));
  record_fp32_work(lowering,
                   {.macs = product.size() * depth, .int8_obstacle = "it is not float32"});
  const auto multiply =
      visit_widened(wide, []<class T>(T /*zero*/) { return &multiply_scalars<T>; });
  lowering.emit(reads, product, [=, size = product.size()](const Target& /*target*/) {
    return Kernel{[=](const KernelArguments& at) { multiply(rows, depth, columns, size, at); }};
  });
  return Term(lowering, product).cast(a.dtype());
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
  require_same_type(a, b);
  if (a.dtype() != DType::Float32) {
    const Term product = multiply_plainly(lowering, a, b, shape);
    return addend ? product + Term(lowering, *addend) : product;
  }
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
  const Term product(lowering, result);
  return (addend ? product + Term(lowering, *addend) : product)
      .activated(lowering.node().activation);
}

// A third input is a bias, which only fusion adds.
Operands lower_matmul(Lowering& lowering) {
  const Operand& a = lowering.input(0);
  const Operand& b = lowering.input(1);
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
  if (!is_floating(operand.dtype()) && factor != std::trunc(factor)) {
    refuse("scaling integers by {} is not supported", factor);
  }
  return Term(lowering, operand) * factor;
}

Operands lower_gemm(Lowering& lowering) {
  const Attributes& attributes = lowering.attributes();
  const auto matrix = [&](size_t index, const char* transpose) {
    const Operand& operand = lowering.input(index);
    if (operand.rank() != 2)
      refuse("input {} is {}, not a matrix", index, format_shape(operand.shape()));
    return attributes.flag(transpose) ? operand.transposed({1, 0}) : operand;
  };
  const Operand a = matrix(0, "transA");
  const Operand b = scaled(lowering, matrix(1, "transB"), attributes.real("alpha", 1));
  std::optional<Operand> addend;
  if (const float beta = attributes.real("beta", 1); lowering.has_input(2) && beta != 0) {
    addend = scaled(lowering, lowering.input(2), beta);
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
