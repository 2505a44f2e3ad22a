#include "assay/precision/output_loss.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace assay {
namespace {

bool only_rearranges(const Node& node) {
  static constexpr std::array<std::string_view, 6> kOps{"Reshape",   "Flatten",  "Squeeze",
                                                        "Unsqueeze", "Identity", "Transpose"};
  return std::ranges::count(kOps, node.op) > 0;
}

double count_differences(std::span<const int64_t> a, std::span<const int64_t> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus<>(),
                            std::not_equal_to<>());
}

template <class T>
LossTerm squared_difference(std::span<const T> actual, std::span<const T> reference) {
  LossTerm term;
  for (size_t i = 0; i < actual.size(); ++i) {
    const double wanted = reference[i];
    if (actual[i] != reference[i]) term.error += (actual[i] - wanted) * (actual[i] - wanted);
    if (std::isfinite(wanted)) term.weight += wanted * wanted;
  }
  return term;
}

}  // namespace

std::vector<ValueId> judged_parts(const Graph& graph) {
  const std::vector<int> producers = graph.producers();
  std::vector<ValueId> parts;
  std::vector<bool> seen(graph.values.size());
  std::vector<ValueId> pending(graph.outputs.rbegin(), graph.outputs.rend());
  while (!pending.empty()) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (seen[value]) continue;
    seen[value] = true;
    int maker = producers[value];
    while (maker >= 0 && only_rearranges(graph.nodes[maker])) {
      maker = producers[graph.nodes[maker].inputs[0]];
    }
    if (maker >= 0 && graph.nodes[maker].op == "Concat") {
      const std::vector<ValueId>& inputs = graph.nodes[maker].inputs;
      pending.insert(pending.end(), inputs.rbegin(), inputs.rend());
    } else {
      parts.push_back(value);
    }
  }
  return parts;
}

LossTerm difference_term(const Tensor& actual, const Tensor& reference) {
  if (actual.dtype() == DType::Float32) {
    return squared_difference(actual.values<float>(), reference.values<float>());
  }
  if (actual.dtype() == DType::Float64) {
    return squared_difference(actual.values<double>(), reference.values<double>());
  }
  return top1_term(actual, reference);
}

std::vector<int64_t> top_answers(const Tensor& scores) {
  if (!is_floating(scores.dtype())) return scores.to_vector<int64_t>();
  int64_t classes = 1;
  for (const int64_t extent : scores.shape()) classes = extent > 1 ? extent : classes;
  if (classes == 1) {
    refuse("an output of {} has no classes to choose from: use the l2 metric",
           format_shape(scores.shape()));
  }
  const std::vector<float> values = scores.to_vector<float>();
  std::vector<int64_t> answers;
  for (auto row = values.begin(); row != values.end(); row += classes) {
    answers.push_back(std::max_element(row, row + classes) - row);
  }
  return answers;
}

LossTerm top1_term(const Tensor& actual, const Tensor& reference) {
  const std::vector<int64_t> answers = top_answers(actual);
  return {count_differences(answers, top_answers(reference)), static_cast<double>(answers.size())};
}

LossTerm accuracy_term(const Tensor& actual, const Tensor& reference,
                       std::span<const int64_t> labels) {
  const std::vector<int64_t> answers = top_answers(actual);
  if (labels.size() != answers.size()) {
    refuse("the accuracy metric needs an array \"labels\" with {} for each sample, and it has {}",
           answers.size(), labels.size());
  }
  const int64_t classes = is_floating(actual.dtype())
                              ? actual.size() / std::max<int64_t>(std::ssize(answers), 1)
                              : INT64_MAX;
  if (std::ranges::any_of(labels, [&](int64_t label) { return label < 0 || label >= classes; })) {
    refuse("a label is not one of the output's classes, which count from 0 to {}", classes - 1);
  }
  return {count_differences(answers, labels) - count_differences(top_answers(reference), labels),
          static_cast<double>(labels.size())};
}

}  // namespace assay
