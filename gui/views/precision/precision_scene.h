#pragma once

#include <memory>
#include <set>

#include "experiments/studies/precision/precision_study.h"
#include "gui/figures/graph_folding.h"

namespace assay::gui {

/// Everything that the precision view draws: a model's graph, alone or with a result. Its large
/// parts are immutable and shared, so it is cheap to copy and to pass between threads.
struct PrecisionScene {
  /// These two lay the graph out, so call them in a job.
  static PrecisionScene ofModel(GraphSummary graph);
  static PrecisionScene ofResult(PrecisionResult result, PrecisionOptions options = {});
  /// Another result of the same analysis, which keeps this layout unless it is finished and a
  /// fused node turns out to have a choice of its own. Call it in a job too.
  PrecisionScene withResult(PrecisionResult other, PrecisionOptions asked) const;

  /// Null unless the result is finished.
  std::shared_ptr<const PrecisionReport> report() const;
  /// Whether there is a result, and its costs and ratios are of bytes.
  bool isSized() const { return result && result->cost == CostMeasure::Size; }
  bool hasNodesOf(const PrecisionScene& other) const;

  std::shared_ptr<const GraphSummary> graph{};
  std::shared_ptr<const GraphDiagram> diagram{};
  std::shared_ptr<const PrecisionResult> result{};  ///< Null before an analysis.
  PrecisionOptions options{};                       ///< What gave the result.
  std::set<NodeId> pinned{};
  std::shared_ptr<const FoldableGraph> foldable{};  ///< Its whole diagram is `diagram`.
};

/// The options that a result was made with, to be run on this machine. Opening a file must not lead
/// to running a command or writing a file, so those are left out. Throws InputError.
PrecisionOptions savedOptions(const PrecisionResult& result);

bool sameNodes(const GraphSummary& a, const GraphSummary& b);

bool pinMatches(const SchemePin& pin, const NodeSummary& node);

}  // namespace assay::gui
