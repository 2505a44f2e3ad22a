#include "assay/precision/explain/decision_log.h"

#include <cmath>

#include "assay/precision/loss/loss_format.h"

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

std::string describe_fate(const Entrant& entrant, const DecisionLog& log) {
  const bool is_timed = log.winner().speed.has_value();
  switch (entrant.fate) {
    case Fate::OverBudget:
      return describe_bound(entrant.search_loss.loss, "search");
    case Fate::Refused:
      return "the runtime refused it: " + entrant.refusal;
    case Fate::NoFaster:
      return fmt::format("it {} than the {}",
                         is_timed ? "was not measurably faster" : "takes no fewer bitops",
                         log.entrants[0].name == "original" ? "original" : "plan that loses least");
    case Fate::Larger:
      return "its file would be larger than the original";
    case Fate::FailedHeldOut:
      return describe_bound(entrant.held_out_loss->loss, "held-out");
    case Fate::Untested:
      return "a safer plan missed the budget on the held-out samples";
    case Fate::Outrun:
      if (!is_timed)
        return "another plan within the budget is cheaper, or as cheap in schemes of higher "
               "priority";
      return log.chosen == 0 ? "other plans were faster in the heats"
                             : "another plan within the budget was faster";
    case Fate::NoBetter:
      return is_timed ? "it loses more, for no clear gain in speed"
                      : "it gains too little for what more it loses";
    case Fate::Open:
    case Fate::Chosen:
      break;
  }
  return {};
}

}  // namespace assay
