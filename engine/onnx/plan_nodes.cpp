#include <algorithm>
#include <set>
#include <utility>

#include "assay/rewrites/rewrites.h"
#include "engine/onnx/dialects/dialect.h"
#include "engine/onnx/factor_folding.h"
#include "engine/onnx/file_edits.h"
#include "engine/onnx/narrow_writer.h"
#include "engine/ops/operator.h"
#include "engine/quantize/regions.h"
#include "engine/rewrites/rounded_residuals.h"

namespace assay {
namespace {

// Integer forms of the operators that join regions date from here.
constexpr int kRegionOpset = 13;

// As the engine simplifies it, but with activations left as the file's own nodes.
Graph with_folded_weights(Graph graph, const Plan& plan) {
  remove_unused(graph);
  rewrite_each_body(graph, [](Graph& body) {
    fold_constants(body);
    fuse_formulas(body);
    fold_into_weights(body);
  });
  for_each_node(graph.nodes, [&](Node& node) {
    if (const auto entry = plan.nodes.find(node.id); entry != plan.nodes.end())
      node.plan = entry->second;
  });
  return graph;
}

// Whether a float node that reads a dequantised value is known to stay as it is, or at least exact.
bool may_follow_dequantizer(const Graph& planned, const Node& node,
                            const std::set<ValueId>& hidden) {
  // With a constant it may do nothing, and be dropped.
  if (node.is_one_of({"Add", "Mul"})) {
    return planned.constant(node.input(0)) == nullptr && planned.constant(node.input(1)) == nullptr;
  }
  if (node.is_one_of(
          {"Clip", "Concat", "Flatten", "Identity", "MaxPool", "Relu", "Reshape", "Transpose"})) {
    return !hidden.contains(node.outputs[0]);
  }
  return !node.subgraphs.empty() ||
         node.is_one_of({"Gelu", "GlobalAveragePool", "HardSigmoid", "HardSwish", "LeakyRelu",
                         "Shape", "Sigmoid", "Swish"});
}

// ONNX Runtime moves DequantizeLinear along, and turns what it then finds before a QuantizeLinear
// into an integer operator. For a float layer that rounds the weights unasked, and some others give
// wrong results or do not load. These are the values that must not be seen to be dequantised.
std::set<ValueId> values_to_hide(const Graph& planned) {
  std::vector<const Node*> nodes;
  std::set<ValueId> hidden;
  for_each_node(planned.nodes, [&](const Node& node) {
    nodes.push_back(&node);
    for (const Subgraph& branch : node.subgraphs)
      hidden.insert(branch.outputs.begin(), branch.outputs.end());
  });
  std::set<ValueId> quantized_later = hidden;
  for (auto next = nodes.rbegin(); next != nodes.rend(); ++next) {
    const Node& node = **next;
    const auto is_later = [&](ValueId value) { return quantized_later.contains(value); };
    const bool is_float = !is_integer(node.plan.scheme);
    if (is_float && std::ranges::none_of(node.outputs, is_later)) continue;
    quantized_later.insert(node.inputs.begin(), node.inputs.end());
    if (is_float && !may_follow_dequantizer(planned, node, hidden)) {
      hidden.insert(node.inputs.begin(), node.inputs.end());
    }
  }
  return hidden;
}

// The sums of an integer product and a residual that are then normalised. Only those, since integer
// products run on a CPU, and a GPU does gain by fusing the two.
std::set<ValueId> normalized_residuals(const Graph& planned) {
  std::set<ValueId> products;
  std::set<ValueId> sums;
  std::set<ValueId> normalized;
  for_each_node(planned.nodes, [&](const Node& node) {
    const bool reads_product = products.contains(node.input(0)) || products.contains(node.input(1));
    if (node.is_one_of({"MatMul", "Gemm"}) ? is_integer(node.plan.scheme)
                                           : reads_product && node.is_one_of({"Reshape", "Mul"})) {
      products.insert(node.outputs[0]);
    } else if (node.op == "Add" && reads_product) {
      const bool is_bias =
          planned.constant(node.input(0)) != nullptr || planned.constant(node.input(1)) != nullptr;
      (is_bias ? products : sums).insert(node.outputs[0]);
    } else if (node.op == "LayerNormalization" && sums.contains(node.input(0))) {
      normalized.insert(node.input(0));
    }
  });
  return normalized;
}

// Whether all of a form's values lie within a clip's bounds, give or take some steps.
bool is_within(const QuantizedValue& form, const Activation& clip, float slack) {
  if (!forms_regions(form.scheme) || (!form.factors.empty() && !commutes_with_factors(clip)))
    return false;
  const auto [scale, zero_point] = form.quantization;
  const auto zero = static_cast<float>(zero_point);
  return (slack - zero) * scale >= clip.alpha &&
         (kQuantizedMax - slack - zero) * scale <= clip.beta;
}

class PlanWriter {
 public:
  PlanWriter(Graph& graph, FileFacts& facts, const Plan& plan)
      : graph_(graph),
        facts_(facts),
        dialect_(dialect_of(plan.runtime)),
        planned_(with_folded_weights(graph, plan)),
        residuals_(find_rounded_residuals(planned_)),
        values_(facts.float_types(), dialect_.rules.is_symmetric) {
    if (dialect_.quantizes_unasked) hidden_ = values_to_hide(planned_);
    if (dialect_.fuses_residuals_slowly) unfused_sums_ = normalized_residuals(planned_);
    fold_factors_into_norms(graph, planned_, plan, values_);
    for_each_node(planned_.nodes, [&](const Node& node) {
      if (!is_quantized(node.plan.scheme)) return;
      if (node.plan.joins_region()) {
        joined_[node.id] = &node.plan;
      } else {
        layers_[node.outputs[0]] = &node;
        has_convolutions_ = has_convolutions_ || (node.op == "Conv" && node.plan.output);
      }
    });
  }

