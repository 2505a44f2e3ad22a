#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "assay/precision/knapsack.h"
#include "assay/precision/precision_analysis.h"

namespace assay {

/// Looks for the cheapest selection within a budget. Sensitivities only propose selections: each
/// is accepted on its own loss, measured on the search samples, with the margin of its upper bound.
class PlanSearch {
 public:
  /// Every selection has all of `fixed`, and some of `free`.
  PlanSearch(PrecisionAnalysis& analysis, Selection fixed, std::vector<size_t> free);

  /// `fixed` alone, if nothing is within the budget.
  Selection cheapest_within(double budget, const Monitor& monitor);

  /// Rules out `selection`, which lost `overshoot` times the budget on other samples, and every
  /// other whose predicted loss is not smaller by more than that factor.
  void rule_out(const Selection& selection, double overshoot);

  /// The same as cheapest_within() by trying every selection of `layers`, unless that would take
  /// more than seconds.
  std::optional<Selection> exhaustive(double budget, const std::vector<size_t>& layers,
                                      const Monitor& monitor);

  /// Selections whose predicted losses are evenly spread on a log scale, smallest first.
  std::vector<Selection> ladder() const;

 private:
  Selection propose(double error_limit) const;
  double predicted_error(const Selection& selection) const;
  bool is_within(const Selection& selection, double budget, const Monitor& monitor);

  PrecisionAnalysis& analysis_;
  Selection fixed_;
  std::vector<size_t> free_;
  std::vector<KnapsackItem> items_;  // One for each of free_.
  // Predicted squared losses, between which proposals go from one free layer to all.
  double least_error_ = 0;
  double total_error_ = 0;
  double most_allowed_error_ = std::numeric_limits<double>::infinity();
};

}  // namespace assay
