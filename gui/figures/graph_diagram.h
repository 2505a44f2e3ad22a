#pragma once

#include <QString>
#include <QStringList>
#include <optional>
#include <set>
#include <vector>

#include "assay/graph/graph_summary.h"
#include "assay/precision/recommendation.h"
#include "gui/figures/graph_layout.h"

namespace assay::gui {

/// One kernel, with the nodes fused into it, or an input or output of the model.
struct DiagramBox {
  std::optional<NodeId> node{};  ///< Empty for an input or output.
  QString title{};               ///< The first operator, "Input" or "Output".
  QStringList fused{};           ///< The other operators that the same kernel runs.
  QString name{};
  QString shape{};
  QString owner{};       ///< The operator whose subgraph it is in, if any.
  QString problem{};     ///< Why it cannot run, if it cannot.
  double macs = 0;       ///< 0 where it has none, or they are unknown.
  bool untaken = false;  ///< In a branch that inputs of these shapes never take.
  QStringList scopes{};  ///< The name scopes around it, outermost first, as in "a", "a/b".
  /// Of a group, the nodes of the boxes folded into it. Its `node` is the one with the most MACs,
  /// and its `name` is the scope.
  std::vector<NodeId> members{};

  bool isGroup() const { return !members.empty(); }
};

/// A model as it is drawn. Folded nodes are left out, since they never run.
struct GraphDiagram {
  static constexpr QSizeF kBoxSize{200, 54};  ///< Three lines of text.

  GraphDiagram() = default;
  /// Takes a while for a large graph, so build it in a job.
  explicit GraphDiagram(const GraphSummary& graph);

  std::vector<DiagramBox> boxes;
  std::vector<std::optional<int>> boxOfNode;  ///< By NodeId.
  GraphLayout layout;                         ///< Its boxes are indexed like `boxes`.
};

using Scopes = std::set<QString>;

/// The scopes worth folding: those with several boxes, but not most of the graph's.
Scopes foldableScopes(const GraphDiagram& whole);

/// `whole` with one box for each of the outermost of `scopes`. A scope that a path leaves and
/// enters again takes a box for each visit, so that every edge still runs downwards. An unsupported
/// node is never folded away. It lays the graph out, so call it in a job.
GraphDiagram foldScopes(const GraphDiagram& whole, const Scopes& scopes);

/// A summary fuses nodes as Assay's engine does. Another runtime may run one of those alone, such
/// as a residual Add, with a scheme of its own, and then it needs its own box to be seen and
/// pinned. Returns the graph with such nodes set apart, or nothing if there are none.
std::optional<GraphSummary> withChoicesApart(const GraphSummary& graph,
                                             const PrecisionReport& report);

}  // namespace assay::gui
