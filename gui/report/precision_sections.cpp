#include <fmt/format.h>

#include <algorithm>

#include "experiments/studies/precision/precision_file.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/front_chart.h"
#include "gui/figures/plan_text.h"
#include "gui/figures/planned_graph.h"
#include "gui/report/graph_figures.h"
#include "gui/report/report_parts.h"
#include "gui/report/study_sections.h"

namespace assay::gui {
namespace {

ShownTable plansTable(const PrecisionResult& result) {
  const PrecisionReport& report = result.report;
  ShownTable table{
      {"plan", ">8-bit MACs",
       result.cost == CostMeasure::Time ? ">speed-up in " + runtime_title(report.runtime)
                                        : ">speed-up, from bitops",
       report.verdict.is_loss_known ? ">loss on search samples" : ">loss on synthetic inputs"}};
  const auto add = [&](const std::string& name, const PlanPoint& plan) {
    table.rows.push_back({name, measureCell("int8_mac_share", plan.int8_mac_share),
                          speedupText(plan).toStdString(), measureCell("loss", plan.loss)});
  };
  add("chosen", report.chosen);
  add(fmt::format("fixed rule (all {})", name_of(kFixedRuleScheme)), report.fixed_rule);
  if (report.oracle) add("oracle", *report.oracle);
  return table;
}

ShownTable outputsTable(const PlanVerdict& verdict) {
  ShownTable table{{"output", verdict.held_out_samples > 0 ? ">loss, held out" : ">loss",
                    ">95% bound", ">budget", "its loss is"}};
  for (const OutputVerdict& output : verdict.outputs) {
    table.rows.push_back({output.name,
                          verdict.is_loss_known ? measureCell("loss", output.loss) : "not known",
                          output.loss_bound ? measureCell("loss", *output.loss_bound) : "",
                          measureCell("loss", output.budget), output.judged_by});
  }
  return table;
}

std::string outcomeCell(const Finalist& finalist) {
  if (finalist.chosen) return "chosen";
  // Results of the first release hold no verdicts, and timed only the plans that kept the budget.
  return finalist.point.verdict.empty() && !finalist.time ? "over the budget"
                                                          : finalist.point.verdict;
}

ShownTable finalistsTable(const PrecisionReport& report) {
  ShownTable table{{"plan", ">8-bit MACs", ">loss, held out", ">time", ">speed-up", "outcome"}};
  for (const Finalist& finalist : report.finalists) {
    const auto& time = finalist.time;
    const auto& loss = finalist.held_out_loss;
    table.rows.push_back(
        {finalist.name, measureCell("int8_mac_share", finalist.point.int8_mac_share),
         loss ? measureCell("loss", *loss) : "",
         time ? measureCell("time_ms", time->median_ms) : "",
         time ? speedupText(finalist.point).toStdString() : "", outcomeCell(finalist)});
  }
  return table;
}

// Assay's own kernels are told apart by their algorithm, of which a product has only one.
std::string kernelCell(const NodeSummary& node, const PrecisionRecommendation& advice,
                       const RuntimeIdentity& runtime) {
  const PrecisionCandidate* chosen = chosenOf(advice);
  const QString algorithm = chosen != nullptr ? algorithmText(node, *chosen, runtime) : QString();
  return algorithm.isEmpty() ? advice.runs_as : algorithm.toStdString();
}

ShownTable choicesTable(const PrecisionResult& result) {
  ShownTable table{
      {">id", "name", ">MACs", "scheme", "runs as", ">loss", ">speed-up", ">confidence", "why"}};
  for (const auto& [id, advice] : result.report.nodes) {
    const PrecisionCandidate* chosen = chosenOf(advice);
    if (chosen == nullptr) continue;
    const NodeSummary& node = result.graph.nodes[id];
    table.rows.push_back(
        {std::to_string(id), node.name, macsCell(node), std::string(name_of(advice.scheme)),
         kernelCell(node, advice, result.report.runtime),
         (chosen->loss_is_estimate ? "≈" : "") + measureCell("loss", advice.accuracy_loss),
         speedupText(advice).toStdString(), fmt::format("{:.2f}", advice.confidence),
         advice.reasoning});
  }
  return table;
}

ShownTable otherNodesTable(const PrecisionResult& result) {
  ShownTable table{{">id", "name", "operator", "runs as"}};
  for (const auto& [id, advice] : result.report.nodes) {
    const NodeSummary& node = result.graph.nodes[id];
    if (!advice.candidates.empty() || advice.runs_as.empty() || node.folded) continue;
    table.rows.push_back({std::to_string(id), node.name, node.op, advice.runs_as});
  }
  return table;
}

QString originNote(const PrecisionResult& result) {
  const RuntimeIdentity& runtime = result.report.runtime;
  if (result.cost != CostMeasure::Time) {
    return "The plan is for " + toText(runtime_title(runtime)) +
           ". Nothing was timed, so every speed-up is an estimate.";
  }
  return "Every time and speed-up was measured in " + toText(describe_runtime(runtime)) +
         ". After a speed-up, ± is one standard error.";
}

}  // namespace

std::vector<Report::KeyFigure> precisionKeyFigures(const Json& json) {
  const PrecisionResult result = precision_result_from_json(json);
  const PlanVerdict& verdict = result.report.verdict;
  const auto figure = [](const char* name, double value) {
    return Report::KeyFigure{toText(measureCell(name, value)),
                             toText(MeasureStyle::of(name).title)};
  };
  Report::KeyFigure loss = figure("loss", verdict.loss);
  if (!verdict.is_loss_known) {
    loss = {"not known", "loss"};
  } else if (verdict.loss_bound.value_or(0) > 0) {
    loss = {toText(measureCell("loss", verdict.loss)),
            toText(fmt::format("loss; at most {} with 95% confidence",
                               measureCell("loss", *verdict.loss_bound)))};
  }
  return {{speedupText(result.report),
           result.cost == CostMeasure::Time
               ? "speed-up in " + toText(runtime_title(result.report.runtime))
               : toText(MeasureStyle::of("bitops_ratio").title)},
          loss,
          figure("int8_mac_share", verdict.int8_mac_share),
          figure("meets_criteria", verdict.meets_criteria ? 1 : 0)};
}

void addPrecisionSections(Report& report, const Json& json) {
  const PrecisionResult result = precision_result_from_json(json);
  addNote(report, originNote(result));
  if (result.exported) addNote(report, toText(describe_export(result)));
  addNotes(report, result.graph.notes);
  const bool hasNoise = std::ranges::any_of(
      result.report.front, [](const PlanPoint& plan) { return plan.speedup_noise > 0; });
  addChart<FrontChart>(
      report, "Loss against speed-up.",
      QString("Each point is a whole plan. The chosen one must stay under the budget.") +
          (hasNoise ? " A bar is one standard error either way." : ""),
      [&](FrontChart& chart) { chart.setResult(&result); }, kTallChart);
  addTable(report, "Beside the alternatives", plansTable(result), true);
  addTable(report, "Each output", outputsTable(result.report.verdict), true);
  addTable(report, "The race in " + runtimeText(result.report.runtime),
           finalistsTable(result.report), true);
  if (result.report.finalists.size() > 1) {
    addNote(report,
            "Each plan was timed in turns with the original, whose own time drifts between rounds. "
            "So compare the speed-ups, and not the times.");
  }
  std::map<NodeId, QString> schemes;
  for (const auto& [id, advice] : result.report.nodes) {
    if (!advice.candidates.empty()) schemes[id] = toText(kSchemeNames.name(advice.scheme));
  }
  addGraph(report, withChoicesApart(result.graph, result.report).value_or(result.graph), schemes);
  addTable(report, "The choice for each node", choicesTable(result));
  // Results from before there were bounds hold a score.
  const bool isProbability =
      result.report.verdict.loss_bound || !result.report.verdict.is_loss_known;
  addNote(
      report,
      QString(
          "A node's loss is at the model's outputs, with every other node left alone; ≈ marks an "
          "estimate. Its confidence is ") +
          (isProbability
               ? "the probability that other samples and timings would give it the same scheme."
               : "a score from 0 to 1."));
  addTable(report, "What became of the other nodes", otherNodesTable(result), true);
}

}  // namespace assay::gui
