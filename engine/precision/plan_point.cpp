#include "assay/precision/plan_point.h"

#include "assay/precision/plan_model.h"

namespace assay {
namespace {

// With the speed-up in bitops.
PlanPoint untimed_point(const PrecisionAnalysis& analysis, const Selection& selection,
                        const MeasuredLoss& loss) {
  PlanPoint point;
  point.loss = loss.loss.value;
  double all_macs = 0;
  for (size_t index = 0; index < selection.size(); ++index) {
    const LayerEvidence& layer = analysis.layers()[index];
    all_macs += static_cast<double>(layer.macs);
    if (selection[index] != Scheme::Fp32) point.schemes[layer.id] = selection[index];
    if (kernel_scheme(selection[index]) != Scheme::Int8) continue;
    point.int8_nodes.push_back(layer.id);
    point.int8_mac_share += static_cast<double>(layer.macs);
  }
  if (point.schemes.empty()) return point;
  for (const LossEstimate& part : loss.parts) {
    point.least_budget = std::max(point.least_budget, with_margin(part));
  }
  point.int8_mac_share /= all_macs;
  point.speedup = summed_cost(analysis, analysis.all_in(Scheme::Fp32), CostMeasure::Bitops) /
                  summed_cost(analysis, selection, CostMeasure::Bitops);
  return point;
}

template <class Timed>
PlanPoint with_speed(PlanPoint point, PrecisionAnalysis& analysis, const Timed& plan,
                     const Monitor& monitor) {
  if (analysis.options().cost == CostMeasure::Bitops || point.schemes.empty()) return point;
  const SpeedComparison speed = analysis.time_against_fp32(plan, kFrontTimingMs, monitor);
  point.speedup = speed.paired_speedup;
  point.speedup_noise = speed.paired_noise;
  return point;
}

}  // namespace

PlanPoint measure_point(PrecisionAnalysis& analysis, const Selection& selection,
                        const Monitor& monitor) {
  return with_speed(untimed_point(analysis, selection, analysis.search_loss(selection, monitor)),
                    analysis, selection, monitor);
}

PlanPoint measure_fixed_rule(PrecisionAnalysis& analysis, const Monitor& monitor) {
  const MeasuredLoss& loss = analysis.plain_int8_loss(monitor);
  return with_speed(untimed_point(analysis, analysis.all_in(Scheme::Int8), loss), analysis,
                    analysis.plain_int8_plan(), monitor);
}

}  // namespace assay
