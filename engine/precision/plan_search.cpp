#include "assay/precision/plan_search.h"

#include <algorithm>
#include <cmath>

namespace assay {
namespace {

constexpr int kBisections = 9;
constexpr int kAdditionsTried = 10;
constexpr int kLadderRungs = 8;
// Squared losses outside this span are all alike: rounding noise, or a ruined output.
constexpr double kNegligibleError = 1e-12;
constexpr double kRuinousError = 1e4;
// A count of operations and not a time, so that the result does not depend on the machine.
constexpr double kMostExhaustiveMacs = 5e10;
constexpr size_t kMostExhaustiveLayers = 8;

}  // namespace

PlanSearch::PlanSearch(PrecisionAnalysis& analysis, Selection fixed, std::vector<size_t> free)
    : analysis_(analysis), fixed_(std::move(fixed)), free_(std::move(free)) {
  least_error_ = kRuinousError;
  for (const size_t index : free_) {
    const LayerEvidence& layer = analysis.layers()[index];
    KnapsackItem item{std::max(layer.gain(), 0.0), layer.sensitivity.output_errors};
    for (double& error : item.weights) error = std::clamp(error, kNegligibleError, kRuinousError);
    least_error_ = std::min(least_error_, item.largest_weight());
    total_error_ += item.largest_weight();
    items_.push_back(std::move(item));
  }
}

Selection PlanSearch::propose(double error_limit) const {
  // Slack for rounding, so that the total admits every layer.
  constexpr double kSlack = 1 + 1e-9;
  Selection selection = fixed_;
  for (const size_t item : fill_knapsack(items_, error_limit * kSlack)) {
    selection.insert(free_[item]);
  }
  return selection;
}

double PlanSearch::predicted_error(const Selection& selection) const {
  double error = 0;
  for (size_t item = 0; item < items_.size(); ++item) {
    if (selection.contains(free_[item])) error += items_[item].largest_weight();
  }
  return error;
}

void PlanSearch::rule_out(const Selection& selection, double overshoot) {
  // Aim a little inside what the miss suggests would just fit.
  constexpr double kRetreat = 0.9;
  most_allowed_error_ = predicted_error(selection) * std::pow(kRetreat / overshoot, 2);
}

bool PlanSearch::is_within(const Selection& selection, double budget, const Monitor& monitor) {
  return predicted_error(selection) <= most_allowed_error_ &&
         analysis_.search_loss(selection, monitor).loss.upper_bound <= budget;
}

std::vector<Selection> PlanSearch::ladder() const {
  std::vector<Selection> rungs{fixed_};
  for (int rung = 1; rung <= kLadderRungs && !items_.empty(); ++rung) {
    Selection selection =
        propose(least_error_ *
                std::pow(total_error_ / least_error_, static_cast<double>(rung) / kLadderRungs));
    if (selection != rungs.back()) rungs.push_back(std::move(selection));
  }
  return rungs;
}

Selection PlanSearch::cheapest_within(double budget, const Monitor& monitor) {
  Selection best = fixed_;
  if (items_.empty()) return best;
  int step = 0;
  const auto consider = [&](const Selection& selection) {
    monitor.report("Searching for the cheapest plan",
                   step++ / (1.0 + kBisections + kAdditionsTried));
    if (!is_within(selection, budget, monitor)) return false;
    if (analysis_.layer_cost(selection) <= analysis_.layer_cost(best)) best = selection;
    return true;
  };
  if (consider(propose(total_error_))) return best;

  double low = least_error_;
  double high = total_error_;
  for (int i = 0; i < kBisections; ++i) {
    const double middle = std::sqrt(low * high);
    (consider(propose(middle)) ? low : high) = middle;
  }
  // Errors add up only roughly, so some of the layers left out may still fit.
  int tried = 0;
  for (const size_t item : by_gain_per_weight(items_)) {
    if (best.contains(free_[item])) continue;
    if (tried++ == kAdditionsTried) break;
    Selection larger = best;
    larger.insert(free_[item]);
    consider(larger);
  }
  return best;
}

std::optional<Selection> PlanSearch::exhaustive(double budget, const std::vector<size_t>& layers,
                                                const Monitor& monitor) {
  if (layers.size() > kMostExhaustiveLayers) return std::nullopt;
  const size_t selections = size_t{1} << layers.size();
  double macs = 0;
  for (const LayerEvidence& layer : analysis_.layers()) macs += static_cast<double>(layer.macs);
  if (macs * static_cast<double>(selections * analysis_.search_samples().size()) >
      kMostExhaustiveMacs) {
    return std::nullopt;
  }
  Selection best = fixed_;
  for (size_t members = 1; members < selections; ++members) {
    monitor.report("Trying every plan",
                   static_cast<double>(members) / static_cast<double>(selections));
    Selection selection = fixed_;
    for (size_t i = 0; i < layers.size(); ++i) {
      if ((members >> i & 1) != 0) selection.insert(layers[i]);
    }
    if (analysis_.layer_cost(selection) < analysis_.layer_cost(best) &&
        is_within(selection, budget, monitor)) {
      best = std::move(selection);
    }
  }
  return best;
}

}  // namespace assay
