#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "assay/kernels/convolution_algorithm.h"
#include "assay/kernels/grouped_weights.h"
#include "assay/kernels/quantization.h"
#include "assay/tensor/tensor.h"

namespace assay {

/// A node's position in a depth-first walk of its file's graph, subgraphs included.
using NodeId = int;

/// A layer's weights and bias as they run in an integer scheme, in place of the model's own.
struct QuantizedWeights {
  /// int8 or int16, [output channels, input channels of a group × taps], with taps innermost.
  Tensor integers{};
  std::vector<float> scales{};  ///< One for each output channel, as for the bias.
  std::vector<float> bias{};
  /// What is added to each integer of a channel. Only a file's own weights may have any.
  std::vector<float> offsets{};

  bool operator==(const QuantizedWeights& other) const;
};

/// How one Conv, ConvTranspose, MatMul, Gemm or embedding table runs, or another node inside an
/// integer region.
struct NodePlan {
  Scheme scheme = kOriginalScheme;
  ConvolutionAlgorithm algorithm = ConvolutionAlgorithm::Auto;
  Quantization input{};  ///< Of the node's first input, in int8 and int16.
  /// Equalisation: each input channel is first divided by its factor, which the weights make up
  /// for. A table that shares such weights divides the rows that it gives.
  std::vector<float> input_factors{};
  /// Without them, the model's weights are scaled for each output channel and rounded to nearest.
  std::optional<QuantizedWeights> weights{};
  /// An int8 Conv's sums are rounded too, as runtimes need in order to use an integer kernel.
  std::optional<Quantization> output{};
  std::vector<float> output_factors{};  ///< Of each channel, for that rounding alone.
  /// Only of a node with no weights, such as an Add, a pool or a product of two activations: how
  /// each input is quantised, if it is. Of the fields above it has just `scheme` and `output`.
  std::vector<std::optional<Quantization>> operands{};
  /// Per-token quantisation, in a scheme that finds its range in each run. Each row of the input
  /// (for a Conv, the channels of each pixel) is divided by its own largest magnitude, and its
  /// products are multiplied by that, so that one loud row does not coarsen all the others.
  bool has_row_scales = false;
  /// The weights of a scheme that has groups, with a row for each output channel or table entry.
  std::optional<GroupedWeights> grouped{};
  /// Only where the scheme multiplies floats. With 16-bit floats, the input and the results are
  /// rounded to those too. With groups, each group of an input row is rounded to 8 bits.
  bool narrows_activations = false;
  /// An int8 Conv whose sums go straight into an Add may round what is added to them. That can then
  /// reach it as quantised values.
  std::optional<ChannelQuantization> residual{};

  bool joins_region() const { return !operands.empty(); }

  bool operator==(const NodePlan&) const = default;
};

/// Enough to run a model as recommended, with no samples. Nodes left out take the defaults.
struct Plan {
  std::string model_hash;
  std::map<NodeId, NodePlan> nodes;
  std::string runtime = "assay";  ///< That it was made for, which decides how an export spells it.

  bool operator==(const Plan&) const = default;
};

}  // namespace assay
