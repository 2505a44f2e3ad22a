#include <algorithm>
#include <map>
#include <numeric>
#include <string>

#include "assay/graph/graph.h"
#include "assay/graph/graph_summary.h"
#include "engine/ops/operator.h"
#include "engine/ops/weighted_layer.h"
#include "engine/quantize/quantized_model.h"
#include "engine/quantize/regions.h"

namespace assay {
namespace {

constexpr const char* kQuantizedAlready = "the model has quantised it already";

/// What the file says of where a layer's weights come from, which simplifying a graph hides.
struct WeightSource {
  std::optional<NodeId> shared_with{};  ///< The first of several layers that read them.
  std::string obstacle{};               ///< Why they must stay as they are; empty if they need not.
};

// For each layer of an imported graph.
std::map<NodeId, WeightSource> find_weight_sources(const Graph& file) {
  // For a value that is another in a new shape or type, the first of that chain.
  std::map<ValueId, ValueId> roots;
  const auto root_of = [&](ValueId value) { return roots.contains(value) ? roots[value] : value; };
  std::vector<bool> is_dequantized(file.values.size());
  std::map<ValueId, NodeId> first_readers;
  std::map<NodeId, WeightSource> sources;
  for_each_node(file.nodes, [&](const Node& node) {
    if (node.outputs.empty() || node.outputs[0] == kNoValue) return;
    if (node.op == "DequantizeLinear") is_dequantized[node.outputs[0]] = true;
    if (only_restates_weights(node.op)) {
      roots[node.outputs[0]] = root_of(node.input(0));
    }
    const ValueId weights = root_of(node.input(1));
    if (!is_layer_op(node.op) || weights == kNoValue) return;
    WeightSource& source = sources[node.id];
    if (is_dequantized[weights]) source.obstacle = kQuantizedAlready;
    for (const ValueId value : {weights, root_of(node.input(2))}) {
      if (value == kNoValue || !file.values[value].is_default) continue;
      source.obstacle = fmt::format("\"{}\" is an input, for which a caller may give other values",
                                    file.values[value].name);
    }
    if (const auto [first, is_new] = first_readers.emplace(weights, node.id); !is_new) {
      source.shared_with = sources[first->second].shared_with = first->second;
    }
  });
  return sources;
}

// Past this many, a cost for each column of a product is lost beside the products.
constexpr int64_t kFewRows = 8;

Interval useful_sums(const Node& conv) {
  const Activation& activation = conv.activation;
  Interval useful = kAllNumbers;
  if (conv.input(kResidualInput) != kNoValue) return useful;
  if (activation.kind == Activation::Kind::HardSwish) useful.low = -3;
  if (activation.kind == Activation::Kind::HardSigmoid && activation.alpha > 0) {
    useful = {-activation.beta / activation.alpha, (1 - activation.beta) / activation.alpha};
  }
  return useful;
}

// A range that passed these would waste values, and keep a runtime from dropping the clip.
Interval possible_results(const Graph& graph, const Node& node) {
  if (node.op == "Sigmoid" || node.op == "Softmax") return {0, 1};
  if (node.op == "Tanh") return {-1, 1};
  const Activation activation = activation_of(node, [&](size_t index) {
                                  const Tensor* bound = graph.constant(node.input(index));
                                  return bound == nullptr ? std::nullopt : std::optional(*bound);
                                }).value_or(node.activation);
  if (activation.kind == Activation::Kind::HardSigmoid) return {0, 1};
  if (activation.kind == Activation::Kind::Clip) return {activation.alpha, activation.beta};
  return kAllNumbers;
}

bool is_clip(const Node& node) { return node.op == "Relu" || node.op == "Clip"; }

class ValueFinder {
 public:
  ValueFinder(Graph& graph, const QuantizingOptions& options)
      : graph_(graph),
        options_(options),
        rules_(options.rules),
        has_regions_(options.is_for_speed && !rules_.region_operators.empty()),
        sources_(find_weight_sources(options.file)) {
    model_.is_symmetric = rules_.is_symmetric;
    for (const ValueId value : graph.outputs) readers_[value].push_back(nullptr);
    for_each_node(graph.nodes, [&](const Node& node, const Node* parent) {
      if (parent != nullptr && (parent->is_loop() || in_loops_.contains(parent->id)))
        in_loops_.insert(node.id);
      for (const ValueId value : node.inputs) readers_[value].push_back(&node);
      for (const Subgraph& branch : node.subgraphs) {
        for (const ValueId value : branch.outputs) readers_[value].push_back(nullptr);
      }
      if (options.layers.contains(node.id) && !node.is_part) note_layer(node);
    });
  }

