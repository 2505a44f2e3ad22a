#include "engine/precision/loss/judged_values.h"

#include <algorithm>

#include "assay/graph/graph_summary.h"
#include "engine/ops/element_code.h"
#include "engine/precision/loss/language_model.h"
#include "engine/skeleton/kv_cache.h"

namespace assay {
namespace {

// As many as scale a box's coordinates. More would spread a list over a dense tensor.
constexpr int64_t kMostItemConstants = 8;

bool only_rearranges(const Node& node) {
  const int64_t type = node.op == "Cast" ? node.attributes.integer("to", 0) : 0;
  return node.is_one_of({"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Transpose"}) ||
         is_half_code(type) || type == onnx_code(DType::Float32);
}

// For each value that is put together, the values that stand for its parts.
class PartFinder {
 public:
  PartFinder(const Graph& graph, bool sees_behind_grids)
      : graph_(graph),
        parts_(graph.values.size()),
        varies_(graph.values.size(), !sees_behind_grids) {
    for (const GraphInput& input : graph.inputs) varies_[input.value] = true;
    find(graph.nodes);
  }

  // Calls `visit(value, is_part)` once for each output, and all that it is put together from.
  template <class Visitor>
  void walk(std::span<const ValueId> outputs, const Visitor& visit) const {
    std::vector<bool> seen(parts_.size());
    std::vector<ValueId> pending(outputs.rbegin(), outputs.rend());
    while (!pending.empty()) {
      const ValueId value = pending.back();
      pending.pop_back();
      if (seen[value]) continue;
      seen[value] = true;
      visit(value, parts_[value].empty());
      pending.insert(pending.end(), parts_[value].rbegin(), parts_[value].rend());
    }
  }

 private:
  void find(const std::vector<Node>& nodes) {
    for (const Node& node : nodes) {
      for (const Subgraph& branch : node.subgraphs) find(branch.nodes);
      const bool varies =
          !node.reads_only_shapes() &&
          std::ranges::any_of(node.reads(), [&](ValueId value) { return varies_[value]; });
      for (size_t index = 0; index < node.outputs.size(); ++index) {
        if (node.outputs[index] == kNoValue) continue;
        varies_[node.outputs[index]] = varies_[node.outputs[index]] || varies;
        parts_[node.outputs[index]] = parts_of(node, index);
      }
    }
  }

  std::vector<ValueId> parts_of(const Node& node, size_t output) const {
    std::vector<ValueId> sources;
    bool splits = node.op == "Concat";
    if (splits) {
      sources = node.inputs;
    } else if (only_rearranges(node)) {
      sources = {node.input(0)};
    } else if (node.is_one_of({"Add", "Sub", "Mul", "Div"}) &&
               varies_[node.input(0)] != varies_[node.input(1)] &&
               (node.op != "Div" || varies_[node.input(0)])) {
      const bool is_first = varies_[node.input(0)];
      sources = {node.input(is_first ? 0 : 1)};
      // A constant is in the mean. A grid is not, if the samples differ in size.
      splits = node.is_one_of({"Add", "Sub"}) &&
               graph_.constant(node.input(is_first ? 1 : 0)) == nullptr;
    }
    if (node.is_loop()) return {};
    for (const Subgraph& branch : node.subgraphs) sources.push_back(branch.outputs[output]);
    std::erase(sources, kNoValue);
    const auto has_parts = [&](ValueId source) { return !parts_[source].empty(); };
    return splits || std::ranges::any_of(sources, has_parts) ? sources : std::vector<ValueId>();
  }

