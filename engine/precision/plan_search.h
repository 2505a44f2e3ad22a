#pragma once

#include <limits>
#include <map>
#include <optional>
#include <vector>

#include "assay/precision/plan_model.h"

namespace assay {

/// How the search ended.
struct SearchOutcome {
  Selection selection{};
  /// Plans that missed the budget on the held-out samples, with what they lost there.
  std::vector<std::pair<Selection, double>> withdrawn{};
  /// The plan found, if it was withdrawn for another that was faster end to end.
  std::optional<Selection> slower{};
  bool timed_elsewhere = false;  ///< The user's own runtime had the last word.
};

/// Looks for the cheapest plan within a budget. Predictions only propose plans: each is accepted on
/// its own loss, measured on the search samples, with a margin.
class PlanSearch {
 public:
  PlanSearch(PrecisionAnalysis& analysis, const PrecisionRules& rules, CostMeasure measure);

  const PlanModel& model() const { return model_; }
  const LossBudget& budget() const { return budget_; }
  const std::vector<Standing>& layer_standings() const { return standings_; }

  /// Searches, and checks on the held-out samples. A plan that misses there is withdrawn for a more
  /// careful one. It ends with the safest plan if nothing is within the budget.
  SearchOutcome run(const Monitor& monitor);

  /// Whether the held-out samples bear out a plan.
  bool holds(const Selection& selection, const Monitor& monitor);
  /// Whether the search samples do, with the margin.
  bool is_within(const Selection& selection, const Monitor& monitor);

  /// The cheapest plan within the budget, by trying every one that is cheaper than `known`, unless
  /// that would take more than seconds.
  std::optional<Selection> exhaustive(const Selection& known, const Monitor& monitor);

  /// The risk that stands for the whole budget, in a search up to `limit`.
  double unit_for(double limit) const;

  /// Plans whose predicted losses are evenly spread on a log scale.
  std::vector<Selection> ladder() const;

 private:
  Selection cheapest_within(const Monitor& monitor);
  // The plan with fewer calibrated ranges, as far as the standings allow, the least changed first.
  std::vector<Selection> hedges(const Selection& selection) const;
  // How many plans can be measured for so many MACs, within bounds.
  int affordable(double macs, int fewest, int most) const;

  PrecisionAnalysis& analysis_;
  CostMeasure measure_;
  std::vector<Standing> standings_;
  LossBudget budget_;
  PlanModel model_;
  double most_risk_ = std::numeric_limits<double>::infinity();
};

}  // namespace assay
