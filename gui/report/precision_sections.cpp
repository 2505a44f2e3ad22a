#include <fmt/format.h>

#include <algorithm>

#include "experiments/studies/precision/precision_file.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/front_chart.h"
#include "gui/report/graph_figures.h"
#include "gui/report/report_parts.h"
#include "gui/report/study_sections.h"

namespace assay::gui {
namespace {

ShownTable plansTable(const PrecisionResult& result) {
  const PrecisionReport& report = result.report;
  ShownTable table{{"plan", ">8-bit MACs",
                    result.cost == CostMeasure::Time ? ">speed-up" : ">speed-up, from bitops",
                    ">loss on search samples"}};
  const auto add = [&](const char* name, const PlanPoint& plan) {
    table.rows.push_back({name, measureCell("int8_mac_share", plan.int8_mac_share),
                          MeasureStyle::of("speedup").format(plan.speedup, plan.speedup_noise),
                          measureCell("loss", plan.loss)});
  };
  add("chosen", report.chosen);
  add("fixed rule (all int8)", report.fixed_rule);
  if (report.oracle) add("oracle", *report.oracle);
  return table;
}

ShownTable outputsTable(const PlanVerdict& verdict) {
  ShownTable table{
      {"output", verdict.held_out_samples > 0 ? ">loss, held out" : ">loss", ">budget"}};
  for (const auto& [name, loss, budget] : verdict.outputs) {
    table.rows.push_back({name, measureCell("loss", loss), measureCell("loss", budget)});
  }
  return table;
}

ShownTable finalistsTable(const PrecisionReport& report) {
  ShownTable table{{"plan", ">8-bit MACs", ">loss, held out", ">time", "note"}};
  for (const Finalist& finalist : report.finalists) {
    const auto& time = finalist.time;
    table.rows.push_back({finalist.name,
                          measureCell("int8_mac_share", finalist.point.int8_mac_share),
                          measureCell("loss", finalist.held_out_loss),
                          time ? measureCell("time_ms", time->median_ms) : "",
                          finalist.chosen ? "chosen"
                          : time          ? ""
                                          : "over the budget"});
  }
  return table;
}

// A product has only one algorithm.
std::string algorithmCell(const NodeSummary& node, const PrecisionRecommendation& advice) {
  const auto chosen = std::ranges::find(advice.candidates, true, &PrecisionCandidate::chosen);
  if (chosen == advice.candidates.end() || !node.op.starts_with("Conv")) return {};
  return std::string(kConvolutionAlgorithmNames.name(chosen->algorithm));
}

ShownTable choicesTable(const PrecisionResult& result) {
  ShownTable table{
      {">id", "name", ">MACs", "scheme", "kernel", ">loss", ">speed-up", ">confidence", "why"}};
  for (const auto& [id, advice] : result.report.nodes) {
    if (advice.candidates.empty()) continue;
    const NodeSummary& node = result.graph.nodes[id];
    table.rows.push_back({std::to_string(id), node.name, macsCell(node),
                          std::string(kSchemeNames.name(advice.scheme)),
                          algorithmCell(node, advice), measureCell("loss", advice.accuracy_loss),
                          measureCell("speedup", advice.speedup_ratio),
                          fmt::format("{:.2f}", advice.confidence), advice.reasoning});
  }
  return table;
}

}  // namespace

void addPrecisionSections(Report& report, const Json& json) {
  const PrecisionResult result = precision_result_from_json(json);
  addNotes(report, result.graph.notes);
  addChart<FrontChart>(
      report, "Loss against speed-up.",
      "Each point is a whole plan. The chosen one must stay under the budget.",
      [&](FrontChart& chart) { chart.setResult(&result); }, kTallChart);
  addTable(report, "Beside the alternatives", plansTable(result), true);
  if (result.report.verdict.outputs.size() > 1) {
    addTable(report, "Each output", outputsTable(result.report.verdict), true);
  }
  addTable(report, "Timed on your own runtime", finalistsTable(result.report), true);
  if (const auto& exported = result.exported) {
    addNote(report,
            toText(fmt::format(
                "The model was exported to {}. Read back, it loses {} (L2) on {} samples, where "
                "the plan loses {}.",
                exported->path, measureCell("loss", exported->check.file_loss),
                exported->check.samples, measureCell("loss", exported->check.plan_loss))));
  }
  std::map<NodeId, QString> schemes;
  for (const auto& [id, advice] : result.report.nodes) {
    if (!advice.candidates.empty()) schemes[id] = toText(kSchemeNames.name(advice.scheme));
  }
  addGraph(report, result.graph, schemes);
  addTable(report, "The choice for each layer", choicesTable(result));
  addNote(report,
          "A layer's loss is at the model's outputs, with every other layer in fp32. Its "
          "confidence is a score from 0 to 1, not a probability.");
}

}  // namespace assay::gui
