#include "assay/precision/plan_search.h"

#include <algorithm>
#include <cmath>

namespace assay {
namespace {

constexpr int kBisections = 9;
// Of searching and then checking on the held-out samples.
constexpr int kMostRounds = 4;
constexpr double kRetreat = 0.85;
// Counts of operations and not times, so that the result does not depend on the machine.
constexpr double kBargainMacs = 5e11;
constexpr double kLadderMacs = 5e11;
constexpr double kExhaustiveMacs = 1e11;
constexpr int kMostExhaustivePlans = 512;
constexpr size_t kMostListedPlans = 1 << 16;
// The front starts at this share of the default budget, or of the cheapest plan's loss if less.
constexpr double kLadderLossSpan = 1.0 / 16;

// Every plan that the standings allow, or none if they are too many to list.
std::vector<Selection> all_selections(const std::vector<Standing>& standings) {
  std::vector<Selection> selections(1);
  for (const Standing& standing : standings) {
    if (selections.size() * standing.priorities.size() > kMostListedPlans) return {};
    std::vector<Selection> longer;
    for (const Selection& start : selections) {
      for (const auto& [scheme, priority] : standing.priorities) {
        longer.emplace_back(start).push_back(scheme);
      }
    }
    selections = std::move(longer);
  }
  return selections;
}

}  // namespace

PlanSearch::PlanSearch(PrecisionAnalysis& analysis, const PrecisionRules& rules,
                       CostMeasure measure)
    : analysis_(analysis),
      measure_(measure),
      standings_(standings(analysis, rules)),
      budget_(analysis, rules),
      model_(analysis, standings_, budget_, rules.strategy, measure) {}

int PlanSearch::affordable(double macs, int fewest, int most) const {
  double each = 1;
  for (const LayerEvidence& layer : analysis_.layers()) each += static_cast<double>(layer.macs);
  each *= static_cast<double>(analysis_.search_samples().size());
  return static_cast<int>(std::clamp<double>(macs / each, fewest, most));
}

// Risks are L2 losses, so under another metric only the search can tell what the budget is worth.
double PlanSearch::unit_for(double limit) const {
  return analysis_.options().metric == LossMetric::L2 ? 1 : limit;
}

bool PlanSearch::is_within(const Selection& selection, const Monitor& monitor) {
  return model_.risk(selection) <= most_risk_ &&
         budget_.share_at_risk(analysis_.search_loss(selection, monitor)) <= 1;
}

bool PlanSearch::holds(const Selection& selection, const Monitor& monitor) {
  return budget_.share_spent(analysis_.held_out_loss(selection, monitor)) <= 1;
}

std::vector<Selection> PlanSearch::ladder() const {
  std::vector<Selection> rungs{model_.safest()};
  // Room for rounding, so that the last rung admits the cheapest plan.
  const double high = model_.risk(model_.cheapest()) * (1 + 1e-9);
  const double low =
      std::max(model_.least_risk(), std::min(high, 1.0) * std::pow(kLadderLossSpan, 2));
  const int steps = affordable(kLadderMacs, 6, 20);
  for (int step = 0; step <= steps && high > 0; ++step) {
    const double limit = low * std::pow(high / low, static_cast<double>(step) / steps);
    Selection selection = model_.propose(limit, limit);
    if (std::ranges::count(rungs, selection) == 0) rungs.push_back(std::move(selection));
  }
  // Noise in the layers' times can hide that this one is the quickest.
  if (measure_ == CostMeasure::Time && std::ranges::count(rungs, model_.linked()) == 0) {
    rungs.push_back(model_.linked());
  }
  return rungs;
}

Selection PlanSearch::cheapest_within(const Monitor& monitor) {
  Selection best = model_.safest();
  if (budget_.is_zero()) return best;
  const int most_bargains = affordable(kBargainMacs, 4, 24);
  int step = 0;
  const auto consider = [&](const Selection& selection) {
    monitor.report("Searching for the cheapest plan", step++ / (1.0 + kBisections + most_bargains));
    if (!is_within(selection, monitor)) return false;
    if (model_.cost(selection) < model_.cost(best)) best = selection;
    return true;
  };
  double low = model_.least_risk();
  double high = std::min(std::max(model_.risk(model_.cheapest()), low) * (1 + 1e-9), most_risk_);
  if (consider(model_.propose(high, unit_for(high)))) return best;
  // Under L2 the predictions are near enough to start from.
  double guess = unit_for(high) == 1 ? 1 : 0;
  constexpr double kCloseEnough = 1.1;
  for (int i = 0; i < kBisections && high > kCloseEnough * low; ++i) {
    const double limit = guess > low && guess < high ? guess : std::sqrt(low * high);
    const bool fits = consider(model_.propose(limit, unit_for(limit)));
    (fits ? low : high) = limit;
    if (guess > 0) guess = fits ? 3 * limit : limit / 3;
  }
  // Losses add up only roughly, so some of the bargains left out may still fit.
  constexpr double kHopelessRisk = 3;
  for (int tried = 0; tried < most_bargains;) {
    std::vector<Selection> bargains = model_.bargains(best, unit_for(high));
    std::erase_if(bargains,
                  [&](const Selection& plan) { return model_.risk(plan) > kHopelessRisk * high; });
    const auto fits = [&](const Selection& plan) {
      return tried++ < most_bargains && consider(plan);
    };
    if (std::ranges::none_of(bargains, fits)) break;
  }
  return best;
}

std::vector<Selection> PlanSearch::hedges(const Selection& selection) const {
  const auto replaced = [&](Selection plan, Scheme before, Scheme after) {
    for (size_t layer = 0; layer < plan.size(); ++layer) {
      if (plan[layer] == before && standings_[layer].priorities.contains(after))
        plan[layer] = after;
    }
    return plan;
  };
  const Selection first = replaced(selection, Scheme::Int8, Scheme::Dynamic);
  return {first, replaced(first, Scheme::Int16, Scheme::Dynamic),
          replaced(first, Scheme::Int16, Scheme::Fp32)};
}

SearchOutcome PlanSearch::run(const Monitor& monitor) {
  Selection plan = cheapest_within(monitor.part(0, 0.9));
  SearchOutcome outcome{model_.safest()};
  // Where fp32 is not allowed, even the safest plan may miss.
  bool is_proven = holds(outcome.selection, monitor);
  const auto improves = [&](const Selection& other) {
    return !is_proven || summed_cost(analysis_, other, measure_) <
                             summed_cost(analysis_, outcome.selection, measure_);
  };
  const auto adopts = [&](const Selection& other) {
    monitor.report("Checking the plan on held-out samples", 0.9);
    if (holds(other, monitor)) {
      outcome.selection = other;
      return is_proven = true;
    }
    const std::pair miss{other, analysis_.held_out_loss(other, monitor).loss.value};
    if (other != model_.safest() && std::ranges::count(outcome.withdrawn, miss) == 0) {
      outcome.withdrawn.push_back(miss);
    }
    return false;
  };
  for (int round = 1; !adopts(plan); ++round) {
    // New samples often pass the calibrated ranges, which the nodes' own figures cannot show.
    for (const Selection& hedge : hedges(plan)) {
      const bool fits =
          improves(hedge) && budget_.share_at_risk(analysis_.search_loss(hedge, monitor)) <= 1;
      if (fits && adopts(hedge)) break;
    }
    if (round == kMostRounds || plan == model_.safest()) break;
    // Aim a little inside what the miss suggests would just fit, and further after each.
    const double spent = budget_.share_spent(analysis_.held_out_loss(plan, monitor));
    most_risk_ = model_.risk(plan) * std::pow(std::pow(kRetreat, round) / spent, 2);
    plan = cheapest_within(monitor.part(0.9, 0.9));
    if (!improves(plan)) break;
  }
  return outcome;
}

std::optional<Selection> PlanSearch::exhaustive(const Selection& known, const Monitor& monitor) {
  std::vector<Selection> plans = all_selections(standings_);
  if (plans.empty() || budget_.is_zero()) return std::nullopt;
  const auto cost = [&](const Selection& plan) { return summed_cost(analysis_, plan, measure_); };
  const double known_cost = cost(known);
  std::erase_if(plans, [&](const Selection& plan) { return cost(plan) >= known_cost; });
  if (std::ssize(plans) > affordable(kExhaustiveMacs, 0, kMostExhaustivePlans)) return std::nullopt;
  std::ranges::stable_sort(plans, {}, cost);
  for (size_t tried = 0; tried < plans.size(); ++tried) {
    monitor.report("Trying every plan",
                   static_cast<double>(tried) / static_cast<double>(plans.size()));
    if (is_within(plans[tried], monitor)) return plans[tried];
  }
  return known;
}

}  // namespace assay