  QuantizedModel find() && {
    if (has_regions_) find_regions();
    for_each_node(graph_.nodes, [&](const Node& node) { add_node(node); });
    for_each_node(graph_.nodes, [&](const Node& node) {
      if (!node.outputs.empty() && entries_.contains(node.outputs[0]))
        model_.values[entries_[node.outputs[0]]].possible = possible_results(graph_, node);
    });
    add_edges();
    show_sums(graph_.nodes);
    return std::move(model_);
  }

 private:
  void note_layer(const Node& node) {
    std::string obstacle = sources_[node.id].obstacle;
    if (node.is_quantized_by_file) obstacle = kQuantizedAlready;
    // A loop's passes are watched one after another along the first axis.
    if (in_loops_.contains(node.id) && node.attributes.flag("transA"))
      obstacle = "its input is transposed, inside a loop";
    if (obstacle.empty()) obstacle = options_.layers.at(node.id).int8_obstacle;
    std::optional<LinearLayer> linear =
        obstacle.empty() ? LinearLayer::of(graph_, node) : std::nullopt;
    if (linear) {
      layers_.emplace(node.id, std::move(*linear));
    } else {
      obstacles_[node.id] = obstacle.empty()
                                ? "its weights and bias are not one constant matrix and vector"
                                : obstacle;
    }
  }

  void find_regions() {
    std::set<ValueId> written;
    std::set<ValueId> read;
    for_each_node(graph_.nodes, [&](const Node& node) {
      if (!layers_.contains(node.id)) return;
      read.insert(node.input(0));
      if (node.op == "Conv" && can_write_quantized(node)) written.insert(node.outputs[0]);
    });
    std::set<NodeId> kept_out = in_loops_;
    kept_out.insert(options_.kept_out.begin(), options_.kept_out.end());
    joined_ = find_region_nodes(graph_, rules_.region_operators, std::move(written),
                                std::move(read), kept_out);
  }

  bool feeds_only_layers(const Node& node) {
    return std::ranges::all_of(readers_[node.outputs[0]], [&](const Node* reader) {
      return reader != nullptr && layers_.contains(reader->id) &&
             reader->input(0) == node.outputs[0];
    });
  }

  // Products round their results only from one Gemm to the next, where a runtime has a kernel for
  // that and nothing is lost by it.
  bool rounds_results(const Node& layer) {
    if (!rules_.quantizes_results || layer.op == "ConvTranspose") return false;
    if (layer.op == "Conv") return true;
    const auto& shape = options_.summary.nodes[layer.id].output_shapes[0];
    const Tensor* bias = graph_.constant(layer.input(2));
    return has_regions_ && shape && shape->size() == 2 && only_clips(layer.activation) &&
           !layers_.at(layer.id).has_addend && (bias == nullptr || bias->rank() <= 2) &&
           feeds_only_layers(layer);
  }

  // Without regions this is Assay's engine, in which any layer can write what the next reads.
  bool can_write_quantized(const Node& layer) {
    return !has_regions_ || !rules_.quantizes_results ||
           (rounds_results(layer) && rounds_its_output(layer));
  }

