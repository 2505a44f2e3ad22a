#include "experiments/studies/compare/matching.h"

#include <algorithm>
#include <map>

#include "assay/graph/graph_summary.h"
#include "engine/onnx/file_edits.h"
#include "engine/ops/element_code.h"
#include "engine/rewrites/node_writer.h"

namespace assay {
namespace {

// Without any domain.
std::string_view plain_op(const Node& node) {
  return std::string_view(node.op).substr(node.op.rfind('.') + 1);
}

bool multiplies_by_weights(const Node& node) {
  const std::string_view op = plain_op(node);
  const auto has = [&](std::string_view part) { return op.find(part) != std::string_view::npos; };
  return has("Conv") || has("MatMul") || has("Gemm");
}

bool makes_sequences(const Node& node) {
  return node.op.starts_with("Sequence") || node.op.starts_with("Optional") ||
         node.op == "SplitToSequence";
}

// Who makes and who reads each value, and whether its elements change with the samples.
class Links {
 public:
  explicit Links(const Graph& graph)
      : makers_(graph.values.size()), readers_(graph.values.size()), varies_(graph.values.size()) {
    for (const GraphInput& input : graph.inputs) varies_[input.value] = true;
    for_each_node(graph.nodes, [&](const Node& node) { has_sequences_ |= makes_sequences(node); });
    for (const Node& node : graph.nodes) {
      bool reads_samples = false;
      for (const ValueId value : node.reads()) {
        readers_[value].push_back(&node);
        reads_samples = reads_samples || varies_[value];
      }
      for (const ValueId value : node.outputs) {
        if (value == kNoValue) continue;
        makers_[value] = &node;
        varies_[value] = reads_samples && !node.reads_only_shapes();
      }
    }
  }

  const Node* maker(ValueId value) const { return value == kNoValue ? nullptr : makers_[value]; }
  const std::vector<const Node*>& readers(ValueId value) const { return readers_[value]; }
  bool varies(ValueId value) const { return value != kNoValue && varies_[value]; }

  // A result that a run can give out: not a sequence, nor what may be one.
  bool is_watchable(ValueId value) const {
    const Node* node = maker(value);
    if (node == nullptr || !varies(value)) return false;
    if (node->op == "Identity")
      return maker(node->input(0)) == nullptr || is_watchable(node->input(0));
    return node->subgraphs.empty() ? !makes_sequences(*node) : !has_sequences_;
  }

  bool reads_dequantized(const Node& node) const {
    return std::ranges::any_of(node.inputs, [&](ValueId value) {
      return maker(value) != nullptr && maker(value)->dequantizes();
    });
  }

 private:
  std::vector<const Node*> makers_;
  std::vector<std::vector<const Node*>> readers_;
  std::vector<bool> varies_;
  bool has_sequences_ = false;
};

// The place among its inputs of the scale of an integer operator's result. The zero point follows.
std::optional<size_t> result_scale_input(const Node& node) {
  constexpr auto kPlaces =
      std::to_array<std::pair<std::string_view, size_t>>({{"QLinearConv", 6},
                                                          {"QLinearMatMul", 6},
                                                          {"QLinearAdd", 6},
                                                          {"QLinearMul", 6},
                                                          {"QGemm", 7},
                                                          {"QLinearWhere", 7},
                                                          {"QLinearConcat", 0}});
  constexpr size_t kOfOneInput = 3;
  for (const auto& [op, place] : kPlaces) {
    if (plain_op(node) == op)
      return node.input(place) != kNoValue ? std::optional(place) : std::nullopt;
  }
  return plain_op(node).starts_with("QLinear") ? std::optional(kOfOneInput) : std::nullopt;
}

// After each integer operator comes its result as floats, and after each node of 16 bits the
// rounding that the engine, which computes in float32, would leave out. Those take over the name.
void spell_out_results(Graph& graph) {
  const std::vector<int> types = FileFacts(graph).float_types();
  const Links links(graph);
  std::vector<Node> nodes;
  for (const Node& node : graph.nodes) {
    const ValueId result = node.outputs.empty() ? kNoValue : node.outputs[0];
    const std::optional<size_t> scale = result_scale_input(node);
    const bool is_half = links.is_watchable(result) && is_half_code(types[result]) &&
                         (multiplies_by_weights(node) ||
                          node.is_one_of({"Add", "Sub", "Mul", "Div", "Exp", "Pow"}) ||
                          node.op.ends_with("Normalization"));
    if (result == kNoValue || (!scale && !is_half)) {
      nodes.push_back(node);
      continue;
    }
    NodeWriter writer(graph, nodes, node);
    const ValueId raw = writer.add_redirected(node);
    if (scale) {
      const ValueId zero_point = node.input(*scale + 1);
      const ValueId floats = writer.add("DequantizeLinear", {raw, node.input(*scale), zero_point});
      std::swap(graph.values[floats].name, graph.values[result].name);
      writer.add("QuantizeLinear", {floats, node.input(*scale), zero_point});
    } else {
      writer.add("Cast", {raw}, {{{"to", int64_t{types[result]}}}});
    }
    writer.finish(result);
  }
  graph.nodes = std::move(nodes);
}

class TensorMatcher {
 public:
  TensorMatcher(const Graph& original, const Graph& other)
      : original_(original), other_(other), ours_(original), theirs_(other) {}

