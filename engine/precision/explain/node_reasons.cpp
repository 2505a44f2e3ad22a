#include <algorithm>
#include <cmath>

#include "engine/precision/explain/decision_log.h"
#include "engine/precision/loss/loss_format.h"

namespace assay {
namespace {

// Why an option lost.
struct Reason {
  std::string verdict;
  std::string clause{};  // Follows its figures in a sentence. Empty if they speak for themselves.
};

// The more telling first.
constexpr auto kOutcomeVerdicts = std::to_array<std::pair<PlanOutcome, const char*>>({
    {PlanOutcome::FailedHeldOut, "failed the held-out check"},
    {PlanOutcome::Refused, "refused by the runtime"},
    {PlanOutcome::Larger, "makes the file larger"},
    {PlanOutcome::Untested, "behind a plan that failed"},
    {PlanOutcome::NoFaster, "no gain end to end"},
    {PlanOutcome::NoBetter, "gains too little"},
});

class NodeExplainer {
 public:
  NodeExplainer(const Evidence& evidence, const DecisionLog& log, size_t index, std::string runtime)
      : evidence_(evidence),
        log_(log),
        index_(index),
        node_(evidence.nodes[index]),
        plan_(log.winner().selection),
        chosen_(plan_[index]),
        unquantized_(node_.best_like(0)),
        allowed_(log.allowed[index]),
        runtime_(std::move(runtime)) {}

  PrecisionRecommendation explain() const {
    std::vector<PrecisionCandidate> candidates;
    for (size_t index = 0; index < node_.options.size(); ++index) {
      const Option& option = node_.options[index];
      candidates.push_back({option.form.scheme, option.algorithm, option.time, option.bitops,
                            option.loss.loss.value, speedup_of(index), index == chosen_,
                            reason_against(index).verdict, option.snr_db, label_of(index),
                            option.bytes > 0 ? option.form.weight_bits : 0, option.bytes,
                            option.loss_is_estimate, option.kernel});
    }
    const PrecisionCandidate winner = candidates[chosen_];
    return {winner.scheme,
            winner.accuracy_loss,
            winner.speedup_ratio,
            log_.confidences.empty() ? 0 : log_.confidences[index_],
            node_.is_layer ? layer_reasoning() : region_reasoning(),
            std::move(candidates),
            node_.weights,
            node_.rounding};
  }

 private:
  std::string label_of(size_t option) const {
    return describe_form(node_, node_.options[option].form);
  }
  bool is_quantized_here() const { return is_quantized(node_.options[chosen_].form.scheme); }

  // A node that a runtime fuses away has no time, and so no ratio.
  double speedup_of(size_t option) const {
    // Another node may be charged for its weights.
    const auto cost_of = [](const Option& own) {
      return own.is_sized && own.bytes > 0 ? static_cast<double>(own.bytes) : own.cost();
    };
    const double before = cost_of(node_.options[unquantized_]);
    const double after = cost_of(node_.options[option]);
    return before > 0 && after > 0 ? before / after : 1;
  }

  // What the option would save the plan, counting the conversions to and from its neighbours.
  double gain_of(size_t option) const {
    Selection other = plan_;
    other[index_] = option;
    return evidence_.cost(plan_) - evidence_.cost(other);
  }

  // The other quantised option that would cost least, among the allowed ones if there are any.
  std::optional<size_t> rival() const {
    std::optional<size_t> best;
    const auto rank = [&](size_t option) {
      return std::tuple(allowed_.priorities.contains(option), node_.options[option].form.has_kernel,
                        gain_of(option), node_.options[option].is_in_region());
    };
    for (size_t option = 0; option < node_.options.size(); ++option) {
      const Form& form = node_.options[option].form;
      if (!is_quantized(form.scheme) || form == node_.options[chosen_].form) continue;
      if (!best || rank(option) > rank(*best)) best = option;
    }
    return best;
  }

  std::string loss_of(size_t index) const {
    const Option& option = node_.options[index];
    return fmt::format("alone loses {} {}{}", format_loss(option.loss.loss.value),
                       evidence_.is_synthetic ? "on synthetic inputs" : "at the outputs",
                       option.loss_is_estimate ? " (estimated)" : "");
  }

  std::string figures_of(size_t index) const {
    const Option& option = node_.options[index];
    const double ratio = speedup_of(index);
    if (option.form.widens_on_load && option.time)
      return fmt::format("{} runs as fp32 does, and {}", label_of(index), loss_of(index));
    if (node_.is_table() && !option.is_sized)
      return fmt::format("{} makes only the file smaller, and {}", label_of(index), loss_of(index));
    if (option.is_sized && !node_.has_filters() && !node_.is_table())
      return fmt::format("{} saves no bytes, and {}", label_of(index), loss_of(index));
    const std::string cost =
        option.time       ? fmt::format("is {:.2f}× {} than fp32 in {} ({} against {})",
                                        std::max(ratio, 1 / ratio), ratio >= 1 ? "faster" : "slower",
                                        runtime_, format_time(option.cost()),
                                        format_time(node_.options[unquantized_].cost()))
        : option.is_sized ? fmt::format("takes {:.1f}× fewer bytes than fp32", ratio)
                          : fmt::format("takes {:.0f}× fewer bitops than fp32", ratio);
    return fmt::format("{} {} and {}", label_of(index), cost, loss_of(index));
  }

