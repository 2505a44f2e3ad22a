#include "engine/ops/linear_layer.h"

#include <cmath>

#include "engine/ops/weighted_layer.h"

namespace assay {
namespace {

Tensor times(const Tensor& tensor, float factor) {
  if (factor == 1) return tensor;
  Tensor product = tensor.clone();
  for (float& value : product.values<float>()) value *= factor;
  return product;
}

LinearLayer product_layer(const Node& node, const Tensor& weights, const Tensor* addend) {
  const Attributes& attributes = node.attributes;
  const Tensor matrix = times(weights, attributes.real("alpha", 1));
  LinearLayer layer{attributes.flag("transB") ? matrix : matrix.transpose({1, 0}), {}};
  layer.channel_axis = attributes.flag("transA") ? 0 : -1;
  const float beta = attributes.real("beta", 1);
  if (addend != nullptr && addend->rank() > 0 && addend->size() == layer.outputs() &&
      addend->shape().back() == layer.outputs() && beta != 0) {
    layer.bias = times(*addend, beta).to_vector<float>();
  } else {
    layer.has_addend = addend != nullptr && beta != 0;
  }
  return layer;
}

}  // namespace

std::optional<LinearLayer> LinearLayer::of(const Graph& graph, const Node& node) {
  const Tensor* weights = graph.constant(node.input(1));
  if (weights == nullptr || weights->dtype() != DType::Float32 || weights->size() == 0) return {};
  const Tensor* bias = graph.constant(node.input(2));
  if (bias == nullptr && node.input(2) != kNoValue) return {};
  LinearLayer layer;
  if (node.op == "MatMul" || node.op == "Gemm") {
    if (weights->rank() != 2) return {};
    layer = product_layer(node, *weights, bias);
  } else if (node.op == "Conv" || node.op == "ConvTranspose") {
    layer.groups = node.attributes.integer("group", 1);
    layer.taps = weights->size() / (weights->shape()[0] * weights->shape()[1]);
    layer.filters = by_output_channel(*weights, layer.groups, node.op != "Conv");
    if (bias != nullptr) layer.bias = bias->to_vector<float>();
  } else {
    return {};
  }
  layer.bias.resize(layer.outputs());
  return layer;
}

bool is_embedding_table(const Layout& data, int64_t axis) {
  return data.dtype() == DType::Float32 && data.rank() == 2 && (axis == 0 || axis == -2) &&
         std::ranges::min(data.shape()) >= kLeastGroupSize && data.distinct_size() == data.size();
}

const Tensor* table_of(const Graph& graph, const Node& node) {
  if (node.op != "Gather" || !node.problem.empty()) return nullptr;
  const Tensor* data = fixed_constant(graph, node.input(0));
  const bool is_table =
      data != nullptr && is_embedding_table(data->layout(), node.attributes.integer("axis", 0));
  return is_table ? data : nullptr;
}

Tensor by_output_channel(const Tensor& weights, int64_t groups, bool transposed) {
  const int64_t rows = weights.shape()[0];
  if (!transposed) return weights.reshape({rows, weights.size() / rows});
  const int64_t outputs = weights.shape()[1] * groups;
  return weights
      .reshape({groups, rows / groups, outputs / groups, weights.size() / rows * groups / outputs})
      .transpose({0, 2, 1, 3})
      .reshape({outputs, weights.size() / outputs});
}

std::optional<std::vector<float>> for_each_output_channel(const Tensor& factor, std::string_view op,
                                                          const Shape& weights) {
  if (op == "Conv" ? weights.size() < 3 : weights.size() != 2) return std::nullopt;
  Shape channels{weights.back()};
  if (op == "Conv") {
    channels.assign(weights.size(), 1);
    channels[1] = weights[0];
  }
  const auto fits = [](int64_t own, int64_t wanted) { return own == 1 || own == wanted; };
  if (factor.shape().size() > channels.size() ||
      !std::equal(factor.shape().rbegin(), factor.shape().rend(), channels.rbegin(), fits))
    return std::nullopt;
  return factor.broadcast_to(channels).to_vector<float>();
}

bool can_scale_rows(const Node& node, const LinearLayer& layer) {
  // An export has several nodes for each tap, and must know the padding without the input's size.
  constexpr int64_t kMostTaps = 9;
  return node.op != "ConvTranspose" && layer.groups == 1 && layer.taps <= kMostTaps &&
         !node.attributes.text("auto_pad", "").starts_with("SAME");
}

bool rounds_its_output(const Node& conv) {
  return conv.input(kResidualInput) == kNoValue && only_clips(conv.activation);
}

bool commutes_with_factors(const Activation& activation) {
  return activation.kind == Activation::Kind::Identity ||
         (activation.kind == Activation::Kind::Clip && activation.alpha == 0 &&
          std::isinf(activation.beta));
}

Tensor inverse_factors(const std::vector<float>& factors) {
  Tensor inverses = Tensor::from_values(factors);
  for (float& value : inverses.values<float>()) value = 1 / value;
  return inverses;
}

QuantizedWeights divided_by_factors(QuantizedWeights weights, const std::vector<float>& factors) {
  if (!factors.empty() &&
      (factors.size() != weights.scales.size() || factors.size() != weights.bias.size())) {
    refuse("the plan has {} factors for {} output channels", factors.size(), weights.scales.size());
  }
  for (size_t channel = 0; channel < factors.size(); ++channel) {
    weights.scales[channel] /= factors[channel];
    weights.bias[channel] /= factors[channel];
  }
  return weights;
}

}  // namespace assay
