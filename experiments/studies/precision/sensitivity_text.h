// Which layers hurt most, and why, as the terminal, reports and the window all say it.
#pragma once

#include "experiments/studies/precision/precision_study.h"

namespace assay {

inline constexpr EnumNames<ErrorCause, 4> kErrorCauseNames{
    "cause",
    {{{ErrorCause::Activations, "activations"},
      {ErrorCause::Clipping, "clipping"},
      {ErrorCause::OutlierChannels, "outlier channels"},
      {ErrorCause::Weights, "weights"}}}};

/// The candidate whose loss is the node's sensitivity, whatever it was given: its first in int8, or
/// else in another 8-bit scheme. Null if it has none.
const PrecisionCandidate* sensitivity_of(const PrecisionRecommendation& node);

/// Each node's share of what all nodes with a choice cost in fp32: in time if that was measured,
/// and else in MACs.
std::map<NodeId, double> cost_shares(const PrecisionReport& report);

/// Null where they were not measured.
const RoundingErrors* rounding_errors_of(const PrecisionRecommendation& node);

/// A sentence on the cause, with the figures that show it.
std::string describe_cause(const RoundingErrors& errors);

/// Such as "Conv depthwise 3x3".
std::string operator_text(const NodeSummary& node);

/// Such as "conv1.weight 64x3x7x7". Empty for a node with no constant weights.
std::string weights_text(const NodeSummary& node);

/// The layers, most sensitive first. A brief document names only the first.
void add_sensitivities(Document& document, const PrecisionResult& result);

}  // namespace assay
