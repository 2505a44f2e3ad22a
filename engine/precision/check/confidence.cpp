#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "assay/core/parallel.h"
#include "engine/core/transformed.h"
#include "engine/precision/check/check.h"
#include "engine/precision/evidence/measurement.h"
#include "engine/precision/search/plan_model.h"

namespace assay {
namespace {

// A search takes longer on a large graph, which therefore gets fewer.
constexpr size_t kSearchedNodes = 6400;
constexpr size_t kFewestReplicates = 16;
constexpr size_t kMostReplicates = 100;

// The standard library's distributions differ between libraries, and a seed must not.
class Draws {
 public:
  explicit Draws(uint64_t seed) : random_(seed) {}

  double uniform() { return (static_cast<double>(random_() >> 11) + 0.5) * 0x1p-53; }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }
  // Stands for one resampling, so that plans which ran on the same samples get the same ones again.
  uint64_t resampling() { return random_(); }

 private:
  std::mt19937_64 random_;
};

LossColumn resampled(const LossColumn& column, size_t count, uint64_t resampling) {
  std::minstd_rand random(resampling);
  LossColumn drawn{std::vector<LossTerm>(count), column.scale};
  for (LossTerm& term : drawn.terms) term = column.terms[random() % column.terms.size()];
  return drawn;
}

// Each bound moves with its loss. What has no columns is taken as certain.
MeasuredLoss resampled(const MeasuredLoss& loss, size_t count, uint64_t resampling) {
  MeasuredLoss drawn{{}, loss.parts, loss.errors};
  for (size_t part = 0; part < loss.columns.size(); ++part) {
    LossEstimate& estimate = drawn.parts[part];
    if (estimate.value > 0 && std::isfinite(estimate.value)) {
      const double value = resampled(loss.columns[part], count, resampling).value();
      estimate.upper_bound = loss.columns[part].scale == LossScale::Answers
                                 ? estimate.upper_bound + value - estimate.value
                                 : estimate.upper_bound * std::max(value / estimate.value, 1e-9);
      estimate.value = value;
    }
    drawn.errors[part] = resampled(loss.error_columns[part], count, resampling).error();
  }
  drawn.loss = worst_loss(drawn.parts);
  return drawn;
}

Evidence resampled(Evidence evidence, Draws& draws) {
  const uint64_t resampling = draws.resampling();
  for (NodeEvidence& node : evidence.nodes) {
    for (Option& option : node.options) {
      option.loss = resampled(option.loss, option.loss.sample_count(), resampling);
      if (!option.time) continue;
      Timing& time = *option.time;
      time.median_ms = std::max(time.median_ms + time.noise_ms * draws.normal(), 0.0);
    }
  }
  return evidence;
}

// Answers from what the real race measured.
class ResampledRace : public PlanTester {
 public:
  ResampledRace(std::span<const CandidatePlan> candidates, const Evidence& evidence,
                const PrecisionRules& rules, Draws& draws)
      : evidence_(evidence), rules_(rules), is_timed_(candidates[0].speed.has_value()) {
    const LossBudget budget(evidence, rules);
    const uint64_t search = draws.resampling();
    const uint64_t held_out = draws.resampling();
    for (const CandidatePlan& candidate : candidates) {
      if (candidate.outcome == PlanOutcome::Refused || candidate.outcome == PlanOutcome::Larger ||
          (is_timed_ && !candidate.speed)) {
        continue;
      }
      CandidatePlan& own = candidates_.emplace_back(CandidatePlan{
          {},
          candidate.selection,
          candidate.cost,
          resampled(candidate.search_loss, candidate.search_loss.sample_count(), search)});
      if (budget.share_at_risk(own.search_loss) > 1) own.outcome = PlanOutcome::OverBudget;
      // The search samples stand in where a plan was never tested.
      own.held_out_loss = resampled(candidate.held_out_loss.value_or(candidate.search_loss),
                                    std::max<size_t>(evidence.held_out_samples, 1), held_out);
      if (!is_timed_) continue;
      const Speed& speed = *candidate.speed;
      own.speed =
          Speed{.speedup = speed.speedup + speed.noise * draws.normal(), .noise = speed.noise};
    }
  }

  Selection winner() {
    std::vector<CandidatePlan> candidates = candidates_;
    return candidates[run_race(candidates, evidence_, rules_, *this, {})].selection;
  }

  MeasuredLoss search_loss(const Selection& plan, bool /*is_thorough*/,
                           const Monitor& /*monitor*/) override {
    return candidate_of(plan).search_loss;
  }
  MeasuredLoss held_out_loss(const Selection& plan, const Monitor& /*monitor*/) override {
    return *candidate_of(plan).held_out_loss;
  }
  int64_t bytes(const Selection& /*plan*/) override { return 0; }
  bool is_timed() const override { return is_timed_; }
  std::vector<Speed> time(std::span<const Selection> plans, Round /*round*/,
                          const Monitor& /*monitor*/) override {
    return transformed(plans, [&](const Selection& plan) { return *candidate_of(plan).speed; });
  }

 private:
  const CandidatePlan& candidate_of(const Selection& plan) const {
    return *std::ranges::find(candidates_, plan, &CandidatePlan::selection);
  }

