#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/precision/evidence/measurement.h"
#include "engine/precision/explain/decision_log.h"
#include "engine/precision/loss/loss_format.h"

namespace assay {
namespace {

std::string describe_bound(const LossEstimate& loss, const char* samples) {
  const bool is_unbounded = std::isinf(loss.upper_bound) && std::isfinite(loss.value);
  return fmt::format("it lost {} on the {} samples, {}", format_loss(loss.value), samples,
                     is_unbounded ? "which are too few for a bound"
                                  : fmt::format("and its bound of {} is over the budget",
                                                format_loss(loss.upper_bound)));
}

std::string describe_schemes(const Evidence& evidence, const Selection& selection) {
  std::map<Scheme, int> counts;
  int joined = 0;
  for (size_t node = 0; node < selection.size(); ++node) {
    const Scheme scheme = evidence.option(selection, node).form.scheme;
    if (is_quantized(scheme)) ++(evidence.nodes[node].is_layer ? counts[scheme] : joined);
  }
  const auto layers = std::ranges::count(evidence.nodes, true, &NodeEvidence::is_layer);
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [scheme, count] : counts) {
    parts.push_back(parts.empty()
                        ? fmt::format("{} of {} layers in {}", count, layers, name_of(scheme))
                        : fmt::format("{} in {}", count, name_of(scheme)));
  }
  if (parts.empty()) parts.emplace_back("every layer in fp32");
  std::string text = fmt::format("{}", fmt::join(parts, parts.size() == 2 ? " and " : ", "));
  if (joined > 0)
    text +=
        fmt::format(" ({} other node{} their regions)", joined, joined == 1 ? " joins" : "s join");
  return text;
}

// Such as "takes fewer bitops", where nothing is timed.
const char* is_cheaper(const Evidence& evidence) {
  return evidence.is_sized() ? "is smaller" : "takes fewer bitops";
}

std::string describe_size(const PlanVerdict& verdict) {
  const auto bytes = static_cast<double>(*verdict.bytes);
  return fmt::format("Its file has {:.1f}% of the original's bytes.",
                     100 * bytes / static_cast<double>(*verdict.original_bytes));
}

std::string describe_speed(const PrecisionReport& report) {
  const PlanVerdict& verdict = report.verdict;
  if (!verdict.time)
    return fmt::format("It takes {:.2f}× fewer bitops than fp32.", verdict.speedup);
  return fmt::format(
      "In {} it runs at {} the speed of the original ({} against {}).",
      describe_runtime(report.runtime), format_speedup(verdict.speedup, verdict.speedup_noise),
      format_time(verdict.time->median_ms), format_time(verdict.fp32_time->median_ms));
}

std::string describe_loss(const PlanVerdict& verdict) {
  if (!verdict.is_loss_known) {
    return "Its loss is not known: with no samples, synthetic inputs only guided the choice, among "
           "schemes that need no calibration. Give samples for a bound, and for faster schemes.";
  }
  const bool held_out = verdict.held_out_samples > 0;
  const int samples = held_out ? verdict.held_out_samples : verdict.search_samples;
  std::string text =
      fmt::format("It loses {} on {} {} sample{}", format_loss(verdict.loss), samples,
                  held_out ? "held-out" : "search", samples == 1 ? "" : "s");
  if (std::isinf(*verdict.loss_bound)) return text + ", which allows no bound.";
  const double budget = verdict.outputs.front().budget;
  std::vector<std::string> bounds;
  if (std::ranges::count(verdict.outputs, budget, &OutputVerdict::budget) ==
      std::ssize(verdict.outputs)) {
    bounds.push_back(format_bound(*verdict.loss_bound));
    if (std::isfinite(budget)) bounds.back() += ", against a budget of " + format_loss(budget);
  } else {
    for (const OutputVerdict& output : verdict.outputs) {
      bounds.push_back(fmt::format("{} of {} in \"{}\"", format_bound(*output.loss_bound),
                                   format_loss(output.budget), output.name));
    }
  }
  text += fmt::format(", and with 95% confidence at most {}.", fmt::join(bounds, ", "));
  return verdict.tail
             ? fmt::format("{} With the same confidence, {}.", text, describe_tail(*verdict.tail))
             : text;
}

std::string describe_unproven(const Evidence& evidence, const DecisionLog& log) {
  const CandidatePlan& plan = log.candidates[log.unproven->candidate];
  return fmt::format(
      " About {} samples like these would show that a plan {} fits.", log.unproven->samples,
      plan.speed ? "at " + format_speedup(plan.speed->speedup, plan.speed->noise)
                 : fmt::format("with {:.1f}× fewer {}{}", speedup_over(plan, log.winner()),
                               evidence.is_sized() ? "bytes" : "bitops",
                               log.chosen == 0 ? "" : " than this"));
}

// How the layers' time compares with that of their quickest integer kernels, and with the whole.
std::string describe_kernels(const Evidence& evidence) {
  double before = 0;
  double after = 0;
  for (const NodeEvidence& node : evidence.nodes) {
    if (!node.is_layer || !node.obstacle.empty()) continue;
    std::optional<double> least;
    for (const Option& option : node.options) {
      if (is_integer(option.form.scheme))
        least = std::min(least.value_or(option.cost()), option.cost());
    }
    if (!least) continue;
    before += node.options[0].cost();
    after += *least;
  }
  if (before == 0) return {};
  return fmt::format(
      " The layers that can be quantised take {:.0f}% of the original's time, and their quickest "
      "integer kernels take {:.2f}× as long as they do.",
      100 * before / evidence.cost(evidence.untouched()), after / before);
}

// What stands in the way of any quantised plan.
std::string describe_obstacle(const Evidence& evidence, const DecisionLog& log) {
  const CandidatePlan* fastest = nullptr;
  const CandidatePlan* nearest = nullptr;  // Of those that are faster but over the budget.
  const auto speed_of = [&](const CandidatePlan& candidate) {
    return speedup_over(candidate, log.winner());
  };
  for (const CandidatePlan& candidate : log.candidates) {
    if (!evidence.quantizes_any(candidate.selection)) continue;
    if (candidate.outcome == PlanOutcome::FailedHeldOut ||
        candidate.outcome == PlanOutcome::Larger || candidate.outcome == PlanOutcome::Refused) {
      return fmt::format(" A quantised plan was rejected: {}.",
                         describe_outcome(evidence, candidate, log));
    }
    if (log.winner().speed && !candidate.speed) continue;
    if (fastest == nullptr || speed_of(candidate) > speed_of(*fastest)) fastest = &candidate;
    if (candidate.outcome == PlanOutcome::OverBudget &&
        is_noticeably_faster(candidate, log.winner()) &&
        (nearest == nullptr || candidate.search_loss.loss.value < nearest->search_loss.loss.value))
      nearest = &candidate;
  }
  const auto format = [&](const CandidatePlan& candidate) {
    return format_speedup(speed_of(candidate), candidate.speed ? candidate.speed->noise : 0);
  };
  if (nearest != nullptr && evidence.is_synthetic)
    return " On synthetic inputs, the faster plans seem to lose too much.";
  if (nearest != nullptr && std::isinf(nearest->search_loss.loss.upper_bound) &&
      std::isfinite(nearest->search_loss.loss.value)) {
    return " The samples are too few to show that any plan fits.";
  }
  if (nearest != nullptr) {
    return fmt::format(
        " The budget stands in the way: a plan {} would need one of about {}.",
        evidence.is_sized() ? format(*nearest) + " smaller" : "at " + format(*nearest),
        format_loss(nearest->search_loss.loss.upper_bound));
  }
  if (fastest == nullptr) return " No node gains from another scheme under the rules given.";
  if (!fastest->speed) return {};
  return fmt::format(
      " The runtime stands in the way: the fastest quantised plan that was tried ran at {}.{}",
      format(*fastest), evidence.has_times() ? describe_kernels(evidence) : "");
}

std::string describe_untouched(const Evidence& evidence, const DecisionLog& log,
                               const PrecisionReport& report, const PrecisionRules& rules) {
  if (evidence.nodes.empty())
    return "On these samples the model runs no convolution or matrix product.";
  if (log.passed_over() != nullptr) return "The model stays as it is.";
  if (std::ranges::none_of(evidence.nodes, &std::string::empty, &NodeEvidence::obstacle)) {
    if (!std::ranges::all_of(evidence.nodes, &NodeEvidence::is_measured))
      return "The model stays as it is.";
    return fmt::format(
        "The model stays as it is, since no layer has an integer form. Of \"{}\": {}.",
        evidence.nodes[0].name, evidence.nodes[0].obstacle);
  }
  if (rules.max_bytes && *report.verdict.bytes <= *rules.max_bytes)
    return "The original keeps to the size, so the model stays as it is.";
  if (rules.max_bytes) return "The model stays as it is.";
  const std::string beaten = report.verdict.time && !evidence.is_sized()
                                 ? fmt::format("is measurably faster than the original in {} ({})",
                                               describe_runtime(report.runtime),
                                               format_time(report.verdict.time->median_ms))
                                 : fmt::format("{} than the original", is_cheaper(evidence));
  return fmt::format("No plan within the budget of {} {}, so the model stays as it is.{}",
                     format_loss(rules.criteria.max_accuracy_loss), beaten,
                     describe_obstacle(evidence, log));
}

std::string describe_shortfall(const PrecisionReport& report, const PrecisionCriteria& criteria) {
  const double min_speedup = criteria.min_speedup;
  std::string text = fmt::format(
      " No plan found within the budget reaches the speed-up of {:.3g}× that was asked for",
      min_speedup);
  const auto enough = std::ranges::find_if(report.front, [&](const PlanPoint& point) {
    return point.speedup >= min_speedup && point.least_budget > criteria.max_accuracy_loss;
  });
  if (enough != report.front.end()) {
    return text +
           fmt::format(": that takes a budget of about {}.", format_loss(enough->least_budget));
  }
  const PlanPoint most = std::ranges::max(report.front, {}, &PlanPoint::speedup);
  return text + fmt::format(": at any loss, the most is {}.",
                            format_speedup(most.speedup, most.speedup_noise));
}

// Why the plan misses the criteria, or why it is not a faster one.
std::string describe_limits(const Evidence& evidence, const DecisionLog& log,
                            const PrecisionReport& report, const PrecisionRules& rules) {
  const bool is_over = std::ranges::any_of(report.verdict.outputs, [](const OutputVerdict& output) {
    const double bound = output.loss_bound.value_or(0);
    return (std::isfinite(bound) ? bound : output.loss) > output.budget;
  });
  const bool is_too_large = rules.max_bytes && *report.verdict.bytes > *rules.max_bytes;
  if (const CandidatePlan* own = log.passed_over()) {
    return fmt::format(
        " It was picked by hand{}{}. Assay's own choice has {}.{}",
        is_over ? ", and is over the budget" : "", is_too_large ? ", and is over the size" : "",
        describe_schemes(evidence, own->selection),
        evidence.quantizes_any(log.winner().selection)
            ? " Each pick is one more test on the held-out samples, so the best of several may not "
              "keep its bound."
            : "");
  }
  if (is_too_large) {
    return std::ranges::all_of(evidence.nodes, &NodeEvidence::is_measured)
               ? " No plan is as small as was asked, and this is the smallest."
               : " It is larger than was asked.";
  }
  if (rules.max_bytes && is_over) return " No plan of that size keeps the loss budget.";
  if (rules.max_bytes) {
    return is_too_slow(evidence, rules.criteria, report.verdict.speedup)
               ? fmt::format(" It misses the speed-up of {:.3g}× that was asked for.",
                             rules.criteria.min_speedup)
               : "";
  }
  std::string text = is_over ? " The nodes that may not run in fp32 put it over the budget." : "";
  if (is_too_slow(evidence, rules.criteria, report.verdict.speedup))
    text += describe_shortfall(report, rules.criteria);
  const auto is_stopped = [&](const CandidatePlan& candidate) {
    return (candidate.outcome == PlanOutcome::FailedHeldOut ||
            candidate.outcome == PlanOutcome::Untested) &&
           candidate.cost < log.winner().cost;
  };
  if (log.winner().selection == evidence.untouched() ||
      std::ranges::none_of(log.candidates, is_stopped))
    return text;
  const auto failed =
      std::ranges::find(log.candidates, PlanOutcome::FailedHeldOut, &CandidatePlan::outcome);
  return fmt::format("{} A more aggressive plan was rejected: {}.", text,
                     describe_outcome(evidence, *failed, log));
}

std::string describe_unmeasured(const Evidence& evidence) {
  const auto left = std::ranges::count_if(
      evidence.nodes, [](const NodeEvidence& node) { return node.is_layer && !node.is_measured; });
  if (left == 0) return {};
  return fmt::format(
      " The analysis was finished early, with {} of {} layers not measured. Every plan here leaves "
      "those in fp32, the fixed rule and the oracle too.",
      left, std::ranges::count(evidence.nodes, true, &NodeEvidence::is_layer));
}

}  // namespace

