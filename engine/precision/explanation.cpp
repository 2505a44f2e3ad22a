#include "assay/precision/explanation.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "assay/precision/loss_format.h"

namespace assay {
namespace {

// Made-up inputs say little about real ranges and losses.
constexpr double kSyntheticConfidence = 0.25;
// The number of samples at which their spread is half believed.
constexpr double kHalfTrustSamples = 2;

std::string describe_gain(const LayerEvidence& layer) {
  const PrecisionCandidate& int8 = layer.best(Scheme::Int8);
  if (!int8.time) return fmt::format("int8 takes {:.0f}× fewer bitops", int8.speedup_ratio);
  const bool faster = int8.speedup_ratio >= 1;
  return fmt::format("int8 is {:.2f}× {} here ({:.3g} ms against {:.3g} ms)",
                     faster ? int8.speedup_ratio : 1 / int8.speedup_ratio,
                     faster ? "faster" : "slower", cost_of(int8),
                     cost_of(layer.best(Scheme::Fp32)));
}

struct Reason {
  std::string sentence;
  std::string loser_verdict;  // For the best candidate of the scheme that lost.
};

Reason reason_for(const LayerEvidence& layer, size_t index, Standing standing,
                  const SearchOutcome& outcome, double budget) {
  const bool in_int8 = outcome.selection.contains(index);
  if (standing == Standing::NoInt8Form) {
    return {fmt::format("It has no int8 form: {}.", layer.int8_obstacle), ""};
  }
  const std::string gain = describe_gain(layer);
  const std::string loss = format_loss(layer.sensitivity.loss.value);
  const std::string facts = fmt::format("{} and alone loses {} at the outputs", gain, loss);
  switch (standing) {
    case Standing::PinnedFp32:
    case Standing::PinnedInt8:
      return {fmt::format("Pinned to {}; {}.", in_int8 ? "int8" : "fp32", facts), "pinned out"};
    case Standing::Int8Forbidden:
    case Standing::Fp32Forbidden:
      return {fmt::format("Only {} is allowed; {}.", in_int8 ? "int8" : "fp32", facts),
              "not allowed"};
    case Standing::SensitiveType:
      return {fmt::format("{} is marked as sensitive; {}.", layer.op, facts), "sensitive type"};
    case Standing::Slower:
      return {gain + ".", "slower than fp32"};
    case Standing::WithinNoise:
      return {gain + ", which is within timing noise.", "no measurable gain"};
    case Standing::OverBudget:
      return {fmt::format(
                  "{}, but alone loses {} at the outputs (up to {} on new samples), and the "
                  "budget is {}.",
                  gain, loss, format_loss(layer.sensitivity.loss.upper_bound), format_loss(budget)),
              "over budget alone"};
    case Standing::NotWorthIt:
      return {fmt::format("{}: too little gain for a loss of {}.", gain, loss), "gains too little"};
    default:
      break;
  }
  if (in_int8)
    return {facts + ".", layer.best(Scheme::Fp32).time ? "slower than int8" : "more bitops"};
  if (const auto missed = outcome.withdrawn_losses.find(index);
      missed != outcome.withdrawn_losses.end()) {
    return {fmt::format("{}, but a plan with it lost {} on the held-out samples.", facts,
                        format_loss(missed->second)),
            "failed the held-out check"};
  }
  if (outcome.was_slower) {
    return {facts + ", but the whole model ran no faster with it.", "no gain end to end"};
  }
  return {facts + ", but the budget has no room for it beside the nodes that gain more.",
          "no room in the budget"};
}

double confidence_in(const LayerEvidence& layer, Standing standing, size_t samples) {
  if (!is_open(standing)) return 1;
  // The chance that the faster scheme was told from the slower, scaled to run from 0 to 1.
  const double noise = layer.gain_noise();
  const double in_cost =
      noise == 0 ? 1 : std::erf(std::abs(layer.gain()) / noise / std::numbers::sqrt2);
  if (standing == Standing::Slower) return in_cost;
  const LossEstimate& loss = layer.sensitivity.loss;
  const double in_loss = loss.value == loss.upper_bound ? 1 : loss.value / loss.upper_bound;
  const auto count = static_cast<double>(samples);
  return in_cost * in_loss * count / (count + kHalfTrustSamples);
}

PrecisionRecommendation explain_layer(const LayerEvidence& layer, Scheme scheme, Reason reason) {
  const PrecisionCandidate& winner = layer.best(scheme);
  PrecisionRecommendation recommendation{scheme, winner.accuracy_loss,       winner.speedup_ratio,
                                         1,      std::move(reason.sentence), {}};
  for (const PrecisionCandidate& measured : layer.candidates) {
    PrecisionCandidate& candidate = recommendation.candidates.emplace_back(measured);
    const PrecisionCandidate& rival = layer.best(measured.scheme);
    candidate.chosen = &measured == &winner;
    if (&measured != &rival) {
      candidate.verdict = fmt::format("{:.2f}× slower than {}", cost_of(measured) / cost_of(rival),
                                      kConvolutionAlgorithmNames.name(rival.algorithm));
    } else {
      candidate.verdict = candidate.chosen ? "chosen" : reason.loser_verdict;
    }
  }
  return recommendation;
}

std::string describe_bystander(const GraphSummary& graph, const NodeSummary& node) {
  if (node.folded) return "It is worked out when the model is compiled, and never runs.";
  if (node.untaken) return "The first sample's shapes rule out its branch.";
  if (node.fused_into) {
    return fmt::format("It runs inside \"{}\".", graph.nodes[*node.fused_into].name);
  }
  if (node.parent && node.is_layer()) return "No sample reaches it, so it stays in fp32.";
  if (node.macs > 0) return "No output depends on it, so it never runs.";
  return "Only Conv, MatMul and Gemm have a choice of scheme.";
}

std::string describe_speed(const PlanVerdict& verdict) {
  if (!verdict.time) return fmt::format("It takes {:.2f}× fewer bitops than fp32", verdict.speedup);
  return fmt::format(
      "It runs at {:.2f}× the speed of Assay's best fp32 plan ({:.3g} ms against "
      "{:.3g} ms)",
      verdict.speedup, verdict.time->median_ms, verdict.fp32_time->median_ms);
}

}  // namespace

std::map<NodeId, PrecisionRecommendation> explain_nodes(const PrecisionAnalysis& analysis,
                                                        const std::vector<Standing>& standings,
                                                        const SearchOutcome& outcome,
                                                        const PrecisionCriteria& criteria) {
  std::map<NodeId, PrecisionRecommendation> nodes;
  for (const NodeSummary& node : analysis.summary().nodes) {
    nodes[node.id].reasoning = describe_bystander(analysis.summary(), node);
  }
  for (size_t index = 0; index < standings.size(); ++index) {
    const LayerEvidence& layer = analysis.layers()[index];
    const bool in_int8 = outcome.selection.contains(index);
    PrecisionRecommendation& node = nodes[layer.id];
    node = explain_layer(
        layer, in_int8 ? Scheme::Int8 : Scheme::Fp32,
        reason_for(layer, index, standings[index], outcome, criteria.max_accuracy_loss));
    node.weights = layer.weights;
    node.confidence = confidence_in(layer, standings[index], analysis.search_samples().size());
    if (analysis.is_synthetic()) node.reasoning += " The inputs were synthetic.";
  }
  if (analysis.is_synthetic()) {
    for (auto& [id, node] : nodes) node.confidence *= kSyntheticConfidence;
  }
  return nodes;
}

std::string explain_plan(const PrecisionAnalysis& analysis, const PlanVerdict& verdict,
                         const SearchOutcome& outcome, const PrecisionCriteria& criteria) {
  const std::string budget = format_loss(criteria.max_accuracy_loss);
  std::string text;
  if (analysis.layers().empty()) {
    text = "The model has no Conv, MatMul or Gemm to choose a scheme for.";
  } else if (outcome.was_slower) {
    text =
        "The int8 nodes that fit the budget made the whole model no faster, so they stay in fp32.";
  } else if (outcome.selection.empty() && outcome.held_out_misses > 0) {
    text = "Every node stays in fp32.";
  } else if (outcome.selection.empty()) {
    text = fmt::format(
        "Every node stays in fp32: none gains from int8 within the budget of {} and "
        "the rules given.",
        budget);
  } else {
    text = fmt::format(
        "The plan runs {} of {} layers in int8, with {:.0f}% of the MACs. {}, and "
        "loses {} on {} {} samples, against a budget of {}.",
        outcome.selection.size(), analysis.layers().size(), 100 * verdict.int8_mac_share,
        describe_speed(verdict), format_loss(verdict.loss),
        verdict.held_out_samples > 0 ? verdict.held_out_samples : verdict.search_samples,
        verdict.held_out_samples > 0 ? "held-out" : "search", budget);
  }
  if (verdict.loss > criteria.max_accuracy_loss) {
    text += " The nodes that were forced into int8 put it over the budget.";
  }
  if (verdict.speedup < criteria.min_speedup) {
    text += fmt::format(" No plan found reaches the speed-up of {:.3g}× that was asked for.",
                        criteria.min_speedup);
  }
  if (outcome.held_out_misses > 0) {
    text += fmt::format(" {} bolder {} missed the budget on the held-out samples{}",
                        outcome.held_out_misses, outcome.held_out_misses == 1 ? "plan" : "plans",
                        outcome.selection.empty() ? ": the samples differ too much for so few."
                                                  : " first, so check this one on new samples.");
  }
  if (verdict.held_out_samples == 0) text += " With one sample, nothing could be held out.";
  if (analysis.is_synthetic()) {
    text += " The inputs were synthetic, so ranges and losses are only a guide: give real samples.";
  }
  return text;
}

}  // namespace assay
