#pragma once

#include <map>
#include <string>

#include "assay/kernels/convolution_algorithm.h"
#include "assay/kernels/scheme.h"

namespace assay {

/// A node's position in a depth-first walk of its file's graph, subgraphs included.
using NodeId = int;

/// How one Conv, MatMul or Gemm runs.
struct NodePlan {
  Scheme scheme = Scheme::Fp32;
  ConvolutionAlgorithm algorithm = ConvolutionAlgorithm::Auto;
  /// Of the node's first input, for int8. Weight scales follow from the weights.
  Quantization input{};

  bool operator==(const NodePlan&) const = default;
};

/// Enough to run a model as recommended, with no samples. Nodes left out take the defaults.
struct Plan {
  std::string model_hash;
  std::map<NodeId, NodePlan> nodes;

  bool operator==(const Plan&) const = default;
};

}  // namespace assay
