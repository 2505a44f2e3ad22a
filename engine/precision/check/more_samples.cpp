#include <algorithm>

#include "engine/precision/check/check.h"
#include "engine/precision/evidence/measurement.h"

namespace assay {
namespace {

// Nobody is told to bring more than this many samples, or this many times as many.
constexpr size_t kMostWantedSamples = 1000;
constexpr size_t kMostWantedMultiple = 10;

bool would_pass(const CandidatePlan& candidate, size_t samples, const LossBudget& budget) {
  const auto fits = [&](MeasuredLoss loss, size_t count) {
    if (loss.columns.empty()) return false;
    loss.estimate(static_cast<double>(count) / static_cast<double>(loss.sample_count()));
    return budget.share_at_risk(loss) <= 1;
  };
  const size_t held = held_out_count(samples);
  MeasuredLoss tested = candidate.held_out_loss.value_or(candidate.search_loss);
  for (LossColumn& column : tested.columns) column.is_held_out = true;
  return fits(candidate.search_loss, second_bound_samples(samples - held, held)) &&
         fits(tested, held);
}

}  // namespace

std::optional<UnprovenPlan> fastest_unproven(std::span<const CandidatePlan> candidates,
                                             const Evidence& evidence,
                                             const PrecisionRules& rules) {
  // So few flatter a plan that was fitted to them.
  if (evidence.search_samples < kFewestBoundedSamples) return std::nullopt;
  const CandidatePlan& chosen =
      *std::ranges::find(candidates, PlanOutcome::Chosen, &CandidatePlan::outcome);
  const LossBudget budget(evidence, rules);
  std::vector<const CandidatePlan*> faster;
  for (const CandidatePlan& candidate : candidates) {
    const bool is_unproven = candidate.outcome == PlanOutcome::OverBudget ||
                             candidate.outcome == PlanOutcome::FailedHeldOut ||
                             candidate.outcome == PlanOutcome::Untested;
    if (is_unproven && is_noticeably_faster(candidate, chosen)) faster.push_back(&candidate);
  }
  std::ranges::stable_sort(faster, std::greater<>(), [&](const CandidatePlan* candidate) {
    return speedup_over(*candidate, chosen);
  });
  const size_t samples = evidence.search_samples + evidence.held_out_samples;
  for (const CandidatePlan* candidate : faster) {
    size_t low = samples;
    size_t high = std::max(kMostWantedSamples, kMostWantedMultiple * samples);
    if (!would_pass(*candidate, high, budget) || would_pass(*candidate, low, budget)) continue;
    while (high - low > 1) {
      const size_t middle = (low + high) / 2;
      (would_pass(*candidate, middle, budget) ? high : low) = middle;
    }
    return UnprovenPlan{static_cast<size_t>(candidate - candidates.data()),
                        static_cast<int64_t>(high)};
  }
  return std::nullopt;
}

}  // namespace assay
