#pragma once

#include <functional>
#include <vector>

#include "assay/core/monitor.h"
#include "assay/skeleton/samples.h"
#include "engine/precision/evidence/evidence.h"
#include "engine/precision/loss/loss_meter.h"
#include "engine/quantize/quantized_model.h"
#include "engine/runtimes/interleaved_timing.h"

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

/// Any may be empty.
struct SensitivityWatcher {
  std::function<bool()>
      may_go_on{};  ///< Once it says no, the nodes that are left stay as they are.
  std::function<void(const NodeEvidence&)> on_measured{};
  /// Gets how many nodes are done, whenever the Evidence and the model could be resumed from there.
  std::function<void(size_t)> on_progress{};
};

/// Fills in each option's loss, and the roundings that nodes share: one node and form at a time, in
/// Assay's engine, on as many of the meter's samples as a fixed amount of arithmetic allows. On the
/// way it gives each of the model's values the range method that loses least at the outputs. The
/// first `done` nodes were measured before, and are only shown to the watcher.
void measure_sensitivities(Evidence& evidence, QuantizedModel& model, LossMeter& meter, size_t done,
                           const Target& target, const SensitivityWatcher& watcher,
                           const Monitor& monitor);

/// A third, rising to half as samples become plentiful.
size_t held_out_count(size_t samples);

/// Drops each sample whose inputs an earlier one has, since it would pass for more evidence, and
/// returns how many those were. Then moves a seeded choice of held_out_count() of the rest to the
/// end. Each part keeps its order, so that a pass over it reads each file once. Throws an
/// InputError that names the first sample and input with a NaN or an infinity.
size_t split_for_check(const Graph& graph, std::vector<Sample>& samples, uint64_t seed,
                       const Monitor& monitor);

}  // namespace assay
