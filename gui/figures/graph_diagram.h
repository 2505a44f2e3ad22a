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
  QString owner{};    ///< The operator whose subgraph it is in, if any.
  QString problem{};  ///< Why it cannot run, if it cannot.
};

/// A model as it is drawn. Folded nodes are left out, since they never run.
struct GraphDiagram {
  /// Takes a while for a large graph, so build it in a job.
  explicit GraphDiagram(const GraphSummary& graph);

  std::vector<DiagramBox> boxes;
  std::vector<std::optional<int>> boxOfNode;  ///< By NodeId.
  GraphLayout layout;                         ///< Its boxes are indexed like `boxes`.
};

}  // namespace assay::gui
