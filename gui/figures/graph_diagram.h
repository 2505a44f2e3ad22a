#pragma once

#include <QString>
#include <QStringList>
#include <map>
#include <optional>
#include <vector>

#include "assay/graph/graph_summary.h"
#include "assay/precision/recommendation.h"
#include "gui/figures/graph_layout.h"

namespace assay::gui {

/// A kernel inside a folded block.
struct FoldedKernel {
  NodeId node = 0;
  bool isLayer = false;
  int copy = 0;  ///< Which of the block's copies it is in.
};

/// One kernel with the nodes fused into it, an input or output of the model, or a folded block.
struct DiagramBox {
  std::optional<NodeId> node{};  ///< Empty for an input or output.
  QString title{};               ///< The first operator, "Input" or "Output".
  QStringList fused{};           ///< The other operators that the same kernel runs.
  QString name{};
  QString shape{};
  QString owner{};       ///< The operator whose subgraph it is in, if any.
  QString problem{};     ///< Why it cannot run, if it cannot.
  double macs = 0;       ///< 0 where it has none, or they are unknown.
  bool isLayer = false;  ///< A convolution or a matrix product.
  bool untaken = false;  ///< In a branch that inputs of these shapes never take.
  QStringList scopes{};  ///< The name scopes around it, outermost first, as in "a", "a/b".

  // The rest is of a folded block. Its `node` is an unsupported one if it has any, and else the one
  // with the most MACs.
  std::optional<int> block{};
  int copies = 1;
  std::vector<NodeId> members{};        ///< The nodes of its kernels, in the order that they run.
  std::vector<FoldedKernel> kernels{};  ///< The same, for its strip.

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

/// Adds to a picture's tags the schemes that the file itself has.
std::map<NodeId, QString> withFileSchemes(const GraphSummary& graph,
                                          std::map<NodeId, QString> tags = {});

/// A summary fuses nodes as Assay's engine does. Another runtime may run one of those alone, such
/// as a residual Add, with a scheme of its own, and then it needs its own box to be seen and
/// pinned. Returns the graph with such nodes set apart, or nothing if there are none.
std::optional<GraphSummary> withChoicesApart(const GraphSummary& graph,
                                             const PrecisionReport& report);

}  // namespace assay::gui
