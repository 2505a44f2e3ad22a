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
constexpr double kNoiseStandardErrors = 2;

// Why a scheme lost.
struct Objection {
  std::string verdict;
  std::string clause{};  // Follows its figures in a sentence. Empty if they speak for themselves.
};

class LayerExplainer {
 public:
  LayerExplainer(const PrecisionAnalysis& analysis, const PlanSearch& search,
                 const SearchOutcome& outcome, size_t index)
      : analysis_(analysis),
        search_(search),
        outcome_(outcome),
        index_(index),
        layer_(analysis.layers()[index]),
        standing_(search.layer_standings()[index]),
        chosen_(outcome.selection[index]) {}

  PrecisionRecommendation explain() const {
    const PrecisionCandidate& winner = layer_.best(chosen_);
    PrecisionRecommendation node{chosen_,        winner.accuracy_loss, winner.speedup_ratio,
                                 confidence(),   reasoning(),          layer_.candidates,
                                 layer_.weights, layer_.rounding};
    for (size_t i = 0; i < node.candidates.size(); ++i) {
      PrecisionCandidate& candidate = node.candidates[i];
      const PrecisionCandidate& best = layer_.best(candidate.scheme);
      candidate.chosen = &layer_.candidates[i] == &winner;
      if (&layer_.candidates[i] != &best) {
        candidate.verdict =
            fmt::format("{:.2f}× slower than {}", cost_of(candidate) / cost_of(best),
                        kConvolutionAlgorithmNames.name(best.algorithm));
      } else {
        candidate.verdict = candidate.chosen ? "chosen" : objection_to(candidate.scheme).verdict;
      }
    }
    return node;
  }

 private:
  static std::string_view name_of(Scheme scheme) { return kSchemeNames.name(scheme); }

  Selection plan_with(Scheme scheme) const {
    Selection other = outcome_.selection;
    other[index_] = scheme;
    return other;
  }

  // What the scheme would save the plan, counting the conversions to and from its neighbours.
  double gain_of(Scheme scheme) const {
    const CostMeasure measure = analysis_.options().cost;
    return summed_cost(analysis_, outcome_.selection, measure) -
           summed_cost(analysis_, plan_with(scheme), measure);
  }

  // The other integer scheme that would cost least, among the allowed ones if there are any.
  std::optional<Scheme> rival() const {
    std::optional<Scheme> best;
    const auto rank = [&](Scheme scheme) {
      return std::pair(standing_.priorities.contains(scheme), gain_of(scheme));
    };
    for (const Scheme scheme : {Scheme::Int8, Scheme::Dynamic, Scheme::Int16}) {
      if (scheme != chosen_ && (!best || rank(scheme) > rank(*best))) best = scheme;
    }
    return best;
  }

  std::string figures_of(Scheme scheme) const {
    const PrecisionCandidate& candidate = layer_.best(scheme);
    const double ratio = candidate.speedup_ratio;
    const std::string cost =
        candidate.time
            ? fmt::format("is {:.2f}× {} than fp32 ({} against {})", std::max(ratio, 1 / ratio),
                          ratio >= 1 ? "faster" : "slower", format_time(cost_of(candidate)),
                          format_time(cost_of(layer_.best(Scheme::Fp32))))
            : fmt::format("takes {:.0f}× fewer bitops than fp32", ratio);
    return fmt::format("{} {} and alone loses {} at the outputs", name_of(scheme), cost,
                       format_loss(candidate.accuracy_loss));
  }

