#include <fmt/format.h>

#include <algorithm>

#include "experiments/studies/graph_file.h"
#include "experiments/studies/model/infer_file.h"
#include "gui/figures/figure_text.h"
#include "gui/report/graph_figures.h"
#include "gui/report/report_parts.h"
#include "gui/report/study_sections.h"

namespace assay::gui {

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
    nodes.rows.push_back({std::to_string(node.id), node.name, node.op, format_output_shapes(node),
                          macsCell(node), remark_on(node)});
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

}  // namespace assay::gui