  // One that had the option, and promised more than the winner. Else null.
  const CandidatePlan* cheaper_plan_with(size_t option, PlanOutcome outcome) const {
    const auto found = std::ranges::find_if(log_.candidates, [&](const CandidatePlan& candidate) {
      return candidate.outcome == outcome && candidate.selection[index_] == option &&
             candidate.cost < log_.winner().cost;
    });
    return found == log_.candidates.end() ? nullptr : &*found;
  }

  // Measured losses overrule the prediction that the option fits.
  bool proved_too_lossy(size_t option) const {
    return node_.options[option].loss.loss.value > node_.options[chosen_].loss.loss.value &&
           cheaper_plan_with(option, PlanOutcome::OverBudget) != nullptr &&
           cheaper_plan_with(option, PlanOutcome::Dominated) == nullptr;
  }

  // What became of a whole plan that had the option.
  std::optional<Reason> outcome_of_plans_with(size_t option) const {
    for (const auto& [outcome, verdict] : kOutcomeVerdicts) {
      if (const CandidatePlan* candidate = cheaper_plan_with(option, outcome)) {
        return Reason{verdict, ", but a plan with it was rejected: " +
                                   describe_outcome(evidence_, *candidate, log_)};
      }
    }
    return std::nullopt;
  }

  Reason reason_against(size_t index) const {
    const Option& option = node_.options[index];
    Objection objection = log_.objections[index_][index];
    // No budget steered such a plan.
    if (log_.is_within_size && objection >= Objection::ZeroBudget)
      objection = objection == Objection::NoMeasurableGain ? objection : Objection::NoRoom;
    if (allowed_.reason == Permission::Reason::Picked && index != chosen_)
      return {"not in the plan that was picked"};
    if (objection >= Objection::Outrun || objection == Objection::NeedsConversions) {
      if (std::optional<Reason> outcome = outcome_of_plans_with(index)) return *outcome;
    }
    switch (objection) {
      case Objection::None:
        return {"chosen"};
      case Objection::NotAllowed:
        if (allowed_.reason == Permission::Reason::Pinned) return {"pinned out"};
        if (allowed_.reason == Permission::Reason::SensitiveType) return {"sensitive type"};
        return {"not allowed", ", but it is not allowed"};
      case Objection::SlowerAlgorithm: {
        const Option& best =
            node_.options[option.form == node_.options[chosen_].form ? chosen_
                                                                     : node_.best_like(index)];
        return {fmt::format("{:.2f}× slower than {}", option.cost() / best.cost(),
                            kConvolutionAlgorithmNames.name(best.algorithm))};
      }
      case Objection::Costlier:
        return {option.time       ? "slower than " + label_of(chosen_)
                : option.is_sized ? "more bytes"
                                  : "more bitops"};
      case Objection::NeedsConversions:
        return {"needs conversions",
                ", but converting for its neighbours would cost more than that saves"};
      case Objection::ZeroBudget:
        return {"no budget", ", but the budget is 0"};
      case Objection::OverBudgetAlone:
        if (evidence_.is_synthetic) return {"over budget alone", ": too much for the budget"};
        return {"over budget alone",
                std::isinf(option.loss.loss.upper_bound) && std::isfinite(option.loss.loss.value)
                    ? ", but the samples are too few for a bound on that"
                    : fmt::format(", with a bound of {}: more than the budget",
                                  format_loss(option.loss.loss.upper_bound))};
      case Objection::NoMeasurableGain:
        if (option.time && option.cost() > node_.options[chosen_].cost())
          return {"slower, though within the timings' noise"};
        return {"no measurable gain", ", which is no measurable gain"};
      case Objection::GainsTooLittle:
        return {"gains too little", ": too little gain for that loss"};
      case Objection::Outrun:
        if (proved_too_lossy(index)) break;
        return {"not in the best plan", ", but it is not in the plan that did best as a whole"};
      case Objection::NoRoom:
        break;
    }
    if (log_.is_within_size && !evidence_.quantizes_any(plan_))
      return {"not needed", ", but the original is small enough"};
    if (log_.is_within_size)
      return {"loses more", ", but other layers give up as many bytes for less loss"};
    if (!is_quantized(option.form.scheme)) return {"not in the best plan"};
    return {"no room in the budget", ", but the budget has no room for it beside larger gains"};
  }

