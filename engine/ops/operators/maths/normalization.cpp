#include <algorithm>
#include <cmath>

#include "engine/ops/axes.h"
#include "engine/ops/element_code.h"
#include "engine/ops/operator.h"
#include "engine/ops/registry.h"
#include "engine/ops/term.h"

namespace assay {
namespace {

double epsilon_of(const Lowering& lowering) {
  // Statistics are never kept in less than float32.
  if (!is_floating(dtype_from_onnx(lowering.attributes().integer("stash_type", 1)))) {
    refuse("a stash_type that is not a float is not supported");
  }
  return lowering.attributes().real("epsilon", 1e-5F);
}

Term inverse_deviation(const Term& centered, const std::vector<int>& axes, double epsilon) {
  return power((centered * centered).reduced(Reducer::Mean, axes) + epsilon, -0.5);
}

// Whether `axes` are the innermost in memory, and in order.
bool are_rows(const Layout& packed, const std::vector<int>& axes) {
  int64_t stride = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); stride *= packed.extent(*axis++)) {
    if (packed.extent(*axis) > 1 && packed.stride(*axis) != stride) return false;
  }
  return true;
}

// (x − mean) / √(variance + epsilon) × scale + bias, over the axes from `first` on.
Term normalized(const Term& x, int first, bool centers, const Term& scale, const Term& bias) {
  Lowering& lowering = x.lowering();
  const double epsilon = epsilon_of(lowering);
  const int rank = x.operand().rank();
  const std::vector<int> axes = all_axes(rank, first);
  const Operand data = lowering.packed(x);
  Operands reads{data};
  bool by_column = true;
  for (const Operand& parameter : {scale.operand(), bias.operand()}) {
    require_same_type(x, parameter);
    by_column = by_column && broadcast_shapes(x.shape(), parameter.shape()) == x.shape();
    if (!by_column) break;
    Operand row = parameter.broadcast_to(x.shape());
    for (int axis = 0; axis < first && row.size() > 0; ++axis) {
      by_column = by_column && (row.extent(axis) == 1 || row.layout.stride(axis) == 0);
      row = row.sliced(axis, 0, 1);
    }
    reads.push_back(row);
  }
  if (x.dtype() != DType::Float32 || data.size() == 0 || !are_rows(data.layout, axes)) {
    const Term packed(lowering, data);
    const Term mean = centers ? packed.reduced(Reducer::Mean, axes) : x.literal(0);
    // Subtracting twice costs less than storing the difference.
    const Term factor = inverse_deviation(packed - mean, axes, epsilon);
    return (packed - mean) * factor * scale + bias;
  }
  // A value for each channel would have to be spread over a whole plane.
  const int64_t length = extent_product(x.shape(), first, rank);
  by_column = by_column && reads[1].layout.distinct_size() == length;
  reads.resize(by_column ? 3 : 1);
  for (Operand& read : std::span(reads).subspan(1)) read = lowering.contiguous(read);
  const RowNormalization plain{length, static_cast<float>(epsilon), centers};
  const auto run = [=, rows = data.size() / length](const KernelArguments& at, const Target& on) {
    RowNormalization how = plain;
    if (by_column) {
      how.scale = at.input(1);
      how.bias = at.input(2);
    }
    normalize_rows(how, rows, at.input(), at.output(), on);
  };
  const Term result(lowering, lowering.compute(std::move(reads), data.layout, run));
  return by_column ? result : result * scale + bias;
}

Operands lower_layer_norm(Lowering& lowering) {
  const Term x = Term::real_input(lowering, 0);
  const int first = lowering.axis_attribute(-1);
  // Only fusion leaves out the scale.
  const auto parameter = [&](size_t index, double absent) {
    return lowering.has_input(index) ? Term::input(lowering, index) : x.literal(absent);
  };
  const Term result = normalized(x, first, true, parameter(1, 1), parameter(2, 0));
  if (!lowering.wants_output(1) && !lowering.wants_output(2)) return {result};
  const std::vector<int> axes = all_axes(x.operand().rank(), first);
  const Term mean = x.reduced(Reducer::Mean, axes);
  const DType stash = dtype_from_onnx(lowering.attributes().integer("stash_type", 1));
  return {result, mean.cast(stash),
          inverse_deviation(x - mean, axes, epsilon_of(lowering)).cast(stash)};
}