  const Evidence& evidence_;
  const PrecisionRules& rules_;
  bool is_timed_;
  std::vector<CandidatePlan> candidates_;
};

PlanModel model_of(const Evidence& evidence, const PrecisionRules& rules) {
  return {evidence, permissions(evidence, rules), LossBudget(evidence, rules), rules.strategy};
}

// Nobody is told to bring more than this many samples, or this many times as many.
constexpr size_t kMostWantedSamples = 1000;
constexpr size_t kMostWantedMultiple = 10;

bool would_pass(const CandidatePlan& candidate, size_t samples, const LossBudget& budget) {
  const auto fits = [&](MeasuredLoss loss, size_t count) {
    if (loss.columns.empty()) return false;
    loss.estimate(static_cast<double>(count) / static_cast<double>(loss.sample_count()));
    return budget.share_at_risk(loss) <= 1;
  };
  const size_t held = held_out_count(samples);
  MeasuredLoss tested = candidate.held_out_loss.value_or(candidate.search_loss);
  for (LossColumn& column : tested.columns) column.is_held_out = true;
  return fits(candidate.search_loss, second_bound_samples(samples - held, held)) &&
         fits(tested, held);
}

}  // namespace

std::vector<double> confidences(const Evidence& evidence, const PrecisionRules& rules,
                                std::span<const CandidatePlan> candidates, uint64_t seed,
                                int threads, const Monitor& monitor) {
  const size_t nodes = evidence.nodes.size();
  if (nodes == 0) return {};
  const CandidatePlan& chosen =
      *std::ranges::find(candidates, PlanOutcome::Chosen, &CandidatePlan::outcome);
  // The race picks among a few plans. Which nodes those have is the search's doing, so that is run
  // again too, up to the risk at which the chosen plan's bound would just fit.
  const double share =
      LossBudget(evidence, rules).share_at_risk(chosen.held_out_loss.value_or(chosen.search_loss));
  const bool is_searched = rules.max_bytes || (share > 0 && share <= 1);
  const PlanModel model = model_of(evidence, rules);
  const auto propose = [&, risk = model.risk(chosen.selection)](const PlanModel& from) {
    return rules.max_bytes ? from.propose_within(evidence.cost(chosen.selection))
                           : from.propose(risk / (share * share));
  };
  const Selection proposed = is_searched ? propose(model) : Selection();

  const size_t replicates = std::clamp(kSearchedNodes / nodes, kFewestReplicates, kMostReplicates);
  std::vector<std::vector<bool>> stands(replicates, std::vector<bool>(nodes));
  parallel_for(std::ssize(stands), threads, [&](int64_t replicate, int /*worker*/) {
    monitor.check();
    Draws draws(seed * kMostReplicates + replicate);
    const Selection winner = rules.max_bytes
                                 ? chosen.selection
                                 : ResampledRace(candidates, evidence, rules, draws).winner();
    const Selection again =
        is_searched ? propose(model_of(resampled(evidence, draws), rules)) : Selection();
    for (size_t node = 0; node < nodes; ++node) {
      const auto agrees = [&](const Selection& plan) {
        return evidence.option(plan, node).form.scheme ==
               evidence.option(chosen.selection, node).form.scheme;
      };
      stands[replicate][node] =
          agrees(winner) && (!is_searched || !agrees(proposed) || agrees(again));
    }
  });
  std::vector<double> shares(nodes);
  for (size_t node = 0; node < nodes; ++node) {
    const auto count = std::ranges::count_if(stands, [&](const auto& own) { return own[node]; });
    shares[node] = static_cast<double>(count) / static_cast<double>(replicates);
  }
  return shares;
}

std::optional<UnprovenPlan> fastest_unproven(std::span<const CandidatePlan> candidates,
                                             const Evidence& evidence,
                                             const PrecisionRules& rules) {
  // So few flatter a plan that was fitted to them.
  if (evidence.search_samples < kFewestBoundedSamples) return std::nullopt;
  const CandidatePlan& chosen =
      *std::ranges::find(candidates, PlanOutcome::Chosen, &CandidatePlan::outcome);
  const LossBudget budget(evidence, rules);
  std::vector<const CandidatePlan*> faster;
  for (const CandidatePlan& candidate : candidates) {
    const bool is_unproven = candidate.outcome == PlanOutcome::OverBudget ||
                             candidate.outcome == PlanOutcome::FailedHeldOut ||
                             candidate.outcome == PlanOutcome::Untested;
    if (is_unproven && is_noticeably_faster(candidate, chosen)) faster.push_back(&candidate);
  }
  std::ranges::stable_sort(faster, std::greater<>(), [&](const CandidatePlan* candidate) {
    return speedup_over(*candidate, chosen);
  });
  const size_t samples = evidence.search_samples + evidence.held_out_samples;
  for (const CandidatePlan* candidate : faster) {
    size_t low = samples;
    size_t high = std::max(kMostWantedSamples, kMostWantedMultiple * samples);
    if (!would_pass(*candidate, high, budget) || would_pass(*candidate, low, budget)) continue;
    while (high - low > 1) {
      const size_t middle = (low + high) / 2;
      (would_pass(*candidate, middle, budget) ? high : low) = middle;
    }
    return UnprovenPlan{static_cast<size_t>(candidate - candidates.data()),
                        static_cast<int64_t>(high)};
  }
  return std::nullopt;
}

}  // namespace assay
