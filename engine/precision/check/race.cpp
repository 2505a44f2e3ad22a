#include "assay/precision/check/race.h"

#include <algorithm>
#include <cmath>

#include "assay/precision/search/plan_model.h"

namespace assay {
namespace {

// Two sessions of one file differ by more than the turns of either show.
constexpr double kLeastGain = 0.03;
constexpr double kGainStandardErrors = 2;
constexpr size_t kFinalists = 3;

class Race {
 public:
  Race(std::span<Entrant> entrants, const Evidence& evidence, const PrecisionRules& rules,
       PlanTester& tester)
      : entrants_(entrants),
        fallback_(entrants.front()),
        evidence_(evidence),
        rules_(rules),
        budget_(evidence, rules),
        tester_(tester) {
    for (const Entrant& entrant : entrants) {
      double& share = predicted_shares_.emplace_back();
      const std::vector<double> errors = evidence.errors(entrant.selection);
      for (size_t part = 0; part < errors.size(); ++part) {
        if (budget_.parts()[part] > 0)
          share = std::max(share, std::sqrt(errors[part]) / budget_.parts()[part]);
      }
    }
  }

  void run_heats(const Monitor& monitor) {
    std::vector<Entrant*> all;
    for (Entrant& entrant : entrants_) {
      // A command is too slow to time plans that cannot be chosen.
      if (&entrant == &fallback_ || entrant.fate == Fate::Open || evidence_.has_times())
        all.push_back(&entrant);
    }
    time(all, PlanTester::Round::Heat, monitor);
    for (Entrant* entrant : open()) {
      if (!may_beat_fallback(*entrant)) {
        entrant->fate = Fate::NoFaster;
      } else if (rules_.is_exported &&
                 tester_.bytes(entrant->selection) > std::max(tester_.bytes(evidence_.untouched()),
                                                              tester_.bytes(fallback_.selection))) {
        entrant->fate = Fate::Larger;
      }
    }
    const std::vector<Entrant*> left = open();
    for (Entrant* entrant : left) {
      const auto dominates = [&](const Entrant* other) {
        return danger_of(*other) < danger_of(*entrant) && spent(*other) <= spent(*entrant) &&
               lead_of(*other, *entrant) > 0;
      };
      if (std::ranges::any_of(left, dominates)) entrant->fate = Fate::Outrun;
    }
  }

  void test_held_out(const Monitor& monitor) {
    fallback_.search_loss = tester_.search_loss(fallback_.selection, true, monitor);
    fallback_holds_ = holds(fallback_, monitor);
    std::vector<Entrant*> sequence = open();
    std::ranges::stable_sort(sequence, {},
                             [&](const Entrant* entrant) { return danger_of(*entrant); });
    bool has_failed = false;
    for (size_t place = 0; place < sequence.size(); ++place) {
      monitor.report("Checking plans on held-out samples",
                     static_cast<double>(place) / static_cast<double>(sequence.size()));
      Entrant& entrant = *sequence[place];
      if (has_failed) {
        entrant.fate = Fate::Untested;
      } else if (!holds_on_search_samples(entrant, monitor)) {
        entrant.fate = Fate::OverBudget;
      } else if (!holds(entrant, monitor) && entrant.fate == Fate::Open) {
        entrant.fate = Fate::FailedHeldOut;
        has_failed = true;
      }
    }
  }

  Entrant& run_final(const Monitor& monitor) {
    std::vector<Entrant*> finalists = open();
    std::ranges::stable_sort(finalists, std::greater<>(),
                             [&](const Entrant* entrant) { return speed_of(*entrant); });
    if (tester_.is_timed() && finalists.size() > kFinalists) {
      for (Entrant* slower : std::span(finalists).subspan(kFinalists)) slower->fate = Fate::Outrun;
      finalists.resize(kFinalists);
    }
    finalists.push_back(&fallback_);
    time(finalists, PlanTester::Round::Final, monitor);

    finalists = open();
    std::ranges::stable_sort(finalists, {},
                             [&](const Entrant* entrant) { return spent(*entrant); });
    Entrant* leader = &fallback_;
    for (Entrant* entrant : finalists) {
      if (fallback_holds_ && !beats_fallback(*entrant)) {
        entrant->fate = Fate::NoFaster;
      } else if ((leader == &fallback_ && !fallback_holds_) || is_better(*entrant, *leader)) {
        leader = entrant;
      }
    }
    for (Entrant* entrant : open())
      entrant->fate = speed_of(*entrant) > speed_of(*leader) ? Fate::NoBetter : Fate::Outrun;
    fallback_.fate = fallback_holds_ ? Fate::Outrun : Fate::FailedHeldOut;
    leader->fate = Fate::Chosen;
    return *leader;
  }

 private:
  // Without the plan to fall back on.
  std::vector<Entrant*> open() const {
    std::vector<Entrant*> left;
    for (Entrant& entrant : entrants_.subspan(1)) {
      if (entrant.fate == Fate::Open) left.push_back(&entrant);
    }
    return left;
  }

