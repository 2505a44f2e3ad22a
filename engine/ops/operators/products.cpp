#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>

#include "assay/kernels/gemm.h"
#include "engine/core/transformed.h"
#include "engine/kernels/integer_gemm.h"
#include "engine/ops/axes.h"
#include "engine/ops/operator.h"
#include "engine/ops/registry.h"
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
  emit_weighted_layer(lowering, {geometry, lowering.contiguous(a, DType::Float32), weights,
                                 std::move(bias), product, lowering.node().activation});
}

// Both operands have the product's batch axes.
void multiply_batches_in_integers(Lowering& lowering, const Operand& a, const Operand& b,
                                  const Operand& product) {
  const std::vector<std::optional<Quantization>>& operands = lowering.node().plan.operands;
  if (operands.size() != 2 || !operands[0] || !operands[1])
    refuse("its plan is for another kind of node");
  const ProductQuantization quantization{*operands[0], *operands[1]};
  lowering.emit({a, b}, product, [quantization, x = a.layout, y = b.layout](const Target& target) {
    const auto gemm = std::make_shared<const IntegerGemm>(x, y, quantization, target);
    return Kernel{[gemm](const KernelArguments& at) {
                    gemm->run(at.input(0), at.input(1), at.output(), at.scratch);
                  },
                  gemm->scratch_bytes()};
  });
  lowering.label(product, StepKind::Product, quantization);
}

