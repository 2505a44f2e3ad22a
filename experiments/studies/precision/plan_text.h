// How the terminal, reports and the window word a plan's figures, so that they agree.
#pragma once

#include <span>

#include "experiments/studies/precision/precision_study.h"

namespace assay {

/// Null if the node has no candidates.
const PrecisionCandidate* chosen_candidate(const PrecisionRecommendation& choice);

/// "1.66× ± 0.04", "1.66×" where nothing was timed, or "refused" if its runtime would not run it.
std::string speedup_text(const PlanPoint& plan);

/// The same for one of a node's candidates, from the noise of the two times that it compares.
std::string speedup_text(const PrecisionRecommendation& choice,
                         const PrecisionCandidate& candidate);

/// With "≈" in front if it is an estimate.
std::string loss_text(const PrecisionCandidate& candidate);

/// Assay's algorithm for a layer. Empty in another runtime, which chooses for itself.
std::string algorithm_text(const NodeSummary& node, const PrecisionCandidate& candidate,
                           const RuntimeIdentity& runtime);

/// As describe_runtime() without the CPU, for where that is named once for many figures.
std::string runtime_text(RuntimeIdentity runtime);

/// What a loss of this kind is, such as "relative L2 error".
std::string metric_text(LossMetric metric);

/// A sentence for each way in which outputs were judged.
std::vector<std::string> describe_judging(const PlanVerdict& verdict);

/// Sentences on an export: its size, and its speed and loss where it was measured.
std::string describe_export(const PrecisionResult& result);

/// One model's plans side by side.
struct RuntimesTable {
  Table table;       ///< A row for each plan, in the order given.
  std::string note;  ///< What the rows have in common: the CPU, the budget and the kind of loss.
};

/// Reads only each result's criteria, metric, cost, runtime, verdict and export.
RuntimesTable runtimes_table(std::span<const PrecisionResult* const> results);

}  // namespace assay
