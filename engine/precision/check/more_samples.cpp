#include "assay/precision/check/more_samples.h"

#include <algorithm>

#include "assay/precision/evidence/sample_split.h"

namespace assay {
namespace {

// Nobody is told to bring more than this many samples, or this many times as many.
constexpr size_t kMostWantedSamples = 1000;
constexpr size_t kMostWantedMultiple = 10;

bool would_pass(const Entrant& entrant, size_t samples, const LossBudget& budget) {
  const auto fits = [&](MeasuredLoss loss, size_t count) {
    if (loss.columns.empty()) return false;
    loss.estimate(static_cast<double>(count) / static_cast<double>(loss.sample_count()));
    return budget.share_at_risk(loss) <= 1;
  };
  const size_t held = held_out_count(samples);
  MeasuredLoss tested = entrant.held_out_loss.value_or(entrant.search_loss);
  for (LossColumn& column : tested.columns) column.is_held_out = true;
  return fits(entrant.search_loss, second_bound_samples(samples - held, held)) &&
         fits(tested, held);
}

}  // namespace

std::optional<UnprovenPlan> fastest_unproven(std::span<const Entrant> entrants,
                                             const Evidence& evidence,
                                             const PrecisionRules& rules) {
  // So few flatter a plan that was fitted to them.
  if (evidence.search_samples < kFewestBoundedSamples) return std::nullopt;
  const Entrant& chosen = *std::ranges::find(entrants, Fate::Chosen, &Entrant::fate);
  const LossBudget budget(evidence, rules);
  std::vector<const Entrant*> faster;
  for (const Entrant& entrant : entrants) {
    const bool is_unproven = entrant.fate == Fate::OverBudget ||
                             entrant.fate == Fate::FailedHeldOut || entrant.fate == Fate::Untested;
    if (is_unproven && is_noticeably_faster(entrant, chosen)) faster.push_back(&entrant);
  }
  std::ranges::stable_sort(faster, std::greater<>(),
                           [&](const Entrant* entrant) { return speedup_over(*entrant, chosen); });
  const size_t samples = evidence.search_samples + evidence.held_out_samples;
  for (const Entrant* entrant : faster) {
    size_t low = samples;
    size_t high = std::max(kMostWantedSamples, kMostWantedMultiple * samples);
    if (!would_pass(*entrant, high, budget) || would_pass(*entrant, low, budget)) continue;
    while (high - low > 1) {
      const size_t middle = (low + high) / 2;
      (would_pass(*entrant, middle, budget) ? high : low) = middle;
    }
    return UnprovenPlan{static_cast<size_t>(entrant - entrants.data()), static_cast<int64_t>(high)};
  }
  return std::nullopt;
}

}  // namespace assay
