#pragma once

#include <QString>

#include "experiments/studies/precision/precision_study.h"

// How the window and reports word a plan's figures, so that the two agree.

namespace assay::gui {

QString schemeText(Scheme scheme);

/// "1.66× ± 0.04", or "1.66×" where nothing was timed.
QString speedupText(double speedup, double noise);
/// The same for a whole plan, or "refused" for one that its runtime would not run.
QString speedupText(const PlanPoint& plan);
/// The same for the chosen plan.
QString speedupText(const PrecisionReport& report);
/// The same for one of a node's candidates, from the noise of the two times that it compares.
QString speedupText(const PrecisionRecommendation& choice, const PrecisionCandidate& candidate);
/// The same for the node's chosen candidate.
QString speedupText(const PrecisionRecommendation& choice);

/// With "≈" in front if it is an estimate.
QString lossText(const PrecisionCandidate& candidate);
QString lossText(const PrecisionRecommendation& choice);

/// Its scheme, with any variant, as in "int8 (7-bit weights)".
QString labelText(const PrecisionCandidate& candidate);
QString labelText(const PrecisionRecommendation& choice);

/// Assay's algorithm for a layer. Empty in another runtime, which chooses for itself.
QString algorithmText(const NodeSummary& node, const PrecisionCandidate& candidate,
                      const RuntimeIdentity& runtime);

/// As describe_runtime() without the CPU, for where that is named once for many figures.
QString runtimeText(RuntimeIdentity runtime);

/// Whether it is Assay's own engine, which needs no worker.
bool isOwnRuntime(const std::string& name);

/// Null if the node has no candidates.
const PrecisionCandidate* chosenOf(const PrecisionRecommendation& choice);

}  // namespace assay::gui
