#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "experiments/cli/command.h"
#include "experiments/cli/text_table.h"
#include "experiments/studies/graph_file.h"
#include "experiments/studies/model/inspect_study.h"

namespace assay {
namespace {

struct InspectFlags {
  std::string model;
  std::vector<std::string> shapes;
};

std::string describe_graph(const GraphSummary& graph) {
  TextTable nodes({">id", "name", "op", "output shapes", ">MACs", "note"});
  for (const NodeSummary& node : graph.nodes) {
    const auto own = static_cast<double>(node.macs.value_or(0));
    nodes.add_row({std::to_string(node.id), node.name, node.op, format_output_shapes(node),
                   own > 0 ? format_count(own) : "", remark_on(node)});
  }
  TextTable ports({"", "name", "type"});
  for (const PortSummary& port : graph.inputs) ports.add_row({"input", port.name, port.type});
  for (const PortSummary& port : graph.outputs) ports.add_row({"output", port.name, port.type});

  std::string text = nodes.format() + '\n' + ports.format() + '\n';
  const std::optional<double> macs = total_macs(graph);
  text += fmt::format("Nodes: {}. MACs: {}.\n", graph.nodes.size(),
                      macs ? format_count(*macs) : "unknown, as some shapes are");
  if (!graph.unsupported_ops.empty()) {
    text +=
        wrapped(fmt::format("Unsupported operators: {}.", fmt::join(graph.unsupported_ops, ", ")));
  }
  for (const std::string& note : graph.notes) text += wrapped(note);
  return text;
}

}  // namespace

CommandAction define_inspect(CLI::App& app) {
  const auto flags = std::make_shared<InspectFlags>();
  app.add_option("model", flags->model, "An ONNX file")->required()->type_name("MODEL.onnx");
  app.add_option("--shape", flags->shapes,
                 "Fill in an input's symbolic dimensions; may be repeated")
      ->type_name("NAME=1x3x224x224")
      ->allow_extra_args(false);
  return [flags](const RunOptions& run, const Monitor& /*monitor*/) {
    const InspectResult result = run_inspect({run, flags->model, parse_shapes(flags->shapes)});
    return CommandOutput{to_json(result), describe_graph(result.graph), to_table(result.graph)};
  };
}

}  // namespace assay
