#pragma once

// The check: what the search proposes is run on the search samples (shortlist), and what is left is
// timed, tested on the held-out samples, and timed again (race). Each plan is an Entrant from first
// to last, and whichever step puts it out writes down why.

#include <optional>
#include <span>
#include <string>

#include "assay/precision/evidence/evidence.h"
#include "assay/runtimes/turns.h"

namespace assay {

/// A bound below this share of the budget leaves room for what other samples may show.
inline constexpr double kClearlyWithin = 0.7;

enum class Fate {
  Open,
  Chosen,
  OverBudget,  ///< Its bound on the search samples is.
  Refused,     ///< By the runtime.
  NoFaster,    ///< Than the plan to fall back on.
  Larger,      ///< Its file is, than the original.
  FailedHeldOut,
  Untested,  ///< A safer plan failed on the held-out samples.
  Outrun,    ///< Another that keeps the budget is cheaper.
  NoBetter,  ///< It is cheaper than the chosen one, but within noise or for too much loss.
};

struct Entrant {
  std::string name;
  Selection selection;
  double cost = 0;  ///< As the search predicts it.
  MeasuredLoss search_loss{};
  Fate fate = Fate::Open;
  std::optional<Speed> speed{};
  std::optional<MeasuredLoss> held_out_loss{};
  std::string refusal{};
};

/// As timed, or else as predicted.
inline double speedup_over(const Entrant& entrant, const Entrant& other) {
  return entrant.speed && other.speed ? entrant.speed->speedup / other.speed->speedup
                                      : other.cost / entrant.cost;
}

/// Whether it gains enough to tell a user what it would take.
inline bool is_noticeably_faster(const Entrant& entrant, const Entrant& other) {
  constexpr double kNoticedSpeedup = 1.05;
  if (other.speed && !entrant.speed) return false;
  return speedup_over(entrant, other) - (entrant.speed ? 2 * entrant.speed->noise : 0) >
         kNoticedSpeedup;
}

/// Measures whole plans. A test can script one.
class PlanTester {
 public:
  enum class Round { Heat, Final };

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
  virtual std::vector<Speed> time(std::span<const Selection> plans, Round round,
                                  const Monitor& monitor) = 0;
};

}  // namespace assay
