#include "experiments/studies/model/inspect_study.h"

#include <fmt/ranges.h>
#include <algorithm>

#include "assay/onnx/import.h"
#include "engine/skeleton/input_layouts.h"
#include "experiments/document/format.h"
#include "experiments/studies/graph_fields.h"
#include "experiments/studies/runnable_model.h"

namespace assay {

void fields(OptionList& list, InspectOptions& options) {
  add_model_option(list, options.model);
  add_shape_option(list, options.shapes);
}

void fields(Fields& f, InspectResult& result) {
  header_fields(f, "inspect", result.provenance);
  graph_fields(f, result.graph);
}

InspectResult run_inspect(const InspectOptions& options) {
  InspectResult result{provenance_with(options), {}};
  const Graph graph = outline_onnx(options.model);
  result.provenance.inputs.push_back({"model", options.model.string(), graph.hash});
  result.graph = located_at(options.model.string(), [&] {
    return summarize(graph, assume_layouts(graph, options.shapes));
  });
  return result;
}

void describe(Document& document, const InspectResult& result) {
  const GraphSummary& graph = result.graph;
  document.title = "Model";
  document.data = graph_data(graph);
  const std::optional<double> macs = total_macs(graph);
  if (macs) document.add_measure("macs", *macs);
  document.add_measure("nodes", graph.nodes.size());
  document.finding = macs ? fmt::format("One run takes {} MACs.", format_count(*macs))
                          : "Some shapes are unknown, and so are the MACs of a run.";
  document.finding += graph.unsupported_ops.empty()
                          ? " Assay has all of the model's operators."
                          : fmt::format(" Assay lacks {}.", fmt::join(graph.unsupported_ops, ", "));

  document.key_figures = {{format_number(static_cast<double>(graph.nodes.size())), "nodes"},
                          {macs ? format_count(*macs) : "unknown", "MACs in one run"}};
  document.add_notes(graph.notes);
  document.add_figures("graph");

  Table ports{{"port", "name", "type"}};
  for (const PortSummary& port : graph.inputs) ports.add({"input", port.name, port.type});
  for (const PortSummary& port : graph.outputs) ports.add({"output", port.name, port.type});
  document.add_table("Inputs and outputs", std::move(ports));

  Table nodes{{">id", "name", "op", "output shapes", ">MACs", "note"}};
  for (const NodeSummary& node : graph.nodes) {
    nodes.add({node.id, node.name, node.op, format_output_shapes(node), macs_cell(node),
               remark_on(node)});
  }
  if (!document.is_brief()) return document.add_table("Nodes", std::move(nodes));
  std::ranges::stable_sort(nodes.rows, std::greater(), [&](const Table::Row& row) {
    const NodeSummary& node = graph.nodes[static_cast<size_t>(*row[0].number)];
    return std::tuple(!node.problem.empty(), node.is_layer(), node.macs);
  });
  document.add_ranking(graph.unsupported_ops.empty()
                           ? macs ? "Nodes, most MACs first" : "Nodes, layers first"
                           : "Nodes, unsupported ones first",
                       std::move(nodes));
}

Study define_inspect() {
  return make_study<InspectOptions>(
      {"inspect", "List a model's nodes, shapes and MACs", "model.onnx --details"},
      [](const auto& options, const Monitor& /*monitor*/) { return run_inspect(options); });
}

}  // namespace assay
