#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "assay/kernels/convolution_algorithm.h"
#include "assay/kernels/scheme.h"
#include "assay/tensor/tensor.h"

namespace assay {

/// A node's position in a depth-first walk of its file's graph, subgraphs included.
using NodeId = int;

/// A layer's weights and bias as they run in an integer scheme, in place of the model's own.
struct QuantizedWeights {
  /// int8 or int16, [output channels, input channels of a group × taps], with taps innermost.
  Tensor levels{};
  std::vector<float> scales{};  ///< One for each output channel, as for the bias.
  std::vector<float> bias{};

  bool operator==(const QuantizedWeights& other) const;
};

/// How one Conv, ConvTranspose, MatMul or Gemm runs.
struct NodePlan {
  Scheme scheme = Scheme::Fp32;
  ConvolutionAlgorithm algorithm = ConvolutionAlgorithm::Auto;
  Quantization input{};  ///< Of the node's first input, in int8 and int16.
  /// Equalisation: each input channel is first divided by its factor, which `weights` make up for.
  std::vector<float> input_factors{};
  /// Without them, the model's weights are scaled for each output channel and rounded to nearest.
  std::optional<QuantizedWeights> weights{};
  /// An int8 Conv's sums are rounded too, as runtimes need in order to use an integer kernel.
  std::optional<Quantization> output{};
  std::vector<float> output_factors{};  ///< Of each channel, for that rounding alone.

  bool operator==(const NodePlan&) const = default;
};

/// Enough to run a model as recommended, with no samples. Nodes left out take the defaults.
struct Plan {
  std::string model_hash;
  std::map<NodeId, NodePlan> nodes;

  bool operator==(const Plan&) const = default;
};

}  // namespace assay
