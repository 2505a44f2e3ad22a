#include "experiments/cli/precision_text.h"

#include "assay/precision/loss/loss_format.h"
#include "experiments/cli/text_table.h"

namespace assay {
namespace {

std::string describe_layers(const PrecisionResult& result) {
  TextTable table({">id", "name", "op", ">MACs", "scheme", "kernel", ">SNR dB", ">clipped",
                   ">confidence", "why"});
  const bool is_own = result.report.runtime.name == RuntimeIdentity().name;
  for (const auto& [id, plan] : result.report.plan.nodes) {
    const NodeSummary& node = result.graph.nodes[id];
    const PrecisionRecommendation& advice = result.report.nodes.at(id);
    table.add_row(
        {std::to_string(id), node.name, node.op,
         node.macs ? format_count(static_cast<double>(*node.macs)) : std::string("?"),
         std::string(name_of(plan.scheme)),
         is_own ? std::string(kConvolutionAlgorithmNames.name(plan.algorithm)) : advice.runs_as,
         advice.rounding ? fmt::format("{:.0f}", reported_snr_db(advice)) : "",
         advice.rounding ? fmt::format("{:.3f}%", 100 * advice.rounding->clip_rate) : "",
         fmt::format("{:.2f}", advice.confidence), advice.reasoning});
  }
  return table.format();
}

std::string describe_plans(const PrecisionResult& result) {
  const bool timed = result.cost == CostMeasure::Time;
  TextTable table({"plan", ">8-bit MACs",
                   timed ? ">speed-up in " + runtime_title(result.report.runtime) : ">fewer bitops",
                   result.report.verdict.is_loss_known ? ">loss on search samples"
                                                       : ">loss on synthetic inputs"});
  const auto add = [&](const std::string& name, const PlanPoint& point) {
    table.add_row(
        {name, fmt::format("{:.0f}%", 100 * point.int8_mac_share),
         point.speedup > 0 ? format_speedup(point.speedup, point.speedup_noise) : "refused",
         format_loss(point.loss)});
  };
  const PrecisionReport& report = result.report;
  add("chosen", report.chosen);
  if (const PlanVerdict& verdict = report.verdict;
      verdict.predicted_loss || verdict.predicted_speedup) {
    table.add_row(
        {"  as predicted", "",
         verdict.predicted_speedup ? fmt::format("{:.2f}×", *verdict.predicted_speedup) : "",
         verdict.predicted_loss ? format_loss(*verdict.predicted_loss) : ""});
  }
  add("fixed rule (all int8)", report.fixed_rule);
  if (report.oracle) add(fmt::format("oracle (regret {:.2f})", *report.regret), *report.oracle);
  return table.format();
}

std::string describe_finalists(const PrecisionReport& report) {
  TextTable table(
      {"within the budget", ">8-bit MACs", ">held-out loss", ">time", ">speed-up", "outcome"});
  for (const Finalist& finalist : report.finalists) {
    const PlanPoint& point = finalist.point;
    table.add_row({finalist.name, fmt::format("{:.0f}%", 100 * point.int8_mac_share),
                   finalist.held_out_loss ? format_loss(*finalist.held_out_loss) : "",
                   finalist.time ? format_time(finalist.time->median_ms) : "",
                   format_speedup(point.speedup, point.speedup_noise),
                   finalist.chosen ? "chosen" : point.verdict});
  }
  return table.format() + '\n';
}

}  // namespace

std::string describe_precision(const PrecisionResult& result) {
  const PrecisionReport& report = result.report;
  std::string text = describe_layers(result) + '\n' + describe_plans(result) + '\n';
  if (report.finalists.size() > 1) text += describe_finalists(report);
  text += wrapped(report.verdict.finding);
  for (const std::string& note : describe_judging(report.verdict)) text += wrapped(note);
  for (const std::string& note : result.graph.notes) text += wrapped(note);
  if (result.exported) text += wrapped(describe_export(result));
  const PlanVerdict& verdict = report.verdict;
  const char* outcome = verdict.meets_criteria  ? "met"
                        : verdict.is_loss_known ? "NOT met"
                                                : "NOT known to be met";
  if (!verdict.time || report.runtime.name == RuntimeIdentity().name) {
    return text + fmt::format("The criteria are {}. Measured on {}.\n", outcome,
                              describe_machine(result.provenance));
  }
  return text + wrapped(fmt::format("The criteria are {}. The speed-up is {} in {}.", outcome,
                                    format_speedup(verdict.speedup, verdict.speedup_noise),
                                    describe_runtime(report.runtime)));
}

}  // namespace assay