  void add_node(const Node& node) {
    if (node.is_part) return;
    if (joined_.contains(node.id)) {
      add_region_node(node);
    } else if (options_.layers.contains(node.id)) {
      add_layer(node);
    } else if ((node.op == "MaxPool" || node.op == "Identity" || node.op == "Dropout") &&
               scale_owners_.contains(node.input(0))) {
      // In floats too, these keep a rounded value on its scale.
      scale_owners_[node.outputs[0]] = scale_owners_[node.input(0)];
    }
  }

  void add_region_node(const Node& node) {
    const size_t index = model_.nodes.size();
    QuantizedNode added;
    added.id = node.id;
    added.is_layer = false;
    added.forms.push_back({kFixedRuleScheme});
    // Where results may be floats, a clip goes before the next node's rounding.
    const bool is_rounded = rules_.quantizes_results || !is_clip(node);
    for (const ValueId input : data_inputs(node)) {
      const bool is_fused_sum =
          node.op == "Add" && !rules_.quantizes_added_sums && lone_sums_.contains(input) &&
          std::ranges::all_of(added.inputs, &std::optional<size_t>::has_value);
      const bool stays_float = !is_rounded || is_fused_sum;
      added.inputs.push_back(stays_float ? std::nullopt
                                         : std::optional(entry_for(input, std::nullopt)));
      edge_readers_[input].push_back(index);
    }
    added.is_exact = only_picks_elements(node) || is_clip(node);
    // What a clip would cut off next needs no place in the range.
    const std::vector<const Node*>& next = readers_[node.outputs[0]];
    if (!added.is_exact && rules_.quantizes_results && next.size() == 1 && next[0] != nullptr &&
        is_clip(*next[0]) && joined_.contains(next[0]->id)) {
      scale_owners_[node.outputs[0]] = next[0]->outputs[0];
    }
    for (const ValueId output : node.outputs) {
      if (output == kNoValue) continue;
      if (added.is_exact && is_rounded) scale_owners_[output] = owner_of(node.input(0));
      if (rules_.quantizes_results) added.output = entry_for(output, std::nullopt);
      note_writer(output, index, node.id);
    }
    model_.nodes.push_back(std::move(added));
  }

  void add_layer(const Node& node) {
    const size_t index = model_.nodes.size();
    QuantizedNode& added =
        model_.nodes.emplace_back(QuantizedNode{node.id, options_.layers.at(node.id)});
    if (obstacles_.contains(node.id)) {
      added.work.int8_obstacle = obstacles_[node.id];
      return;
    }
    const LinearLayer& layer = layers_.at(node.id);
    const int64_t rows = added.work.macs / layer.filters.size();
    added.forms = forms_of(kind_of(node, layer), rows);
    added.shares_weights_with = sources_[node.id].shared_with;
    // Row scales take several passes over the input, which would cost more time than integers save.
    added.may_scale_rows = !options_.is_for_speed && rows > 1 && !added.shares_weights_with &&
                           can_scale_rows(node, layer);
    // Equalising would give each of the layers weights of its own.
    const auto axis = added.shares_weights_with ? std::nullopt : std::optional(layer.channel_axis);
    added.inputs = {entry_for(node.input(0), axis)};
    added.pays_to_equalize = has_regions_ && !scale_owners_.contains(node.input(0));
    edge_readers_[node.input(0)].push_back(index);
    const ValueId output = node.outputs[0];
    if (can_write_quantized(node)) note_writer(output, index, node.id);
    if (node.op == "Conv" && readers_[output].size() == 1 &&
        node.activation.kind == Activation::Kind::Identity) {
      lone_sums_.insert(output);
    }
    if (!rounds_results(node)) return;
    // Factors on results are free only where the next layers' weights take them back.
    std::optional<int> output_axis = node.op == "Conv" ? 1 : -1;
    if (has_regions_ && !(rounds_its_output(node) && feeds_only_layers(node))) output_axis.reset();
    if (rounds_its_output(node)) {
      added.output = entry_for(scale_owners_[output] = output, output_axis);
      return;
    }
    added.output =
        entry_for(hidden_sums_[node.id] = graph_.add_value(node.name + ":sums"), output_axis);
    model_.values[*added.output].useful = useful_sums(node);
  }

