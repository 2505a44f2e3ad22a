#include "engine/rewrites/integer_operators.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "assay/graph/graph_summary.h"
#include "engine/ops/element_code.h"
#include "engine/ops/linear_layer.h"
#include "engine/rewrites/node_writer.h"

namespace assay {
namespace {

// Quantised values, their scale and their zero point.
using Triple = std::array<ValueId, 3>;

Triple triple_at(const Node& node, size_t first) {
  return {node.input(first), node.input(first + 1), node.input(first + 2)};
}

// A float operator and what it is applied to.
struct Spelling {
  std::string op{};
  Attributes attributes{};
  std::vector<Triple> operands{};
  int64_t weights_axis = 1;  // Along which the second operand may have several scales.
  ValueId bias = kNoValue;
  std::optional<Triple> result{};  // Empty if it is floats.
};

// ONNX Runtime's operators on so many triples, which the result's scale and zero point follow.
constexpr auto kBetweenConversions =
    std::to_array<std::pair<std::string_view, size_t>>({{"Add", 2},
                                                        {"Mul", 2},
                                                        {"Sigmoid", 1},
                                                        {"LeakyRelu", 1},
                                                        {"Softmax", 1},
                                                        {"AveragePool", 1},
                                                        {"GlobalAveragePool", 1}});

class IntegerSpeller {
 public:
  explicit IntegerSpeller(Graph& graph)
      : graph_(graph), producers_(graph.producers()), uses_(graph.use_counts()) {}

  void spell() {
    for (const Node& node : graph_.nodes) {
      const bool is_sound =
          node.problem.empty() && !node.outputs.empty() && node.outputs[0] != kNoValue;
      if (!is_sound || !spell(node)) nodes_.push_back(node);
    }
    graph_.nodes = std::move(nodes_);
  }

 private:
  bool spell(const Node& node) {
    if (node.op == "Mul") return spell_scaled_sums(node, 0) || spell_scaled_sums(node, 1);
    if (node.op == "com.microsoft.QAttention") return spell_attention(node);
    if (node.op == "com.microsoft.DynamicQuantizeMatMul") return spell_dynamic_product(node);
    const std::optional<Spelling> spelling = spelling_of(node);
    if (!spelling || !is_plain(*spelling)) return false;
    write(node, *spelling, node.outputs[0]);
    return true;
  }

  const Tensor* fixed(ValueId value) const { return fixed_constant(graph_, value); }

  const Node* maker(ValueId value, std::string_view op) const {
    if (value == kNoValue || value >= std::ssize(producers_) || producers_[value] < 0)
      return nullptr;
    const Node& node = graph_.nodes[producers_[value]];
    return node.op == op && node.problem.empty() ? &node : nullptr;
  }

  bool is_number(ValueId value) const {
    return fixed(value) != nullptr && fixed(value)->size() == 1;
  }

  bool has_one_scale(const Triple& triple) const {
    return triple[0] != kNoValue && ((is_number(triple[1]) && is_number(triple[2])) ||
                                     maker(triple[1], "DynamicQuantizeLinear") != nullptr);
  }

  bool is_weights(const Triple& triple) const {
    const auto is_list = [&](ValueId value) {
      return fixed(value) != nullptr && fixed(value)->rank() <= 1;
    };
    return fixed(triple[0]) != nullptr && is_list(triple[1]) &&
           (triple[2] == kNoValue || is_list(triple[2]));
  }

  bool is_plain(const Spelling& spelling) const {
    for (size_t index = 0; index < spelling.operands.size(); ++index) {
      const Triple& operand = spelling.operands[index];
      const bool is_layers_weights = index == 1 && is_layer_op(spelling.op) && is_weights(operand);
      if (!has_one_scale(operand) && !is_layers_weights) return false;
    }
    return !spelling.result || has_one_scale(*spelling.result);
  }

