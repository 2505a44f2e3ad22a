// Start here. The main job is a pipeline, in which each stage is a function of the one before:
//
//   model, samples → Evidence → proposals → shortlist → race → report
//                    evidence/   search/     check/      check/  explain/
//
// MeasuredModel measures the Evidence, and later any whole plan that it is asked about.
// select() runs the rest. loss/ says what a loss is.

#include "assay/precision/precision_selector.h"

#include <algorithm>
#include <cmath>

#include "engine/core/transformed.h"
#include "engine/precision/check/check.h"
#include "engine/precision/check/pick.h"
#include "engine/precision/check/shortlist.h"
#include "engine/precision/check/within_size.h"
#include "engine/precision/explain/decision_log.h"
#include "engine/precision/measured_model.h"
#include "engine/skeleton/input_layouts.h"

namespace assay {
namespace {

// So that it fits no budget.
constexpr double kUnknownLoss = std::numeric_limits<double>::infinity();

PlanPoint point_of(const Evidence& evidence, const CandidatePlan& candidate) {
  PlanPoint point;
  point.loss = candidate.search_loss.loss.value;
  double all_macs = 0;
  for (size_t index = 0; index < evidence.nodes.size(); ++index) {
    const NodeEvidence& node = evidence.nodes[index];
    const Scheme scheme = evidence.option(candidate.selection, index).form.scheme;
    all_macs += static_cast<double>(node.macs);
    if (is_quantized(scheme)) point.schemes[node.id] = scheme;
    if (!multiplies_integers(scheme, 8)) continue;
    point.int8_nodes.push_back(node.id);
    point.int8_mac_share += static_cast<double>(node.macs);
  }
  if (candidate.speed) {
    point.speedup = candidate.speed->refusal.empty() ? candidate.speed->speedup : 0;
    point.speedup_noise = candidate.speed->noise;
  }
  point.bytes = std::llround(evidence.file_bytes(candidate.selection));
  if (point.schemes.empty()) return point;
  point.least_budget =
      std::max(candidate.search_loss.loss.upper_bound,
               candidate.held_out_loss ? candidate.held_out_loss->loss.upper_bound : 0);
  if (all_macs == 0) return point;
  point.int8_mac_share /= all_macs;
  if (!candidate.speed)
    point.speedup = evidence.bitops(evidence.untouched()) / evidence.bitops(candidate.selection);
  return point;
}

// So that the front can be drawn while it is measured.
void place_on_front(std::vector<CandidatePlan>& candidates, MeasuredModel& analysis,
                    Shortlist& shortlist, const Monitor& monitor,
                    const std::function<void(const PlanPoint&)>& on_point) {
  monitor.report("Measuring loss against speed-up", 0);
  std::vector<Selection> plans(candidates.size());
  std::ranges::transform(candidates, plans.begin(), &CandidatePlan::selection);
  const std::function<bool()>& may_go_on = analysis.options().may_go_on;
  std::vector<Speed> speeds;
  for (size_t index = 0; index < candidates.size(); ++index) {
    if (may_go_on && !may_go_on()) return candidates.resize(index);
    // All at once, so that they share the machine's ups and downs.
    if (index == 0 && analysis.is_timed())
      speeds = analysis.time(plans, PlanTester::Round::Screening, monitor);
    monitor.report("Measuring loss against speed-up",
                   static_cast<double>(index + 1) / static_cast<double>(candidates.size() + 1));
    candidates[index].search_loss = shortlist.loss_of(plans[index], monitor);
    if (!speeds.empty()) candidates[index].speed = speeds[index];
    if (on_point && (speeds.empty() || speeds[index].refusal.empty()))
      on_point(point_of(analysis.evidence(), candidates[index]));
  }
}

void add_loss(const Evidence& evidence, const PrecisionRules& rules, const CandidatePlan& winner,
              PlanVerdict& verdict) {
  verdict.is_loss_known = !evidence.is_synthetic || !evidence.quantizes_any(winner.selection);
  const MeasuredLoss& loss = *winner.held_out_loss;
  for (const OutputEvidence& output : evidence.outputs) {
    if (output.parts.empty()) continue;
    std::vector<LossEstimate> parts;
    for (const size_t part : output.parts) {
      if (!loss.parts.empty()) parts.push_back(loss.parts[part]);
    }
    const LossEstimate own = worst_loss(parts);
    verdict.outputs.push_back(
        {output.name, verdict.is_loss_known ? own.value : kUnknownLoss,
         rules.budget_of(output.name),
         verdict.is_loss_known ? std::optional(own.upper_bound) : std::nullopt, output.judged_by});
  }
  verdict.loss = verdict.is_loss_known ? loss.loss.value : kUnknownLoss;
  verdict.meets_criteria =
      verdict.is_loss_known && LossBudget(evidence, rules).share_at_risk(loss) <= 1;
  if (!verdict.is_loss_known) return;
  if (const std::optional<LanguageSums>& sums = loss.language)
    verdict.language = {sums->top1_agreement(), sums->perplexity(), sums->fp32_perplexity()};
  verdict.loss_bound = loss.loss.upper_bound;
  verdict.loss_interval = {loss.loss.lower_bound, loss.loss.upper_bound};
  if (evidence.held_out_samples > 0 || loss.parts.empty())
    verdict.tail = tail_of(loss, winner.search_loss);
  if (is_relative_error(evidence.metric)) {
    const std::vector<double> errors = evidence.errors(winner.selection);
    verdict.predicted_loss = errors.empty() ? 0 : std::sqrt(std::ranges::max(errors));
  }
}

PlanVerdict judge_plan(MeasuredModel& analysis, const PrecisionRules& rules,
                       const CandidatePlan& winner) {
  const Evidence& evidence = analysis.evidence();
  const PlanPoint point = point_of(evidence, winner);
  PlanVerdict verdict;
  add_loss(evidence, rules, winner, verdict);
  verdict.speedup = point.speedup;
  verdict.speedup_noise = point.speedup_noise;
  verdict.int8_mac_share = point.int8_mac_share;
  verdict.meets_criteria =
      verdict.meets_criteria && !is_too_slow(evidence, rules.criteria, verdict.speedup);
  verdict.search_samples = static_cast<int>(evidence.search_samples);
  verdict.held_out_samples = static_cast<int>(evidence.held_out_samples);
  verdict.repeated_samples = static_cast<int>(analysis.repeated_samples());
  if (const std::optional<Speed>& speed = winner.speed) {
    // From the paired ratio, so that a change in the machine's speed does not set the three at
    // odds.
    verdict.time = {speed->original.median_ms / speed->speedup, speed->time.noise_ms};
    verdict.fp32_time = speed->original;
    verdict.phases = speed->phases;
  }
  if (evidence.has_times() && evidence.cost(winner.selection) > 0) {
    verdict.predicted_speedup =
        evidence.cost(evidence.untouched()) / evidence.cost(winner.selection);
  }
  if (rules.is_exported || analysis.options().cost == CostMeasure::Size) {
    verdict.bytes = analysis.bytes(winner.selection);
    verdict.original_bytes = analysis.bytes(evidence.untouched());
  }
  verdict.max_bytes = rules.max_bytes;
  if (rules.max_bytes && verdict.bytes > rules.max_bytes) verdict.meets_criteria = false;
  verdict.reuses_times = analysis.reuses_times();
  return verdict;
}

std::map<std::string, PrecisionProfile> measured_profiles(
    const Evidence& evidence, const Selection& selection,
    std::map<std::string, PrecisionProfile> profiles) {
  struct Totals {
    double layers, loss, original_cost, quantized_cost;
    std::map<Scheme, int64_t> macs;
  };
  std::map<std::string, Totals> by_op;
  for (size_t index = 0; index < evidence.nodes.size(); ++index) {
    const NodeEvidence& node = evidence.nodes[index];
    const std::optional<size_t> quantized = node.find(kFixedRuleScheme);
    if (!node.has_filters() || !quantized) continue;
    Totals& totals = by_op[node.op];
    totals.layers += 1;
    totals.loss += node.options[*quantized].loss.loss.value;
    totals.original_cost += node.options[node.best_like(0)].cost();
    totals.quantized_cost += node.options[*quantized].cost();
    totals.macs[evidence.option(selection, index).form.scheme] += node.macs;
  }
  for (const auto& [op, totals] : by_op) {
    PrecisionProfile& profile = profiles[op];
    profile.recommended_scheme = std::ranges::max_element(totals.macs, {}, [](const auto& entry) {
                                   return entry.second;
                                 })->first;
    profile.accuracy_impact = totals.loss / totals.layers;
    profile.performance_gain =
        totals.quantized_cost > 0 ? totals.original_cost / totals.quantized_cost : 1;
  }
  return profiles;
}

// Drops the plans that another beats in both loss and cost. Any plan may lose to the original,
// which is worth showing, so that does not count.
std::vector<PlanPoint> front_of(std::vector<PlanPoint> points, bool is_sized) {
  std::ranges::stable_sort(points, {}, &PlanPoint::loss);
  std::vector<PlanPoint> front;
  double best = -kUnknownLoss;
  for (PlanPoint& point : points) {
    const double merit = is_sized ? -static_cast<double>(point.bytes) : point.speedup;
    const double noise = is_sized ? 0 : point.speedup_noise;
    if (merit + noise < best && !point.verdict.empty()) continue;
    if (!point.schemes.empty()) best = std::max(best, merit - noise);
    front.push_back(std::move(point));
  }
  return front;
}

// The candidates with their times, where size decided and a runtime can tell what that costs.
std::vector<CandidatePlan> with_reported_times(const DecisionLog& log, MeasuredModel& analysis,
                                               const Monitor& monitor) {
  std::vector<CandidatePlan> candidates = log.candidates;
  if (!analysis.reports_times()) return candidates;
  monitor.report("Timing plans against the original", 0);
  const std::vector<Speed> speeds = analysis.time(
      transformed(candidates, &CandidatePlan::selection), PlanTester::Round::Screening, monitor);
  for (size_t index = 0; index < speeds.size(); ++index) candidates[index].speed = speeds[index];
  if (const std::string& refusal = speeds[log.chosen].refusal; !refusal.empty())
    refuse("the runtime refuses the plan: {}", refusal);
  return candidates;
}

void add_candidates(const Evidence& evidence, const DecisionLog& log,
                    std::span<const CandidatePlan> candidates, PrecisionReport& report) {
  const bool is_timed = log.winner().speed.has_value();
  std::vector<PlanPoint> points;
  for (const CandidatePlan& candidate : candidates) {
    if (is_timed && !candidate.speed) continue;
    PlanPoint& point = points.emplace_back(point_of(evidence, candidate));
    point.verdict = describe_outcome(evidence, candidate, log);
    if (candidate.outcome == PlanOutcome::Chosen) {
      point.bytes = report.verdict.bytes.value_or(point.bytes);
      report.chosen = point;
    }
    if (!is_timed || candidate.outcome == PlanOutcome::OverBudget) continue;
    const std::optional<MeasuredLoss>& loss = candidate.held_out_loss;
    // All from one time for the original, since the machine changes speed between rounds.
    report.finalists.push_back(
        {candidate.name, point, loss ? std::optional(loss->loss.value) : std::nullopt,
         Timing{log.winner().speed->original.median_ms / candidate.speed->speedup,
                candidate.speed->time.noise_ms},
         candidate.outcome == PlanOutcome::Chosen});
  }
  report.front = front_of(std::move(points), evidence.is_sized());
}

// The best plan by the nodes' own costs is no yardstick once the race has found those wrong.
bool overrules_costs(const DecisionLog& log) {
  return std::ranges::any_of(log.candidates, [&](const CandidatePlan& candidate) {
    return candidate.outcome != PlanOutcome::OverBudget && candidate.cost < log.winner().cost;
  });
}

void add_oracle(MeasuredModel& analysis, Shortlist& shortlist, const DecisionLog& log,
                const Monitor& monitor, PrecisionReport& report) {
  const Evidence& evidence = analysis.evidence();
  const CandidatePlan& winner = log.passed_over() != nullptr ? *log.passed_over() : log.winner();
  if (analysis.is_timed() != evidence.has_times()) return;
  const std::optional<Selection> best = shortlist.exhaustive(winner.selection, monitor);
  if (!best) return;
  CandidatePlan oracle = winner;
  if (*best != winner.selection) {
    oracle = {"oracle", *best, 0, shortlist.loss_of(*best, monitor)};
  }
  if (!oracle.speed && (analysis.is_timed() || analysis.reports_times()))
    oracle.speed = analysis.time({&*best, 1}, PlanTester::Round::Screening, monitor)[0];
  report.oracle = point_of(evidence, oracle);
  const Selection& chosen = log.winner().selection;
  const double regret = *best == chosen ? 1 : evidence.cost(chosen) / evidence.cost(*best);
  // A pick can be cheaper than the oracle, by spending more than the budget.
  if (regret >= 1) report.regret = regret;
}

}  // namespace

PrecisionAnalysis::PrecisionAnalysis(const Graph& graph, Samples samples,
                                     const AnalysisOptions& options, const Monitor& monitor)
    : measured_(std::make_unique<MeasuredModel>(graph, std::move(samples), options, monitor)) {}
PrecisionAnalysis::PrecisionAnalysis(PrecisionAnalysis&& other) noexcept = default;
PrecisionAnalysis& PrecisionAnalysis::operator=(PrecisionAnalysis&& other) noexcept = default;
PrecisionAnalysis::~PrecisionAnalysis() = default;

const AnalysisOptions& PrecisionAnalysis::options() const { return measured_->options(); }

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
    MeasuredModel& analysis, const Monitor& monitor,
    const std::function<void(const PlanPoint&)>& on_point) const {
  const Evidence& evidence = analysis.evidence();
  validate(analysis.summary(), &evidence);
  const auto unload = [](MeasuredModel* model) { model->unload(); };
  const std::unique_ptr<MeasuredModel, decltype(unload)> loaded(&analysis, unload);
  Shortlist shortlist(evidence, *this, analysis);
  // A command is too slow to time a whole front.
  std::vector<CandidatePlan> front;
  if (analysis.is_timed() == evidence.has_times()) {
    front = front_plans(evidence, *this, analysis.is_slow_to_load());
    place_on_front(front, analysis, shortlist, monitor.part(0, 0.35), on_point);
  }
  DecisionLog log{.allowed = shortlist.allowed(),
                  .candidates = std::move(front),
                  .is_within_size = max_bytes.has_value()};
  if (max_bytes) {
    log.chosen = choose_within_size(log.candidates, *max_bytes, evidence, shortlist.model(),
                                    analysis, monitor.part(0.35, 0.8));
  } else {
    log.candidates = shortlist.candidates(std::move(log.candidates), monitor.part(0.35, 0.6));
    log.chosen = run_race(log.candidates, evidence, *this, analysis, monitor.part(0.6, 0.88));
  }
  const bool has_oracle = !max_bytes && !overrules_costs(log);
  std::optional<PlanModel> picked;
  if (!pick.empty()) {
    const std::vector<Permission> allowed = picked_permissions(evidence, *this);
    picked.emplace(evidence, allowed, LossBudget(evidence, *this), strategy);
    const Selection nearest = picked->propose(1);
    log.chosen =
        take_pick(log.candidates, evidence, allowed, {"picked", nearest, picked->cost(nearest)},
                  analysis, monitor.part(0.88, 0.88));
    if (log.passed_over() != nullptr) log.allowed = allowed;
  }
  const bool is_picked = log.passed_over() != nullptr;
  if (!evidence.is_synthetic) {
    log.confidences = confidences(evidence, *this, log.candidates, analysis.options().seed,
                                  analysis.options().target.threads, monitor);
    if (!is_picked) log.unproven = fastest_unproven(log.candidates, evidence, *this);
  }
  const Selection& chosen = log.winner().selection;
  for (size_t node = 0; node < evidence.nodes.size(); ++node) {
    std::vector<Objection>& objections = log.objections.emplace_back();
    for (size_t option = 0; option < evidence.nodes[node].options.size(); ++option) {
      objections.push_back(
          (is_picked ? *picked : shortlist.model()).objection_to(chosen, node, option));
    }
  }

  const std::vector<CandidatePlan> reported =
      with_reported_times(log, analysis, monitor.part(0.88, 0.9));
  monitor.report("Describing the plan", 0.9);
  PrecisionReport report;
  report.runtime = analysis.runtime();
  report.plan = analysis.plan_for(chosen);
  report.verdict = judge_plan(analysis, *this, reported[log.chosen]);
  if (log.unproven) report.verdict.samples_wanted = log.unproven->samples;
  report.nodes = explain_nodes(analysis.summary(), evidence, log, report.runtime);
  if (const std::vector<KernelProfile> kernels = analysis.kernels_of(chosen, monitor);
      !kernels.empty()) {
    explain_kernels(analysis.summary(), analysis.hosts(), kernels, report);
  }
  report.operation_profiles = measured_profiles(evidence, chosen, operation_profiles);
  report.worst_samples = analysis.worst_samples(chosen, monitor);
  report.fixed_rule = point_of(evidence, analysis.fixed_rule(monitor));
  add_candidates(evidence, log, reported, report);
  if (has_oracle) add_oracle(analysis, shortlist, log, monitor.part(0.92, 1), report);
  report.verdict.finding = explain_plan(evidence, log, report, *this);
  analysis.keep_measurements();
  return report;
}

}  // namespace assay
