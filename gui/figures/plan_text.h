#pragma once

#include "experiments/studies/precision/plan_text.h"
#include "gui/figures/figure_text.h"

// A plan's figures in the study's own words, for Qt.

namespace assay::gui {

inline QString schemeText(Scheme scheme) { return toText(name_of(scheme)); }
inline QString metricText(LossMetric metric) { return toText(metric_text(metric)); }
inline QString runtimeText(const RuntimeIdentity& runtime) { return toText(runtime_text(runtime)); }
inline QString lossText(const PrecisionCandidate& candidate) {
  return toText(loss_text(candidate));
}
inline QString speedupText(const PlanPoint& plan) { return toText(speedup_text(plan)); }

inline QString speedupText(const PrecisionRecommendation& choice,
                           const PrecisionCandidate& candidate) {
  return toText(speedup_text(choice, candidate));
}

/// These two are of the node's chosen candidate.
inline QString speedupText(const PrecisionRecommendation& choice) {
  const PrecisionCandidate* chosen = chosen_candidate(choice);
  return chosen != nullptr ? speedupText(choice, *chosen) : ratioText(choice.speedup_ratio);
}

inline QString lossText(const PrecisionRecommendation& choice) {
  const PrecisionCandidate* chosen = chosen_candidate(choice);
  return chosen != nullptr ? lossText(*chosen) : percentText(choice.accuracy_loss);
}

/// Whether it is Assay's own engine, which needs no worker.
inline bool isOwnRuntime(const std::string& name) { return name == RuntimeIdentity().name; }

}  // namespace assay::gui
