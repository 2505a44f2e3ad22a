#pragma once

#include <optional>
#include <string>
#include <vector>

#include "assay/graph/graph.h"

namespace assay {

/// A Conv, ConvTranspose, MatMul or Gemm with constant weights and bias, in one form for all four.
struct LinearLayer {
  /// [output channels, input channels of a group × taps], with taps innermost, and any strides.
  Tensor filters;
  std::vector<float> bias;  ///< One for each output channel.
  int64_t groups = 1;
  int64_t taps = 1;
  int channel_axis = 1;  ///< Of the input; -1 for the last.
  /// Whether the node also adds its third input, which is not one number for each channel.
  bool has_addend = false;

  /// Empty for any other node. The node must be one that compiles.
  static std::optional<LinearLayer> of(const Graph& graph, const Node& node);

  int64_t outputs() const { return filters.shape()[0]; }
  int64_t depth() const { return filters.shape()[1]; }
  int64_t inputs() const { return depth() / taps * groups; }
  bool is_depthwise() const { return groups > 1 && groups == inputs() && groups == outputs(); }
};

/// A convolution's weights as LinearLayer::filters. A transposed one's have their inputs first.
Tensor by_output_channel(const Tensor& weights, int64_t groups, bool transposed);

/// Null unless the value is a constant that no caller can give in its place.
inline const Tensor* fixed_constant(const Graph& graph, ValueId value) {
  const Tensor* tensor = graph.constant(value);
  return tensor != nullptr && !graph.values[value].is_default ? tensor : nullptr;
}

/// Whether a Gather along this axis of a constant looks up embeddings, and not a few numbers.
bool is_embedding_table(const Layout& data, int64_t axis);

/// The embedding table that a node looks rows up in. Null for any other node.
const Tensor* table_of(const Graph& graph, const Node& node);

/// The number that `factor` has for each output channel, where it is broadcast over the result of a
/// Conv, or of a MatMul by a matrix. Empty if it varies otherwise, or would add axes.
std::optional<std::vector<float>> for_each_output_channel(const Tensor& factor, std::string_view op,
                                                          const Shape& weights);

/// Whether an operator gives its input again, in a new shape or type.
inline bool only_restates_weights(const std::string& op) {
  return op == "Identity" || op == "Transpose" || op == "Reshape" || op == "Cast";
}

/// Row scales are at least this, so that a row of zeros can be divided by its own.
inline constexpr float kLeastRowScale = 1e-30F;

/// Whether the layer can be run and exported with NodePlan::has_row_scales.
bool can_scale_rows(const Node& node, const LinearLayer& layer);

/// Whether rounding a Conv's sums is as good as rounding its output: nothing but a clip follows.
bool rounds_its_output(const Node& conv);

/// Whether scaling a value up before the activation scales its result alike.
bool commutes_with_factors(const Activation& activation);

/// What each channel is multiplied by in order to divide it by its factor.
Tensor inverse_factors(const std::vector<float>& factors);

/// The weights that give each output channel divided by its factor.
QuantizedWeights divided_by_factors(QuantizedWeights weights, const std::vector<float>& factors);

}  // namespace assay
