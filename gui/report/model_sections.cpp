#include <algorithm>

#include "experiments/studies/graph_file.h"
#include "experiments/studies/model/infer_file.h"
#include "experiments/studies/precision/precision_file.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/front_chart.h"
#include "gui/report/graph_figures.h"
#include "gui/report/report_parts.h"
#include "gui/report/study_sections.h"

namespace assay::gui {
namespace {

std::string macsCell(const NodeSummary& node) {
  return node.macs > 0 ? countText(static_cast<double>(*node.macs)).toStdString() : "";
}

ShownTable plansTable(const PrecisionResult& result) {
  const PrecisionReport& report = result.report;
  ShownTable table{{"plan", ">8-bit MACs",
                    result.cost == CostMeasure::Time ? ">speed-up" : ">speed-up, from bitops",
                    ">loss on search samples"}};
  const auto add = [&](const char* name, const PlanPoint& plan) {
    std::string speedup = measureCell("speedup", plan.speedup);
    if (plan.speedup_noise > 0) speedup += fmt::format(" ± {:.2f}", plan.speedup_noise);
    table.rows.push_back({name, measureCell("int8_mac_share", plan.int8_mac_share), speedup,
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

ShownTable choicesTable(const PrecisionResult& result) {
  ShownTable table{{">id", "name", ">MACs", "scheme", ">loss", ">speed-up", ">confidence", "why"}};
  for (const auto& [id, advice] : result.report.nodes) {
    if (advice.candidates.empty()) continue;
    const NodeSummary& node = result.graph.nodes[id];
    table.rows.push_back({std::to_string(id), node.name, macsCell(node),
                          std::string(kSchemeNames.name(advice.scheme)),
                          measureCell("loss", advice.accuracy_loss),
                          measureCell("speedup", advice.speedup_ratio),
                          fmt::format("{:.2f}", advice.confidence), advice.reasoning});
  }
  return table;
}

}  // namespace

void addInspectSections(Report& report, const Json& json) {
  const GraphSummary graph = read_graph_fields(json);
  addNotes(report, graph.notes);
  addGraph(report, graph, {});
  ShownTable ports{{"port", "name", "type"}};
  for (const PortSummary& port : graph.inputs)
    ports.rows.push_back({"input", port.name, port.type});
  for (const auto& port : graph.outputs) ports.rows.push_back({"output", port.name, port.type});
  addTable(report, "Inputs and outputs", ports);
  ShownTable nodes{{">id", "name", "op", "output shapes", ">MACs", "note"}};
  for (const NodeSummary& node : graph.nodes) {
    std::string note = node.problem;
    if (note.empty() && node.folded) note = "folded";
    if (note.empty() && node.fused_into) note = fmt::format("fused into {}", *node.fused_into);
    nodes.rows.push_back({std::to_string(node.id), node.name, node.op, format_output_shapes(node),
                          macsCell(node), note});
  }
  addTable(report, "Nodes", nodes);
}

void addInferSections(Report& report, const Json& json) {
  const InferResult result = infer_result_from_json(json);
  addNotes(report, result.notes);
  addTable(report, "Runs",
           {{">samples", ">runs", ">cache hits", ">cache misses", ">evictions"},
            {{format_figure(result.samples), format_figure(result.runs),
              format_figure(result.cache.hits), format_figure(result.cache.misses),
              format_figure(result.cache.evictions)}}});
  if (!result.profile) return;
  std::vector<NodeProfile> nodes = result.profile->nodes;
  std::ranges::stable_sort(nodes, std::greater(), &NodeProfile::share);
  ShownTable table{{">id", "name", "op", ">time", ">share", ">GFLOP/s"}};
  for (const NodeProfile& node : nodes) {
    if (node.runs == 0) continue;
    table.rows.push_back(
        {std::to_string(node.id), node.name, node.op, durationText(node.time_ms).toStdString(),
         fmt::format("{:.1f}%", 100 * node.share), node.gflops ? format_figure(*node.gflops) : ""});
  }
  addTable(report, "Kernels, costliest first", table);
}

void addPrecisionSections(Report& report, const Json& json) {
  const PrecisionResult result = precision_result_from_json(json);
  addNotes(report, result.graph.notes);
  addChart<FrontChart>(
      report, "Loss against speed-up.",
      "Each point is a whole plan. The chosen one must stay under the budget.",
      [&](FrontChart& chart) { chart.setResult(&result); }, kTallChart);
  addTable(report, {}, plansTable(result));
  addTable(report, {}, outputsTable(result.report.verdict));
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
}

}  // namespace assay::gui
