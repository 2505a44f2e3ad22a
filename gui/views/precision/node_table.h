#pragma once

#include <QToolButton>
#include <optional>

#include "gui/models/node_table_model.h"
#include "gui/views/panel.h"
#include "gui/views/precision/precision_scene.h"
#include "gui/views/table_view.h"

namespace assay::gui {

/// The list of nodes, which can be sorted and filtered.
class NodeTable : public Panel {
  Q_OBJECT

 public:
  NodeTable();

  void setScene(const PrecisionScene& scene);
  void setNotes(std::map<NodeId, QString> notes);
  /// Selects the node's row and scrolls to it, without signalling.
  void select(std::optional<NodeId> node);

 signals:
  void nodePicked(assay::NodeId node);
  void menuRequested(QPoint onScreen);

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  void fitColumns();
  void listColumns(QMenu& menu);

  NodeTableModel* model_ = new NodeTableModel;
  NodeTableOrder* order_ = new NodeTableOrder;
  RowTable* table_ = new RowTable("Nodes", 7, model_, order_);
  QToolButton* showAbsorbed_ = new QToolButton;
  std::optional<NodeId> selected_;
  bool ran_ = false;  ///< A runtime has said what it ran for each node.
  bool analysed_ = false;
  bool measured_ = false;  ///< An analysis has begun.
  /// The columns that the user has shown or hidden. The others show where there is room.
  std::map<int, bool> chosenColumns_;
  bool noted_ = false;
};

}  // namespace assay::gui