  // A bias in the units of a layer's sums, as floats.
  bool take_bias(const Node& node, size_t index, float alpha, Spelling& layer) {
    if (node.input(index) == kNoValue) return true;
    const Tensor* integers = fixed(node.input(index));
    const Tensor* scales = fixed(layer.operands[1][1]);
    if (integers == nullptr || scales == nullptr || !is_number(layer.operands[0][1]) ||
        integers->rank() != 1 || (scales->size() != 1 && scales->size() != integers->size()))
      return false;
    const float input_scale = alpha * fixed(layer.operands[0][1])->to_vector<float>()[0];
    const std::vector<float> steps = scales->to_vector<float>();
    std::vector<float> bias = integers->to_vector<float>();
    for (size_t i = 0; i < bias.size(); ++i) bias[i] *= input_scale * steps[i % steps.size()];
    layer.bias = graph_.add_value(node.name + "/bias", Tensor::from_values(bias));
    return true;
  }

  std::optional<Spelling> spelling_of(const Node& node) {
    const auto result_at = [&](size_t scale) {
      return Triple{node.outputs[0], node.input(scale), node.input(scale + 1)};
    };
    const auto layer_of = [&](const char* op, int64_t weights_axis) {
      return Spelling{op, node.attributes, {triple_at(node, 0), triple_at(node, 3)}, weights_axis};
    };
    if (node.is_one_of({"QLinearConv", "QLinearMatMul"})) {
      Spelling layer = node.op == "QLinearConv" ? layer_of("Conv", 0) : layer_of("MatMul", -1);
      layer.result = result_at(6);
      return take_bias(node, 8, 1, layer) ? std::optional(layer) : std::nullopt;
    }
    if (node.op == "com.microsoft.QGemm") {
      Spelling layer = layer_of("Gemm", node.attributes.flag("transB") ? 0 : 1);
      if (node.input(7) != kNoValue) layer.result = result_at(7);
      return take_bias(node, 6, node.attributes.real("alpha", 1), layer) ? std::optional(layer)
                                                                         : std::nullopt;
    }
    if (node.op == "com.microsoft.MatMulIntegerToFloat") {
      const auto operand = [&](size_t side) {
        return Triple{node.input(side), node.input(2 + side), node.input(4 + side)};
      };
      return Spelling{"MatMul", {}, {operand(0), operand(1)}, -1, node.input(6)};
    }
    constexpr std::string_view kPrefix = "com.microsoft.QLinear";
    if (!node.op.starts_with(kPrefix)) return std::nullopt;
    Spelling spelling{node.op.substr(kPrefix.size()), node.attributes};
    if (spelling.op == "Concat") {
      for (size_t first = 2; first < node.inputs.size(); first += 3)
        spelling.operands.push_back(triple_at(node, first));
      spelling.result = result_at(0);
    }
    for (const auto& [op, count] : kBetweenConversions) {
      if (op != spelling.op) continue;
      while (spelling.operands.size() < count)
        spelling.operands.push_back(triple_at(node, 3 * spelling.operands.size()));
      spelling.result = result_at(3 * count);
    }
    return spelling.result ? std::optional(spelling) : std::nullopt;
  }

  // Marks the nodes from `first` on, and returns the one that does the work.
  Node& marked(size_t first, size_t main) {
    for (size_t index = first; index < nodes_.size(); ++index) {
      nodes_[index].is_quantized_by_file = true;
      nodes_[index].is_part = index != main;
    }
    return nodes_[main];
  }

  Node& write(const Node& node, const Spelling& spelling, ValueId output) {
    const size_t first = nodes_.size();
    NodeWriter writer(graph_, nodes_, node);
    std::vector<ValueId> inputs;
    inputs.reserve(spelling.operands.size() + 1);
    for (const Triple& operand : spelling.operands) {
      inputs.push_back(writer.add("DequantizeLinear", {operand.begin(), operand.end()},
                                  {{{"axis", spelling.weights_axis}}}));
    }
    if (spelling.bias != kNoValue) inputs.push_back(spelling.bias);
    const size_t main = nodes_.size();
    const ValueId floats = writer.add_main(spelling.op, std::move(inputs), spelling.attributes);
    if (const std::optional<Triple>& result = spelling.result)
      writer.add("QuantizeLinear", {floats, (*result)[1], (*result)[2]});
    writer.finish(output);
    return marked(first, main);
  }

