#include <cstring>

#include "assay/core/enum_names.h"
#include "engine/ops/axes.h"
#include "engine/ops/composition.h"
#include "engine/ops/gather_along.h"
#include "engine/ops/linear_layer.h"
#include "engine/ops/narrow_layer.h"
#include "engine/ops/operator.h"
#include "engine/ops/scalar_arithmetic.h"
#include "engine/ops/term.h"

namespace assay {
namespace {

Operands lower_gather(Lowering& lowering) {
  const Operand& data = lowering.input(0);
  const Operand indices = as_indices(lowering, lowering.input(1));
  const int axis = lowering.axis_attribute(0);
  Shape shape = data.shape();
  shape.insert(shape.erase(shape.begin() + axis), indices.shape().begin(), indices.shape().end());
  const Scheme scheme = lowering.node().plan.scheme;
  const bool is_table = data.is_constant() && is_embedding_table(data.layout, axis);
  if (is_table) lowering.record_work({});
  if (is_table && is_narrow_float(scheme))
    return {lowering.reshaped(look_up_narrow_rows(lowering, data, indices), shape)};
  if (is_quantized(scheme) && !lowering.node().is_quantized_by_file)
    refuse("it cannot run in {}", name_of(scheme));
  if (indices.is_constant() && indices.size() == 1) {
    const int64_t index = resolve_index(*indices.constant().data<int64_t>(), data.extent(axis));
    return {lowering.reshaped(data.sliced(axis, index, 1), shape)};
  }
  return {lowering.reshaped(gather_along(lowering, data, axis, indices), shape)};
}

Operands lower_gather_elements(Lowering& lowering) {
  return {
      gather_elements(lowering, lowering.input(0), lowering.axis_attribute(0), lowering.input(1))};
}

// The data as a matrix, and the rows of it that tuples of indices name.
struct NamedRows {
  Operand matrix;
  Operand rows;
  Shape shape;  // Of what they hold together.
};

NamedRows rows_named_by_tuples(Lowering& lowering, int64_t batch_axes) {
  const Operand& data = lowering.input(0);
  const Operand indices = as_indices(lowering, lowering.input(1));
  const Shape& from = data.shape();
  if (batch_axes < 0 || batch_axes >= indices.rank() ||
      indices.shape().back() > data.rank() - batch_axes ||
      !std::equal(from.begin(), from.begin() + batch_axes, indices.shape().begin())) {
    refuse("indices of {} do not fit data of {}", format_shape(indices.shape()),
           format_shape(from));
  }
  const auto first = static_cast<int>(batch_axes);
  const auto end = static_cast<int>(first + indices.shape().back());
  Shape shape(indices.shape().begin(), indices.shape().end() - 1);
  const Layout layout(DType::Int64, shape);
  const int64_t per_batch = extent_product(shape, first, indices.rank() - 1);
  const auto locate = [=](const KernelArguments& at, const Target& /*target*/) {
    const auto* index = at.input<int64_t>();
    for (int64_t tuple = 0, tuples = layout.size(); tuple < tuples; ++tuple) {
      int64_t row = tuple / per_batch;
      for (int axis = first; axis < end; ++axis) {
        row = row * from[axis] + resolve_index(*index++, from[axis]);
      }
      at.output<int64_t>()[tuple] = row;
    }
  };
  shape.insert(shape.end(), from.begin() + end, from.end());
  const Shape matrix{extent_product(from, 0, end), extent_product(from, end, data.rank())};
  return {lowering.reshaped(data, matrix), lowering.compute({indices}, layout, locate), shape};
}

Operands lower_gather_nd(Lowering& lowering) {
  const NamedRows named =
      rows_named_by_tuples(lowering, lowering.attributes().integer("batch_dims", 0));
  return {lowering.reshaped(gather_along(lowering, named.matrix, 0, named.rows), named.shape)};
}

template <class T>
void combine_into(PointwiseOp op, const std::byte* updates, int64_t count, std::byte* target) {
  T* values = reinterpret_cast<T*>(target);
  for (int64_t i = 0; i < count; ++i) {
    values[i] = apply_scalar(op, values[i], reinterpret_cast<const T*>(updates)[i]);
  }
}

// Of each element and all its updates. Integers are rounded down.
Term scattered_mean(Lowering& lowering) {
  Attributes adding = lowering.attributes();
  adding.entries["reduction"] = "add";
  const DType dtype = lowering.input(0).dtype();
  const Term data =
      Term::input(lowering, 0).cast(is_floating(dtype) ? DType::Float64 : widened(dtype));
  const Term updates = Term::input(lowering, 2).cast(data.dtype());
  const auto added = [&](const Term& start, const Term& more) {
    return applied(lowering.node().op, {start, Term::input(lowering, 1), more}, adding);
  };
  const Term sums = added(data, updates);
  const Term counts = added(data.literal(1).broadcast_to(data.shape()),
                            data.literal(1).broadcast_to(updates.shape()));
  return ((is_floating(dtype) ? sums : sums - applied("Mod", {sums, counts})) / counts).cast(dtype);
}

// A copy of the data, with the updates written to those rows in order, or combined with them.
Operands scatter_rows(Lowering& lowering, const NamedRows& named) {
  constexpr EnumNames<PointwiseOp, 4> kReductions{"reduction",
                                                  {{{PointwiseOp::Add, "add"},
                                                    {PointwiseOp::Mul, "mul"},
                                                    {PointwiseOp::Max, "max"},
                                                    {PointwiseOp::Min, "min"}}}};
  const Operand& data = lowering.input(0);
  const Operand& updates = lowering.input(2);
  require_same_type(data, updates);
  if (updates.shape() != named.shape) {
    refuse("its updates are {}, not {}", format_shape(updates.shape()), format_shape(named.shape));
  }
  const std::string reduction = lowering.attributes().text("reduction", "none");
  if (reduction == "mean") return {scattered_mean(lowering)};
  const auto op = reduction == "none" ? std::nullopt : std::optional(kReductions.parse(reduction));
  const DType dtype = op ? widened(data.dtype()) : data.dtype();
  const auto combine = visit_widened(dtype, []<class T>(T /*zero*/) { return &combine_into<T>; });
  const Layout layout(dtype, data.shape());
  const int64_t columns = named.matrix.extent(1);
  const int64_t row_bytes = columns * element_bytes(dtype);
  const auto scatter = [=, count = named.rows.size()](const KernelArguments& at, const Target&) {
    std::memcpy(at.write, at.reads[0], layout.bytes());
    for (int64_t i = 0; i < count; ++i) {
      std::byte* target = at.write + at.input<int64_t>(1)[i] * row_bytes;
      if (op) {
        combine(*op, at.reads[2] + i * row_bytes, columns, target);
      } else {
        std::memcpy(target, at.reads[2] + i * row_bytes, row_bytes);
      }
    }
  };
  const Operand result = lowering.compute(
      {lowering.contiguous(named.matrix, dtype), named.rows, lowering.contiguous(updates, dtype)},
      layout, scatter);
  return {Term(lowering, result).cast(data.dtype())};
}

Operands lower_scatter_elements(Lowering& lowering) {
  const Operand& data = lowering.input(0);
  const Operand positions =
      element_positions(lowering, data.shape(), lowering.axis_attribute(0), lowering.input(1));
  return scatter_rows(lowering,
                      {lowering.reshaped(data, {data.size(), 1}), positions, positions.shape()});
}

Operands lower_scatter_nd(Lowering& lowering) {
  return scatter_rows(lowering, rows_named_by_tuples(lowering, 0));
}

}  // namespace

std::vector<Operator> gather_operators() {
  return {{"Gather", 2, {"axis"}, lower_gather},
          {"GatherElements", 2, {"axis"}, lower_gather_elements},
          {"GatherND", 2, {"batch_dims"}, lower_gather_nd},
          {"Scatter", 3, {"axis"}, lower_scatter_elements},
          {"ScatterElements", 3, {"axis", "reduction"}, lower_scatter_elements},
          {"ScatterND", 3, {"reduction"}, lower_scatter_nd}};
}

}  // namespace assay
