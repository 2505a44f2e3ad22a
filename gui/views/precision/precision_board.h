#pragma once

#include <QWidget>
#include <optional>

#include "gui/jobs/job_runner.h"
#include "gui/views/precision/precision_document.h"

class QComboBox;

namespace assay::gui {

class FrontChart;
class GraphPanel;
class Headline;
class NodeInspector;
class NodeTable;

/// Shows a document as a headline, graph, chart, table and inspector, which share one selected
/// node. It runs nothing. Its actions() are the graph's zoom commands and layerAction().
class PrecisionBoard : public QWidget {
 public:
  /// `jobs` lays out folded graphs, and must outlive the board.
  explicit PrecisionBoard(JobRunner& jobs);

  /// The selection stays as long as the model does.
  void setDocument(PrecisionDocument document);
  const PrecisionDocument& document() const { return document_; }

  void select(std::optional<NodeId> node);
  std::optional<NodeId> selected() const { return selected_; }

  /// Asks to time the selected convolution. A double click in the graph triggers it too.
  QAction* layerAction() const { return timeLayer_; }

  QList<QAction*> editActions() const;

 private:
  void colourGraph();

  QAction* timeLayer_;
  QComboBox* colouring_;
  GraphPanel* graph_;
  Headline* headline_;
  FrontChart* chart_;
  NodeTable* table_;
  NodeInspector* inspector_;
  PrecisionDocument document_;
  std::optional<NodeId> selected_;
};

}  // namespace assay::gui
