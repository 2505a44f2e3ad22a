// A quantised file says what it rounds, in QuantizeLinear and DequantizeLinear. The engine has that
// in each layer's plan instead: a layer takes floats, rounds them on the way in, multiplies
// integers, and may round its results. So these rewrites keep every value in floats, and move the
// roundings into the layers. Neighbouring layers then pass bytes to each other, as under any plan.

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "assay/rewrites/rewrites.h"
#include "engine/ops/element_code.h"
#include "engine/ops/linear_layer.h"
#include "engine/ops/rounding.h"
#include "engine/rewrites/integer_operators.h"

namespace assay {
namespace {

// A file's weights may be −128, where a plan's stop at −127, so fewer fit in a 32-bit sum.
constexpr int64_t kMostFileTerms = int64_t{1} << 16;

// Whether each result is one of the input's elements, chosen in a way that rounding cannot change.
bool commutes_with_rounding(const Node& node) {
  return node.outputs.size() == 1 && node.is_one_of({"Flatten", "Identity", "MaxPool", "Reshape",
                                                     "Slice", "Squeeze", "Transpose", "Unsqueeze"});
}

// As [output channels, depth], with each channel's zero point taken off.
QuantizedWeights less_zero_points(const Tensor& rows, const std::vector<float>& zero_points) {
  QuantizedWeights weights{rows.cast(DType::Int8)};
  if (rows.is_unread()) return weights;
  weights.integers = Tensor(DType::Int8, rows.shape());
  std::vector<float> offsets;
  for (int64_t channel = 0; channel < rows.shape()[0]; ++channel) {
    const std::vector<int16_t> row = rows.row(channel).to_vector<int16_t>();
    const auto [least, most] = std::ranges::minmax(row);
    const auto zero_point = static_cast<int>(zero_points[channel]);
    const int taken = std::clamp(zero_point, most - INT8_MAX, least - INT8_MIN);
    std::ranges::transform(row, weights.integers.row(channel).data<int8_t>(),
                           [=](int16_t weight) { return static_cast<int8_t>(weight - taken); });
    offsets.push_back(static_cast<float>(taken - zero_point));
  }
  if (std::ranges::any_of(offsets, [](float offset) { return offset != 0; }))
    weights.offsets = std::move(offsets);
  return weights;
}

class QuantizationReader {
 public:
  explicit QuantizationReader(Graph& graph) : graph_(graph) {}

  void read() {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      if (node.problem.empty() && !node.outputs.empty() && node.outputs[0] != kNoValue) {
        if (commutes_with_rounding(node)) move_before_quantizer(node);
        if (node.dequantizes()) join_with_quantizer(node);
        if (node.is_one_of({"Conv", "MatMul", "Gemm"})) give_plan(node);
      }
      keep(std::move(node));
    }
  }

 private:
  const Tensor* fixed(ValueId value) const { return fixed_constant(graph_, value); }

  void keep(Node node) {
    for (const ValueId value : node.outputs) makers_[value] = graph_.nodes.size();
    if (commutes_with_rounding(node) && node.problem.empty() && rounded_.contains(node.input(0)))
      rounded_[node.outputs[0]] = rounded_[node.input(0)];
    graph_.nodes.push_back(std::move(node));
  }

  // It lasts until the next node is kept.
  const Node* maker(ValueId value) const {
    const auto found = makers_.find(value);
    if (value == kNoValue || found == makers_.end()) return nullptr;
    return graph_.nodes[found->second].problem.empty() ? &graph_.nodes[found->second] : nullptr;
  }

  // Of a conversion that has one fixed scale. With no zero point, the values are of that `type`.
  std::optional<Rounding> rounding_in(const Node& conversion, std::optional<DType> type) const {
    const Tensor* scale = fixed(conversion.input(1));
    const Tensor* zero_point = fixed(conversion.input(2));
    if (scale == nullptr || scale->size() != 1 || scale->dtype() != DType::Float32) return {};
    if (conversion.input(2) != kNoValue && (zero_point == nullptr || zero_point->size() != 1))
      return {};
    if (zero_point != nullptr) type = zero_point->dtype();
    const float step = scale->to_vector<float>()[0];
    if (!type || element_bytes(*type) > 2 || type == DType::Bool || !std::isnormal(step) ||
        step < 0)
      return {};
    const int64_t count = int64_t{1} << (8 * element_bytes(*type));
    const int64_t least = (type == DType::Int8 || type == DType::Int16 ? -count / 2 : 0) -
                          (zero_point != nullptr ? zero_point->to_vector<int64_t>()[0] : 0);
    return Rounding{step, least, least + count - 1};
  }