void multiply_batches(Lowering& lowering, const Operand& a, const Operand& b,
                      const Operand& product) {
  const int64_t depth = a.shape().back();
  const Shape batch = batch_of(product);
  const Operand left = a.broadcast_to(with_matrix(batch, a.extent(a.rank() - 2), depth));
  const Operand right = b.broadcast_to(with_matrix(batch, depth, b.shape().back()));
  NodeWork work{product.size() * depth};
  if (lowering.node().op != "MatMul" || a.is_constant() || b.is_constant())
    work.int8_obstacle = "its second input is not one constant matrix";
  if (depth > ProductQuantization::kMostDepth)
    work.int8_obstacle = "its sums could overflow 32 bits";
  // Other shapes can make an operand constant, and it is then rounded like any other.
  if (lowering.node().plan.joins_region()) {
    lowering.record_work(std::move(work));
    return multiply_batches_in_integers(lowering, left, right, product);
  }
  if (work.int8_obstacle.empty() && is_quantized(lowering.node().plan.scheme))
    work.int8_obstacle = "its second input is not one constant matrix";
  record_fp32_work(lowering, std::move(work));
  lowering.emit({left, right}, product, [x = left.layout, y = right.layout](const Target& target) {
    const auto gemm = std::make_shared<const Gemm>(x, y, target);
    return Kernel{[gemm](const KernelArguments& at) {
                    gemm->run(at.input(0), at.input(1), at.output(), at.scratch);
                  },
                  gemm->scratch_bytes()};
  });
  lowering.label(product, StepKind::Product);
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
  lowering.fill(reads, product,
                [=, size = product.size()](const KernelArguments& at, const Target&) {
                  multiply(rows, depth, columns, size, at);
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
  if (!lowering.has_integer_weights()) require_same_type(a, b);
  if (!lowering.has_integer_weights() && a.dtype() != DType::Float32) {
    const Term product = multiply_plainly(lowering, a, b, shape);
    return addend ? product + Term(lowering, *addend) : product;
  }
  Operand result = lowering.allocate(layout);
  if (a.size() == 0 || b.size() == 0) {
    lowering.copy(Operand::of(Tensor::from_scalar(0.0F)), result);
  } else if (lowering.is_foldable(b) && b.size() == depth * columns &&
             !lowering.node().plan.joins_region()) {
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
  const Operand& given = lowering.input(0);
  const Operand& weights = lowering.input(1);
  if (given.rank() == 0 || weights.rank() != 2)
    refuse("{} cannot be multiplied by {}", format_shape(given.shape()),
           format_shape(weights.shape()));
  // Since opset 29 the first input may have any number of axes.
  Operand a = given.rank() == 1 ? lowering.reshaped(given, {1, given.size()}) : given;
  std::vector<int> order = all_axes(a.rank());
  if (attributes.flag("transA") && given.rank() > 1)
    std::swap(order.back(), order[order.size() - 2]);
  a = a.transposed(order);
  const Operand b =
      scaled(lowering, attributes.flag("transB") ? weights.transposed({1, 0}) : weights,
             attributes.real("alpha", 1));
  Shape shape = given.rank() == 1 ? given.shape() : a.shape();
  shape.back() = b.extent(1);
  std::optional<Operand> addend;
  if (const float beta = attributes.real("beta", 1); lowering.has_input(2) && beta != 0) {
    addend = scaled(lowering, lowering.input(2), beta);
    std::ignore = addend->broadcast_to(shape);
  }
  const Operand product = multiply_add(lowering, a, b, addend);
  if (given.rank() == 2) return {product};
  if (!lowering.has_integer_weights()) {
    record_fp32_work(lowering, {.macs = product.size() * b.extent(0),
                                .int8_obstacle = "its first input is not a matrix"});
  }
  return {lowering.reshaped(product, shape)};
}

// A label is a letter, or for an axis under an ellipsis a code from 1, counted from the last.
using Labels = std::string;
using LabelExtents = std::map<char, int64_t>;

// An operand with one axis for each of its labels. Axes of one element are left out.
struct Factor {
  Operand operand;
  Labels labels;
};

bool has_label(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

bool is_letter(char label) { return std::isalpha(static_cast<unsigned char>(label)) != 0; }

// Spells out the ellipsis of `term`, as `ellipsis_axes(number of letters)` labels.
Labels parse_labels(std::string term, const std::function<int64_t(int64_t)>& ellipsis_axes) {
  const size_t dots = term.find("...");
  if (dots != std::string::npos) term.erase(dots, 3);
  if (!std::ranges::all_of(term, is_letter)) refuse("its equation has more than letters in a term");
  if (dots == std::string::npos) return term;
  const int64_t axes = ellipsis_axes(std::ssize(term));
  for (int64_t code = 1; code <= axes; ++code) term.insert(dots, 1, static_cast<char>(code));
  return term;
}

// Repeated labels walk a diagonal.
Factor labelled(const Operand& operand, const Labels& labels, LabelExtents& extents) {
  if (std::ssize(labels) != operand.rank()) {
    refuse("a term of its equation does not fit an input of {}", format_shape(operand.shape()));
  }
  Labels kept;
  Shape shape;
  Shape strides;
  for (int axis = 0; axis < operand.rank(); ++axis) {
    const int64_t extent = operand.extent(axis);
    int64_t& known = extents.try_emplace(labels[axis], 1).first->second;
    if (extent == 1) continue;
    if (known != 1 && known != extent)
      refuse("one label has both {} and {} elements", known, extent);
    known = extent;
    if (!has_label(kept, labels[axis])) {
      kept += labels[axis];
      shape.push_back(extent);
      strides.push_back(0);
    }
    strides[kept.find(labels[axis])] += operand.layout.stride(axis);
  }
  return {operand.viewed(Layout(operand.dtype(), shape, strides)), kept};
}

Shape extents_of(const Labels& labels, const LabelExtents& extents) {
  return transformed(labels, [&](char label) { return extents.at(label); });
}

// With its axes in the order of `labels`, which names them all and may name more.
Operand in_label_order(const Factor& factor, const Labels& labels) {
  std::vector<int> order;
  for (const char label : labels) {
    if (has_label(factor.labels, label))
      order.push_back(static_cast<int>(factor.labels.find(label)));
  }
  return factor.operand.transposed(order);
}

Factor summed_over_the_rest(Lowering& lowering, const Factor& factor, const Labels& needed,
                            const LabelExtents& extents) {
  std::vector<int> axes;
  Labels kept;
  for (int axis = 0; axis < factor.operand.rank(); ++axis) {
    if (has_label(needed, factor.labels[axis])) {
      kept += factor.labels[axis];
    } else {
      axes.push_back(axis);
    }
  }
  const Term sums = Term(lowering, factor.operand).reduced(Reducer::Sum, axes);
  return {sums.reshaped(extents_of(kept, extents)), kept};
}

// One batched matrix product, over the labels that both have and that are not `needed`.
Factor contracted(Lowering& lowering, const Factor& a, const Factor& b, const Labels& needed,
                  const LabelExtents& extents) {
  Labels batch;
  Labels rows;
  Labels depth;
  Labels columns;
  for (const char label : a.labels) {
    (has_label(b.labels, label) ? (has_label(needed, label) ? batch : depth) : rows) += label;
  }
  std::ranges::copy_if(b.labels, std::back_inserter(columns),
                       [&](char label) { return !has_label(a.labels, label); });
  const auto matrices = [&](const Factor& factor, const Labels& first, const Labels& second) {
    Shape shape = extents_of(batch, extents);
    for (const Labels& side : {first, second}) {
      shape.push_back(Layout(DType::Bool, extents_of(side, extents)).size());
    }
    return lowering.reshaped(in_label_order(factor, batch + first + second), shape);
  };
  const Operand product =
      lower_as(lowering, "MatMul", {matrices(a, rows, depth), matrices(b, depth, columns)});
  const Labels labels = batch + rows + columns;
  return {lowering.reshaped(product, extents_of(labels, extents)), labels};
}

// `written` is the right side of the equation, if it has one.
Labels output_labels(const std::optional<std::string>& written, const Labels& all,
                     const LabelExtents& extents) {
  const int64_t ellipsis =
      std::ranges::count_if(extents, [](const auto& entry) { return !is_letter(entry.first); });
  std::string implied = "...";
  for (const auto& [label, extent] : extents) {
    if (is_letter(label) && std::ranges::count(all, label) == 1) implied += label;
  }
  Labels labels = parse_labels(written.value_or(implied), [=](int64_t) { return ellipsis; });
  for (const char label : labels) {
    if (!extents.contains(label) || std::ranges::count(labels, label) > 1) {
      refuse("the output's label {} is repeated, or is in no input", label);
    }
  }
  return labels;
}

Operands lower_einsum(Lowering& lowering) {
  auto equation = lowering.attributes().require<std::string>("equation");
  std::erase(equation, ' ');
  std::optional<std::string> right_side;
  if (const size_t arrow = equation.find("->"); arrow != std::string::npos) {
    right_side = equation.substr(arrow + 2);
    equation.resize(arrow);
  }
  const size_t count = std::ranges::count(equation, ',') + 1;
  if (count != lowering.input_count()) {
    refuse("its equation has {} terms, for {} inputs", count, lowering.input_count());
  }
  std::vector<Factor> factors(count);
  LabelExtents extents;
  Labels all;
  for (size_t i = 0, start = 0; i < count; ++i) {
    const size_t end = std::min(equation.find(',', start), equation.size());
    const Labels labels = parse_labels(equation.substr(start, end - start), [&](int64_t letters) {
      return lowering.input(i).rank() - letters;
    });
    factors[i] = labelled(lowering.input(i), labels, extents);
    all += labels;
    start = end + 1;
  }
  const Labels output = output_labels(right_side, all, extents);

  // For each factor, the labels that the output and the factors after it use.
  std::vector<Labels> needed(count, output);
  for (size_t i = count - 1; i > 0; --i) {
    needed[i - 1] = needed[i];
    for (const char label : factors[i].labels) {
      if (!has_label(needed[i], label)) needed[i - 1] += label;
    }
  }
  Factor result = summed_over_the_rest(lowering, factors[0], needed[0], extents);
  int64_t macs = 0;
  for (size_t i = 1; i < count; ++i) {
    const Factor next =
        summed_over_the_rest(lowering, factors[i], needed[i] + result.labels, extents);
    result = contracted(lowering, result, next, needed[i], extents);
    int64_t depth = 1;
    for (const char label : next.labels) {
      if (!has_label(result.labels, label)) depth *= extents.at(label);
    }
    macs += result.operand.size() * depth;
  }
  if (count > 1) record_fp32_work(lowering, {.macs = macs, .int8_obstacle = "it is an Einsum"});
  return {lowering.reshaped(in_label_order(result, output), extents_of(output, extents))};
}

// By elimination with partial pivoting. It spoils the matrix.
double determinant(double* matrix, int64_t side) {
  double product = 1;
  for (int64_t k = 0; k < side && product != 0; ++k) {
    double* const row = matrix + k * side;
    double* pivot = row;
    for (double* other = row + side; other < matrix + side * side; other += side) {
      if (std::abs(other[k]) > std::abs(pivot[k])) pivot = other;
    }
    if (pivot != row) std::swap_ranges(row, row + side, pivot);
    product *= pivot == row ? row[k] : -row[k];
    for (double* other = row + side; row[k] != 0 && other < matrix + side * side; other += side) {
      const double factor = other[k] / row[k];
      for (int64_t i = k; i < side; ++i) other[i] -= factor * row[i];
    }
  }
  return product;
}

Operands lower_determinant(Lowering& lowering) {
  const Term x = Term::real_input(lowering, 0);
  if (x.rank() < 2 || x.shape().back() != x.shape()[x.rank() - 2])
    refuse("its input is {}, not square matrices", format_shape(x.shape()));
  const int64_t side = x.shape().back();
  const Layout layout(DType::Float64, batch_of(x));
  lowering.expect_macs(x.operand().size() * side);
  const Operand result = lowering.allocate(layout);
  const auto run = [=](const KernelArguments& at, const Target& /*target*/) {
    auto* const matrix = reinterpret_cast<double*>(at.scratch);
    for (int64_t i = 0; i < layout.size(); ++i) {
      std::copy_n(at.input<double>() + i * side * side, side * side, matrix);
      at.output<double>()[i] = determinant(matrix, side);
    }
  };
  lowering.fill({lowering.contiguous(x, DType::Float64)}, result, run,
                Layout(DType::Float64, {side, side}).bytes());
  return {Term(lowering, result).cast(x.dtype())};
}

}  // namespace

std::vector<Operator> product_operators() {
  return {{"MatMul", 2, {}, lower_matmul},
          {"Gemm", 3, {"alpha", "beta", "transA", "transB"}, lower_gemm},
          {"Einsum", kAnyInputs, {"equation"}, lower_einsum},
          {"Det", 1, {}, lower_determinant}};
}

}  // namespace assay
