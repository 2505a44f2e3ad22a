#include "assay/precision/finalists.h"

#include <algorithm>
#include <cmath>

#include "assay/precision/plan_point.h"

namespace assay {
namespace {

// Between processes, times differ by more than a few runs of each show.
constexpr double kLeastOutsideGain = 0.03;
constexpr double kOutsideStandardErrors = 2;

using Entrant = std::pair<std::string, Selection>;

// Another runtime's kernels are not Assay's, so the others are chosen by bitops and not by time.
std::vector<Entrant> find_entrants(PrecisionAnalysis& analysis, const PrecisionRules& rules,
                                   const Selection& own, const Monitor& monitor) {
  const PlanSearch any(analysis, rules, CostMeasure::Bitops);
  const Selection& safest = any.model().safest();
  std::vector<Entrant> entrants{
      {safest == analysis.all_in(Scheme::Fp32) ? "fp32" : "least loss", safest}};
  const auto enter = [&](std::string name, const Selection& selection) {
    if (std::ranges::count(entrants, selection, &Entrant::second) > 0) return;
    entrants.emplace_back(std::move(name), selection);
  };
  enter("Assay's choice", own);
  const std::array<Scheme, 2> kinds{Scheme::Int8, Scheme::Dynamic};
  for (size_t kind = 0; kind < kinds.size(); ++kind) {
    PrecisionRules narrower = rules;
    std::erase_if(narrower.strategy.priorities, [&](const auto& entry) {
      return entry.second == 0 || (entry.first != kinds[kind] && entry.first != Scheme::Fp32);
    });
    if (!narrower.strategy.priorities.contains(kinds[kind])) continue;
    const double done = static_cast<double>(kind) / kinds.size();
    PlanSearch search(analysis, narrower, CostMeasure::Bitops);
    const Selection most = search.run(monitor.part(done, done + 1.0 / kinds.size())).selection;
    enter(fmt::format("most {}", kSchemeNames.name(kinds[kind])), most);
    if (kinds[kind] != Scheme::Int8) continue;
    // With a quarter of the loss, only the layers that gain most are left.
    const double limit = search.model().risk(most) / 16;
    if (limit > 0) enter("some int8", search.model().propose(limit, limit));
  }
  return entrants;
}

}  // namespace

std::vector<Finalist> run_finalists(PrecisionAnalysis& analysis, const PrecisionRules& rules,
                                    const OutsideTimer& timer, SearchOutcome& outcome,
                                    const Monitor& monitor) {
  const std::vector<Entrant> entrants =
      find_entrants(analysis, rules, outcome.selection, monitor.part(0, 0.4));
  PlanSearch judge(analysis, rules, CostMeasure::Bitops);
  std::vector<Finalist> finalists;
  std::vector<size_t> timed;
  std::vector<Plan> plans;
  for (const auto& [name, selection] : entrants) {
    if (finalists.empty() ||
        (judge.is_within(selection, monitor) && judge.holds(selection, monitor))) {
      timed.push_back(finalists.size());
      plans.push_back(analysis.plan_for(selection));
    }
    finalists.push_back({name, measure_point(analysis, selection, monitor),
                         analysis.held_out_loss(selection, monitor).loss.value, std::nullopt});
  }
  const std::vector<Timing> timings = timer(plans, monitor.part(0.4, 1));
  const Timing& safest = timings.at(0);
  size_t winner = 0;
  for (size_t i = 0; i < timed.size(); ++i) {
    const Timing& timing = timings.at(i);
    finalists[timed[i]].time = timing;
    const double doubt =
        std::max(kLeastOutsideGain * safest.median_ms,
                 kOutsideStandardErrors * std::hypot(safest.noise_ms, timing.noise_ms));
    if (timing.median_ms < std::min(safest.median_ms - doubt, timings[winner].median_ms))
      winner = i;
  }
  finalists[timed[winner]].chosen = true;
  outcome.selection = entrants[timed[winner]].second;
  outcome.timed_elsewhere = true;
  outcome.slower.reset();
  return finalists;
}

}  // namespace assay
