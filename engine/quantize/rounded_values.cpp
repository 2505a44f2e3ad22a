#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <set>
#include <string>

#include "assay/graph/graph.h"
#include "assay/graph/graph_summary.h"
#include "engine/ops/element_code.h"
#include "engine/ops/operator.h"
#include "engine/ops/weighted_layer.h"
#include "engine/quantize/error_feedback.h"
#include "engine/quantize/quantized_model.h"
#include "engine/quantize/regions.h"

namespace assay {
namespace {

constexpr const char* kQuantizedAlready = "the model has quantised it already";

/// What the file says of where a layer's weights come from, which simplifying a graph hides.
struct WeightSource {
  std::optional<NodeId> shared_with{};  ///< The first of several layers that read them.
  std::string obstacle{};               ///< Why they must stay as they are; empty if they need not.
  int bytes = sizeof(float);            ///< Of each, as stored.
  bool is_kept = false;                 ///< Whether they stay in the file for another reader.
};

// For each layer of an imported graph.
std::map<NodeId, WeightSource> find_weight_sources(const Graph& file) {
  // For a value that is another in a new shape or type, the first of that chain.
  std::map<ValueId, ValueId> roots;
  const auto root_of = [&](ValueId value) { return roots.contains(value) ? roots[value] : value; };
  std::vector<bool> is_dequantized(file.values.size());
  std::vector<bool> is_folded(file.values.size());
  std::map<ValueId, NodeId> first_readers;
  std::map<NodeId, WeightSource> sources;
  std::map<NodeId, ValueId> read_as_weights;
  for_each_node(file.nodes, [&](const Node& node) {
    if (node.outputs.empty() || node.outputs[0] == kNoValue) return;
    is_folded[node.outputs[0]] = std::ranges::all_of(node.reads(), [&](ValueId value) {
      return file.constant(value) != nullptr || is_folded[value];
    });
    if (node.op == "DequantizeLinear") is_dequantized[node.outputs[0]] = true;
    if (only_restates_weights(node.op)) {
      roots[node.outputs[0]] = root_of(node.input(0));
    }
    const bool is_table = table_of(file, node) != nullptr;
    const ValueId weights = root_of(node.input(is_table ? 0 : 1));
    if (!(is_layer_op(node.op) || is_table) || weights == kNoValue) return;
    WeightSource& source = sources[node.id];
    read_as_weights[node.id] = weights;
    if (is_half_code(file.values[weights].stated_element)) source.bytes = sizeof(uint16_t);
    if (is_table) return;
    if (is_dequantized[weights]) source.obstacle = kQuantizedAlready;
    for (const ValueId value : {weights, root_of(node.input(2))}) {
      if (value == kNoValue || !file.values[value].is_default) continue;
      source.obstacle = fmt::format("\"{}\" is an input, for which a caller may give other values",
                                    file.values[value].name);
    }
    if (file.constant(weights) == nullptr && !is_folded[weights]) return;
    if (const auto [first, is_new] = first_readers.emplace(weights, node.id); !is_new) {
      source.shared_with = sources[first->second].shared_with = first->second;
    }
  });
  std::set<ValueId> read_otherwise;
  for (const ValueId value : file.outputs) read_otherwise.insert(root_of(value));
  for_each_node(file.nodes, [&](const Node& node) {
    for (const Subgraph& branch : node.subgraphs) {
      for (const ValueId value : branch.outputs) read_otherwise.insert(root_of(value));
    }
    if (only_restates_weights(node.op)) return;
    const size_t weights = table_of(file, node) == nullptr ? 1 : 0;
    for (size_t index = 0; index < node.inputs.size(); ++index) {
      if (index != weights || !read_as_weights.contains(node.id))
        read_otherwise.insert(root_of(node.inputs[index]));
    }
  });
  for (const auto& [id, weights] : read_as_weights)
    sources[id].is_kept = read_otherwise.contains(weights);
  return sources;
}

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

// Exporters may store tied weights twice, so equal ones count too.
bool have_same_weights(const Tensor& one, const Tensor& other) {
  if (one.shape() != other.shape()) return false;
  if (one.raw() == other.raw() && one.layout() == other.layout()) return true;
  for (int64_t first = 0; first < one.shape()[0]; first += kRoundedFilters) {
    const int64_t count = std::min(kRoundedFilters, one.shape()[0] - first);
    if (one.slice(0, first, count).contiguous().bytes() !=
        other.slice(0, first, count).contiguous().bytes())
      return false;
  }
  return true;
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
      if (is_layer(node)) note_layer(node);
    });
  }

  QuantizedModel find() && {
    if (has_regions_) find_regions();
    for_each_node(graph_.nodes, [&](const Node& node) { add_node(node); });
    for_each_node(graph_.nodes, [&](const Node& node) {
      if (!node.outputs.empty() && entries_.contains(node.outputs[0]))
        model_.values[entries_[node.outputs[0]]].possible = possible_results(graph_, node);
    });
    tie_tables();
    charge_weights_once();
    add_edges();
    show_sums(graph_.nodes);
    return std::move(model_);
  }

 private:
  bool is_layer(const Node& node) const {
    if (!options_.layers.contains(node.id) || node.is_part) return false;
    return node.op != "Gather" ||
           (options_.summary.nodes[node.id].is_table() && table_of(graph_, node) != nullptr);
  }

  bool multiplies_activations(const Node& node) const {
    return node.op == "MatMul" && graph_.constant(node.input(0)) == nullptr &&
           graph_.constant(node.input(1)) == nullptr && node.input(2) == kNoValue &&
           !options_.summary.nodes[node.id].weights_shape;
  }

  void note_layer(const Node& node) {
    std::string obstacle = sources_[node.id].obstacle;
    if (node.is_quantized_by_file) obstacle = kQuantizedAlready;
    // A loop's passes are watched one after another along the first axis.
    if (in_loops_.contains(node.id) && node.attributes.flag("transA"))
      obstacle = "its input is transposed, inside a loop";
    if (obstacle.empty()) obstacle = options_.layers.at(node.id).int8_obstacle;
    if (obstacle.empty() && (node.op == "Gather" || multiplies_activations(node))) return;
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
    } else if (is_layer(node)) {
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
    if (!layers_.contains(node.id)) return add_table_or_product(node, added);
    const LinearLayer& layer = layers_.at(node.id);
    const int64_t rows = added.work.macs / layer.filters.size();
    added.kind = kind_of(node, layer);
    added.forms = forms_of(node, added.kind);
    added.shares_weights_with = sources_[node.id].shared_with;
    added.matrix = layer.filters.shape();
    if (added.shares_weights_with.value_or(node.id) == node.id)
      added.stored_bytes = sources_[node.id].bytes;
    // Row scales take several passes over the input, which would cost more time than integers save.
    added.may_scale_rows = !options_.is_for_speed && rows > 1 && !added.shares_weights_with &&
                           can_scale_rows(node, layer);
    // Equalising would give each of the layers weights of its own.
    const auto axis = added.shares_weights_with ? std::nullopt : std::optional(layer.channel_axis);
    added.inputs = {entry_for(node.input(0), axis)};
    added.pays_to_equalize = has_regions_ && !scale_owners_.contains(node.input(0));
    added.residual = shared_residual(node);
    if (!added.residual) std::erase_if(added.forms, std::mem_fn(&Form::rounds_residual));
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

  // Rounding a residual pays only if no reader then needs floats. So it takes the rounding that the
  // value's writer or its other readers have already.
  std::optional<size_t> shared_residual(const Node& conv) {
    const ValueId residual = conv.input(kResidualInput);
    const auto entry = entries_.find(owner_of(residual));
    const auto is_layer = [&](const Node* reader) {
      return reader != nullptr && reader->op == "Conv" && layers_.contains(reader->id);
    };
    if (entry == entries_.end() || layers_.at(conv.id).groups > 1 ||
        !std::ranges::all_of(readers_[residual], is_layer))
      return std::nullopt;
    return entry->second;
  }

  void add_table_or_product(const Node& node, QuantizedNode& added) {
    if (const Tensor* table = table_of(graph_, node)) {
      added.kind = LayerKind::Table;
      added.work.macs = 0;
      added.matrix = table->shape();
      added.stored_bytes = sources_[node.id].bytes;
      tables_.emplace(model_.nodes.size() - 1, *table);
    } else {
      added.kind = LayerKind::ActivationProduct;
    }
    added.forms = forms_of(node, added.kind);
    if (added.forms.empty()) {
      added.work.int8_obstacle = "the runtime has no scheme for it";
    } else if (added.kind == LayerKind::ActivationProduct) {
      added.inputs = {entry_for(node.input(0), std::nullopt),
                      entry_for(node.input(1), std::nullopt)};
    }
  }

  // The first table with some weights is charged for them, since they stay in the file for as long
  // as it reads them.
  void tie_tables() {
    for (const auto& [index, weights] : tables_) {
      QuantizedNode& table = model_.nodes[index];
      const auto first = std::ranges::find_if(
          tables_, [&](const auto& other) { return have_same_weights(other.second, weights); });
      if (first->first != index) {
        table.tied_to = model_.nodes[first->first].tied_to.value_or(first->first);
        table.is_tied = true;
        if (first->second.raw() == weights.raw()) table.stored_bytes = 0;
        continue;
      }
      for (size_t other = 0; other < model_.nodes.size() && !table.tied_to; ++other) {
        QuantizedNode& host = model_.nodes[other];
        if (host.kind != LayerKind::Product || !layers_.contains(host.id) ||
            !have_same_weights(layers_.at(host.id).filters, weights))
          continue;
        table.tied_to = other;
        host.is_tied = true;
        if (layers_.at(host.id).filters.raw() == weights.raw()) host.stored_bytes = 0;
      }
    }
  }

  // Quantising frees no weights that something else still reads, and a layer that reads shared
  // weights the other way round needs a narrow copy of its own.
  void charge_weights_once() {
    std::map<NodeId, std::vector<QuantizedNode*>> sharers;
    for (QuantizedNode& node : model_.nodes) {
      const WeightSource& source = sources_[node.id];
      if (source.is_kept) node.stored_bytes = 0;
      if (source.shared_with) sharers[*source.shared_with].push_back(&node);
    }
    for (const auto& [first, nodes] : sharers) {
      std::vector<const Tensor*> copies;
      for (QuantizedNode* node : nodes) {
        if (!node->work.int8_obstacle.empty() || !layers_.contains(node->id)) {
          nodes[0]->stored_bytes = 0;
          continue;
        }
        const Tensor& filters = layers_.at(node->id).filters;
        node->repeats_weights = std::ranges::any_of(
            copies, [&](const Tensor* copy) { return have_same_weights(*copy, filters); });
        if (!node->repeats_weights) copies.push_back(&filters);
      }
    }
  }

  std::vector<Form> forms_of(const Node& node, LayerKind kind) {
    std::vector<Form> forms;
    for (Form form : rules_.forms(kind)) {
      if (is_half(form.scheme) && sources_[node.id].bytes <= int{sizeof(uint16_t)}) continue;
      const bool is_forced = options_.weight_bits != 0 && multiplies_integers(form.scheme, 8);
      if (is_forced) form.weight_bits = options_.weight_bits;
      form.has_kernel = form.has_kernel || !options_.is_for_speed;
      const bool is_first = std::ranges::count(forms, form.scheme, &Form::scheme) == 0;
      if (is_first || !is_integer(form.scheme) || (options_.is_for_speed && !is_forced))
        forms.push_back(form);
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
  std::map<size_t, Tensor> tables_;  // By their place among the model's nodes.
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