  const Graph& graph_;
  std::vector<std::vector<ValueId>> parts_;
  std::vector<bool> varies_;  // With the inputs' elements.
};

// Such as 0, 2, 3, 1.
bool moves_channels_last(const Ints& order) {
  return order.size() >= 4 && order.front() == 0 && order.back() == 1 &&
         std::is_sorted(order.begin(), order.end() - 1);
}

// What an output is, if the node picks a list, or keeps the items of one apart and in their order.
std::optional<Selected> selection_in(const Graph& graph, const Node& node, size_t output,
                                     const std::vector<ValueKind>& kinds) {
  if (node.op == "TopK" && output == 1) {
    // The first of one has no order to differ in.
    const Tensor* count = graph.constant(node.input(1));
    if (count != nullptr && count->to_vector<int64_t>() == Ints{1}) return std::nullopt;
    return Selected{.axis = node.attributes.integer("axis", -1)};
  }
  if (node.is_one_of({"NonMaxSuppression", "NonZero"}))
    return Selected{.is_by_column = node.op == "NonZero"};
  const auto is_list = [&](ValueId input) { return input != kNoValue && kinds[input].selected; };
  const auto source = std::ranges::find_if(node.inputs, is_list);
  if (source == node.inputs.end()) return std::nullopt;
  const auto goes_with_items = [&](ValueId input) {
    const Tensor* constant = graph.constant(input);
    return input == kNoValue || is_list(input) ||
           (constant != nullptr ? constant->size() <= kMostItemConstants
                                : !kinds[input].may_change);
  };
  if (node.is_one_of({"Identity", "Cast", "Add", "Sub", "Mul", "Div", "Mod", "Min", "Max", "Clip",
                      "Sigmoid", "Exp", "Sqrt", "Neg", "Round", "Where"})) {
    return std::ranges::all_of(node.inputs, goes_with_items) ? kinds[*source].selected
                                                             : std::nullopt;
  }
  const bool keeps_items = node.op.starts_with("Gather") ||
                           (node.op == "Transpose" && kinds[*source].is_stepped) ||
                           node.is_one_of({"Squeeze", "Unsqueeze", "Reshape", "Flatten", "Slice",
                                           "Split", "Concat", "Expand", "Tile", "Pad"});
  return keeps_items ? std::optional(Selected{}) : std::nullopt;
}

bool makes_steps(const Node& node, size_t output) {
  const int64_t type = node.op == "Cast" ? node.attributes.integer("to", 0) : 0;
  return (node.op == "TopK" && output == 1) ||
         (type != 0 && !only_rearranges(node) && type != onnx_code(DType::Float64)) ||
         node.is_one_of({"ArgMax", "ArgMin", "Greater", "GreaterOrEqual", "Less", "LessOrEqual",
                         "Equal", "Round", "Floor", "Ceil", "Sign", "Hardmax", "NonMaxSuppression",
                         "NonZero"});
}

void find_kinds(const Graph& graph, const std::vector<Node>& nodes, std::vector<ValueKind>& kinds) {
  for (const Node& node : nodes) {
    for (const Subgraph& branch : node.subgraphs) find_kinds(graph, branch.nodes, kinds);
    const bool is_layer = is_layer_op(node.op);
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      if (node.outputs[index] == kNoValue || node.reads_only_shapes()) continue;
      std::vector<ValueId> sources = node.inputs;
      for (const Subgraph& body : node.subgraphs) {
        // What one pass of a loop carries on may reach any output in the next.
        const std::span results(body.outputs);
        std::ranges::copy(node.is_loop() ? results : results.subspan(index, 1),
                          std::back_inserter(sources));
      }
      std::erase(sources, kNoValue);
      ValueKind own{.may_change = is_layer,
                    .is_squashed = node.is_one_of({"Sigmoid", "Softmax", "Exp"}),
                    .selected = selection_in(graph, node, index, kinds)};
      bool is_smooth = is_layer;
      for (const ValueId source : sources) {
        const ValueKind& from = kinds[source];
        own.may_change = own.may_change || from.may_change;
        own.is_squashed = own.is_squashed || (from.is_squashed && !is_layer);
        is_smooth = is_smooth || (from.may_change && !from.is_stepped);
        if (node.op == "If" && from.selected) own.selected = from.selected;
      }
      own.is_stepped = own.may_change && (!is_smooth || makes_steps(node, index));
      kinds[node.outputs[index]] = own;
    }
  }
}

}  // namespace

std::set<NodeId> assembling_nodes(const Graph& graph) {
  std::set<ValueId> assembled;
  PartFinder(graph, /*sees_behind_grids=*/true)
      .walk(graph.outputs, [&](ValueId value, bool is_part) {
        if (!is_part) assembled.insert(value);
      });
  std::set<NodeId> nodes;
  for_each_node(graph.nodes, [&](const Node& node) {
    if (!node.outputs.empty() && assembled.contains(node.outputs[0])) nodes.insert(node.id);
  });
  return nodes;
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

bool is_unjudged_cache(const Graph& graph, ValueId output, LossMetric metric) {
  // A decoder that is exported for the prompt alone gives a cache, and takes none.
  const auto is_present = [&](ValueId value) {
    return graph.values[value].name.starts_with("present");
  };
  return (metric == LossMetric::Auto || metric == LossMetric::Kl) && is_present(output) &&
         !std::ranges::all_of(graph.outputs, is_present) &&
         (!cache_pairs(graph).empty() || !token_scores_of(graph).empty());
}

std::vector<std::vector<ValueId>> judged_values_by_output(const Graph& graph, LossMetric metric) {
  const PartFinder finder(graph, metric == LossMetric::Auto);
  std::vector<std::vector<ValueId>> all;
  for (const ValueId& output : graph.outputs) {
    std::vector<ValueId>& own = all.emplace_back();
    if (is_unjudged_cache(graph, output, metric)) continue;
    if (is_relative_error(metric)) {
      finder.walk({&output, 1}, [&](ValueId value, bool is_part) {
        if (is_part) own.push_back(value);
      });
    } else if (metric != LossMetric::Accuracy || output == graph.outputs.front()) {
      // Labels speak of the first output.
      own.push_back(counts_answers(metric) ? with_channels_first(graph, output) : output);
    }
  }
  return all;
}

std::vector<ValueId> judged_values(const Graph& graph, LossMetric metric) {
  std::vector<ValueId> values;
  for (const std::vector<ValueId>& own : judged_values_by_output(graph, metric)) {
    for (const ValueId value : own) {
      if (std::ranges::count(values, value) == 0) values.push_back(value);
    }
  }
  return values;
}

std::vector<ValueKind> value_kinds(const Graph& graph) {
  std::vector<ValueKind> kinds(graph.values.size());
  find_kinds(graph, graph.nodes, kinds);
  const std::vector<TokenScores> logits = token_scores_of(graph);
  for (const ValueId output : graph.outputs) kinds[output].is_beside_logits = !logits.empty();
  for (const TokenScores& own : logits) kinds[graph.outputs[own.output]].is_beside_logits = false;
  return kinds;
}

}  // namespace assay
