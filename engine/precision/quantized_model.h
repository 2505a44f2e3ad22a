#pragma once

#include <string>
#include <vector>

#include "assay/precision/weight_rounding.h"

namespace assay {

/// One layer, ready to run in any integer scheme.
struct QuantizedLayer {
  NodeId id = 0;
  NodeWork
      work{};  ///< With any obstacle that calibration found. If there is one, the rest is unset.
  size_t input = 0;                ///< Among the model's values.
  std::optional<size_t> output{};  ///< A Conv's sums.
  FittedWeights narrow{};          ///< For int8 and dynamic.
  QuantizedWeights wide{};         ///< For int16.
  Histogram weight_histogram{};    ///< Before equalisation.
};

/// A model's calibration, and each layer's weights as fitted to it.
struct QuantizedModel {
  /// Layers that read or write one tensor share its entry, so that it is rounded only once.
  std::vector<RoundedValue> values;
  std::vector<QuantizedLayer> layers;  ///< In the order in which they run.

  /// How a layer runs in a scheme, with the values' range methods as they now are.
  NodePlan node_plan(size_t layer, Scheme scheme) const;
  /// The same under the fixed rule: int8, with min-max ranges and no refinement.
  NodePlan plain_node_plan(size_t layer) const;
};

struct QuantizingOptions {
  int weight_bits = 8;
  uint64_t seed = 1;
};

/// Calibrates on the samples. `work` lists the layers that any sample reaches.
QuantizedModel quantize_model(const Calibration& calibration,
                              const std::map<NodeId, NodeWork>& work,
                              const QuantizingOptions& options, const Monitor& monitor);

/// The layers of an imported graph whose weights a DequantizeLinear makes.
std::vector<NodeId> already_quantized_layers(const Graph& graph);

}  // namespace assay
