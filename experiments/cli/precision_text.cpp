#include "experiments/cli/precision_text.h"

#include "assay/precision/loss_format.h"
#include "experiments/cli/text_table.h"
#include "experiments/studies/byte_text.h"

namespace assay {
namespace {

std::string describe_layers(const PrecisionResult& result) {
  TextTable table({">id", "name", "op", ">MACs", "scheme", "kernel", ">SNR dB", ">clipped",
                   ">confidence", "why"});
  for (const auto& [id, plan] : result.report.plan.nodes) {
    const NodeSummary& node = result.graph.nodes[id];
    const PrecisionRecommendation& advice = result.report.nodes.at(id);
    table.add_row({std::to_string(id), node.name, node.op,
                   node.macs ? format_count(static_cast<double>(*node.macs)) : std::string("?"),
                   std::string(kSchemeNames.name(plan.scheme)),
                   std::string(kConvolutionAlgorithmNames.name(plan.algorithm)),
                   advice.rounding ? fmt::format("{:.0f}", reported_snr_db(advice)) : "",
                   advice.rounding ? fmt::format("{:.3f}%", 100 * advice.rounding->clip_rate) : "",
                   fmt::format("{:.2f}", advice.confidence), advice.reasoning});
  }
  return table.format();
}

std::string describe_plans(const PrecisionResult& result) {
  const bool timed = result.cost == CostMeasure::Time;
  TextTable table(
      {"plan", ">8-bit MACs", timed ? ">speed-up" : ">fewer bitops",
       fmt::format(">{} loss on search samples", kLossMetricNames.name(result.metric))});
  const auto add = [&](const std::string& name, const PlanPoint& point) {
    table.add_row({name, fmt::format("{:.0f}%", 100 * point.int8_mac_share),
                   fmt::format("{:.2f}×", point.speedup) +
                       (timed ? fmt::format(" ± {:.2f}", point.speedup_noise) : ""),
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

std::string describe_finalists(const std::vector<Finalist>& finalists) {
  TextTable table({"finalist", ">8-bit MACs", ">held-out loss", ">ms on your runtime", ""});
  for (const Finalist& finalist : finalists) {
    table.add_row({finalist.name, fmt::format("{:.0f}%", 100 * finalist.point.int8_mac_share),
                   format_loss(finalist.held_out_loss),
                   finalist.time ? fmt::format("{:.5g} ± {:.2g}", finalist.time->median_ms,
                                               finalist.time->noise_ms)
                                 : "over budget",
                   finalist.chosen ? "chosen" : ""});
  }
  return table.format() + '\n';
}

std::string describe_export(const ExportedModel& exported) {
  const ExportCheck& check = exported.check;
  return wrapped(fmt::format(
      "Wrote {} ({}). Read back and run on {} sample{}, it loses {} (L2) where the plan loses {}.",
      exported.path, format_bytes(check.bytes), check.samples, check.samples == 1 ? "" : "s",
      format_loss(check.file_loss), format_loss(check.plan_loss)));
}

}  // namespace

std::string describe_precision(const PrecisionResult& result) {
  const PrecisionReport& report = result.report;
  std::string text = describe_layers(result) + '\n' + describe_plans(result) + '\n';
  if (!report.finalists.empty()) text += describe_finalists(report.finalists);
  text += wrapped(report.verdict.finding);
  for (const std::string& note : result.graph.notes) text += wrapped(note);
  if (result.exported) text += describe_export(*result.exported);
  return text + fmt::format("The criteria are {}. Measured on {}.\n",
                            report.verdict.meets_criteria ? "met" : "NOT met",
                            describe_machine(result.provenance));
}

}  // namespace assay
