#pragma once

// Start here. Quantising a model finds the tensors that a runtime would round (rounded_values),
// watches them on the samples (calibration), and fits each layer's weights to patches
// of its input (patches, equalization, weight_rounding, refit, narrow_fitting). It chooses nothing:
// any node can then be given any of its forms.

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "assay/graph/graph_summary.h"
#include "engine/quantize/forms.h"
#include "engine/quantize/narrow_fitting.h"
#include "engine/quantize/weight_rounding.h"

namespace assay {

/// What of a form its weights depend on. Schemes that agree in this share them.
using WeightKey = std::tuple<int, bool, bool>;
inline WeightKey weight_key(const Form& form) {
  return {form.weight_bits, form.equalized, form.has_one_scale};
}

/// Weights that make up for one way of rounding a layer's input, and so serve no other.
struct RefittedWeights {
  Quantization input;
  FittedWeights fitted;
};

/// A layer, an embedding table, or another node that can join an integer region.
struct QuantizedNode {
  NodeId id = 0;
  NodeWork work{};  ///< With any obstacle that calibration found.
  bool is_layer = true;
  std::vector<Form> forms{};  ///< The quantised ones. Empty if there is an obstacle.
  /// Places among the model's values. A layer with filters has just its first input.
  std::vector<std::optional<size_t>> inputs{};
  std::optional<size_t> output{};  ///< Set if the node rounds its own results.
  /// Whether it only picks among its input's elements, and so loses nothing.
  bool is_exact = false;
  /// Whether equalising its input takes a pass of its own, which a plan may do without.
  bool pays_to_equalize = false;
  bool may_scale_rows = false;  ///< Whether its forms may be given NodePlan::has_row_scales.
  /// The first of the layers that read the same stored weights, if there are several.
  std::optional<NodeId> shares_weights_with{};
  std::map<WeightKey, FittedWeights> weights{};
  /// Where they beat those. QuantizedModel::weights_of() says which a form gets.
  std::map<WeightKey, RefittedWeights> refits{};
  Histogram weight_histogram{};  ///< Before equalisation.
  /// Why the samples give it no range. It then has no calibrated form, and nothing is fitted.
  std::string range_obstacle{};
  LayerKind kind = LayerKind::Product;  ///< If it `is_layer`.
  NarrowFit narrow{};
  Shape matrix{};  ///< Of its weights, with a row for each filter or entry. Empty if it has none.
  /// What the file spends on each of those. 0 if an earlier node, or a tied table, is charged for
  /// it.
  int stored_bytes = 0;
  /// Of a table: the place of the layer, or else of the first table, that has the same weights.
  std::optional<size_t> tied_to{};
  bool is_tied = false;  ///< Whether an earlier or tied table is charged for its narrow weights.
  bool repeats_weights = false;      ///< Whether an earlier layer's are the same in every form.
  std::optional<size_t> residual{};  ///< Among the model's values, if some of its forms round that.

  bool has_filters() const { return is_layer && assay::has_filters(kind); }
  /// Places among the model's values, of those that it rounds in a region.
  std::set<size_t> rounded_values() const;
};

/// A tensor that can stay quantised from the node that writes it to those that read it.
struct QuantizedEdge {
  size_t writer = 0;  ///< Among the model's nodes, as are the readers.
  std::vector<size_t> readers{};
  bool is_always_dequantized = false;  ///< Whether some other reader needs floats anyway.
  int64_t elements = 0;
};

struct QuantizingOptions {
  /// The graph as imported, and its summary.
  const Graph& file;
  const GraphSummary& summary;
  std::map<NodeId, NodeWork> layers;  ///< Those that any sample reaches.
  QuantizationRules rules;
  /// Whether plans are to be quick. If not, only the widest weights are fitted, and no regions.
  bool is_for_speed = true;
  int weight_bits = 0;  ///< Of the 8-bit schemes, in place of the rules'; 0 for none.
  uint64_t seed = 1;
  std::set<NodeId> kept_out{};  ///< Of regions.
  bool is_synthetic = false;    ///< Whether the samples are made up.
  bool is_for_size = false;     ///< As NarrowOptions::keeps_group_sizes.
};

/// A model's calibration, and each layer's weights as fitted to it.
struct QuantizedModel {
  /// Nodes that read or write one tensor share its entry, so that it is rounded only once.
  std::vector<RoundedValue> values;
  std::vector<QuantizedNode> nodes;  ///< In the order in which they run.
  std::vector<QuantizedEdge> edges;
  bool is_symmetric = false;

  /// A layer's weights in one of its forms, with its input's range method as it now is.
  const FittedWeights& weights_of(size_t index, const Form& form) const;
  /// How a node runs in one of its forms, with the values' range methods as they now are.
  NodePlan node_plan(size_t index, const Form& form) const;
  /// The same under the fixed rule: min-max ranges, and no refinement. `source` is the node in the
  /// graph that was calibrated.
  NodePlan plain_node_plan(size_t index, const Form& form, const Graph& graph,
                           const Node& source) const;

  /// An estimate of what an export spends on a node in that form, or in the original's.
  double file_bytes(size_t index, const Form& form) const;

  /// The squared error to expect of new inputs that pass a form's ranges, as a share of that of its
  /// rounding.
  double clipping_share(size_t index, const Form& form) const;

 private:
  Quantization quantization_of(size_t value, Scheme scheme, bool is_refined) const;
  NodePlan region_plan(const QuantizedNode& node, Scheme scheme, bool is_refined) const;
};

/// Calibrates on the samples.
QuantizedModel quantize_model(const Calibration& calibration, const QuantizingOptions& options,
                              const Monitor& monitor);

/// The same with only the ranges: no weights are fitted, and no value is equalised.
QuantizedModel calibrate_model(const Calibration& calibration, const QuantizingOptions& options,
                               const Monitor& monitor);

/// The nodes that can be quantised, and the values that they would round, not yet calibrated. Where
/// a Conv's sums go straight into a residual or an activation, a node that shows them is added to
/// `graph`, which has been simplified.
QuantizedModel find_rounded_values(Graph& graph, const QuantizingOptions& options);

}  // namespace assay
