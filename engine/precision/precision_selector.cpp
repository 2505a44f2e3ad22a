#include "assay/precision/precision_selector.h"

#include <algorithm>
#include <cmath>

#include "assay/precision/explanation.h"
#include "assay/precision/finding.h"
#include "assay/precision/plan_point.h"
#include "assay/skeleton/input_layouts.h"

namespace assay {
namespace {

// The layers' own times can promise a gain that the whole model does not show, or hide one. So the
// plan found must beat the safest end to end, and stand up to the fastest of the front that fits.
void settle_by_time(PrecisionAnalysis& analysis, PlanSearch& search,
                    const std::vector<Selection>& front, SearchOutcome& outcome,
                    const Monitor& monitor) {
  if (analysis.options().cost != CostMeasure::Time || search.budget().is_zero()) return;
  const auto speed_of = [&](const Selection& plan, double duration_ms) {
    return analysis.time_against_fp32(plan, duration_ms, monitor);
  };
  const PlanModel& model = search.model();
  const Selection found = outcome.selection;
  if (speed_of(found, kVerdictTimingMs).paired_speedup <=
          speed_of(model.safest(), kVerdictTimingMs).paired_speedup &&
      search.holds(model.safest(), monitor)) {
    outcome.selection = model.safest();
  }
  const SpeedComparison leading = speed_of(outcome.selection, kVerdictTimingMs);
  std::vector<Selection> rivals = front;
  std::erase_if(rivals, [&](const Selection& plan) { return !search.is_within(plan, monitor); });
  const auto rival = std::ranges::max_element(rivals, {}, [&](const Selection& plan) {
    return speed_of(plan, kFrontTimingMs).paired_speedup;
  });
  if (rival != rivals.end() &&
      speed_of(*rival, kFrontTimingMs).paired_speedup > leading.paired_speedup &&
      search.holds(*rival, monitor)) {
    const SpeedComparison speed = speed_of(*rival, kVerdictTimingMs);
    const double lead = speed.paired_speedup - leading.paired_speedup -
                        std::hypot(speed.paired_noise, leading.paired_noise);
    const double gain_ms = leading.plan.median_ms * lead / speed.paired_speedup;
    const double risk = model.risk(*rival) - model.risk(outcome.selection);
    if (model.is_worthwhile(gain_ms, risk, search.unit_for(model.risk(*rival)))) {
      outcome.selection = *rival;
    }
  }
  if (outcome.selection != found) outcome.slower = found;
}

void add_speeds(PrecisionAnalysis& analysis, const Selection& selection, const Monitor& monitor,
                PlanVerdict& verdict) {
  const CostMeasure measure = analysis.options().cost;
  const Selection fp32 = analysis.all_in(Scheme::Fp32);
  if (measure != CostMeasure::Time) return;
  const SpeedComparison speed = analysis.time_against_fp32(selection, kVerdictTimingMs, monitor);
  // From the paired ratio, so that a change in the machine's speed does not set the three at odds.
  verdict.time = {speed.baseline.median_ms / speed.paired_speedup, speed.plan.noise_ms};
  verdict.fp32_time = speed.baseline;
  // The nodes that have no choice take the rest of the time.
  const double layers_ms = summed_cost(analysis, fp32, measure);
  const double whole_ms = std::max(speed.baseline.median_ms, layers_ms);
  verdict.predicted_speedup =
      whole_ms / (whole_ms - layers_ms + summed_cost(analysis, selection, measure));
}

PlanVerdict judge_plan(PrecisionAnalysis& analysis, const PrecisionRules& rules,
                       const PlanSearch& search, const Selection& selection,
                       const Monitor& monitor) {
  PlanVerdict verdict;
  add_speeds(analysis, selection, monitor, verdict);
  const PlanPoint point = measure_point(analysis, selection, monitor);
  const MeasuredLoss& loss = analysis.held_out_loss(selection, monitor);
  verdict.loss = loss.loss.value;
  verdict.speedup = point.speedup;
  verdict.int8_mac_share = point.int8_mac_share;
  verdict.meets_criteria = search.budget().share_spent(loss) <= 1;
  verdict.search_samples = static_cast<int>(analysis.search_samples().size());
  verdict.held_out_samples = static_cast<int>(analysis.held_out_samples().size());
  if (verdict.held_out_samples > 1) {
    // By the rule of three, where few answers or none have changed.
    const double high = std::max(loss.loss.upper_bound, std::min(3 * loss.loss.unseen, 1.0));
    verdict.loss_interval = {loss.loss.lower_bound, high};
  }
  if (analysis.options().metric == LossMetric::L2) {
    verdict.predicted_loss = search.model().predicted_loss(selection);
  }
  for (size_t output = 0; output < analysis.output_parts().size(); ++output) {
    if (analysis.output_parts()[output].empty()) continue;
    const std::string& name = analysis.summary().outputs[output].name;
    OutputVerdict& own =
        verdict.outputs.emplace_back(OutputVerdict{name, 0, rules.budget_of(name)});
    for (const size_t part : analysis.output_parts()[output]) {
      if (!loss.parts.empty()) own.loss = std::max(own.loss, loss.parts[part].value);
    }
  }
  return verdict;
}

std::map<std::string, PrecisionProfile> measured_profiles(
    const PrecisionAnalysis& analysis, const Selection& selection,
    std::map<std::string, PrecisionProfile> profiles) {
  struct Totals {
    double layers, loss, fp32_cost, int8_cost;
    std::map<Scheme, int64_t> macs;
  };
  std::map<std::string, Totals> by_op;
  for (size_t index = 0; index < analysis.layers().size(); ++index) {
    const LayerEvidence& layer = analysis.layers()[index];
    if (!layer.int8_obstacle.empty()) continue;
    Totals& totals = by_op[layer.op];
    totals.layers += 1;
    totals.loss += layer.sensitivity(Scheme::Int8).loss.value;
    totals.fp32_cost += cost_of(layer.best(Scheme::Fp32));
    totals.int8_cost += cost_of(layer.best(Scheme::Int8));
    totals.macs[selection[index]] += layer.macs;
  }
  for (const auto& [op, totals] : by_op) {
    PrecisionProfile& profile = profiles[op];
    profile.recommended_scheme = std::ranges::max_element(totals.macs, {}, [](const auto& entry) {
                                   return entry.second;
                                 })->first;
    profile.accuracy_impact = totals.loss / totals.layers;
    profile.performance_gain = totals.fp32_cost / totals.int8_cost;
  }
  return profiles;
}

// Drops the plans that another beats in both loss and speed. Any plan may lose to fp32, which is
// worth showing, so that does not count.
std::vector<PlanPoint> front_of(std::vector<PlanPoint> points, const PlanPoint& chosen) {
  std::ranges::stable_sort(points, {}, &PlanPoint::loss);
  std::vector<PlanPoint> front;
  double fastest = 0;
  for (PlanPoint& point : points) {
    if (point.speedup + point.speedup_noise < fastest && point.schemes != chosen.schemes) continue;
    if (!point.schemes.empty()) fastest = std::max(fastest, point.speedup - point.speedup_noise);
    front.push_back(std::move(point));
  }
  return front;
}

void add_oracle(PrecisionAnalysis& analysis, PlanSearch& search, const SearchOutcome& outcome,
                const Monitor& monitor, PrecisionReport& report) {
  // Once the search's own figures have been overruled, their best plan is no yardstick.
  if (!outcome.withdrawn.empty() || outcome.slower || outcome.timed_elsewhere) return;
  const std::optional<Selection> oracle = search.exhaustive(outcome.selection, monitor);
  if (!oracle) return;
  const CostMeasure measure = analysis.options().cost;
  report.oracle = measure_point(analysis, *oracle, monitor);
  report.regret = *oracle == outcome.selection ? 1
                                               : summed_cost(analysis, outcome.selection, measure) /
                                                     summed_cost(analysis, *oracle, measure);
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
  PlanSearch search(analysis, *this, analysis.options().cost);

  // The front is for all budgets, so it does not depend on this one.
  PrecisionRules any_budget = *this;
  any_budget.criteria = {};
  any_budget.output_budgets.clear();
  std::vector<Selection> front = PlanSearch(analysis, any_budget, analysis.options().cost).ladder();
  for (size_t rung = 0; rung < front.size(); ++rung) {
    monitor.report("Measuring loss against speed-up",
                   0.35 * static_cast<double>(rung) / static_cast<double>(front.size()));
    const PlanPoint point = measure_point(analysis, front[rung], monitor);
    if (on_point) on_point(point);
  }

  PrecisionReport report;
  const double searched = outside_timer ? 0.55 : 0.85;
  SearchOutcome outcome = search.run(monitor.part(0.35, searched));
  monitor.report("Timing the plan", searched);
  settle_by_time(analysis, search, front, outcome, monitor);
  if (outside_timer) {
    report.finalists =
        run_finalists(analysis, *this, outside_timer, outcome, monitor.part(searched, 0.9));
  }
  const Selection& chosen = outcome.selection;
  report.verdict = judge_plan(analysis, *this, search, chosen, monitor);
  report.plan = analysis.plan_for(chosen);
  report.nodes = explain_nodes(analysis, search, outcome);
  report.operation_profiles = measured_profiles(analysis, chosen, operation_profiles);
  report.worst_samples = analysis.worst_samples(chosen, monitor);
  report.chosen = measure_point(analysis, chosen, monitor);
  report.fixed_rule = measure_fixed_rule(analysis, monitor);
  add_oracle(analysis, search, outcome, monitor.part(0.9, 1), report);
  if (std::ranges::count(front, chosen) == 0) front.push_back(chosen);
  for (const Selection& selection : front) {
    report.front.push_back(measure_point(analysis, selection, monitor));
  }
  report.front = front_of(std::move(report.front), report.chosen);
  report.verdict.meets_criteria &= decisive_speedup(report) >= criteria.min_speedup;
  report.verdict.finding = explain_plan(analysis, report, outcome, criteria);
  return report;
}

}  // namespace assay