  // Simplifying keeps the values' numbers. So a layer goes where its output was made: after all
  // that it reads, and in place of the last node that it has taken in.
  void write(std::vector<Node>& nodes) {
    std::vector<Node> written;
    for (Node& node : nodes) {
      for (Subgraph& branch : node.subgraphs) values_.in_branch([&] { write(branch.nodes); });
      const ValueId output = node.outputs.empty() ? kNoValue : node.outputs[0];
      if (residuals_.contains(output)) round_residual(node, residuals_.at(output), written);
      const auto layer = layers_.find(output);
      if (layer != layers_.end()) {
        located_at(layer->second->label(), [&] { write_layer(*layer->second, written); });
      } else if (joined_.contains(node.id)) {
        write_region_node(node, *joined_[node.id], written);
      } else if (has_convolutions_ && dialect_.quantizes_unasked && node.op == "Resize") {
        write_resize_of_all_axes(std::move(node), written);
      } else if (node.op == "Add" && unfused_sums_.contains(node.outputs[0])) {
        node.op = "Sum";
        node.is_from_file = false;
        written.push_back(std::move(node));
      } else if (!write_implied_clip(node, written)) {
        written.push_back(std::move(node));
      }
    }
    nodes = std::move(written);
  }

  int opset() const { return values_.opset(); }

 private:
  void write_layer(const Node& node, std::vector<Node>& nodes) {
    NodeWriter writer(graph_, nodes, node);
    const ValueId output = node.outputs[0];
    const bool is_narrow = is_narrow_float(node.plan.scheme);
    if (const Tensor* table = is_narrow ? table_of(planned_, node) : nullptr) {
      NarrowWriter(writer, values_, node.plan, dialect_.has_block_operators)
          .rows_of(*table, node.input(1));
      values_.finish(writer, output);
      return;
    }
    LayerWriter layer(writer, values_, planned_, node);
    const ValueId sums = layer.with_addend(
        is_narrow ? layer.with_narrow_weights(dialect_) : dialect_.write_layer(layer),
        [&] { return facts_.rank_of(node.id); });
    if (!node.plan.output) {
      values_.finish(writer, output);
      return;
    }
    const QuantizedValue results = values_.quantized_results(
        writer, sums, {kNoValue, node.plan.scheme, *node.plan.output, node.plan.output_factors});
    trailing_axes_[results.values] = layer.trailing_axes();
    define(writer, output, results);
  }

  void define(NodeWriter& writer, ValueId value, const QuantizedValue& form) {
    values_.define(writer, value, form, trailing_axes_[form.values], hidden_.contains(value));
    is_rounded_.insert(value);
  }

  void round_residual(Node& add, const RoundedResidual& residual, std::vector<Node>& nodes) {
    NodeWriter writer(graph_, nodes, add);
    const ValueId result = graph_.add_value(add.name + "/residual");
    const ValueId value = std::exchange(add.inputs[residual.input], result);
    values_.define_rounded(writer, result, value, residual.rounding, residual.trailing_axes,
                           hidden_.contains(value));
  }

