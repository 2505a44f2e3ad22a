#pragma once

#include <QMenu>

#include "gui/views/precision/precision_document.h"

namespace assay::gui {

/// A scheme to pin each node to, or none to unpin it.
using PinChanges = std::map<NodeId, std::optional<Scheme>>;

/// Pins the selected nodes to a scheme that they can run in, or frees them.
class PinMenu : public QMenu {
  Q_OBJECT

 public:
  explicit PinMenu(QWidget* parent);

  void setNodes(const PrecisionDocument& document, const std::vector<NodeId>& nodes);

 signals:
  void pinsChanged(const assay::gui::PinChanges& changes, const QString& description);
  void unpinAllRequested();

 private:
  struct Entry {
    QAction* action;
    PinChanges changes;
  };

  std::map<std::optional<Scheme>, Entry> entries_;
  QAction* unpinAll_;
};

/// `pins` after the changes. Each new pin names one node exactly. `document` must be finished.
std::vector<SchemePin> withChanges(std::vector<SchemePin> pins, const PinChanges& changes,
                                   const PrecisionDocument& document);

}  // namespace assay::gui
