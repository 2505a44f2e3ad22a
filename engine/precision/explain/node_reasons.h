#pragma once

#include <map>

#include "assay/precision/explain/decision_log.h"

namespace assay {

/// A recommendation, with its reasons, for every node of the model.
std::map<NodeId, PrecisionRecommendation> explain_nodes(const GraphSummary& graph,
                                                        const Evidence& evidence,
                                                        const DecisionLog& log,
                                                        const RuntimeIdentity& runtime);

/// Fills in each node's `runs_as` from a profile of the chosen plan. `hosts` gives, for a node that
/// was folded into another, that one.
void explain_kernels(const GraphSummary& graph, const std::map<NodeId, NodeId>& hosts,
                     std::span<const KernelProfile> kernels,
                     std::map<NodeId, PrecisionRecommendation>& nodes);

}  // namespace assay
