#include "assay/precision/loss/output_loss.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "assay/graph/graph_summary.h"
#include "assay/ops/element_code.h"

namespace assay {
namespace {

// A value below this that does not change is a mask, and would swamp the norm.
constexpr double kMaskValue = -1e8;

bool only_rearranges(const Node& node) {
  static constexpr std::array<std::string_view, 6> kOps{"Reshape",   "Flatten",  "Squeeze",
                                                        "Unsqueeze", "Identity", "Transpose"};
  const int64_t type = node.op == "Cast" ? node.attributes.integer("to", 0) : 0;
  return std::ranges::count(kOps, node.op) > 0 || type == kOnnxFloat16 ||
         type == onnx_code(DType::Float32);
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
    const bool is_mask = wanted < kMaskValue && actual[i] == reference[i];
    if (std::isfinite(wanted) && !is_mask) term.weight += wanted * wanted;
  }
  return term;
}

// Notes, for each value that is put together by Concat, the values that stand for its parts.
void find_parts(const std::vector<Node>& nodes, std::vector<std::vector<ValueId>>& parts) {
  for (const Node& node : nodes) {
    for (const Subgraph& branch : node.subgraphs) find_parts(branch.nodes, parts);
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      if (node.outputs[index] == kNoValue) continue;
      std::vector<ValueId> sources;
      if (node.op == "Concat" || only_rearranges(node)) sources = node.inputs;
      if (only_rearranges(node)) sources.resize(1, kNoValue);
      for (const Subgraph& branch : node.subgraphs) sources.push_back(branch.outputs[index]);
      std::erase(sources, kNoValue);
      const auto has_parts = [&](ValueId source) { return !parts[source].empty(); };
      if (node.op == "Concat" || std::ranges::any_of(sources, has_parts)) {
        parts[node.outputs[index]] = std::move(sources);
      }
    }
  }
}

// Such as 0, 2, 3, 1.
bool moves_channels_last(const Ints& order) {
  return order.size() >= 4 && order.front() == 0 && order.back() == 1 &&
         std::is_sorted(order.begin(), order.end() - 1);
}

double squared_norm(const Tensor& tensor) {
  double sum = 0;
  for (const double value : tensor.to_vector<double>())
    sum += std::isinf(value) ? 0 : value * value;
  return sum;
}

}  // namespace

std::vector<ValueId> judged_parts(const Graph& graph) { return judged_parts(graph, graph.outputs); }

std::vector<ValueId> judged_parts(const Graph& graph, std::span<const ValueId> outputs) {
  std::vector<std::vector<ValueId>> parts(graph.values.size());
  find_parts(graph.nodes, parts);
  std::vector<ValueId> judged;
  std::vector<bool> seen(graph.values.size());
  std::vector<ValueId> pending(outputs.rbegin(), outputs.rend());
  while (!pending.empty()) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (seen[value]) continue;
    seen[value] = true;
    if (parts[value].empty()) judged.push_back(value);
    pending.insert(pending.end(), parts[value].rbegin(), parts[value].rend());
  }
  return judged;
}

std::set<NodeId> assembling_nodes(const Graph& graph) {
  std::vector<std::vector<ValueId>> parts(graph.values.size());
  find_parts(graph.nodes, parts);
  std::set<ValueId> assembled;
  for (std::vector<ValueId> pending = graph.outputs; !pending.empty();) {
    const ValueId value = pending.back();
    pending.pop_back();
    if (!parts[value].empty() && assembled.insert(value).second)
      pending.insert(pending.end(), parts[value].begin(), parts[value].end());
  }
  std::set<NodeId> nodes;
  for_each_node(graph.nodes, [&](const Node& node, const Node* /*parent*/) {
    if (!node.outputs.empty() && assembled.contains(node.outputs[0])) nodes.insert(node.id);
  });
  return nodes;
}

std::vector<bool> values_after_layers(const Graph& graph) {
  std::vector<bool> after(graph.values.size());
  for_each_node(graph.nodes, [&](const Node& node, const Node* /*parent*/) {
    const bool reads_values = node.op != "Shape" && node.op != "Size";
    const bool is_after = is_layer_op(node.op) || !node.subgraphs.empty() ||
                          (reads_values && std::ranges::any_of(node.reads(), [&](ValueId value) {
                             return after[value];
                           }));
    for (const ValueId value : node.outputs) {
      if (value != kNoValue) after[value] = is_after;
    }
  });
  return after;
}