  std::vector<Form> forms_of(LayerKind kind, int64_t rows) const {
    std::vector<Form> forms;
    for (Form form : rules_.forms(kind)) {
      if (form.has_one_scale && rows > kFewRows) continue;
      const bool is_forced = options_.weight_bits != 0 && multiplies_integers(form.scheme, 8);
      if (is_forced) form.weight_bits = options_.weight_bits;
      form.has_kernel = form.has_kernel || !options_.is_for_speed;
      const bool is_first = std::ranges::count(forms, form.scheme, &Form::scheme) == 0;
      if (is_first || (options_.is_for_speed && !is_forced)) forms.push_back(form);
    }
    return forms;
  }

  void note_writer(ValueId value, size_t index, NodeId id) {
    QuantizedEdge& edge = edges_[value] = {index};
    if (const auto& shape = options_.summary.nodes[id].output_shapes[0]) {
      edge.elements = std::reduce(shape->begin(), shape->end(), int64_t{1}, std::multiplies<>());
    }
  }

  void add_edges() {
    for (auto& [value, edge] : edges_) {
      edge.readers = edge_readers_[value];
      edge.is_always_dequantized = readers_[value].size() > edge.readers.size();
      if (!edge.readers.empty()) model_.edges.push_back(std::move(edge));
    }
  }

  void show_sums(std::vector<Node>& nodes) {
    std::vector<Node> added;
    for (Node& node : nodes) {
      for (Subgraph& branch : node.subgraphs) show_sums(branch.nodes);
      if (!hidden_sums_.contains(node.id)) continue;
      Node& bare = added.emplace_back(node);
      bare.inputs.resize(kResidualInput, kNoValue);
      bare.activation = {};
      bare.outputs = {hidden_sums_[node.id]};
    }
    nodes.insert(nodes.end(), added.begin(), added.end());
  }

  ValueId owner_of(ValueId value) const {
    const auto owner = scale_owners_.find(value);
    return owner == scale_owners_.end() ? value : owner->second;
  }

  // A value has channels of its own only if all that round it agree on their axis.
  size_t entry_for(ValueId value, std::optional<int> channel_axis) {
    const auto [entry, is_new] = entries_.emplace(owner_of(value), model_.values.size());
    if (is_new) model_.values.push_back({entry->first, channel_axis});
    std::optional<int>& agreed = model_.values[entry->second].channel_axis;
    if (agreed != channel_axis) agreed.reset();
    return entry->second;
  }

  Graph& graph_;
  const QuantizingOptions& options_;
  const QuantizationRules& rules_;
  bool has_regions_;
  std::map<NodeId, WeightSource> sources_;
  std::map<ValueId, std::vector<const Node*>> readers_;  // Null for a graph's output.
  std::map<NodeId, LinearLayer> layers_;                 // Those with no obstacle.
  std::map<NodeId, std::string> obstacles_;
  std::set<NodeId> joined_;
  std::set<NodeId> in_loops_;

  QuantizedModel model_;
  std::map<ValueId, size_t> entries_;
  std::map<ValueId, ValueId> scale_owners_;  // For a rounded value, the one whose scale it has.
  std::set<ValueId> lone_sums_;              // Of a Conv, with no activation and one reader.
  std::map<NodeId, ValueId> hidden_sums_;
  std::map<ValueId, QuantizedEdge> edges_;
  std::map<ValueId, std::vector<size_t>> edge_readers_;
};

}  // namespace

QuantizedModel find_rounded_values(Graph& graph, const QuantizingOptions& options) {
  return ValueFinder(graph, options).find();
}

}  // namespace assay
