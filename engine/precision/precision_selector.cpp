#include "assay/precision/precision_selector.h"

#include <algorithm>
#include <cmath>

#include "assay/precision/explanation.h"
#include "assay/precision/plan_search.h"
#include "assay/skeleton/input_layouts.h"

namespace assay {
namespace {

constexpr double kFrontTimingMs = 200;
constexpr double kVerdictTimingMs = 1000;
constexpr int kMostHeldOutChecks = 3;

template <class Predicate>
std::vector<size_t> layers_that(const std::vector<Standing>& all, const Predicate& predicate) {
  std::vector<size_t> indices;
  for (size_t index = 0; index < all.size(); ++index) {
    if (predicate(all[index])) indices.push_back(index);
  }
  return indices;
}

Selection as_selection(const std::vector<size_t>& indices) {
  return {indices.begin(), indices.end()};
}

double int8_mac_share(const PrecisionAnalysis& analysis, const Selection& selection) {
  double int8_macs = 0;
  double all_macs = 0;
  for (const size_t index : selection)
    int8_macs += static_cast<double>(analysis.layers()[index].macs);
  for (const LayerEvidence& layer : analysis.layers()) all_macs += static_cast<double>(layer.macs);
  return selection.empty() ? 0 : int8_macs / all_macs;
}

double bitops_speedup(const PrecisionAnalysis& analysis, const Selection& selection) {
  return selection.empty() ? 1 : analysis.layer_cost({}) / analysis.layer_cost(selection);
}

// Fills in the speed-up, and the times if they are what counts.
void measure_speed(const PrecisionAnalysis& analysis, const Selection& selection,
                   const Monitor& monitor, PlanVerdict& verdict) {
  if (analysis.options().cost == CostMeasure::Bitops) {
    verdict.speedup = bitops_speedup(analysis, selection);
    return;
  }
  const SpeedComparison speed = analysis.time_against_fp32(selection, kVerdictTimingMs, monitor);
  verdict.time = speed.plan;
  verdict.fp32_time = speed.baseline;
  verdict.speedup = speed.baseline.median_ms / speed.plan.median_ms;
}

void take_speed(const PlanVerdict& measured, PlanPoint& point) {
  point.speedup = measured.speedup;
  if (!measured.time || measured.speedup == 1) return;
  point.speedup_noise =
      measured.speedup * std::hypot(measured.time->noise_ms / measured.time->median_ms,
                                    measured.fp32_time->noise_ms / measured.fp32_time->median_ms);
}

// Places plans on the chart, measuring each once.
class PlanChart {
 public:
  explicit PlanChart(PrecisionAnalysis& analysis) : analysis_(analysis) {}

  // With `timed`, the point takes that longer measurement's speed.
  const PlanPoint& point(const Selection& selection, const Monitor& monitor,
                         const PlanVerdict* timed = nullptr) {
    const auto [entry, is_new] = points_.try_emplace(selection);
    PlanPoint& point = entry->second;
    if (timed != nullptr) take_speed(*timed, point);
    if (!is_new || selection.empty()) return point;
    point.loss = analysis_.search_loss(selection, monitor).loss.value;
    point.int8_mac_share = int8_mac_share(analysis_, selection);
    for (const size_t index : selection) point.int8_nodes.push_back(analysis_.layers()[index].id);
    if (analysis_.options().cost == CostMeasure::Bitops) {
      point.speedup = bitops_speedup(analysis_, selection);
    } else if (timed == nullptr) {
      const SpeedComparison speed = analysis_.time_against_fp32(selection, kFrontTimingMs, monitor);
      point.speedup = speed.paired_speedup;
      point.speedup_noise = speed.paired_noise;
    }
    return point;
  }