  std::vector<TensorMatch> match() && {
    match_by_name();
    const std::vector<const Node*> layers = layers_in(original_, ours_);
    const auto is_found = [&](const Node* layer) { return pairs_.contains(layer->outputs[0]); };
    const auto inner = std::ranges::count_if(pairs_, [&](const auto& pair) {
      return std::ranges::count(original_.outputs, pair.first) == 0;
    });
    if (inner == 0 && !std::ranges::all_of(layers, is_found)) match_in_order(layers);

    pass_folded_nodes();

    std::vector<TensorMatch> matches;
    for (const Node& node : original_.nodes) {
      for (const ValueId value : node.outputs) {
        if (pairs_.contains(value))
          matches.push_back({answering_node(node), value, as_next_sees_it(pairs_.at(value))});
      }
    }
    return matches;
  }

 private:
  static std::vector<const Node*> layers_in(const Graph& graph, const Links& links) {
    std::vector<const Node*> layers;
    for (const Node& node : graph.nodes) {
      if (multiplies_by_weights(node) && !node.outputs.empty() && links.varies(node.outputs[0]))
        layers.push_back(&node);
    }
    return layers;
  }

  void match_by_name() {
    std::map<std::string_view, ValueId> named;
    for (ValueId value = 0; value < std::ssize(original_.values); ++value) {
      if (ours_.is_watchable(value)) named[original_.values[value].name] = value;
    }
    for (ValueId value = 0; value < std::ssize(other_.values); ++value) {
      if (!theirs_.is_watchable(value)) continue;
      std::string_view name = other_.values[value].name;
      // An integer operator's result is named after the float that it stands for, as in
      // "x_quantized".
      const Node* source = theirs_.maker(theirs_.maker(value)->input(0));
      const bool is_integer =
          source != nullptr && result_scale_input(*source) && theirs_.maker(value)->dequantizes();
      if (is_integer && !named.contains(name)) name = name.substr(0, name.rfind('_'));
      if (named.contains(name) && (is_integer || !pairs_.contains(named[name])))
        pairs_[named[name]] = value;
    }
  }

  void match_in_order(const std::vector<const Node*>& layers) {
    const std::vector<const Node*> others = layers_in(other_, theirs_);
    for (size_t index = 0; index < layers.size() && others.size() == layers.size(); ++index) {
      // An integer product has yet to be scaled.
      if (others[index]->op.ends_with("Integer")) continue;
      ValueId ours = layers[index]->outputs[0];
      ValueId theirs = others[index]->outputs[0];
      const auto only_reader = [](const Links& links, ValueId value) {
        return links.readers(value).size() == 1 ? links.readers(value)[0] : nullptr;
      };
      // Whatever a tool may have folded into the layer, and has no node for.
      const Node* kept = only_reader(theirs_, as_next_sees_it(theirs)[0]);
      for (const Node* next = only_reader(ours_, ours);
           next != nullptr && next->is_one_of({"BatchNormalization", "Relu", "Clip"}) &&
           (kept == nullptr || kept->op != next->op);
           next = only_reader(ours_, ours)) {
        ours = next->outputs[0];
      }
      if (const Node* next = only_reader(theirs_, theirs);
          next != nullptr && (next->dequantizes() || next->op == "Cast"))
        theirs = next->outputs[0];
      pairs_[ours] = theirs;
    }
  }

  // A tool folds a normalisation into the weights before it, and leaves a clip to the range of a
  // quantised value. Either way, the result may keep the name from before that node.
  void pass_folded_nodes() {
    for (const Node& node : original_.nodes) {
      const ValueId before = node.input(0);
      const bool is_clip = node.is_one_of({"Relu", "Clip"});
      if ((!is_clip && node.op != "BatchNormalization") || !pairs_.contains(before) ||
          pairs_.contains(node.outputs[0]) || ours_.readers(before).size() > 1)
        continue;
      const ValueId theirs = as_next_sees_it(pairs_[before])[0];
      const auto is_kept = [&](const Node* reader) { return reader->op == node.op; };
      if (std::ranges::any_of(theirs_.readers(theirs), is_kept)) continue;
      if (is_clip && !theirs_.maker(theirs)->dequantizes()) continue;
      pairs_[node.outputs[0]] = pairs_.extract(before).mapped();
    }
  }

  // A quantiser after a float node is the next layer's doing.
  std::vector<ValueId> as_next_sees_it(ValueId value) const {
    std::vector<ValueId> rounded;
    if (!theirs_.reads_dequantized(*theirs_.maker(value))) return {value};
    for (const Node* reader : theirs_.readers(value)) {
      if (!reader->quantizes()) return {value};
      for (const Node* next : theirs_.readers(reader->outputs[0])) {
        if (next->dequantizes()) rounded.push_back(next->outputs[0]);
      }
    }
    return rounded.empty() ? std::vector{value} : rounded;
  }

  // The nearest layer since the last matched value, since a tool folds what follows into that.
  const Node* answering_node(const Node& maker) const {
    for (const Node* node = &maker; node != nullptr;) {
      if (multiplies_by_weights(*node) || !node->subgraphs.empty()) return node;
      const auto source = std::ranges::find_if(node->inputs, [&](ValueId value) {
        return ours_.varies(value) && !pairs_.contains(value);
      });
      node = source == node->inputs.end() ? nullptr : ours_.maker(*source);
    }
    return &maker;
  }

  const Graph& original_;
  const Graph& other_;
  Links ours_;
  Links theirs_;
  std::map<ValueId, ValueId> pairs_;  // From the original's values to the other's.
};

}  // namespace

std::vector<TensorMatch> match_tensors(const Graph& original, Graph& other) {
  spell_out_results(other);
  return TensorMatcher(original, other).match();
}

std::vector<NodeId> layers_between_dequantizers(const Graph& graph) {
  const Links links(graph);
  std::vector<NodeId> layers;
  for (const Node& node : graph.nodes) {
    if (is_layer_op(node.op) && links.reads_dequantized(node)) layers.push_back(node.id);
  }
  return layers;
}

}  // namespace assay