  Objection objection_to(Scheme scheme) const {
    if (!standing_.priorities.contains(scheme)) {
      if (standing_.reason == Standing::Reason::Pinned) return {"pinned out"};
      if (standing_.reason == Standing::Reason::SensitiveType) return {"sensitive type"};
      return {"not allowed", ", but it is not allowed"};
    }
    const bool timed = layer_.best(scheme).time.has_value();
    const double gain = gain_of(scheme);
    const double noise = kNoiseStandardErrors * layer_.noise(scheme, chosen_);
    const bool lost_elsewhere = outcome_.timed_elsewhere && chosen_ == Scheme::Fp32;
    if (gain < -noise && !lost_elsewhere) {
      const bool is_quicker_alone = cost_of(layer_.best(scheme)) < cost_of(layer_.best(chosen_));
      if (is_quicker_alone)
        return {"breaks a link", ", but it would have to convert for its neighbours"};
      return {timed ? fmt::format("slower than {}", name_of(chosen_)) : "more bitops"};
    }
    return objection_to_loss(scheme, gain, gain <= noise);
  }

  Objection objection_to_loss(Scheme scheme, double gain, bool is_tied) const {
    const MeasuredLoss& alone = layer_.sensitivity(scheme);
    if (search_.budget().is_zero()) return {"no budget", ", but the budget is 0"};
    if (search_.budget().share_at_risk(alone) > 1) {
      return {"over budget alone",
              fmt::format(", which may be {} on new samples: more than the budget",
                          format_loss(with_margin(alone.loss)))};
    }
    if (outcome_.timed_elsewhere) {
      return {"not in the fastest finalist",
              ", but the plan that was fastest on your runtime lacks it"};
    }
    const bool has_priority = standing_.priorities.at(scheme) > standing_.priorities.at(chosen_);
    if (is_tied && (gain <= 0 || !has_priority)) {
      return {"no measurable gain", ", which is no measurable gain"};
    }
    if (outcome_.slower && (*outcome_.slower)[index_] == scheme) {
      return {"no gain end to end", ", but the whole model ran no faster with it"};
    }
    for (auto plan = outcome_.withdrawn.rbegin(); plan != outcome_.withdrawn.rend(); ++plan) {
      if (plan->first[index_] != scheme) continue;
      return {"failed the held-out check",
              fmt::format(", but a plan with it lost {} on the held-out samples",
                          format_loss(plan->second))};
    }
    const PlanModel& model = search_.model();
    const double risk = model.risk(plan_with(scheme)) - model.risk(outcome_.selection);
    if (analysis_.options().metric == LossMetric::L2 && !model.is_worthwhile(gain, risk, 1)) {
      return {"gains too little", ": too little gain for that loss"};
    }
    if (!outcome_.withdrawn.empty()) {
      return {"no room in the budget", ", but misses on the held-out samples left no room for it"};
    }
    return {"no room in the budget", ", but the budget has no room for it beside larger gains"};
  }

  // Why the chosen scheme won, though fp32 is quicker alone.
  std::string excuse_for_slowness() const {
    const double gain = gain_of(Scheme::Fp32);
    if (gain < 0) return ", but it spares its neighbours a conversion";
    if (outcome_.slower || outcome_.timed_elsewhere) {
      return ", but it is part of the plan that was fastest as a whole";
    }
    const double noise = kNoiseStandardErrors * layer_.noise(Scheme::Fp32, chosen_);
    if (gain > noise) return ", but it is part of the cheapest plan found that kept the budget";
    const double gap = cost_of(layer_.best(chosen_)) - cost_of(layer_.best(Scheme::Fp32));
    return fmt::format("; {} within the timing noise (±{}), and it has priority",
                       gap > noise ? "less the conversion that it spares, that is" : "that is",
                       format_time(noise));
  }

