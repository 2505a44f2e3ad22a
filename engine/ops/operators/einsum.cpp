#include <algorithm>
#include <cctype>
#include <map>

#include "engine/ops/registry.h"
#include "engine/ops/term.h"
#include "engine/ops/weighted_layer.h"

namespace assay {
namespace {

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
  Shape shape(labels.size());
  std::ranges::transform(labels, shape.begin(), [&](char label) { return extents.at(label); });
  return shape;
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

}  // namespace

std::vector<Operator> einsum_operators() {
  return {{"Einsum", kAnyInputs, {"equation"}, lower_einsum}};
}

}  // namespace assay
