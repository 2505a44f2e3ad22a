#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "engine/precision/check/check.h"
#include "engine/precision/search/plan_model.h"

namespace assay {
namespace {

// Two sessions of one file differ by more than the repetitions of either show.
constexpr double kLeastGain = 0.03;
constexpr double kGainStandardErrors = 2;
constexpr size_t kFinalists = 3;
// A bound within this share of the budget still fits if the held-out samples double it.
constexpr double kAmpleRoom = 0.5;
// Where few plans can be tested. The last is for errors with a heavy tail, in which one held-out
// sample can triple a bound.
constexpr std::array kRungs{1.0, kClearlyWithin, kAmpleRoom, 0.25};

class Race {
 public:
  Race(std::span<CandidatePlan> candidates, const Evidence& evidence, const PrecisionRules& rules,
       PlanTester& tester)
      : candidates_(candidates),
        fallback_(candidates.front()),
        evidence_(evidence),
        rules_(rules),
        budget_(evidence, rules),
        tester_(tester) {
    for (const CandidatePlan& candidate : candidates) {
      double& share = predicted_shares_.emplace_back();
      const std::vector<double> errors = evidence.errors(candidate.selection);
      for (size_t part = 0; part < errors.size(); ++part) {
        if (budget_.parts()[part] > 0)
          share = std::max(share, std::sqrt(errors[part]) / budget_.parts()[part]);
      }
    }
  }

  void screen(const Monitor& monitor) {
    std::vector<CandidatePlan*> all;
    for (CandidatePlan& candidate : candidates_) {
      // A command is too slow to time plans that cannot be chosen.
      if (&candidate == &fallback_ || candidate.outcome == PlanOutcome::Open ||
          evidence_.has_times())
        all.push_back(&candidate);
    }
    time(all, PlanTester::Round::Screening, monitor);
    for (CandidatePlan* candidate : open()) {
      if (!may_beat_fallback(*candidate)) {
        candidate->outcome = PlanOutcome::NoFaster;
      } else if ((rules_.is_exported || evidence_.is_sized()) && is_larger(candidate->selection)) {
        candidate->outcome = PlanOutcome::Larger;
      }
    }
    const std::vector<CandidatePlan*> left = open();
    for (CandidatePlan* candidate : left) {
      const auto dominates = [&](const CandidatePlan* other) {
        return test_order_of(*other) < test_order_of(*candidate) &&
               spent(*other) <= spent(*candidate) && lead_of(*other, *candidate) > 0;
      };
      if (std::ranges::any_of(left, dominates)) candidate->outcome = PlanOutcome::Dominated;
    }
  }

  void test_held_out(const Monitor& monitor) {
    fallback_.search_loss = tester_.search_loss(fallback_.selection, true, monitor);
    fallback_holds_ = holds(fallback_, monitor);
    if (tester_.is_slow_to_load()) keep_few();
    std::vector<CandidatePlan*> sequence = open();
    std::ranges::stable_sort(
        sequence, {}, [&](const CandidatePlan* candidate) { return test_order_of(*candidate); });
    // The share of the budget that a bound may take. A bound is hardly ever under half of the true
    // loss, so after one failure that much is still a safe bar. A second failure ends the tests.
    double bar = 1;
    for (size_t place = 0; place < sequence.size(); ++place) {
      monitor.report("Checking plans on held-out samples",
                     static_cast<double>(place) / static_cast<double>(sequence.size()));
      CandidatePlan& candidate = *sequence[place];
      if (bar < 1 && !(budget_.share_at_risk(candidate.search_loss) < bar)) {
        candidate.outcome = PlanOutcome::Untested;
      } else if (!holds_on_search_samples(candidate, monitor)) {
        candidate.outcome = PlanOutcome::OverBudget;
      } else if (!holds(candidate, monitor)) {
        if (candidate.outcome != PlanOutcome::Open) continue;
        candidate.outcome = PlanOutcome::FailedHeldOut;
        bar = bar < 1 ? 0 : kAmpleRoom;
      } else if (budget_.share_at_risk(*candidate.held_out_loss) > bar) {
        candidate.outcome = PlanOutcome::Untested;
        bar = 0;
      }
    }
  }