std::string describe_outcome(const Evidence& evidence, const CandidatePlan& candidate,
                             const DecisionLog& log) {
  const bool is_timed = log.winner().speed.has_value();
  switch (candidate.outcome) {
    case PlanOutcome::OverBudget:
      return describe_bound(candidate.search_loss.loss, "search");
    case PlanOutcome::Refused:
      return "the runtime refused it: " + candidate.refusal;
    case PlanOutcome::NoFaster:
      return fmt::format(
          "it {} than the {}",
          is_timed              ? "was not measurably faster"
          : evidence.is_sized() ? "is no smaller"
                                : "takes no fewer bitops",
          log.candidates[0].name == "original" ? "original" : "plan that loses least");
    case PlanOutcome::Larger:
      return "its file would be larger than the original";
    case PlanOutcome::FailedHeldOut:
      return describe_bound(candidate.held_out_loss->loss, "held-out");
    case PlanOutcome::Untested:
      return "a safer plan missed the budget on the held-out samples";
    case PlanOutcome::Dominated:
      if (!is_timed && evidence.cost(candidate.selection) > evidence.cost(log.winner().selection))
        return fmt::format("another plan within the budget {}", is_cheaper(evidence));
      if (evidence.is_sized()) return "another plan of about its size has quicker kernels";
      if (!is_timed)
        return "it has more layers in schemes of lower priority, which the strategy can change";
      return log.chosen == 0 ? "other plans were faster in the first timing"
                             : "another plan within the budget was faster";
    case PlanOutcome::NoBetter:
      return is_timed ? "it loses more, for no clear gain in speed"
                      : "it gains too little for what more it loses";
    case PlanOutcome::PassedOver:
      return "it is Assay's own choice, but another was picked";
    case PlanOutcome::Untried:
      return "few plans of so large a model are tested, and others promised more";
    case PlanOutcome::OverSize:
      return "its file would be larger than was asked";
    case PlanOutcome::LosesMore:
      return "another plan within the size loses less";
    case PlanOutcome::Open:
    case PlanOutcome::Chosen:
      break;
  }
  return {};
}