  void refuse_plan(Entrant& entrant, const std::string& refusal) const {
    if (&entrant == &fallback_)
      refuse("the runtime refuses the plan that the pins and schemes ask for: {}", refusal);
    entrant.fate = Fate::Refused;
    entrant.refusal = refusal;
  }

  void time(const std::vector<Entrant*>& entrants, PlanTester::Round round,
            const Monitor& monitor) const {
    if (!tester_.is_timed()) return;
    monitor.report("Timing plans against the original", 0);
    std::vector<Selection> plans(entrants.size());
    std::ranges::transform(entrants, plans.begin(), &Entrant::selection);
    std::vector<Speed> speeds = tester_.time(plans, round, monitor);
    for (size_t index = 0; index < entrants.size(); ++index) {
      if (speeds.at(index).refusal.empty()) {
        entrants[index]->speed = std::move(speeds[index]);
      } else {
        refuse_plan(*entrants[index], speeds[index].refusal);
      }
    }
  }

  // A first look may have missed a rare input.
  bool holds_on_search_samples(Entrant& entrant, const Monitor& monitor) const {
    entrant.search_loss = tester_.search_loss(entrant.selection, true, monitor);
    return budget_.share_at_risk(entrant.search_loss) <= 1;
  }

  bool holds(Entrant& entrant, const Monitor& monitor) const {
    try {
      entrant.held_out_loss = tester_.held_out_loss(entrant.selection, monitor);
    } catch (const PlanRefused& refusal) {
      refuse_plan(entrant, refusal.what());
      return false;
    }
    return budget_.share_at_risk(*entrant.held_out_loss) <= 1;
  }

  double speed_of(const Entrant& entrant) const {
    return entrant.speed ? entrant.speed->speedup : fallback_.cost / entrant.cost;
  }
  static double noise_between(const Entrant& one, const Entrant& other) {
    return one.speed && other.speed ? std::hypot(one.speed->noise, other.speed->noise) : 0;
  }
  double lead_of(const Entrant& one, const Entrant& other) const {
    return speed_of(one) - speed_of(other) - noise_between(one, other);
  }
  double spent(const Entrant& entrant) const { return budget_.share_spent(entrant.search_loss); }

  // A range with headroom is passed too seldom to count.
  bool may_clip(const Selection& plan) const {
    for (size_t node = 0; node < plan.size(); ++node) {
      const Scheme scheme = evidence_.option(plan, node).form.scheme;
      if (is_calibrated(scheme) && definition_of(scheme).headroom == 1) return true;
    }
    return false;
  }

  // A failure stops all later tests, so the least likely to fail go first: those with room to spare
  // and no range that a held-out sample can pass, and then the rest. A bound alone would
  // misplace them, as the search favours plans that were lucky on its samples. So it is multiplied
  // by what the nodes' own losses predict, in which such luck averages out.
  std::tuple<bool, double, double> danger_of(const Entrant& entrant) const {
    const double share = budget_.share_at_risk(entrant.search_loss);
    return {share > kClearlyWithin || may_clip(entrant.selection),
            share * predicted_shares_[&entrant - entrants_.data()], -entrant.cost};
  }

  // A plan that cannot win is not tested, since its failure would stop those that can.
  bool may_beat_fallback(const Entrant& entrant) const {
    const double lead = speed_of(entrant) - speed_of(fallback_);
    const double least = tester_.is_timed() ? kLeastGain * speed_of(fallback_) : 0;
    return lead > 0 && lead + noise_between(entrant, fallback_) > least;
  }

  bool beats_fallback(const Entrant& entrant) const {
    const double doubt = std::max(kLeastGain * speed_of(fallback_),
                                  kGainStandardErrors * noise_between(entrant, fallback_));
    return speed_of(entrant) - speed_of(fallback_) > (tester_.is_timed() ? doubt : 0);
  }

  bool is_better(const Entrant& entrant, const Entrant& leader) const {
    return is_worthwhile(rules_.strategy, lead_of(entrant, leader) / speed_of(leader),
                         std::pow(spent(entrant), 2) - std::pow(spent(leader), 2));
  }

  std::span<Entrant> entrants_;
  Entrant& fallback_;
  const Evidence& evidence_;
  const PrecisionRules& rules_;
  LossBudget budget_;
  PlanTester& tester_;
  std::vector<double> predicted_shares_;  // Of the budget, by entrant.
  bool fallback_holds_ = true;
};

}  // namespace

size_t run_race(std::span<Entrant> entrants, const Evidence& evidence, const PrecisionRules& rules,
                PlanTester& tester, const Monitor& monitor) {
  Race race(entrants, evidence, rules, tester);
  race.run_heats(monitor.part(0, 0.3));
  race.test_held_out(monitor.part(0.3, 0.65));
  return &race.run_final(monitor.part(0.65, 1)) - entrants.data();
}

}  // namespace assay
