#include "engine/precision/explain/decision_log.h"

#include <cmath>

#include "engine/precision/loss/loss_format.h"

namespace assay {
namespace {

std::string describe_bound(const LossEstimate& loss, const char* samples) {
  const bool is_unbounded = std::isinf(loss.upper_bound) && std::isfinite(loss.value);
  return fmt::format("it lost {} on the {} samples, {}", format_loss(loss.value), samples,
                     is_unbounded ? "which are too few for a bound"
                                  : fmt::format("and its bound of {} is over the budget",
                                                format_loss(loss.upper_bound)));
}

}  // namespace

std::string describe_outcome(const CandidatePlan& candidate, const DecisionLog& log) {
  const bool is_timed = log.winner().speed.has_value();
  switch (candidate.outcome) {
    case PlanOutcome::OverBudget:
      return describe_bound(candidate.search_loss.loss, "search");
    case PlanOutcome::Refused:
      return "the runtime refused it: " + candidate.refusal;
    case PlanOutcome::NoFaster:
      return fmt::format(
          "it {} than the {}", is_timed ? "was not measurably faster" : "takes no fewer bitops",
          log.candidates[0].name == "original" ? "original" : "plan that loses least");
    case PlanOutcome::Larger:
      return "its file would be larger than the original";
    case PlanOutcome::FailedHeldOut:
      return describe_bound(candidate.held_out_loss->loss, "held-out");
    case PlanOutcome::Untested:
      return "a safer plan missed the budget on the held-out samples";
    case PlanOutcome::Dominated:
      if (!is_timed)
        return "another plan within the budget is cheaper, or as cheap in schemes of higher "
               "priority";
      return log.chosen == 0 ? "other plans were faster in the first timing"
                             : "another plan within the budget was faster";
    case PlanOutcome::NoBetter:
      return is_timed ? "it loses more, for no clear gain in speed"
                      : "it gains too little for what more it loses";
    case PlanOutcome::Open:
    case PlanOutcome::Chosen:
      break;
  }
  return {};
}

}  // namespace assay
