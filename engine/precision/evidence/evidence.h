#pragma once

// Evidence is all that the search knows of a model. It is plain data: measuring fills it in
// (sensitivity, costs), and a test can write it by hand. No budget, pin or strategy bears on it.

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "assay/precision/recommendation.h"
#include "engine/precision/loss/loss_table.h"
#include "engine/quantize/forms.h"

namespace assay {

/// A plan: for each node of the Evidence, the place of its option. All zeros is the untouched
/// model.
using Selection = std::vector<size_t>;

/// One way to run a node.
struct Option {
  Form form{};
  ConvolutionAlgorithm algorithm = ConvolutionAlgorithm::Auto;
  double bitops = 0;
  /// Among neighbours in the same form, with any conversion that it needs even there.
  std::optional<Timing> time{};
  std::string kernel{};  ///< What the runtime ran for it.
  int64_t bytes = 0;     ///< Of its weights.
  MeasuredLoss loss{};   ///< At the model's outputs, with every other node as it was.
  /// Whether `loss` is another option's, scaled by the errors of the node's own output.
  bool loss_is_estimate = false;
  double snr_db = std::numeric_limits<double>::infinity();  ///< Of the node's own output.
  /// The error to expect of new inputs that pass its ranges, as a share of its own. An estimate.
  double clipping = 0;
  /// The same for what its weights lose more on new inputs than on those that they were fitted to.
  double overfit = 0;
  double file_bytes = 0;  ///< An estimate of what an export spends on it.
  bool is_sized = false;  ///< Whether that is its cost.

  /// Else that is milliseconds if it was timed, and else bitops.
  double cost() const {
    if (is_sized) return file_bytes;
    return time ? time->median_ms : bitops;
  }
  /// What its errors on the samples are multiplied by, for those to expect of new inputs.
  double growth() const { return 1 + clipping + overfit; }
  bool is_in_region() const { return forms_regions(form.scheme); }
};

/// A layer, or a node that can join an integer region.
struct NodeEvidence {
  NodeId id = 0;
  std::string name{};
  std::string op{};
  int64_t macs = 0;               ///< For the average sample, where only some take its branch.
  std::vector<Option> options{};  ///< The first is the node as it is.
  bool is_layer = true;
  std::string obstacle{};  ///< Why it has no quantised option, if it has none.
  /// The first of the layers that read the same weights. Unless all take one form, the file grows.
  std::optional<NodeId> shares_weights_with{};
  std::optional<TensorCharacteristics> weights{};
  std::optional<RoundingReport> rounding{};
  std::string range_obstacle{};  ///< Why it has no option with a calibrated range, if it might.
  /// False if the analysis was finished before its turn. It then has an obstacle too.
  bool is_measured = true;
  std::optional<RoundingErrors> rounding_errors{};
  LayerKind kind = LayerKind::Product;  ///< If it `is_layer`.

  bool has_filters() const { return is_layer && assay::has_filters(kind); }
  bool is_table() const { return kind == LayerKind::Table; }
  /// The cheapest option in the same form; the first among equals.
  size_t best_like(size_t option) const;
  /// The cheapest option of the scheme's first form, if it has the scheme.
  std::optional<size_t> find(Scheme scheme) const;
  /// The standard error of the difference between two options' costs.
  double noise(size_t one, size_t other) const;
};

/// A tensor between nodes, which must be converted if it crosses the border of a region.
struct EdgeEvidence {
  size_t writer = 0;
  std::vector<size_t> readers{};
  double quantize_cost = 0;    ///< If the writer is outside, and any reader inside.
  double dequantize_cost = 0;  ///< The other way round.

  template <class IsInside>
  double cost(const IsInside& is_inside) const {
    const bool from_inside = is_inside(writer);
    const auto crosses = [&](size_t reader) { return is_inside(reader) != from_inside; };
    if (std::ranges::none_of(readers, crosses)) return 0;
    return from_inside ? dequantize_cost : quantize_cost;
  }
};

/// A rounding that each of these nodes counts in its loss, but that a plan does only once.
struct SharedRounding {
  std::vector<size_t> nodes{};
  std::vector<double> errors{};  ///< As in MeasuredLoss.
};

struct OutputEvidence {
  std::string name;
  std::vector<size_t> parts;  ///< Places in a MeasuredLoss.
  std::string judged_by{};
};

struct Evidence {
  std::vector<NodeEvidence> nodes{};  ///< In the order in which they run.
  std::vector<OutputEvidence> outputs{};
  std::vector<EdgeEvidence> edges{};
  std::vector<SharedRounding> roundings{};
  double rest_cost = 0;  ///< Of all the nodes that have no choice.
  LossMetric metric = LossMetric::Auto;
  size_t search_samples = 0;
  size_t held_out_samples = 0;
  bool is_synthetic = false;
  /// Sentences on forms that the runtime would not run, and that the nodes therefore lack.
  std::vector<std::string> refusals{};
  double rest_bytes = 0;  ///< What the file holds besides the nodes' weights.

  Selection untouched() const { return Selection(nodes.size()); }
  const Option& option(const Selection& selection, size_t node) const {
    return nodes[node].options[selection[node]];
  }
  /// Whether its costs are bytes.
  bool is_sized() const { return !nodes.empty() && nodes[0].options[0].is_sized; }
  /// Whether they are times. If they are neither, they are bitops.
  bool has_times() const { return !nodes.empty() && nodes[0].options[0].time; }
  /// Of the average sample, and at least 1.
  double macs() const;
  /// Whether any node has a scheme of which `holds` is true.
  bool has_any(const Selection& selection, bool (*holds)(Scheme)) const;
  bool quantizes_any(const Selection& selection) const { return has_any(selection, is_quantized); }
  /// Whether any range is calibrated, so that a new input can pass it.
  bool calibrates_any(const Selection& selection) const {
    return has_any(selection, is_calibrated);
  }
  /// Each node's first form in the scheme, and the others as they are.
  Selection all_in(Scheme scheme) const;

  /// What the nodes' own figures predict: their costs, and those of the conversions between them.
  double cost(const Selection& selection) const;
  double bitops(const Selection& selection) const;
  double file_bytes(const Selection& selection) const;
  /// For each part, the sum of the nodes' errors, with what new inputs are expected to add.
  std::vector<double> errors(const Selection& selection) const;
  /// For one part, what the options' clipping or overfit adds, as a share of the rest.
  double added_share(const Selection& selection, size_t part, double Option::* share) const;
};

/// A plan in which every node that can has one form and algorithm.
struct UniformPlan {
  Option option;
  Selection selection;
  std::vector<size_t> nodes;  ///< Those that have just that, and not merely their nearest.
};

/// Between them they have every option of every layer, but for those that run as fp32 does.
std::vector<UniformPlan> uniform_plans(const Evidence& evidence);

/// Such as "int8", or "int8 (7-bit weights)" for a variant.
std::string describe_form(const NodeEvidence& node, const Form& form);

}  // namespace assay
