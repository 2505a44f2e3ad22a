#pragma once

#include <QSplitter>
#include <optional>

#include "gui/views/precision/precision_document.h"

namespace assay::gui {

class FrontChart;
class GraphPanel;
class Headline;
class NodeInspector;
class NodeTable;

/// Shows a document as a headline, graph, chart, table and inspector, which share one selected
/// node. It runs nothing. Its actions() are the graph's zoom commands and layerAction().
class PrecisionBoard : public QSplitter {
 public:
  PrecisionBoard();

  /// The selection stays as long as the model does.
  void setDocument(PrecisionDocument document);
  const PrecisionDocument& document() const { return document_; }

  void select(std::optional<NodeId> node);
  std::optional<NodeId> selected() const { return selected_; }

  /// Asks to time the selected convolution. A double click in the graph triggers it too.
  QAction* layerAction() const { return timeLayer_; }

 private:
  QAction* timeLayer_;
  GraphPanel* graph_;
  Headline* headline_;
  FrontChart* chart_;
  NodeTable* table_;
  NodeInspector* inspector_;
  PrecisionDocument document_;
  std::optional<NodeId> selected_;
};

}  // namespace assay::gui
