#pragma once

#include "assay/precision/layer_evidence.h"
#include "assay/precision/plan_timer.h"
#include "assay/precision/quantized_model.h"

namespace assay {

/// Each scheme that a layer has, with the algorithms worth timing, the likeliest first.
std::vector<PrecisionCandidate> list_candidates(const NodeWork& work, CostMeasure cost,
                                                const Target& target);

std::vector<LayerLink> find_links(const Graph& graph, const QuantizedModel& model);

/// Times every candidate as it would run among fp32 layers, converting at both ends, and then what
/// each link saves of that.
void time_layers(const PlanTimer& timer, const QuantizedModel& model,
                 std::span<LayerEvidence> layers, std::span<LayerLink> links,
                 const Monitor& monitor);

}  // namespace assay