  CandidatePlan& run_final(const Monitor& monitor) {
    std::vector<CandidatePlan*> finalists = open();
    std::ranges::stable_sort(finalists, std::greater<>(),
                             [&](const CandidatePlan* candidate) { return speed_of(*candidate); });
    if (tester_.is_timed() && finalists.size() > kFinalists) {
      for (CandidatePlan* slower : std::span(finalists).subspan(kFinalists))
        slower->outcome = PlanOutcome::Dominated;
      finalists.resize(kFinalists);
    }
    finalists.push_back(&fallback_);
    time(finalists, PlanTester::Round::Final, monitor);

    finalists = open();
    std::ranges::stable_sort(finalists, {},
                             [&](const CandidatePlan* candidate) { return spent(*candidate); });
    CandidatePlan* leader = &fallback_;
    for (CandidatePlan* candidate : finalists) {
      if (fallback_holds_ && !beats_fallback(*candidate)) {
        candidate->outcome = PlanOutcome::NoFaster;
      } else if ((leader == &fallback_ && !fallback_holds_) || is_better(*candidate, *leader)) {
        leader = candidate;
      }
    }
    for (CandidatePlan* candidate : open())
      candidate->outcome =
          speed_of(*candidate) > speed_of(*leader) ? PlanOutcome::NoBetter : PlanOutcome::Dominated;
    fallback_.outcome = fallback_holds_ ? PlanOutcome::Dominated : PlanOutcome::FailedHeldOut;
    leader->outcome = PlanOutcome::Chosen;
    return *leader;
  }

 private:
  // Without the plan to fall back on.
  std::vector<CandidatePlan*> open() const {
    std::vector<CandidatePlan*> left;
    for (CandidatePlan& candidate : candidates_.subspan(1)) {
      if (candidate.outcome == PlanOutcome::Open) left.push_back(&candidate);
    }
    return left;
  }

  // The cheapest, and the cheapest at each of several distances from the budget, in case that
  // fails. The held-out samples have no part in this choice.
  void keep_few() const {
    std::vector<CandidatePlan*> left = open();
    std::ranges::stable_sort(left, std::greater<>(),
                             [&](const CandidatePlan* candidate) { return speed_of(*candidate); });
    double least_share = std::numeric_limits<double>::infinity();
    for (CandidatePlan* candidate : left) {
      const double share = budget_.share_at_risk(candidate->search_loss);
      const auto is_first_within = [&](double rung) { return share <= rung && rung < least_share; };
      if (std::ranges::none_of(kRungs, is_first_within)) candidate->outcome = PlanOutcome::Untried;
      least_share = std::min(least_share, share);
    }
  }

  // Encoding a large file takes seconds, so the estimate answers where it leaves no doubt.
  bool is_larger(const Selection& plan) const {
    constexpr double kSurelySmaller = 0.8;
    const Selection untouched = evidence_.untouched();
    return evidence_.file_bytes(plan) >= kSurelySmaller * evidence_.file_bytes(untouched) &&
           tester_.bytes(plan) >
               std::max(tester_.bytes(untouched), tester_.bytes(fallback_.selection));
  }

  void refuse_plan(CandidatePlan& candidate, const std::string& refusal) const {
    if (&candidate == &fallback_)
      refuse("the runtime refuses the plan that the pins and schemes ask for: {}", refusal);
    candidate.outcome = PlanOutcome::Refused;
    candidate.refusal = refusal;
  }

  void time(const std::vector<CandidatePlan*>& candidates, PlanTester::Round round,
            const Monitor& monitor) const {
    if (!tester_.is_timed()) return;
    monitor.report("Timing plans against the original", 0);
    std::vector<Selection> plans(candidates.size());
    std::ranges::transform(candidates, plans.begin(), &CandidatePlan::selection);
    std::vector<Speed> speeds = tester_.time(plans, round, monitor);
    for (size_t index = 0; index < candidates.size(); ++index) {
      if (speeds.at(index).refusal.empty()) {
        candidates[index]->speed = std::move(speeds[index]);
      } else {
        refuse_plan(*candidates[index], speeds[index].refusal);
      }
    }
  }

