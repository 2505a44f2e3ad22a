#include "gui/views/precision/precision_scene.h"

#include <fnmatch.h>

#include <algorithm>

#include "engine/skeleton/preprocessor_config.h"
#include "engine/skeleton/token_samples.h"

namespace assay::gui {
namespace {

/// While nodes are still arriving the layout holds still, or each of them would move the boxes.
std::optional<GraphSummary> redrawnFor(const GraphSummary& graph, const PrecisionResult& result) {
  return result.finished ? withChoicesApart(graph, result.report) : std::nullopt;
}

}  // namespace

PrecisionScene PrecisionScene::ofModel(GraphSummary graph) {
  const auto shared = std::make_shared<const GraphSummary>(std::move(graph));
  const auto foldable = std::make_shared<const FoldableGraph>(*shared);
  return {.graph = shared, .diagram = foldable->whole(), .foldable = foldable};
}

PrecisionScene PrecisionScene::ofResult(PrecisionResult result, PrecisionOptions options) {
  const PrecisionScene laidOut = ofModel(redrawnFor(result.graph, result).value_or(result.graph));
  return laidOut.withResult(std::move(result), std::move(options));
}

PrecisionScene PrecisionScene::withResult(PrecisionResult other, PrecisionOptions asked) const {
  std::optional<GraphSummary> apart = redrawnFor(*graph, other);
  PrecisionScene next = apart ? ofModel(std::move(*apart)) : *this;
  next.result = std::make_shared<const PrecisionResult>(std::move(other));
  next.options = std::move(asked);
  next.pinned.clear();
  for (const auto& [node, choice] : next.result->report.nodes) {
    const auto covers = [&, id = node](const SchemePin& pin) {
      return pinMatches(pin, graph->nodes[id]);
    };
    if (!choice.candidates.empty() && std::ranges::any_of(next.options.pins, covers))
      next.pinned.insert(node);
  }
  return next;
}

std::shared_ptr<const PrecisionReport> PrecisionScene::report() const {
  if (!result || !result->finished) return nullptr;
  return {result, &result->report};
}

bool PrecisionScene::hasNodesOf(const PrecisionScene& other) const {
  return graph && other.graph && (graph == other.graph || sameNodes(*graph, *other.graph));
}

PrecisionOptions savedOptions(const PrecisionResult& result) {
  auto options = options_from<PrecisionOptions>(resumed_arguments("precision", result.provenance));
  options.criteria = result.criteria;
  options.metric = result.metric;
  options.cost = result.cost;
  options.runtime.name = result.report.runtime.name;
  options.export_path.clear();
  // The window's dialog forbids a scheme by its priority alone.
  const std::vector<Scheme> allowed = std::exchange(options.schemes, {});
  for (const auto& [scheme, name] : kSchemeNames.entries) {
    if (!allowed.empty() && std::ranges::count(allowed, scheme) == 0)
      options.strategy.priorities[scheme] = 0;
  }
  // One that was found beside the model is found again, and must not follow to another model.
  std::filesystem::path& config = options.images.preprocessor;
  std::error_code missing;
  if (!exists(config, missing) ||
      equivalent(config, find_preprocessor_config(options.model), missing)) {
    config.clear();
  }
  std::filesystem::path& tokenizer = options.sequences.tokenizer;
  if (!exists(tokenizer, missing) ||
      equivalent(tokenizer, find_tokenizer(options.model), missing)) {
    tokenizer.clear();
  }
  return options;
}

bool sameNodes(const GraphSummary& a, const GraphSummary& b) {
  return std::ranges::equal(a.nodes, b.nodes, {}, &NodeSummary::name, &NodeSummary::name);
}

bool pinMatches(const SchemePin& pin, const NodeSummary& node) {
  return pin.pattern == node.name || fnmatch(pin.pattern.c_str(), node.name.c_str(), 0) == 0;
}

}  // namespace assay::gui