 private:
  PrecisionAnalysis& analysis_;
  std::map<Selection, PlanPoint> points_;
};

// Searches, and checks on the held-out samples. A plan that misses there is withdrawn for a more
// careful one: the outcome counts these, as each makes the final check a little less blind.
SearchOutcome search_and_check(PrecisionAnalysis& analysis, PlanSearch& search,
                               const Selection& fixed, double budget, const Monitor& monitor,
                               PlanVerdict& verdict) {
  SearchOutcome outcome{search.cheapest_within(budget, monitor.part(0, 0.8))};
  while (true) {
    monitor.report("Checking the plan on held-out samples", 0.8);
    const LossEstimate searched = analysis.search_loss(outcome.selection, monitor).loss;
    verdict.loss = analysis.held_out_samples().empty()
                       ? searched.value
                       : analysis.held_out_loss(outcome.selection, monitor).value;
    if (outcome.selection != fixed && verdict.loss > budget) {
      for (const size_t layer : outcome.selection) outcome.withdrawn_losses[layer] = verdict.loss;
      search.rule_out(outcome.selection, verdict.loss / budget);
      outcome.selection = ++outcome.held_out_misses < kMostHeldOutChecks
                              ? search.cheapest_within(budget, monitor.part(0.8, 0.8))
                              : fixed;
      continue;
    }
    monitor.report("Timing the plan", 0.9);
    measure_speed(analysis, outcome.selection, monitor, verdict);
    if (outcome.selection == fixed || !fixed.empty() || verdict.speedup >= 1) return outcome;
    outcome.selection = fixed;
    outcome.was_slower = true;
  }
}

std::map<std::string, PrecisionProfile> measured_profiles(
    const PrecisionAnalysis& analysis, const Selection& selection,
    std::map<std::string, PrecisionProfile> profiles) {
  struct Totals {
    double layers, loss, fp32_cost, int8_cost, int8_macs_ahead;
  };
  std::map<std::string, Totals> by_op;
  for (size_t index = 0; index < analysis.layers().size(); ++index) {
    const LayerEvidence& layer = analysis.layers()[index];
    if (!layer.int8_obstacle.empty()) continue;
    Totals& totals = by_op[layer.op];
    totals.layers += 1;
    totals.loss += layer.sensitivity.loss.value;
    totals.fp32_cost += cost_of(layer.best(Scheme::Fp32));
    totals.int8_cost += cost_of(layer.best(Scheme::Int8));
    totals.int8_macs_ahead +=
        static_cast<double>(selection.contains(index) ? layer.macs : -layer.macs);
  }
  for (const auto& [op, totals] : by_op) {
    PrecisionProfile& profile = profiles[op];
    profile.recommended_scheme = totals.int8_macs_ahead > 0 ? Scheme::Int8 : Scheme::Fp32;
    profile.accuracy_impact = totals.loss / totals.layers;
    profile.performance_gain = totals.fp32_cost / totals.int8_cost;
  }
  return profiles;
}

}  // namespace

AutomaticPrecisionSelector AutomaticPrecisionSelector::with_strategy(PrecisionCriteria criteria,
                                                                     PrecisionStrategy strategy) {
  AutomaticPrecisionSelector selector(criteria);
  selector.strategy = std::move(strategy);
  return selector;
}

std::map<NodeId, PrecisionRecommendation> AutomaticPrecisionSelector::analyze_graph(
    const Graph& graph, Samples samples, const AnalysisOptions& options,
    const Monitor& monitor) const {
  if (samples.items.empty()) {
    samples = synthetic_samples(assume_layouts(graph, {}).require_all(), kSyntheticSampleCount,
                                options.seed);
  }
  PrecisionAnalysis analysis(graph, std::move(samples), options, monitor.part(0, 0.6));
  return select(analysis, monitor.part(0.6, 1)).nodes;
}

PrecisionReport AutomaticPrecisionSelector::select(
    PrecisionAnalysis& analysis, const Monitor& monitor,
    const std::function<void(const PlanPoint&)>& on_point) const {
  validate(analysis.summary());
  const double budget = criteria.max_accuracy_loss;
  const std::vector<Standing> standing = standings(analysis, *this);
  const Selection fixed = as_selection(layers_that(standing, forces_int8));
  const std::vector<size_t> open = layers_that(standing, is_open);

  // The front shows what other budgets would buy, so it takes in layers that this one rules out.
  std::vector<size_t> gainful = open;
  std::erase_if(gainful, [&](size_t index) { return analysis.layers()[index].gain() <= 0; });
  std::vector<Selection> front = PlanSearch(analysis, fixed, gainful).ladder();
  PlanChart chart(analysis);
  for (size_t rung = 0; rung < front.size(); ++rung) {
    monitor.report("Measuring loss against speed-up",
                   0.3 * static_cast<double>(rung) / static_cast<double>(front.size()));
    const PlanPoint& point = chart.point(front[rung], monitor);
    if (on_point) on_point(point);
  }

  PrecisionReport report;
  PlanVerdict& verdict = report.verdict;
  PlanSearch search(analysis, fixed,
                    layers_that(standing, [](Standing one) { return one == Standing::Free; }));
  const SearchOutcome outcome =
      search_and_check(analysis, search, fixed, budget, monitor.part(0.3, 0.9), verdict);
  verdict.int8_mac_share = int8_mac_share(analysis, outcome.selection);
  verdict.meets_criteria = verdict.loss <= budget && verdict.speedup >= criteria.min_speedup;
  verdict.search_samples = static_cast<int>(analysis.search_samples().size());
  verdict.held_out_samples = static_cast<int>(analysis.held_out_samples().size());
  verdict.finding = explain_plan(analysis, verdict, outcome, criteria);
  report.plan = analysis.plan_for(outcome.selection);
  report.nodes = explain_nodes(analysis, standing, outcome, criteria);
  report.operation_profiles = measured_profiles(analysis, outcome.selection, operation_profiles);

  report.chosen = chart.point(outcome.selection, monitor, &verdict);
  const auto has_int8 = [](Standing one) { return one != Standing::NoInt8Form; };
  report.fixed_rule = chart.point(as_selection(layers_that(standing, has_int8)), monitor);
  // Once the search samples have misled, their best plan is no yardstick.
  const auto oracle = outcome.held_out_misses == 0 && !outcome.was_slower
                          ? search.exhaustive(budget, open, monitor.part(0.9, 1))
                          : std::nullopt;
  if (oracle) {
    report.oracle = chart.point(*oracle, monitor);
    report.regret = *oracle == outcome.selection
                        ? 1
                        : analysis.layer_cost(outcome.selection) / analysis.layer_cost(*oracle);
  }
  if (std::ranges::count(front, outcome.selection) == 0) front.push_back(outcome.selection);
  for (const Selection& selection : front) report.front.push_back(chart.point(selection, monitor));
  std::ranges::stable_sort(report.front, {}, &PlanPoint::loss);
  return report;
}

}  // namespace assay
