#include "gui/views/precision/precision_document.h"

#include "gui/figures/figure_text.h"

namespace assay::gui {

PrecisionDocument PrecisionDocument::ofModel(GraphSummary graph) {
  const auto shared = std::make_shared<const GraphSummary>(std::move(graph));
  return {shared, std::make_shared<const GraphDiagram>(*shared)};
}

PrecisionDocument PrecisionDocument::ofResult(PrecisionResult result) {
  const auto shared = std::make_shared<const PrecisionResult>(std::move(result));
  return {{shared, &shared->graph}, std::make_shared<const GraphDiagram>(shared->graph), shared};
}

std::shared_ptr<const PrecisionReport> PrecisionDocument::report() const {
  if (!result || !result->finished) return nullptr;
  return {result, &result->report};
}

QString inputPath(const Provenance& provenance, std::string_view role) {
  for (const InputFile& input : provenance.inputs) {
    if (input.role == role) return toText(input.path);
  }
  return {};
}

}  // namespace assay::gui
