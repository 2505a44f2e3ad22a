#include "assay/precision/finding.h"

#include <fmt/format.h>

#include <algorithm>

#include "assay/core/cpu.h"
#include "assay/precision/loss_format.h"

namespace assay {
namespace {

std::string describe_schemes(const Selection& selection) {
  std::vector<std::string> parts;
  for (const Scheme scheme : {Scheme::Int8, Scheme::Dynamic, Scheme::Int16}) {
    const auto count = std::ranges::count(selection, scheme);
    if (count == 0) continue;
    parts.push_back(parts.empty() ? fmt::format("{} of {} layers in {}", count, selection.size(),
                                                kSchemeNames.name(scheme))
                                  : fmt::format("{} in {}", count, kSchemeNames.name(scheme)));
  }
  return fmt::format("{}", fmt::join(parts, parts.size() == 2 ? " and " : ", "));
}

std::string describe_speed(const PlanVerdict& verdict) {
  if (!verdict.time)
    return fmt::format("It takes {:.2f}× fewer bitops than fp32.", verdict.speedup);
  return fmt::format(
      "In Assay on {} it runs at {:.2f}× the speed of the best fp32 plan ({} against {}).",
      cpu_name(), verdict.speedup, format_time(verdict.time->median_ms),
      format_time(verdict.fp32_time->median_ms));
}

std::string describe_loss(const PlanVerdict& verdict) {
  const bool held_out = verdict.held_out_samples > 0;
  const int samples = held_out ? verdict.held_out_samples : verdict.search_samples;
  std::string text = fmt::format("It loses {}", format_loss(verdict.loss));
  if (verdict.loss_interval) {
    text += fmt::format(" ({} to {})", format_loss(verdict.loss_interval->first),
                        format_loss(verdict.loss_interval->second));
  }
  text += fmt::format(" on {} {} sample{}", samples, held_out ? "held-out" : "search",
                      samples == 1 ? "" : "s");
  const double budget = verdict.outputs.front().budget;
  if (std::ranges::count(verdict.outputs, budget, &OutputVerdict::budget) ==
      std::ssize(verdict.outputs)) {
    return text + fmt::format(", against a budget of {}.", format_loss(budget));
  }
  std::vector<std::string> each;
  each.reserve(verdict.outputs.size());
  for (const OutputVerdict& output : verdict.outputs) {
    each.push_back(fmt::format("{} of {} in \"{}\"", format_loss(output.loss),
                               format_loss(output.budget), output.name));
  }
  return text + fmt::format(": {}.", fmt::join(each, ", "));
}

std::string describe_fp32_plan(const PrecisionAnalysis& analysis, const SearchOutcome& outcome,
                               const PrecisionCriteria& criteria) {
  const std::vector<LayerEvidence>& layers = analysis.layers();
  if (layers.empty()) return "On these samples the model runs no convolution or matrix product.";
  if (analysis.all_in(Scheme::Int8) == outcome.selection) {
    return fmt::format(
        "The model stays as it is, since no layer has an integer form. Of \"{}\": {}.",
        layers[0].name, layers[0].int8_obstacle);
  }
  if (outcome.slower) {
    return "The integer nodes that fit the budget made the whole model no faster, so all stay in "
           "fp32.";
  }
  if (outcome.timed_elsewhere || !outcome.withdrawn.empty()) return "Every node stays in fp32.";
  return fmt::format(
      "Every node stays in fp32: none gains from another scheme within the budget of {} and the "
      "rules given.",
      format_loss(criteria.max_accuracy_loss));
}

std::string describe_finalists(const PrecisionReport& report, int weight_bits) {
  const auto timed = std::ranges::count_if(
      report.finalists, [](const Finalist& finalist) { return finalist.time.has_value(); });
  const Finalist& winner = *std::ranges::find(report.finalists, true, &Finalist::chosen);
  if (&winner == &report.finalists.front()) {
    const bool may_narrow =
        weight_bits == 8 && std::ranges::any_of(report.finalists, [](const Finalist& finalist) {
          return finalist.time && finalist.point.int8_mac_share > 0;
        });
    return fmt::format(
        " On your runtime it takes {}, and {}.{}", format_time(winner.time->median_ms),
        timed == 1 ? "no other plan is within the budget"
                   : "no other finalist was faster beyond noise",
        may_narrow ? " It may have quicker kernels for 7-bit weights: try --weight-bits 7." : "");
  }
  return fmt::format(" On your runtime it was the fastest of {} finalists: {} against {} for {}.",
                     timed, format_time(winner.time->median_ms),
                     format_time(report.finalists.front().time->median_ms),
                     report.finalists.front().name);
}

std::string describe_shortfall(const PrecisionReport& report, double min_speedup) {
  std::string text = fmt::format(
      " No plan found within the budget reaches the speed-up of {:.3g}× that was asked for",
      min_speedup);
  if (!report.finalists.empty()) return text + '.';
  const auto enough = std::ranges::find_if(
      report.front, [&](const PlanPoint& point) { return point.speedup >= min_speedup; });
  if (enough != report.front.end()) {
    return text +
           fmt::format(": that takes a budget of about {}.", format_loss(enough->least_budget));
  }
  return text + fmt::format(": at any loss, the most is {:.2f}×.",
                            std::ranges::max(report.front, {}, &PlanPoint::speedup).speedup);
}

}  // namespace

double decisive_speedup(const PrecisionReport& report) {
  const auto winner = std::ranges::find(report.finalists, true, &Finalist::chosen);
  if (winner == report.finalists.end()) return report.verdict.speedup;
  return report.finalists.front().time->median_ms / winner->time->median_ms;
}

std::string explain_plan(const PrecisionAnalysis& analysis, const PrecisionReport& report,
                         const SearchOutcome& outcome, const PrecisionCriteria& criteria) {
  const PlanVerdict& verdict = report.verdict;
  const bool is_fp32 = report.chosen.schemes.empty();
  std::string text =
      is_fp32 ? describe_fp32_plan(analysis, outcome, criteria)
              : fmt::format("The plan runs {}, with {:.0f}% of the MACs in 8 bits. {} {}",
                            describe_schemes(outcome.selection), 100 * verdict.int8_mac_share,
                            describe_speed(verdict), describe_loss(verdict));
  if (!report.finalists.empty()) text += describe_finalists(report, analysis.options().weight_bits);
  if (std::ranges::any_of(verdict.outputs, [](const OutputVerdict& output) {
        return output.loss > output.budget;
      })) {
    text += " The nodes that may not run in fp32 put it over the budget.";
  }
  if (decisive_speedup(report) < criteria.min_speedup) {
    text += describe_shortfall(report, criteria.min_speedup);
  }
  if (const size_t misses = outcome.withdrawn.size(); misses > 0) {
    text += fmt::format(" {} bolder {} missed the budget on the held-out samples{}", misses,
                        misses == 1 ? "plan" : "plans",
                        is_fp32 ? ": the samples differ too much for so few."
                                : " first, so check this one on new samples.");
  }
  if (verdict.held_out_samples == 0) text += " With one sample, nothing could be held out.";
  if (analysis.is_synthetic()) {
    text += " The inputs were synthetic, so ranges and losses are only a guide: give real samples.";
  }
  return text;
}

}  // namespace assay
