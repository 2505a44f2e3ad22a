#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "assay/core/enum_names.h"
#include "assay/graph/plan.h"
#include "assay/schemes/scheme.h"

namespace assay {

/// What a plan must achieve. The presets Accuracy, Balanced and Performance allow losses of 1%, 2%
/// and 5%.
struct PrecisionCriteria {
  /// The budget, as a fraction, in the analysis's LossMetric. It is the 95% upper bound on the loss
  /// that must fit, and not the measured loss. So with few samples a plan spends well under its
  /// budget, and more samples often gain more than a higher budget does. 0 keeps the model in fp32,
  /// and infinity sets no limit.
  double max_accuracy_loss = 0.02;

  /// The speed-up over the untouched model below which a plan is not worth deploying. It does not
  /// steer the search, which always wants the fastest plan within the budget: a plan that falls
  /// short is still returned, with `meets_criteria` false.
  double min_speedup = 1;

  static const PrecisionCriteria Accuracy;
  static const PrecisionCriteria Balanced;
  static const PrecisionCriteria Performance;
  /// `PrecisionCriteria::Custom{max_accuracy_loss, min_speedup}`
  using Custom = PrecisionCriteria;

  bool operator==(const PrecisionCriteria&) const = default;
};

inline constexpr PrecisionCriteria PrecisionCriteria::Accuracy{0.01, 1};
inline constexpr PrecisionCriteria PrecisionCriteria::Balanced{};
inline constexpr PrecisionCriteria PrecisionCriteria::Performance{0.05, 1};

inline constexpr EnumNames<PrecisionCriteria, 3> kCriteriaNames{
    "criteria",
    {{{PrecisionCriteria::Accuracy, "accuracy"},
      {PrecisionCriteria::Balanced, "balanced"},
      {PrecisionCriteria::Performance, "performance"}}}};

/// How to choose among plans that meet the criteria. The defaults suit most uses.
struct PrecisionStrategy {
  /// The higher priority wins when two schemes' times differ by less than their noise. Set a
  /// scheme's to 0 to forbid it, as when the hardware that you deploy on lacks it. The layers that
  /// needed it then take another scheme, or stay in fp32.
  std::map<Scheme, double> priorities = default_priorities();

  /// These two say how much loss a small gain is worth, and only their ratio matters. At equal
  /// weights, a node that spends the whole budget must save 1% of the cheapest plan's cost, and one
  /// that spends less, less in proportion. Raise `accuracy_weight` to leave more of the budget
  /// unspent, or set it to 0 to take every gain that fits.
  double performance_weight = 0.5;
  double accuracy_weight = 0.5;
};

/// What is known of an operator type. An analysis reports the first three as measured.
struct PrecisionProfile {
  /// The scheme of most of the type's MACs. Set by the caller, it wins the type's ties.
  Scheme recommended_scheme = kOriginalScheme;
  double accuracy_impact = 0;           ///< The mean loss of one node in int8.
  double performance_gain = 1;          ///< The type's cost in fp32 over its cost in int8.
  bool quantization_sensitive = false;  ///< Set by the caller, it keeps the type in fp32.
};

enum class LossMetric {
  /// The L2 error relative to what varies between samples, so that no constant offset, mask or
  /// row's offset dilutes it. What TopK or NonMaxSuppression picks is matched, in any order.
  Auto,
  L2,        ///< ‖y − y_fp32‖₂ / ‖y_fp32‖₂ over all samples, for the worst output.
  Top1,      ///< The share of top-1 answers that changed.
  Accuracy,  ///< The drop in accuracy on the samples' labels.
  Cosine,    ///< The mean of 1 less the cosine along the last axis.
  Kl,        ///< The mean KL divergence of the softmax along that axis from fp32's, in nats.
  Custom     ///< The caller's own function: see CustomLoss.
};

inline constexpr EnumNames<LossMetric, 7> kLossMetricNames{"metric",
                                                           {{{LossMetric::Auto, "auto"},
                                                             {LossMetric::L2, "l2"},
                                                             {LossMetric::Top1, "top1"},
                                                             {LossMetric::Accuracy, "accuracy"},
                                                             {LossMetric::Cosine, "cosine"},
                                                             {LossMetric::Kl, "kl"},
                                                             {LossMetric::Custom, "custom"}}}};

/// Whether its squares nearly add up over nodes, so that theirs predict a plan's.
constexpr bool is_relative_error(LossMetric metric) {
  return metric == LossMetric::Auto || metric == LossMetric::L2;
}

constexpr bool counts_answers(LossMetric metric) {
  return metric == LossMetric::Top1 || metric == LossMetric::Accuracy;
}

enum class CostMeasure {
  Time,    ///< Measured in the plan's runtime.
  Bitops,  ///< MACs × weight bits × activation bits: an estimate that needs no timing.
  Size  ///< The bytes of the export. Where there is a runtime, plans are timed too, for the report.
};

inline constexpr EnumNames<CostMeasure, 3> kCostMeasureNames{
    "cost",
    {{{CostMeasure::Time, "time"}, {CostMeasure::Bitops, "bitops"}, {CostMeasure::Size, "size"}}}};

/// Fixes the scheme of the nodes whose names match a shell pattern. The last match counts.
struct SchemePin {
  std::string pattern;
  Scheme scheme = kOriginalScheme;
};

struct Evidence;
struct GraphSummary;

/// All that is asked of a plan. None of it bears on what a PrecisionAnalysis measures, so any of it
/// can be changed and a new plan selected from the same analysis.
struct PrecisionRules {
  PrecisionCriteria criteria{};
  PrecisionStrategy strategy{};

  /// By operator type, such as "Conv". Add an entry to keep a type in fp32 or to settle its ties,
  /// where you know something that the samples cannot show.
  std::map<std::string, PrecisionProfile> operation_profiles{};

  /// Schemes that the search may not change. A pin holds even if it is slower, or takes the plan
  /// over its budget, which the verdict then says.
  std::vector<SchemePin> pins{};

  /// By the name of an output: its budget, in place of the criteria's. Without one the worst output
  /// decides, so a noisy output that you never read can hold back the whole model.
  std::map<std::string, double> output_budgets{};

  /// Set this if the plan will be exported. Plans that would make the file larger are then
  /// rejected, at the cost of encoding each one that might win.
  bool is_exported = false;

  /// A plan that you have picked, such as a PlanPoint's `schemes`, to be checked and reported in
  /// place of the search's choice. Nodes left out are in fp32, and pins still hold. Unlike pinning
  /// every node, it leaves the front and the oracle as they are. Each pick is one more test on the
  /// held-out samples, so the best of several picks may not keep its bound.
  std::map<NodeId, Scheme> pick{};

  /// Turns the question round, for an analysis by size: the plan is then the one that loses least
  /// among those whose export has at most so many bytes. The loss budget no longer steers the
  /// search, but a plan that misses either limit has `meets_criteria` false.
  std::optional<int64_t> max_bytes{};

  /// Throws InputError for a figure out of range, a pin that matches none of `graph`'s nodes, or a
  /// budget for an output that it lacks. With `evidence`, also for a pin that fixes nothing.
  void validate(const GraphSummary& graph, const Evidence* evidence = nullptr) const;
  double budget_of(const std::string& output) const;
};

/// With 95% confidence, at most `share` of all inputs each lose more than `loss`.
struct LossTail {
  double share = 1;
  double loss = 0;
};

}  // namespace assay
