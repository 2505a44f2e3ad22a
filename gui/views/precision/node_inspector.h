#pragma once

#include <QTextBrowser>
#include <optional>

#include "gui/views/precision/precision_document.h"

namespace assay::gui {

/// One node's recommendation, with each candidate and why it won or lost.
class NodeInspector : public QTextBrowser {
 public:
  NodeInspector();

  void showNode(const PrecisionDocument& document, std::optional<NodeId> node);

 protected:
  void changeEvent(QEvent* event) override;

 private:
  void writePage();

  PrecisionDocument document_;
  std::optional<NodeId> node_;
};

}  // namespace assay::gui