Operands lower_rms_norm(Lowering& lowering) {
  const Term scale = Term::real_input(lowering, 1);
  return {normalized(Term::real_input(lowering, 0).cast(scale.dtype()), lowering.axis_attribute(-1),
                     false, scale, scale.literal(0))};
}

// Normalises each of `groups` runs of channels. Before opset 21, parameters go by group.
Operands normalize_groups(Lowering& lowering, std::optional<int64_t> groups) {
  const Term x = Term::real_input(lowering, 0);
  Shape shape = x.shape();
  if (shape.size() < 2) refuse("its input is {}, with no channels", format_shape(shape));
  const int64_t channels = shape[1];
  const int64_t count = groups.value_or(std::max<int64_t>(channels, 1));
  if (count < 1 || channels % count != 0) refuse("{} channels make no {} groups", channels, count);
  shape[1] = channels / count;
  shape.insert(shape.begin() + 1, count);
  const auto parameter = [&](size_t index) {
    Shape spread(shape.size(), 1);
    spread[1] = count;
    spread[2] = lowering.input(index).size() == count ? 1 : shape[2];
    return Term::input(lowering, index).reshaped(spread);
  };
  return {normalized(x.reshaped(shape), 2, true, parameter(1), parameter(2)).reshaped(x.shape())};
}

Operands lower_instance_norm(Lowering& lowering) {
  return normalize_groups(lowering, std::nullopt);
}

Operands lower_group_norm(Lowering& lowering) {
  return normalize_groups(lowering, lowering.attributes().require<int64_t>("num_groups"));
}

Operands lower_batch_norm(Lowering& lowering) {
  const Term x = Term::real_input(lowering, 0);
  const int rank = x.operand().rank();
  const int64_t channels = rank > 1 ? x.shape()[1] : 1;
  const auto parameter = [&](size_t index) {
    if (lowering.input(index).shape() != Shape{channels}) {
      refuse("input {} is {}, not a vector of {}", index,
             format_shape(lowering.input(index).shape()), channels);
    }
    return Term::real_input(lowering, index).cast(DType::Float64).along(0, std::max(rank - 1, 1));
  };
  Term mean = parameter(3);
  Term variance = parameter(4);
  Operands outputs(1);
  if (lowering.attributes().flag("training_mode")) {
    std::vector<int> axes = all_axes(rank);
    std::erase(axes, 1);
    const double momentum = lowering.attributes().real("momentum", 0.9F);
    const auto replace = [&](Term& statistic, const Term& averaged, size_t index) {
      const Term batch =
          averaged.reduced(Reducer::Mean, axes).cast(DType::Float64).reshaped(statistic.shape());
      const Term running = statistic * momentum + batch * (1 - momentum);
      outputs.push_back(running.reshaped({channels}).cast(lowering.input(index).dtype()));
      statistic = batch;
    };
    replace(mean, x, 3);
    replace(variance, power(x - mean.cast(x.dtype()), 2), 4);
  }
  const Term scale = parameter(1) / power(variance + epsilon_of(lowering), 0.5);
  outputs[0] = x * scale.cast(x.dtype()) + (parameter(2) - mean * scale).cast(x.dtype());
  return outputs;
}

void lift_batch_norm(Node& node, Graph& /*graph*/, int opset) {
  if (node.attributes.flag("spatial", true)) node.attributes.entries.erase("spatial");
  if (opset < 14 && node.outputs.size() > 1 &&
      std::count(node.outputs.begin() + 1, node.outputs.end(), kNoValue) + 1 <
          std::ssize(node.outputs)) {
    refuse("training before opset 14 is not supported");
  }
}