  bool spell_dynamic_product(const Node& node) {
    if (!is_weights(triple_at(node, 1))) return false;
    NodeWriter writer(graph_, nodes_, node);
    const ValueId x = writer.add("DynamicQuantizeLinear", {node.input(0)}, {}, 3);
    nodes_.back().is_part = true;
    write(node, {"MatMul", {}, {{x, x + 1, x + 2}, triple_at(node, 1)}, -1, node.input(4)},
          node.outputs[0]);
    return true;
  }

  bool spell_attention(const Node& node) {
    const Spelling projection{"MatMul",
                              {},
                              {{node.input(0), node.input(3), node.input(6)},
                               {node.input(1), node.input(4), node.input(7)}},
                              -1,
                              node.input(2)};
    if (!is_plain(projection)) return false;
    const ValueId projected = graph_.add_value(node.name + "/projected");
    write(node, projection, projected);
    Node& rest = nodes_.emplace_back(node);
    rest.op = "com.microsoft.Attention";
    rest.inputs = {projected, kNoValue, kNoValue, node.input(5), node.input(8)};
    rest.is_part = rest.is_quantized_by_file = true;
    return true;
  }

  // Splits what a layer's sums are multiplied by into its input's scale and its weights' scales.
  bool take_scales(ValueId factor, const Node& layer, Spelling& spelling) {
    Triple& x = spelling.operands[0];
    float input_scale = 1;
    const Node* product = maker(factor, "Mul");
    if (const Node* finder = maker(x[0], "DynamicQuantizeLinear")) {
      if (product == nullptr || product->inputs.size() != 2 || finder->outputs.size() != 3)
        return false;
      x[1] = finder->outputs[1];
      if (std::ranges::count(product->inputs, x[1]) != 1) return false;
      factor = product->inputs[product->inputs[0] == x[1] ? 1 : 0];
    } else {
      const Node* quantizer = maker(x[0], "QuantizeLinear");
      if (quantizer != nullptr && is_number(quantizer->input(1)))
        input_scale = fixed(quantizer->input(1))->to_vector<float>()[0];
      x[1] = graph_.add_value(layer.name + "/scale", Tensor::from_scalar(input_scale));
    }
    const Tensor* weights = fixed(layer.input(1));
    std::optional<std::vector<float>> scales;
    if (weights != nullptr && fixed(factor) != nullptr && std::isnormal(input_scale))
      scales = for_each_output_channel(*fixed(factor), spelling.op, weights->shape());
    if (!scales) return false;
    for (float& scale : *scales) scale /= input_scale;
    spelling.operands[1][1] =
        graph_.add_value(layer.name + "/scales", Tensor::from_values(*scales));
    return true;
  }

  // ConvInteger or MatMulInteger, a Cast, and then `last`, which scales the sums.
  bool spell_scaled_sums(const Node& last, size_t side) {
    const Node* cast = last.inputs.size() == 2 ? maker(last.inputs[side], "Cast") : nullptr;
    if (cast == nullptr || cast->attributes.integer("to", 0) != onnx_code(DType::Float32))
      return false;
    const ValueId sums = cast->input(0);
    const Node* conv = maker(sums, "ConvInteger");
    const Node* layer = conv != nullptr ? conv : maker(sums, "MatMulInteger");
    if (layer == nullptr || uses_[sums] > 1 || uses_[last.inputs[side]] > 1) return false;
    Spelling spelling{conv != nullptr ? "Conv" : "MatMul",
                      layer->attributes,
                      {{layer->input(0), kNoValue, layer->input(2)},
                       {layer->input(1), kNoValue, layer->input(3)}},
                      conv != nullptr ? 0 : -1};
    if (!take_scales(last.inputs[1 - side], *layer, spelling) || !is_plain(spelling)) return false;
    write(*layer, spelling, last.outputs[0]).fused = {cast->id, last.id};
    return true;
  }

  Graph& graph_;
  std::vector<int> producers_;
  std::vector<int> uses_;
  std::vector<Node> nodes_;
};

}  // namespace

void spell_integer_operators(Graph& graph) { IntegerSpeller(graph).spell(); }

}  // namespace assay