  // A first look may have missed a rare input.
  bool holds_on_search_samples(CandidatePlan& candidate, const Monitor& monitor) const {
    candidate.search_loss = tester_.search_loss(candidate.selection, true, monitor);
    return budget_.share_at_risk(candidate.search_loss) <= 1;
  }

  bool holds(CandidatePlan& candidate, const Monitor& monitor) const {
    try {
      candidate.held_out_loss = tester_.held_out_loss(candidate.selection, monitor);
    } catch (const PlanRefused& refusal) {
      refuse_plan(candidate, refusal.what());
      return false;
    }
    return budget_.share_at_risk(*candidate.held_out_loss) <= 1;
  }

  double speed_of(const CandidatePlan& candidate) const {
    return candidate.speed ? candidate.speed->speedup : fallback_.cost / candidate.cost;
  }
  static double noise_between(const CandidatePlan& one, const CandidatePlan& other) {
    return one.speed && other.speed ? std::hypot(one.speed->noise, other.speed->noise) : 0;
  }
  double lead_of(const CandidatePlan& one, const CandidatePlan& other) const {
    return speed_of(one) - speed_of(other) - noise_between(one, other);
  }
  double spent(const CandidatePlan& candidate) const {
    return budget_.share_spent(candidate.search_loss);
  }

  // A range with headroom is passed too seldom to count.
  bool may_clip(const Selection& plan) const {
    return evidence_.has_any(plan, [](Scheme scheme) {
      return is_calibrated(scheme) && definition_of(scheme).headroom == 1;
    });
  }

  // A failure stops most later tests, so the least likely to fail go first: those with ample room
  // and no range at all, which even a far larger input cannot upset; then those with room to spare
  // and no range that a sample is likely to pass; then the rest. Within each group a bound alone
  // would misplace them, as the search favours plans that were lucky on its samples. So it is
  // multiplied by what the nodes' own losses predict, in which such luck averages out.
  std::tuple<int, double, double> test_order_of(const CandidatePlan& candidate) const {
    const double share = budget_.share_at_risk(candidate.search_loss);
    int group = share <= kClearlyWithin && !may_clip(candidate.selection) ? 1 : 2;
    if (share <= kAmpleRoom && !evidence_.calibrates_any(candidate.selection)) group = 0;
    return {group, share * predicted_shares_[&candidate - candidates_.data()], -candidate.cost};
  }

  // A plan that cannot win is not tested, since its failure would stop those that can.
  bool may_beat_fallback(const CandidatePlan& candidate) const {
    const double lead = speed_of(candidate) - speed_of(fallback_);
    const double least = tester_.is_timed() ? kLeastGain * speed_of(fallback_) : 0;
    return lead > 0 && lead + noise_between(candidate, fallback_) > least;
  }

  bool beats_fallback(const CandidatePlan& candidate) const {
    const double doubt = std::max(kLeastGain * speed_of(fallback_),
                                  kGainStandardErrors * noise_between(candidate, fallback_));
    return speed_of(candidate) - speed_of(fallback_) > (tester_.is_timed() ? doubt : 0);
  }

  bool is_better(const CandidatePlan& candidate, const CandidatePlan& leader) const {
    return is_worthwhile(rules_.strategy, lead_of(candidate, leader) / speed_of(leader),
                         std::pow(spent(candidate), 2) - std::pow(spent(leader), 2));
  }

  std::span<CandidatePlan> candidates_;
  CandidatePlan& fallback_;
  const Evidence& evidence_;
  const PrecisionRules& rules_;
  LossBudget budget_;
  PlanTester& tester_;
  std::vector<double> predicted_shares_;  // Of the budget, by candidate.
  bool fallback_holds_ = true;
};

}  // namespace

size_t run_race(std::span<CandidatePlan> candidates, const Evidence& evidence,
                const PrecisionRules& rules, PlanTester& tester, const Monitor& monitor) {
  Race race(candidates, evidence, rules, tester);
  race.screen(monitor.part(0, 0.3));
  race.test_held_out(monitor.part(0.3, 0.65));
  return &race.run_final(monitor.part(0.65, 1)) - candidates.data();
}

}  // namespace assay