  void write_region_node(Node node, const NodePlan& plan, std::vector<Node>& nodes) {
    if (plan.operands.size() != data_inputs(node).size())
      refuse("{}: its plan is for another kind of node", node.label());
    if (std::ranges::none_of(plan.operands, &std::optional<Quantization>::has_value)) {
      nodes.push_back(std::move(node));
      return;
    }
    values_.need_opset(kRegionOpset);
    NodeWriter writer(graph_, nodes, node);
    const std::optional<Activation> clip = clip_of(node);
    bool is_moved = false;
    for (size_t index = 0; index < node.inputs.size(); ++index) {
      ValueId& input = node.inputs[index];
      if (index >= plan.operands.size() || !plan.operands[index]) {
        if (index < plan.operands.size() || node.op == "Clip")
          input = values_.widened(writer, input);
        continue;
      }
      const QuantizedValue form =
          values_.quantized(writer, input, {kNoValue, plan.scheme, *plan.operands[index]});
      if (plan.output == form.quantization &&
          (node.op == "Identity" || (clip && is_within(form, *clip, kHalfStep)))) {
        define(writer, node.outputs[0], form);
        return;
      }
      is_moved = dialect_.moves_quantized_values && plan.output == form.quantization &&
                 only_picks_elements(node) && !clip;
      input = is_moved ? form.values : values_.dequantized(writer, form);
    }
    const std::vector<ValueId> outputs = node.outputs;
    for (ValueId& output : node.outputs) {
      const bool is_read_as_made = !plan.output && !values_.is_half(output);
      if (output != kNoValue && !is_read_as_made)
        output = graph_.add_value(node.name + '/' + node.op);
    }
    nodes.push_back(node);
    for (size_t index = 0; index < outputs.size(); ++index) {
      if (outputs[index] == node.outputs[index]) continue;
      if (plan.output) {
        const QuantizedValue made{node.outputs[index], plan.scheme, *plan.output};
        define(writer, outputs[index],
               is_moved ? made : values_.quantized_results(writer, made.values, made));
      } else {
        writer.add("Identity", {node.outputs[index]});
        values_.finish(writer, outputs[index]);
      }
    }
  }

  // When ONNX Runtime moves the channels of a Resize last, it overlooks any `axes`, and fails.
  void write_resize_of_all_axes(Node node, std::vector<Node>& nodes) {
    const std::optional<Ints> axes = node.attributes.find<Ints>("axes");
    if (axes && node.attributes.text("keep_aspect_ratio_policy", "stretch") == "stretch" &&
        node.attributes.text("coordinate_transformation_mode", "") != "tf_crop_and_resize") {
      NodeWriter writer(graph_, nodes, node);
      const size_t given = node.input(3) == kNoValue ? 2 : 3;
      ValueId unchanged = writer.add("Shape", {node.input(0)});
      if (given == 2) {
        unchanged = writer.add("ConstantOfShape", {writer.add("Shape", {unchanged})},
                               {{{"value", Tensor::from_scalar(1.0F, {1})}}});
      }
      node.inputs[given] = writer.add(
          "ScatterElements",
          {unchanged, writer.constant("axes", Tensor::from_values(*axes)), node.inputs[given]});
      node.inputs[1] = kNoValue;
      node.attributes.entries.erase("axes");
      node.is_from_file = false;
    }
    nodes.push_back(std::move(node));
  }

  std::optional<Activation> clip_of(const Node& node) const {
    if (!node.is_one_of({"Relu", "Clip"}) || node.outputs.empty()) return std::nullopt;
    return activation_of(node, [&](size_t index) {
      const Tensor* bound = planned_.constant(node.input(index));
      return bound == nullptr || planned_.values[node.input(index)].is_default
                 ? std::nullopt
                 : std::optional(*bound);
    });
  }

  // Rounding to a range that was calibrated after a clip does the clipping too.
  bool write_implied_clip(const Node& node, std::vector<Node>& nodes) {
    const std::optional<Activation> clip =
        is_rounded_.contains(node.input(0)) ? clip_of(node) : std::nullopt;
    if (!clip) return false;
    const QuantizedValue form = *values_.first_form_of(node.input(0));
    if (is_within(form, *clip, 0)) {
      NodeWriter writer(graph_, nodes, node);
      define(writer, node.outputs[0], form);
      return true;
    }
    if (is_within(form, *clip, kHalfStep)) values_.remember(node.outputs[0], form);
    return false;
  }

  // Rounding again would undo a clip of less than this.
  static constexpr float kHalfStep = 0.499F;

  Graph& graph_;
  FileFacts& facts_;
  const Dialect& dialect_;
  Graph planned_;
  std::map<ValueId, RoundedResidual> residuals_;
  ValueWriter values_;
  std::set<ValueId> hidden_;
  std::set<ValueId> unfused_sums_;         // A Sum gives what an Add does, and is not fused.
  bool has_convolutions_ = false;          // That a runtime will run with their channels last.
  std::map<ValueId, const Node*> layers_;  // By output.
  std::map<NodeId, const NodePlan*> joined_;
  std::set<ValueId> is_rounded_;          // The file's values that are made from quantised ones.
  std::map<ValueId, int> trailing_axes_;  // Of quantised values with factors.
};

}  // namespace

int write_plan_nodes(Graph& graph, FileFacts& facts, const Plan& plan) {
  PlanWriter writer(graph, facts, plan);
  writer.write(graph.nodes);
  return writer.opset();
}

}  // namespace assay