  // Of the QuantizeLinear that makes a value, and the type that it gives.
  std::optional<std::pair<Rounding, DType>> quantizer_of(ValueId value) const {
    const Node* node = maker(value);
    if (node == nullptr || !node->quantizes() || node->attributes.flag("precision")) return {};
    const int64_t code = node->attributes.integer("output_dtype", 0);
    const Tensor* zero_point = fixed(node->input(2));
    DType type = zero_point != nullptr ? zero_point->dtype() : DType::UInt8;
    if (zero_point == nullptr && code == onnx_code(DType::Int8)) type = DType::Int8;
    const std::optional<Rounding> rounding = rounding_in(*node, type);
    if (!rounding || (code != 0 && code != onnx_code(type))) return {};
    return std::pair(*rounding, type);
  }

  // The node then quantises, after a copy of it has worked on the floats.
  void move_before_quantizer(Node& node) {
    if (!quantizer_of(node.input(0))) return;
    Node quantizer = *maker(node.input(0));
    quantizer.id = node.id;
    quantizer.is_part = quantizer.is_quantized_by_file = node.is_quantized_by_file = true;
    node.inputs[0] = quantizer.inputs[0];
    quantizer.outputs = node.outputs;
    quantizer.inputs[0] = node.outputs[0] = graph_.add_value(node.name + "/floats");
    keep(std::exchange(node, std::move(quantizer)));
  }

  void join_with_quantizer(Node& node) {
    const auto quantizer = quantizer_of(node.input(0));
    const std::optional<Rounding> rounding =
        rounding_in(node, quantizer ? std::optional(quantizer->second) : std::nullopt);
    if (!rounding) return;
    rounded_[node.outputs[0]] = *rounding;
    if (!quantizer || quantizer->first != *rounding) return;
    ValueId source = maker(node.input(0))->input(0);
    const auto [first, is_new] = roundings_.try_emplace({source, *rounding}, node.outputs[0]);
    if (!is_new) source = first->second;
    node.is_quantized_by_file = true;
    make_rounding(node, source, *rounding);
    if (!rounded_.contains(source) || rounded_[source] != *rounding) return;
    node.op = "Identity";
    node.attributes = {};
  }

  // Sets the plan's scheme and input, and returns the floats that it is to round, or kNoValue.
  ValueId plan_input(ValueId input, NodePlan& plan) const {
    if (const auto known = rounded_.find(input); known != rounded_.end()) {
      const std::optional<Quantization> bytes = known->second.in_bytes();
      if (!bytes) return kNoValue;
      plan = {.scheme = scheme_of_bytes(RangeSource::Calibrated), .input = *bytes};
      while (maker(input) != nullptr && maker(input)->op == "Identity")
        input = maker(input)->input(0);
      return input;
    }
    const Node* dequantizer = maker(input);
    const Node* finder = dequantizer != nullptr && dequantizer->dequantizes()
                             ? maker(dequantizer->input(0))
                             : nullptr;
    if (finder == nullptr || finder->op != "DynamicQuantizeLinear" ||
        finder->outputs != dequantizer->inputs || finder->outputs.size() != 3 ||
        finder->outputs[2] == kNoValue)
      return kNoValue;
    plan = {.scheme = scheme_of_bytes(RangeSource::EachRun)};
    return finder->input(0);
  }

  // Sets `shape` to that of the weights, with their output channels first.
  std::optional<QuantizedWeights> weights_of(const Node& layer, Shape& shape) const {
    bool is_transposed = layer.op != "Conv" && !layer.attributes.flag("transB");
    const Node* source = maker(layer.input(1));
    if (source != nullptr && source->op == "Transpose" && layer.op != "Conv" &&
        source->attributes.find<Ints>("perm").value_or(Ints{1, 0}) == Ints{1, 0}) {
      is_transposed = !is_transposed;
      source = maker(source->input(0));
    }
    const Tensor* stored =
        source != nullptr && source->dequantizes() ? fixed(source->input(0)) : nullptr;
    if (stored == nullptr || stored->size() == 0 ||
        stored->size() > stored->layout().distinct_size() ||
        (stored->dtype() != DType::Int8 && stored->dtype() != DType::UInt8) ||
        (layer.op == "Conv" ? stored->rank() < 3 : stored->rank() != 2) ||
        source->attributes.flag("block_size"))
      return {};
    const Tensor arranged = is_transposed ? stored->transpose({1, 0}) : *stored;
    shape = arranged.shape();
    const int64_t axis = source->attributes.integer("axis", 1);
    const bool is_by_channel = (axis < 0 ? axis + stored->rank() : axis) == (is_transposed ? 1 : 0);
    const auto by_channel = [&](const Tensor* numbers) -> std::optional<std::vector<float>> {
      if (numbers == nullptr ||
          (numbers->size() != 1 && !(is_by_channel && numbers->shape() == Shape{shape[0]})))
        return std::nullopt;
      return numbers->reshape({numbers->size()}).broadcast_to({shape[0]}).to_vector<float>();
    };
    const Tensor zero = Tensor::zeros(stored->dtype(), {});
    const Tensor* stored_zero = source->input(2) == kNoValue ? &zero : fixed(source->input(2));
    const auto scales = by_channel(fixed(source->input(1)));
    const auto zero_points = by_channel(stored_zero);
    const int64_t depth = stored->size() / shape[0];
    if (!scales || !zero_points || stored_zero->dtype() != stored->dtype() ||
        depth > kMostFileTerms)
      return {};
    QuantizedWeights weights =
        less_zero_points(arranged.reshape({shape[0], depth}).contiguous(), *zero_points);
    weights.scales = *scales;
    return weights;
  }