Operands lower_mean_variance_norm(Lowering& lowering) {
  const Term x = Term::real_input(lowering, 0);
  std::vector<int> axes =
      resolve_axes(lowering.attributes().find<Ints>("axes").value_or(Ints{0, 2, 3}), x.rank());
  if (axes.empty()) axes = all_axes(x.rank());
  const double epsilon = lowering.attributes().real("epsilon", 1e-9F);
  const Term centered = x - x.reduced(Reducer::Mean, axes);
  return {centered / (power(power(centered, 2).reduced(Reducer::Mean, axes), 0.5) + epsilon)};
}

Operands lower_lp_norm(Lowering& lowering) {
  const Term x = Term::real_input(lowering, 0);
  const int64_t order = lowering.attributes().integer("p", 2);
  if (order != 1 && order != 2) refuse("p = {} is not supported", order);
  const Term sum = (order == 1 ? x.map(PointwiseOp::Abs) : x * x)
                       .reduced(Reducer::Sum, {lowering.axis_attribute(-1)});
  const Term norm = order == 1 ? sum : power(sum, 0.5);
  return {x / where(equal(norm, x.literal(0)), x.literal(1), norm)};
}

Term log_softmax(const Term& x, int axis) {
  const Term shifted = x - x.reduced(Reducer::Max, {axis});
  // The largest term, 1, stays out of the sum, or a near certainty would round to a loss of 0.
  const Term terms = shifted.map(PointwiseOp::Exp);
  const Term ones = terms.map(PointwiseOp::Floor);
  const Term rest =
      (terms - ones).reduced(Reducer::Sum, {axis}) + (ones.reduced(Reducer::Sum, {axis}) + -1);
  return shifted - rest.map(PointwiseOp::LogOnePlus);
}

Term softmax(const Term& x, int axis) {
  Lowering& lowering = x.lowering();
  const bool zeroes_nan = lowering.attributes().flag(kZeroesNan);
  if (x.dtype() != DType::Float32) {
    const Term weights = log_softmax(x, axis).map(PointwiseOp::Exp);
    return zeroes_nan ? where(equal(weights, weights), weights, x.literal(0)) : weights;
  }
  const Operand data = lowering.packed(x);
  const auto run = [split = split_around(data.layout, axis), size = data.size(), zeroes_nan](
                       const KernelArguments& at, const Target& target) {
    softmax_axis(split, at.input(), at.output(), target);
    for (float& weight : std::span(at.output(), zeroes_nan ? size : 0))
      weight = std::isnan(weight) ? 0 : weight;
  };
  const Operand weights = lowering.compute({data}, data.layout, run);
  if (axis == data.rank() - 1 && data.layout.is_contiguous())
    lowering.label(weights, zeroes_nan ? StepKind::SoftmaxWithoutNan : StepKind::Softmax);
  return {lowering, weights};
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
    const int axis = lowering.axis_attribute(-1);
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

std::vector<Operator> normalization_operators() {
  return {{"BatchNormalization",
           5,
           {"epsilon", "momentum", "training_mode"},
           lower_batch_norm,
           lift_batch_norm},
          {"InstanceNormalization", 3, {"epsilon"}, lower_instance_norm},
          {"GroupNormalization", 3, {"epsilon", "num_groups", "stash_type"}, lower_group_norm},
          {"LayerNormalization", 3, {"axis", "epsilon", "stash_type"}, lower_layer_norm},
          {"RMSNormalization", 2, {"axis", "epsilon", "stash_type"}, lower_rms_norm},
          {"MeanVarianceNormalization", 1, {"axes", "epsilon"}, lower_mean_variance_norm},
          {"LpNormalization", 1, {"axis", "p"}, lower_lp_norm},
          along_axis("Softmax", softmax),
          along_axis("LogSoftmax", log_softmax),
          along_axis("Hardmax", hardmax)};
}

}  // namespace assay
