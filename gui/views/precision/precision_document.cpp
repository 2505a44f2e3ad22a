#include "gui/views/precision/precision_document.h"

#include <fnmatch.h>

#include <algorithm>

#include "gui/figures/figure_text.h"
#include "gui/figures/planned_graph.h"

namespace assay::gui {

PrecisionDocument PrecisionDocument::ofModel(GraphSummary graph) {
  const auto shared = std::make_shared<const GraphSummary>(std::move(graph));
  return {shared, std::make_shared<const GraphDiagram>(*shared)};
}

PrecisionDocument PrecisionDocument::ofResult(PrecisionResult result, PrecisionOptions options) {
  const PrecisionDocument laidOut =
      ofModel(withChoicesApart(result.graph, result.report).value_or(result.graph));
  return laidOut.withResult(std::move(result), std::move(options));
}

PrecisionDocument PrecisionDocument::withResult(PrecisionResult other,
                                                PrecisionOptions asked) const {
  PrecisionDocument next{graph, diagram, std::make_shared<const PrecisionResult>(std::move(other)),
                         std::move(asked)};
  if (std::optional<GraphSummary> apart = withChoicesApart(*graph, next.result->report)) {
    next.graph = std::make_shared<const GraphSummary>(std::move(*apart));
    next.diagram = std::make_shared<const GraphDiagram>(*next.graph);
  }
  for (const auto& [node, choice] : next.result->report.nodes) {
    const auto covers = [&, id = node](const SchemePin& pin) {
      return pinMatches(pin, graph->nodes[id]);
    };
    if (!choice.candidates.empty() && std::ranges::any_of(next.options.pins, covers))
      next.pinned.insert(node);
  }
  return next;
}

std::shared_ptr<const PrecisionReport> PrecisionDocument::report() const {
  if (!result || !result->finished) return nullptr;
  return {result, &result->report};
}

bool PrecisionDocument::hasNodesOf(const PrecisionDocument& other) const {
  return graph && other.graph && (graph == other.graph || sameNodes(*graph, *other.graph));
}

bool sameNodes(const GraphSummary& a, const GraphSummary& b) {
  return std::ranges::equal(a.nodes, b.nodes, {}, &NodeSummary::name, &NodeSummary::name);
}

bool pinMatches(const SchemePin& pin, const NodeSummary& node) {
  return pin.pattern == node.name || fnmatch(pin.pattern.c_str(), node.name.c_str(), 0) == 0;
}

QString inputPath(const Provenance& provenance, std::string_view role) {
  for (const InputFile& input : provenance.inputs) {
    if (input.role == role) return toText(input.path);
  }
  return {};
}

}  // namespace assay::gui