  std::string layer_reasoning() const {
    using Why = Permission::Reason;
    if (allowed_.reason == Why::NoIntegerForm)
      return fmt::format("It has no integer form: {}.", node_.obstacle);
    const std::optional<size_t> other = rival();
    const std::string figures = figures_of(is_quantized_here() ? chosen_ : *other);
    if (allowed_.reason == Why::Pinned)
      return fmt::format("Pinned to {}; {}.", name_of(node_.options[chosen_].form.scheme), figures);
    if (allowed_.reason == Why::Picked) {
      return fmt::format("The plan that was picked has it in {}; {}.",
                         name_of(node_.options[chosen_].form.scheme), figures);
    }
    if (allowed_.reason == Why::SensitiveType)
      return fmt::format("{} is marked as sensitive; {}.", node_.op, figures);
    if (!is_quantized_here()) {
      const bool spares = speedup_of(*other) < 1 && gain_of(*other) > 0;
      return figures + (spares ? "; it would spare its neighbours a conversion" : "") +
             reason_against(*other).clause + '.';
    }
    std::string text = figures;
    if (speedup_of(chosen_) < 1 && allowed_.priorities.contains(unquantized_)) {
      text += gain_of(unquantized_) < 0
                  ? ", but it spares its neighbours a conversion"
                  : ", but it is part of the plan that was fastest as a whole";
    }
    // A rival matters here only if it would have been preferred but for its loss.
    if (!other || node_.options[chosen_].is_in_region() || !allowed_.priorities.contains(*other))
      return text + '.';
    const std::string clause = reason_against(*other).clause;
    return clause.empty() ? text + '.' : fmt::format("{}; {}{}.", text, figures_of(*other), clause);
  }

  std::string region_reasoning() const {
    if (allowed_.reason == Permission::Reason::NoIntegerForm)
      return fmt::format("It cannot join an integer region: {}.", node_.obstacle);
    if (allowed_.reason == Permission::Reason::Pinned)
      return fmt::format("Pinned to {}.", label_of(chosen_));
    if (allowed_.reason == Permission::Reason::Picked)
      return fmt::format("The plan that was picked has it in {}.", label_of(chosen_));
    const size_t inside = is_quantized_here() ? chosen_ : *rival();
    const std::string loss =
        node_.options[inside].loss.loss.value == 0 ? "loses nothing" : loss_of(inside);
    if (is_quantized_here())
      return fmt::format(
          "It is inside an integer region, which spares its neighbours a conversion, and {}.",
          loss);
    if (gain_of(inside) <= 0)
      return "It could join an integer region, but here that would save nothing.";
    return fmt::format("In an integer region it spares a conversion and {}{}.", loss,
                       reason_against(inside).clause);
  }

  const Evidence& evidence_;
  const DecisionLog& log_;
  size_t index_;
  const NodeEvidence& node_;
  const Selection& plan_;
  size_t chosen_;
  size_t unquantized_;
  const Permission& allowed_;
  std::string runtime_;
};

std::string describe_bystander(const GraphSummary& graph, const NodeSummary& node) {
  if (node.folded) return "It is worked out when the model is compiled, and never runs.";
  if (node.untaken) return "The first sample's shapes rule out its branch.";
  if (node.fused_into)
    return fmt::format("It goes with \"{}\".", graph.nodes[*node.fused_into].name);
  if (node.parent && node.is_layer()) return "No sample reaches it, so it stays in fp32.";
  if (node.macs > 0) return "No output depends on it, so it never runs.";
  return "Only convolutions, matrix products, embedding tables and the nodes that can join their "
         "integer regions have a choice of scheme.";
}

}  // namespace

std::map<NodeId, PrecisionRecommendation> explain_nodes(const GraphSummary& graph,
                                                        const Evidence& evidence,
                                                        const DecisionLog& log,
                                                        const RuntimeIdentity& runtime) {
  std::map<NodeId, PrecisionRecommendation> nodes;
  for (const NodeSummary& node : graph.nodes)
    nodes[node.id].reasoning = describe_bystander(graph, node);
  for (size_t index = 0; index < evidence.nodes.size(); ++index) {
    PrecisionRecommendation& node = nodes[evidence.nodes[index].id];
    node = NodeExplainer(evidence, log, index, runtime_title(runtime)).explain();
    const NodeEvidence& own = evidence.nodes[index];
    if (!own.is_measured) node.reasoning = "The analysis was finished before it was measured.";
    if (own.obstacle.empty() && !own.range_obstacle.empty())
      node.reasoning += fmt::format(" It has no calibrated scheme: {}.", own.range_obstacle);
  }
  if (evidence.is_synthetic) {
    for (auto& [id, node] : nodes) node.confidence = 0;
  }
  return nodes;
}

}  // namespace assay