  void give_plan(Node& layer) {
    NodePlan plan;
    Shape shape;
    const ValueId input = plan_input(layer.input(0), plan);
    if (input != kNoValue) plan.weights = weights_of(layer, shape);
    if (!plan.weights) return;
    QuantizedWeights& weights = *plan.weights;
    weights.bias.resize(shape[0]);
    if (layer.input(2) != kNoValue) {
      const Tensor* bias = fixed(layer.input(2));
      if (bias == nullptr || (bias->shape() != Shape{shape[0]} &&
                              !(layer.op == "Gemm" && bias->shape() == Shape{1, shape[0]})))
        return;
      weights.bias = bias->to_vector<float>();
    }
    for (float& scale : weights.scales) scale *= layer.attributes.real("alpha", 1);
    for (float& bias : weights.bias) bias *= layer.attributes.real("beta", 1);
    for (const char* name : {"alpha", "beta", "transB"}) layer.attributes.entries.erase(name);
    // Winograd's limit on channels counts on there being no −128.
    if (!weights.integers.is_unread() &&
        std::ranges::count(weights.integers.values<int8_t>(), INT8_MIN) > 0)
      plan.algorithm = ConvolutionAlgorithm::Direct;
    const Tensor arranged =
        layer.op == "Conv" ? weights.integers.reshape(shape) : weights.integers.transpose({1, 0});
    layer.inputs = {input, graph_.add_value(layer.name + ":integers", arranged)};
    layer.plan = std::move(plan);
    layer.is_quantized_by_file = true;
  }

  Graph& graph_;
  std::unordered_map<ValueId, size_t> makers_;
  std::unordered_map<ValueId, Rounding> rounded_;  // Floats that are known to be whole steps.
  std::map<std::pair<ValueId, Rounding>, ValueId> roundings_;
};

// Whether it gives the same whichever of the two comes first.
bool commutes(const Activation& activation, const Rounding& rounding) {
  if (activation.kind == Activation::Kind::Identity) return true;
  const auto keeps_steps = [&](float bound, int64_t end, float outwards) {
    return bound == 0 || outwards * bound >= outwards * static_cast<float>(end) * rounding.scale;
  };
  return only_clips(activation) && keeps_steps(activation.alpha, rounding.least, -1) &&
         keeps_steps(activation.beta, rounding.most, 1);
}

}  // namespace

void adopt_file_quantization(Graph& graph) {
  const auto may_be_quantized = [](const Node& node) {
    return node.op.ends_with("Integer") || node.op.find('Q') != std::string::npos ||
           node.dequantizes() || node.op.ends_with("IntegerToFloat");
  };
  if (std::ranges::none_of(graph.nodes, may_be_quantized)) return;
  fold_constants(graph, [&](const Node& node) {
    const Tensor* integers = node.dequantizes() ? graph.constant(node.input(0)) : nullptr;
    return integers != nullptr && integers->rank() > 1;
  });
  const std::vector<Node> original = graph.nodes;
  try {
    spell_integer_operators(graph);
    QuantizationReader(graph).read();
  } catch (const InputError&) {
    // Compiling reports a malformed node under its own name.
    graph.nodes = original;
  }
  remove_unused(graph);
}

void fuse_roundings(Graph& graph) {
  if (std::ranges::none_of(graph.nodes, &Node::is_quantized_by_file)) return;
  const std::vector<int> uses = graph.use_counts();
  std::vector<int> producers = graph.producers();
  for (Node& node : graph.nodes) {
    const int source = node.input(0) == kNoValue ? -1 : producers[node.input(0)];
    if (source < 0) continue;
    Node& before = graph.nodes[source];
    const std::optional<Rounding> own = rounding_of(node);
    if (own && own->in_bytes() && uses[node.input(0)] == 1 && forms_regions(before.plan.scheme) &&
        !before.plan.output && before.plan.weights->offsets.empty() &&
        commutes(before.activation, *own)) {
      before.plan.output = own->in_bytes();
      before.outputs = std::exchange(node.outputs, {});
      producers[before.outputs[0]] = source;
    }
    // The layer rounds its input anyway, and twice the same way is once.
    const std::optional<Rounding> earlier = rounding_of(before);
    if (forms_regions(node.plan.scheme) && earlier && earlier->in_bytes() == node.plan.input)
      node.inputs[0] = before.input(0);
  }
  remove_unused(graph);
}

}  // namespace assay
