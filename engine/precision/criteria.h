#pragma once

#include <map>
#include <string>
#include <vector>

#include "assay/core/enum_names.h"
#include "assay/schemes/scheme.h"

namespace assay {

/// What a plan must achieve.
struct PrecisionCriteria {
  double max_accuracy_loss = 0.02;  ///< The budget, which a plan's loss_bound must fit.
  double min_speedup = 1;           ///< Over the untouched model.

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

/// How to choose among plans that meet the criteria.
struct PrecisionStrategy {
  /// The higher priority wins when two schemes' times differ by less than their noise. A priority
  /// of 0 forbids the scheme.
  std::map<Scheme, double> priorities = default_priorities();
  /// At equal weights, a node that spends the whole budget must save 1% of the cheapest plan's
  /// cost, and one that spends less, less in proportion. The 1% scales with accuracy over
  /// performance.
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
  Time,   ///< Measured in the plan's runtime.
  Bitops  ///< MACs × weight bits × activation bits: an estimate that needs no timing.
};

inline constexpr EnumNames<CostMeasure, 2> kCostMeasureNames{
    "cost", {{{CostMeasure::Time, "time"}, {CostMeasure::Bitops, "bitops"}}}};

/// Fixes the scheme of the nodes whose names match a shell pattern. The last match counts.
struct SchemePin {
  std::string pattern;
  Scheme scheme = kOriginalScheme;
};

}  // namespace assay