LossTerm difference_term(const Tensor& actual, const Tensor& reference) {
  if (actual.layout() != reference.layout()) {
    if (is_floating(actual.dtype()) && is_floating(reference.dtype())) {
      return {squared_norm(actual) + squared_norm(reference), squared_norm(reference)};
    }
    const auto count = static_cast<double>(std::max(actual.size(), reference.size()));
    return {count, count};
  }
  if (actual.dtype() == DType::Float32) {
    return squared_difference(actual.values<float>(), reference.values<float>());
  }
  if (actual.dtype() == DType::Float64) {
    return squared_difference(actual.values<double>(), reference.values<double>());
  }
  return top1_term(actual, reference);
}

ValueId with_channels_first(const Graph& graph, ValueId scores) {
  const std::vector<int> producers = graph.producers();
  std::vector<int64_t> softmax_axes;
  for (ValueId value = scores; producers[value] >= 0;) {
    const Node& node = graph.nodes[producers[value]];
    if (node.op == "Transpose") {
      const Ints order = node.attributes.find<Ints>("perm").value_or(Ints{});
      const auto is_last = [&](int64_t axis) {
        return axis == -1 || axis + 1 == std::ssize(order);
      };
      return moves_channels_last(order) && std::ranges::all_of(softmax_axes, is_last)
                 ? node.inputs[0]
                 : scores;
    }
    // These keep the order of a pixel's classes.
    if (node.op.ends_with("Softmax")) {
      softmax_axes.push_back(node.attributes.integer("axis", -1));
    } else if (node.op != "Sigmoid" && node.op != "Identity") {
      break;
    }
    value = node.inputs[0];
  }
  return scores;
}

bool has_answers(const Tensor& scores) { return !is_floating(scores.dtype()) || scores.size() > 1; }

std::vector<int64_t> top_answers(const Tensor& scores) {
  if (!is_floating(scores.dtype()) || scores.size() == 0) return scores.to_vector<int64_t>();
  // Images have their channels first.
  std::vector<int> order(scores.rank());
  std::iota(order.begin(), order.end(), 0);
  if (scores.rank() >= 4 && scores.shape()[1] > 1)
    std::rotate(&order[1], &order[2], &order.back() + 1);
  const Tensor rows = scores.transpose(order);
  int64_t classes = 1;
  for (const int64_t extent : rows.shape()) classes = extent > 1 ? extent : classes;
  const std::vector<float> values = rows.to_vector<float>();
  std::vector<int64_t> answers;
  for (auto row = values.begin(); row != values.end(); row += classes) {
    answers.push_back(std::max_element(row, row + classes) - row);
  }
  return answers;
}

LossTerm top1_term(const Tensor& actual, const Tensor& reference) {
  const std::vector<int64_t> answers = top_answers(actual);
  const std::vector<int64_t> wanted = top_answers(reference);
  const auto count = static_cast<double>(std::max(answers.size(), wanted.size()));
  return {actual.shape() == reference.shape() ? count_differences(answers, wanted) : count, count};
}

LossTerm accuracy_term(const Tensor& actual, const Tensor& reference,
                       std::span<const int64_t> labels) {
  const std::vector<int64_t> answers = top_answers(reference);
  if (labels.size() != answers.size()) {
    refuse("the accuracy metric needs an array \"labels\" with {} for each sample, and it has {}",
           answers.size(), labels.size());
  }
  const int64_t classes = is_floating(reference.dtype())
                              ? reference.size() / std::max<int64_t>(std::ssize(answers), 1)
                              : INT64_MAX;
  if (std::ranges::any_of(labels, [&](int64_t label) { return label < 0 || label >= classes; })) {
    refuse("a label is not one of the output's classes, which count from 0 to {}", classes - 1);
  }
  const auto count = static_cast<double>(labels.size());
  const double wrong =
      actual.shape() == reference.shape() ? count_differences(top_answers(actual), labels) : count;
  return {wrong - count_differences(answers, labels), count};
}

}  // namespace assay
