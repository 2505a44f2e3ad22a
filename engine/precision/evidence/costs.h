#pragma once

#include <functional>

#include "assay/precision/evidence/evidence.h"
#include "assay/quantize/quantized_model.h"
#include "assay/runtimes/turns.h"

namespace assay {

/// Times plans in the runtime that they are for.
using PlanTimer =
    std::function<std::vector<Speed>(std::span<const Selection>, const TimingEffort&)>;

/// Of one run, in which each kernel's time is given to one node.
struct NodeTimes {
  std::vector<Timing> nodes;         ///< In step with the Evidence's.
  std::vector<std::string> kernels;  ///< What ran for each, without conversions.
  Timing rest;
};

/// `hosts` gives, for each of the file's nodes that is one of the Evidence's or was folded into
/// one, that one's place. `overhead_ms` is what being profiled adds to a kernel.
NodeTimes attribute_kernels(const Evidence& evidence, const std::map<NodeId, size_t>& hosts,
                            std::span<const KernelProfile> kernels, double overhead_ms);

/// Fills in each option's time from profiles of uniform plans, and the edges' costs from a plan in
/// which every other layer is in a region. Options that the runtime refuses are removed.
void measure_costs(Evidence& evidence, std::span<const QuantizedEdge> edges,
                   const std::map<NodeId, size_t>& hosts, const PlanTimer& timer,
                   const Monitor& monitor);

/// For a runtime that gives no profile: the edges' costs as so many bitops.
void assume_edge_costs(Evidence& evidence, std::span<const QuantizedEdge> edges);

}  // namespace assay
