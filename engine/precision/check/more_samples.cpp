#include "assay/precision/check/more_samples.h"

#include <algorithm>
#include <cmath>

namespace assay {
namespace {

// Nobody is told to bring more than this many samples, or this many times as many.
constexpr double kMostWantedSamples = 2000;
constexpr double kMostWantedMultiple = 10;
constexpr int kCountBisections = 12;

// Whether it would pass with so many times as many samples.
bool would_pass(const Entrant& entrant, double multiple, const Evidence& evidence,
                const LossBudget& budget) {
  const auto fits = [&](MeasuredLoss loss, double samples) {
    if (loss.columns.empty()) return false;
    loss.estimate(samples / static_cast<double>(loss.sample_count()));
    return budget.share_at_risk(loss) <= 1;
  };
  const double all =
      multiple * static_cast<double>(evidence.search_samples + evidence.held_out_samples);
  return fits(entrant.search_loss, all - all / kSamplesPerHeldOut) &&
         fits(entrant.held_out_loss.value_or(entrant.search_loss), all / kSamplesPerHeldOut);
}

}  // namespace

std::optional<UnprovenPlan> fastest_unproven(std::span<const Entrant> entrants,
                                             const Evidence& evidence,
                                             const PrecisionRules& rules) {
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
  const auto samples = static_cast<double>(evidence.search_samples + evidence.held_out_samples);
  for (const Entrant* entrant : faster) {
    double low = 1;
    double high = std::max(kMostWantedSamples / samples, kMostWantedMultiple);
    if (!would_pass(*entrant, high, evidence, budget) ||
        would_pass(*entrant, low, evidence, budget))
      continue;
    for (int step = 0; step < kCountBisections; ++step) {
      const double middle = std::sqrt(low * high);
      (would_pass(*entrant, middle, evidence, budget) ? high : low) = middle;
    }
    return UnprovenPlan{static_cast<size_t>(entrant - entrants.data()),
                        std::llround(std::ceil(high * samples))};
  }
  return std::nullopt;
}

}  // namespace assay
