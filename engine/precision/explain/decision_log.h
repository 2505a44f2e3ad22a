#pragma once

// What users read is the log of the search and the race, put into words: for each node
// (node_reasons), and for the whole plan (finding). Nothing here decides anything.

#include <map>
#include <string>

#include "engine/precision/check/check.h"
#include "engine/precision/search/plan_model.h"

namespace assay {

struct DecisionLog {
  std::vector<Permission> allowed;
  std::vector<CandidatePlan> candidates;
  size_t chosen = 0;
  /// For each node and option, why the search would not put it in the chosen plan.
  std::vector<std::vector<Objection>> objections{};
  std::vector<double> confidences{};  ///< By node. Empty if there were no samples.
  std::optional<UnprovenPlan> unproven{};
  bool is_within_size = false;  ///< Whether a size was given, in place of a race.

  const CandidatePlan& winner() const { return candidates[chosen]; }
  /// The race's own winner, if the user picked another plan. Else null.
  const CandidatePlan* passed_over() const {
    const auto found =
        std::ranges::find(candidates, PlanOutcome::PassedOver, &CandidatePlan::outcome);
    return found == candidates.end() ? nullptr : &*found;
  }
};

/// Why a candidate lost, as a clause such as "it is over the budget". Empty for the winner.
std::string describe_outcome(const Evidence& evidence, const CandidatePlan& candidate,
                             const DecisionLog& log);

/// The verdict's `finding`, from the log and the rest of the report.
std::string explain_plan(const Evidence& evidence, const DecisionLog& log,
                         const PrecisionReport& report, const PrecisionRules& rules);

/// A recommendation, with its reasons, for every node of the model.
std::map<NodeId, PrecisionRecommendation> explain_nodes(const GraphSummary& graph,
                                                        const Evidence& evidence,
                                                        const DecisionLog& log,
                                                        const RuntimeIdentity& runtime);

/// Fills in the report's `conversions`, and each node's `runs_as` and `profiled_ms`, from a profile
/// of the chosen plan. `hosts` gives, for a node that was folded into another, that one.
void explain_kernels(const GraphSummary& graph, const std::map<NodeId, NodeId>& hosts,
                     std::span<const KernelProfile> kernels, PrecisionReport& report);

}  // namespace assay
