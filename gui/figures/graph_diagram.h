#pragma once

#include <QString>
#include <QStringList>
#include <optional>
#include <vector>

#include "assay/graph/graph_summary.h"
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

}  // namespace assay::gui
