#pragma once

// The check: what the search proposes is run on the search samples (shortlist), and what is left is
// timed, tested on the held-out samples, and timed again (race). Each plan is a CandidatePlan from
// first to last, and whichever step rejects it writes down why.

#include <optional>
#include <span>
#include <string>

#include "engine/precision/evidence/evidence.h"
#include "engine/precision/search/rules.h"
#include "engine/runtimes/interleaved_timing.h"

namespace assay {

/// A bound below this share of the budget leaves room for what other samples may show.
inline constexpr double kClearlyWithin = 0.7;

enum class PlanOutcome {
  Open,
  Chosen,
  OverBudget,  ///< Its bound on the search samples is.
  Refused,     ///< By the runtime.
  NoFaster,    ///< Than the plan to fall back on.
  Larger,      ///< Its file is, than the original.
  FailedHeldOut,
  Untested,   ///< A safer plan failed on the held-out samples, and it has too little room to go on.
  Dominated,  ///< Another that keeps the budget is cheaper.
  NoBetter,   ///< It is cheaper than the chosen one, but within noise or for too much loss.
  PassedOver,  ///< It won the race, but the user picked another.
  OverSize,    ///< Its file is, of the most that was asked for.
  Untried,     ///< Few plans could be tested, and others promised more.
  LosesMore,   ///< Than another that keeps to that size.
};

struct CandidatePlan {
  std::string name;
  Selection selection;
  double cost = 0;  ///< As the search predicts it.
  MeasuredLoss search_loss{};
  PlanOutcome outcome = PlanOutcome::Open;
  std::optional<Speed> speed{};
  std::optional<MeasuredLoss> held_out_loss{};
  std::string refusal{};
};

/// As timed, or else as predicted.
inline double speedup_over(const CandidatePlan& candidate, const CandidatePlan& other) {
  return candidate.speed && other.speed ? candidate.speed->speedup / other.speed->speedup
                                        : other.cost / candidate.cost;
}

/// Whether it gains enough to tell a user what it would take.
inline bool is_noticeably_faster(const CandidatePlan& candidate, const CandidatePlan& other) {
  constexpr double kNoticedSpeedup = 1.05;
  if (other.speed && !candidate.speed) return false;
  return speedup_over(candidate, other) - (candidate.speed ? 2 * candidate.speed->noise : 0) >
         kNoticedSpeedup;
}

/// Measures whole plans. A test can script one.
class PlanTester {
 public:
  enum class Round { Screening, Final };

  virtual ~PlanTester() = default;

  /// In Assay's engine. Unless it `is_thorough`, a large model runs on only some of the samples.
  /// The bounds are a forecast of the held-out test's second.
  virtual MeasuredLoss search_loss(const Selection& plan, bool is_thorough,
                                   const Monitor& monitor) = 0;
  /// In the plan's runtime, if that can run it. Its bounds are the plan's. Throws PlanRefused.
  virtual MeasuredLoss held_out_loss(const Selection& plan, const Monitor& monitor) = 0;
  /// Of its export.
  virtual int64_t bytes(const Selection& plan) = 0;
  /// Whether time() may be called, and decides.
  virtual bool is_timed() const = 0;
  /// Whether each plan takes seconds to load into its runtime, so that few should be.
  virtual bool is_slow_to_load() const { return false; }
  virtual std::vector<Speed> time(std::span<const Selection> plans, Round round,
                                  const Monitor& monitor) = 0;
};

/// Settles every candidate's outcome, and returns the place of the chosen one. The first candidate
/// is the plan to fall back on, which loses only to one that is faster beyond noise.
///
/// 1. Screening: each plan is timed briefly, and those that cannot win are rejected.
/// 2. The rest are put in order, safest first, and tested on the held-out samples until one's
///    upper bound misses the budget (fixed-sequence testing). The order is fixed before any is
///    looked at, so the chance that any plan over the budget passes is that of one test. After
///    that, plans may still pass within half the budget, until one does not.
/// 3. Final: the fastest few that passed are timed at length beside the untouched file.
///
/// Where the cost is bitops or size, the predicted costs stand for the times.
size_t run_race(std::span<CandidatePlan> candidates, const Evidence& evidence,
                const PrecisionRules& rules, PlanTester& tester, const Monitor& monitor);

/// For each node of the Evidence, the probability that it would get the same scheme from other
/// samples and timings. The samples are drawn again with replacement, and the times within their
/// noise. The search and the race are then run again on those figures, with no model.
/// `candidates` are as the race left them.
std::vector<double> confidences(const Evidence& evidence, const PrecisionRules& rules,
                                std::span<const CandidatePlan> candidates, uint64_t seed,
                                int threads, const Monitor& monitor);

/// A plan that seems to fit the budget, but that so few samples cannot show to.
struct UnprovenPlan {
  size_t candidate = 0;
  int64_t samples = 0;  ///< In all, that would show it if they were like these.
};

/// The fastest such plan that would beat the chosen one, and that no unreasonable number of samples
/// would prove. `candidates` are as the race left them.
std::optional<UnprovenPlan> fastest_unproven(std::span<const CandidatePlan> candidates,
                                             const Evidence& evidence, const PrecisionRules& rules);

}  // namespace assay
