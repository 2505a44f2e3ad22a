#pragma once

#include "engine/precision/check/check.h"
#include "engine/precision/search/plan_model.h"

namespace assay {

/// Plans for a range of budgets, and under time cost the plans with one form throughout, which
/// guard against a wrong prediction. They do not depend on the rules' own budgets.
std::vector<CandidatePlan> front_plans(const Evidence& evidence, PrecisionRules rules,
                                       bool is_slow_to_load = false);

/// Finds the cheapest plans within a budget. Predictions only propose them: each is admitted on its
/// own loss, whose upper bound on the search samples must fit.
class Shortlist {
 public:
  Shortlist(const Evidence& evidence, const PrecisionRules& rules, PlanTester& tester);

  const PlanModel& model() const { return model_; }
  const std::vector<Permission>& allowed() const { return allowed_; }

  /// The first is the plan to fall back on: the untouched model, unless the rules forbid that. The
  /// second is the search's own choice, if that is another. Then come its variants and `others`.
  std::vector<CandidatePlan> candidates(std::vector<CandidatePlan> others, const Monitor& monitor);

  /// With as many samples as it takes to tell whether it is within the budget.
  MeasuredLoss loss_of(const Selection& plan, const Monitor& monitor);
  bool is_within(const Selection& plan, const Monitor& monitor);

  /// The cheapest plan within the budget, by trying every one that is cheaper than `known`, unless
  /// that would take more than seconds.
  std::optional<Selection> exhaustive(const Selection& known, const Monitor& monitor);

 private:
  struct Effort {
    int most_neighbours = 0;
    bool is_cheap_to_measure = false;
    std::span<const CandidatePlan>
        known{};  ///< Plans with their losses, to take a first guess from.
  };

  Selection cheapest_within(const PlanModel& model, const Effort& effort, const Monitor& monitor);
  // With only those of each node's quantised options that are `wanted`, where that leaves it any.
  PlanModel narrowed(const std::function<bool(const NodeEvidence&, const Form&)>& wanted) const;

  const Evidence& evidence_;
  PrecisionStrategy strategy_;
  PlanTester& tester_;
  std::vector<Permission> allowed_;
  LossBudget budget_;
  PlanModel model_;
};

}  // namespace assay