  std::string reasoning() const {
    using Reason = Standing::Reason;
    if (standing_.reason == Reason::NoIntegerForm) {
      return fmt::format("It has no integer form: {}.", layer_.int8_obstacle);
    }
    const Scheme other = *rival();
    const std::string figures = figures_of(chosen_ == Scheme::Fp32 ? other : chosen_);
    if (standing_.reason == Reason::Pinned) {
      return fmt::format("Pinned to {}; {}.", name_of(chosen_), figures);
    }
    if (standing_.reason == Reason::SensitiveType) {
      return fmt::format("{} is marked as sensitive; {}.", layer_.op, figures);
    }
    const std::string clause = objection_to(other).clause;
    if (chosen_ == Scheme::Fp32) {
      const bool gains_by_links = layer_.best(other).speedup_ratio < 1 && gain_of(other) > 0;
      return figures + (gains_by_links ? "; it would spare its neighbours a conversion" : "") +
             clause + '.';
    }
    std::string text = figures;
    if (layer_.best(chosen_).speedup_ratio < 1 && standing_.priorities.contains(Scheme::Fp32)) {
      text += excuse_for_slowness();
    }
    // A rival matters here only if it would have been preferred but for its loss.
    if (chosen_ == Scheme::Int8 || clause.empty() || !standing_.priorities.contains(other)) {
      return text + '.';
    }
    return fmt::format("{}; {}{}.", text, figures_of(other), clause);
  }

  double confidence() const {
    if (standing_.priorities.size() < 2) return 1;
    // The chance that the costs of fp32 and of the scheme in question were told apart, from 0 to 1.
    const Scheme scheme = chosen_ == Scheme::Fp32 ? *rival() : chosen_;
    const Scheme other = chosen_ == Scheme::Fp32 ? scheme : Scheme::Fp32;
    const double noise = layer_.noise(Scheme::Fp32, scheme);
    const double gain = gain_of(other);
    const double in_cost = noise == 0 ? 1 : std::erf(std::abs(gain) / noise / std::numbers::sqrt2);
    if (chosen_ == Scheme::Fp32 && gain < -kNoiseStandardErrors * noise) return in_cost;
    const LossEstimate& loss = layer_.sensitivity(scheme).loss;
    const double scale = std::max(loss.upper_bound, std::ranges::min(search_.budget().parts()));
    const double in_loss =
        loss.value == loss.upper_bound ? 1 : 1 - (loss.upper_bound - loss.value) / scale;
    const auto count = static_cast<double>(analysis_.search_samples().size());
    return in_cost * in_loss * count / (count + kHalfTrustSamples);
  }

  const PrecisionAnalysis& analysis_;
  const PlanSearch& search_;
  const SearchOutcome& outcome_;
  size_t index_;
  const LayerEvidence& layer_;
  const Standing& standing_;
  Scheme chosen_;
};

std::string describe_bystander(const GraphSummary& graph, const NodeSummary& node) {
  if (node.folded) return "It is worked out when the model is compiled, and never runs.";
  if (node.untaken) return "The first sample's shapes rule out its branch.";
  if (node.fused_into) {
    return fmt::format("It runs inside \"{}\".", graph.nodes[*node.fused_into].name);
  }
  if (node.parent && node.is_layer()) return "No sample reaches it, so it stays in fp32.";
  if (node.macs > 0) return "No output depends on it, so it never runs.";
  return "Only convolutions and matrix products have a choice of scheme.";
}

}  // namespace

std::map<NodeId, PrecisionRecommendation> explain_nodes(const PrecisionAnalysis& analysis,
                                                        const PlanSearch& search,
                                                        const SearchOutcome& outcome) {
  std::map<NodeId, PrecisionRecommendation> nodes;
  for (const NodeSummary& node : analysis.summary().nodes) {
    nodes[node.id].reasoning = describe_bystander(analysis.summary(), node);
  }
  for (size_t index = 0; index < analysis.layers().size(); ++index) {
    PrecisionRecommendation& node = nodes[analysis.layers()[index].id];
    node = LayerExplainer(analysis, search, outcome, index).explain();
    if (analysis.is_synthetic()) node.reasoning += " The inputs were synthetic.";
  }
  if (analysis.is_synthetic()) {
    for (auto& [id, node] : nodes) node.confidence *= kSyntheticConfidence;
  }
  return nodes;
}

}  // namespace assay
