#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "assay/rewrites/rewrites.h"
#include "engine/ops/linear_layer.h"
#include "engine/ops/operator.h"
#include "engine/ops/weighted_layer.h"

namespace assay {
namespace {

// x * scale + shift, for each channel.
struct ChannelAffine {
  std::vector<float> scale;
  std::vector<float> shift;
};

const Tensor* float_constant(const Graph& graph, ValueId value) {
  const Tensor* tensor = fixed_constant(graph, value);
  return tensor != nullptr && tensor->dtype() == DType::Float32 &&
                 tensor->size() <= kMaxMaterializedElements + tensor->layout().distinct_size()
             ? tensor
             : nullptr;
}

bool is_per_channel(const Tensor* bias, int64_t channels) {
  return bias != nullptr && bias->rank() > 0 && bias->size() == channels &&
         bias->shape().back() == channels;
}

// The number of output channels of a layer that can take in more work, or else 0.
int64_t open_channels(const Graph& graph, const Node& layer) {
  if (layer.is_quantized_by_file && layer.plan.weights) {
    const bool is_open = layer.activation.kind == Activation::Kind::Identity;
    return is_open ? std::ssize(layer.plan.weights->scales) : 0;
  }
  const Tensor* weights = float_constant(graph, layer.input(1));
  if (weights == nullptr || weights->size() == 0 || !layer.problem.empty() ||
      layer.outputs.size() != 1 || layer.activation.kind != Activation::Kind::Identity) {
    return 0;
  }
  int64_t channels = 0;
  if (layer.op == "Conv" && weights->rank() > 2) channels = weights->shape()[0];
  if ((layer.op == "MatMul" || layer.op == "Gemm") && weights->rank() == 2) {
    channels = weights->shape()[layer.attributes.flag("transB") ? 0 : 1];
  }
  if (layer.input(2) == kNoValue) return channels;
  const Tensor* bias = float_constant(graph, layer.input(2));
  return is_per_channel(bias, channels) ? channels : 0;
}

// The other operand of an Add or Mul, if it is a constant.
const Tensor* constant_partner(const Graph& graph, const Node& node, ValueId value) {
  if (node.inputs.size() != 2) return nullptr;
  return float_constant(graph, node.inputs[node.inputs[0] == value ? 1 : 0]);
}

// A BatchNormalization as one affine map. Empty in training mode, or unless its scale, bias, mean
// and variance are all constant vectors of `channels`.
std::optional<ChannelAffine> batch_norm_affine(const Graph& graph, const Node& norm,
                                               int64_t channels) {
  if (norm.attributes.flag("training_mode")) return std::nullopt;
  std::array<std::vector<double>, 4> vectors;
  for (size_t i = 0; i < vectors.size(); ++i) {
    const Tensor* parameter = float_constant(graph, norm.input(i + 1));
    if (parameter == nullptr || parameter->shape() != Shape{channels}) return std::nullopt;
    vectors[i] = parameter->to_vector<double>();
  }
  const auto& [gain, bias, mean, variance] = vectors;
  const double epsilon = norm.attributes.real("epsilon", 1e-5F);
  ChannelAffine affine;
  for (size_t channel = 0; channel < gain.size(); ++channel) {
    const double scale = gain[channel] / std::sqrt(variance[channel] + epsilon);
    affine.scale.push_back(static_cast<float>(scale));
    affine.shift.push_back(static_cast<float>(bias[channel] - mean[channel] * scale));
  }
  return affine;
}

std::optional<ChannelAffine> affine_after(const Graph& graph, const Node& conv, const Node& next,
                                          int64_t channels) {
  if (next.op == "BatchNormalization") return batch_norm_affine(graph, next, channels);
  const Tensor* partner = constant_partner(graph, next, conv.outputs[0]);
  if ((next.op != "Add" && next.op != "Mul") || partner == nullptr) return std::nullopt;
  Shape per_channel(graph.constant(conv.inputs[1])->rank(), 1);
  per_channel[1] = channels;
  // Throws unless it varies by channel only.
  const std::vector<float> values = partner->broadcast_to(per_channel).to_vector<float>();
  if (next.op == "Add") return ChannelAffine{std::vector<float>(channels, 1), values};
  return ChannelAffine{values, std::vector<float>(channels, 0)};
}

void set_constant_input(Graph& graph, Node& layer, size_t index, Tensor tensor) {
  layer.inputs.resize(std::max(layer.inputs.size(), index + 1), kNoValue);
  // A new value, as other nodes may share the old one.
  layer.inputs[index] = graph.add_value(fmt::format("{}:{}", layer.name, index), std::move(tensor));
}

void fold_affine(Graph& graph, Node& conv, ChannelAffine affine) {
  if (const Tensor* old_bias = graph.constant(conv.input(2))) {
    const std::vector<float> bias = old_bias->to_vector<float>();
    for (size_t i = 0; i < bias.size(); ++i) affine.shift[i] += bias[i] * affine.scale[i];
  }
  set_constant_input(graph, conv, 2, Tensor::from_values(affine.shift));
  if (std::ranges::count(affine.scale, 1.0F) == std::ssize(affine.scale) ||
      graph.constant(conv.inputs[1])->is_unread())
    return;
  Tensor weights = graph.constant(conv.inputs[1])->clone();
  for (int64_t channel = 0; channel < std::ssize(affine.scale); ++channel) {
    Tensor filter = weights.row(channel);
    for (float& weight : filter.values<float>()) weight *= affine.scale[channel];
  }
  set_constant_input(graph, conv, 1, std::move(weights));
}

// Its scales and its bias take in what a float layer's weights would.
bool absorb_into_plan(const Graph& graph, Node& layer, const Node& next, int64_t channels) {
  if (layer.plan.output || layer.input(kResidualInput) != kNoValue) return false;
  std::optional<ChannelAffine> affine;
  const Tensor* bias = constant_partner(graph, next, layer.outputs[0]);
  if (layer.op == "Conv") {
    affine = affine_after(graph, layer, next, channels);
  } else if (next.op == "Add" && is_per_channel(bias, channels) && bias->rank() == 1) {
    affine = {std::vector<float>(channels, 1), bias->to_vector<float>()};
  }
  QuantizedWeights& weights = *layer.plan.weights;
  for (int64_t channel = 0; affine && channel < channels; ++channel) {
    weights.scales[channel] *= affine->scale[channel];
    weights.bias[channel] = weights.bias[channel] * affine->scale[channel] + affine->shift[channel];
  }
  return affine.has_value();
}

bool absorb(bool takes_activation, Graph& graph, Node& layer, const Node& next) {
  const int64_t channels = open_channels(graph, layer);
  if (channels == 0) return false;
  const auto constant_input = [&](size_t index) {
    const Tensor* tensor = float_constant(graph, next.input(index));
    return tensor != nullptr && tensor->rank() <= 1 ? std::optional(*tensor) : std::nullopt;
  };
  if (const auto activation = activation_of(next, constant_input)) {
    if (takes_activation) layer.activation = *activation;
    return takes_activation;
  }
  if (layer.plan.weights) return absorb_into_plan(graph, layer, next, channels);
  if (layer.op == "Conv" && layer.input(kResidualInput) == kNoValue) {
    const auto affine = affine_after(graph, layer, next, channels);
    if (affine) fold_affine(graph, layer, *affine);
    return affine.has_value();
  }
  const Tensor* bias = constant_partner(graph, next, layer.outputs[0]);
  if (layer.op != "MatMul" || next.op != "Add" || layer.input(2) != kNoValue ||
      !is_per_channel(bias, channels)) {
    return false;
  }
  set_constant_input(graph, layer, 2, *bias);
  return true;
}

bool absorb_gains(Graph& graph, Node& layer, const Node& next) {
  if (layer.op != "MatMul" || next.op != "Mul" || !layer.plan.weights || layer.plan.output)
    return false;
  const Tensor* gains = constant_partner(graph, next, layer.outputs[0]);
  if (!is_per_channel(gains, open_channels(graph, layer)) || gains->rank() != 1) return false;
  QuantizedWeights& weights = *layer.plan.weights;
  const std::vector<float> factors = gains->to_vector<float>();
  if (weights.scales.size() != factors.size() || weights.bias.size() != factors.size())
    return false;
  std::ranges::transform(weights.scales, factors, weights.scales.begin(), std::multiplies<>());
  std::ranges::transform(weights.bias, factors, weights.bias.begin(), std::multiplies<>());
  return true;
}

using Absorb = std::function<bool(Graph&, Node& layer, const Node& next)>;

// Malformed neighbours are left apart, so that compiling reports them under their own names.
bool try_absorb(Graph& graph, Node& layer, const Node& next, const Absorb& absorbs) {
  try {
    return absorbs(graph, layer, next);
  } catch (const InputError&) {
    return false;
  }
}

// Returns the host of each node that was taken in.
std::map<NodeId, NodeId> fuse(Graph& graph, const Absorb& absorbs) {
  std::map<NodeId, NodeId> hosts;
  const std::vector<int> uses = graph.use_counts();
  std::vector<int> producers = graph.producers();
  for (Node& next : graph.nodes) {
    if (!next.problem.empty() || next.outputs.empty() || next.outputs[0] == kNoValue ||
        std::ranges::count(next.outputs, kNoValue) != std::ssize(next.outputs) - 1) {
      continue;
    }
    for (const ValueId value : next.reads()) {
      if (producers[value] < 0 || uses[value] != 1) continue;
      Node& layer = graph.nodes[producers[value]];
      if (!try_absorb(graph, layer, next, absorbs)) continue;
      hosts[next.id] = layer.id;
      layer.fused.insert(layer.fused.end(), next.fused.begin(), next.fused.end());
      layer.fused.push_back(next.id);
      layer.outputs[0] = next.outputs[0];
      producers[next.outputs[0]] = producers[value];
      next.outputs.clear();
      break;
    }
  }
  std::erase_if(graph.nodes, [](const Node& node) { return node.outputs.empty(); });
  return hosts;
}

bool is_residual_add(const Graph& graph, const Node& node) {
  const auto varies = [&](ValueId value) {
    return value != kNoValue && graph.constant(value) == nullptr;
  };
  return (node.op == "Add" || node.op == "Sum") && node.problem.empty() &&
         node.inputs.size() == 2 && node.outputs.size() == 1 &&
         std::ranges::all_of(node.inputs, varies);
}

bool takes_residual(const Graph& graph, const Node& node) {
  const Tensor* weights = graph.constant(node.input(1));
  return node.op == "Conv" && node.problem.empty() && node.outputs.size() == 1 &&
         weights != nullptr && weights->rank() > 2 && weights->shape()[1] > 1 &&
         node.input(kResidualInput) == kNoValue &&
         node.activation.kind == Activation::Kind::Identity;
}

}  // namespace

void fuse_into_layers(Graph& graph) { fuse(graph, std::bind_front(absorb, true)); }

void fold_into_weights(Graph& graph) { fuse(graph, std::bind_front(absorb, false)); }

std::map<NodeId, NodeId> fold_into_planned_scales(Graph& planned) {
  return fuse(planned, absorb_gains);
}

bool fuse_residuals(Graph& graph) {
  const std::vector<int> uses = graph.use_counts();
  const std::vector<int> producers = graph.producers();
  for (Node& add : graph.nodes) {
    if (!is_residual_add(graph, add)) continue;
    for (const size_t side : {0, 1}) {
      const ValueId value = add.inputs[side];
      if (producers[value] < 0 || uses[value] != 1) continue;
      Node& conv = graph.nodes[producers[value]];
      if (!takes_residual(graph, conv)) continue;
      conv.inputs.resize(kResidualInput, kNoValue);
      conv.inputs.push_back(add.inputs[1 - side]);
      conv.outputs = std::exchange(add.outputs, {});
      conv.fused.push_back(add.id);
      // It takes the Add's place, where the residual has been made.
      std::swap(conv, add);
      break;
    }
  }
  return std::erase_if(graph.nodes, [](const Node& node) { return node.outputs.empty(); }) > 0;
}

}  // namespace assay