std::string explain_plan(const Evidence& evidence, const DecisionLog& log,
                         const PrecisionReport& report, const PrecisionRules& rules) {
  const PlanVerdict& verdict = report.verdict;
  const Selection& chosen = log.winner().selection;
  std::string text;
  if (chosen == evidence.untouched()) {
    text = describe_untouched(evidence, log, report, rules);
  } else if (evidence.is_sized()) {
    text = fmt::format("The plan has {}. {} {}{}", describe_schemes(evidence, chosen),
                       describe_size(verdict), verdict.time ? describe_speed(report) + ' ' : "",
                       describe_loss(verdict));
  } else {
    text = fmt::format("The plan runs {}, with {:.0f}% of the MACs in 8 bits. {} {}",
                       describe_schemes(evidence, chosen), 100 * verdict.int8_mac_share,
                       describe_speed(report), describe_loss(verdict));
  }
  text += describe_unmeasured(evidence) + describe_limits(evidence, log, report, rules);
  // The others are most often the same message again.
  if (!evidence.refusals.empty()) text += fmt::format(" {}.", evidence.refusals.back());
  if (log.unproven) text += describe_unproven(evidence, log);
  if (verdict.repeated_samples > 0) {
    text +=
        fmt::format(" Of {} samples, {} only repeated others.",
                    verdict.search_samples + verdict.held_out_samples + verdict.repeated_samples,
                    verdict.repeated_samples);
  }
  if (verdict.held_out_samples == 0) text += " With one sample, nothing could be held out.";
  if (verdict.held_out_samples < kFewestBoundedSamples && !evidence.is_synthetic) {
    size_t fewest = 1;
    while (held_out_count(fewest) < kFewestBoundedSamples) ++fewest;
    text += fmt::format(" A bound needs at least {} different samples.", fewest);
  }
  if (evidence.is_synthetic && verdict.is_loss_known)
    text += " With no samples, only schemes that need no calibration were tried.";
  return text;
}

}  // namespace assay
