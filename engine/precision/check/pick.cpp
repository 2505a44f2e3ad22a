#include "engine/precision/check/pick.h"

#include <algorithm>

namespace assay {

size_t take_pick(std::vector<CandidatePlan>& candidates, const Evidence& evidence,
                 std::span<const Permission> allowed, CandidatePlan otherwise, PlanTester& tester,
                 const Monitor& monitor) {
  const auto is_allowed = [&](const CandidatePlan& candidate) {
    for (size_t node = 0; node < allowed.size(); ++node) {
      const size_t option = evidence.nodes[node].best_like(candidate.selection[node]);
      if (!allowed[node].priorities.contains(option)) return false;
    }
    return true;
  };
  if (std::ranges::none_of(candidates, is_allowed)) candidates.push_back(std::move(otherwise));
  const auto picked = std::ranges::max_element(candidates, {}, [&](const CandidatePlan& candidate) {
    const PlanOutcome outcome = candidate.outcome;
    return std::tuple(is_allowed(candidate), outcome == PlanOutcome::Chosen,
                      outcome != PlanOutcome::Refused, outcome != PlanOutcome::OverBudget,
                      candidate.speed ? candidate.speed->speedup : -candidate.cost);
  });
  const size_t place = picked - candidates.begin();
  if (picked->outcome == PlanOutcome::Chosen) return place;

  monitor.report("Checking the plan that was picked", 0);
  picked->search_loss = tester.search_loss(picked->selection, true, monitor);
  if (tester.is_timed()) {
    picked->speed = tester.time({&picked->selection, 1}, PlanTester::Round::Final, monitor)[0];
    if (!picked->speed->refusal.empty())
      refuse("the runtime refuses the plan that was picked: {}", picked->speed->refusal);
  }
  picked->held_out_loss = tester.held_out_loss(picked->selection, monitor);
  std::ranges::find(candidates, PlanOutcome::Chosen, &CandidatePlan::outcome)->outcome =
      PlanOutcome::PassedOver;
  picked->outcome = PlanOutcome::Chosen;
  return place;
}

}  // namespace assay
