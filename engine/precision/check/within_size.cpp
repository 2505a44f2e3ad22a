#include "engine/precision/check/within_size.h"

#include <algorithm>

namespace assay {
namespace {

constexpr int kMostEncodings = 6;
// Less of the size than this is not worth another try.
constexpr double kUnusedShare = 0.002;

// Sizes are estimates, so each proposal is encoded, and the next aims off by what that one missed.
Selection largest_that_fits(int64_t max_bytes, const Evidence& evidence, const PlanModel& model,
                            PlanTester& tester, const Monitor& monitor) {
  const auto most = static_cast<double>(max_bytes);
  std::optional<Selection> best;
  double aim = most;
  for (int attempt = 0; attempt < kMostEncodings; ++attempt) {
    monitor.report("Searching for the plan that loses least", 0.1 * attempt);
    const Selection plan = model.propose_within(aim);
    if (plan == best) break;
    const double room = most - static_cast<double>(tester.bytes(plan));
    if (room >= 0 && (!best || model.risk(plan) < model.risk(*best))) best = plan;
    const bool is_full = room >= 0 && room < kUnusedShare * most;
    const bool is_past_trying = room < 0 && (best || evidence.cost(plan) > aim);
    if (is_full || is_past_trying) break;
    aim = evidence.cost(plan) + room * (room < 0 ? attempt + 1 : 1);
  }
  if (best) return *best;
  const Selection smallest = model.propose_within(0);
  return tester.bytes(smallest) < tester.bytes(model.safest()) ? smallest : model.safest();
}

}  // namespace

size_t choose_within_size(std::vector<CandidatePlan>& candidates, int64_t max_bytes,
                          const Evidence& evidence, const PlanModel& model, PlanTester& tester,
                          const Monitor& monitor) {
  const Selection proposed = largest_that_fits(max_bytes, evidence, model, tester, monitor);
  if (std::ranges::count(candidates, proposed, &CandidatePlan::selection) == 0)
    candidates.push_back({"best predicted", proposed});
  auto chosen = std::ranges::find(candidates, proposed, &CandidatePlan::selection);
  chosen->search_loss = tester.search_loss(proposed, true, monitor);
  const bool is_possible = tester.bytes(proposed) <= max_bytes;
  for (auto other = candidates.begin(); other != candidates.end(); ++other) {
    other->cost = model.cost(other->selection);
    const bool may_fit = is_possible && (other == chosen || evidence.cost(other->selection) <=
                                                                static_cast<double>(max_bytes));
    other->outcome = may_fit ? PlanOutcome::LosesMore : PlanOutcome::OverSize;
    if (!may_fit || other->search_loss.loss.value >= chosen->search_loss.loss.value) continue;
    other->search_loss = tester.search_loss(other->selection, true, monitor);
    if (tester.bytes(other->selection) > max_bytes) {
      other->outcome = PlanOutcome::OverSize;
    } else if (other->search_loss.loss.value < chosen->search_loss.loss.value) {
      chosen = other;
    }
  }
  monitor.report("Checking the plan on held-out samples", 0.7);
  chosen->held_out_loss = tester.held_out_loss(chosen->selection, monitor);
  chosen->outcome = PlanOutcome::Chosen;
  return chosen - candidates.begin();
}

}  // namespace assay
