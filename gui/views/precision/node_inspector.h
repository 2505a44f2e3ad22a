#pragma once

#include <optional>

#include "gui/views/inspector_page.h"
#include "gui/views/precision/precision_document.h"

namespace assay::gui {

/// One node's recommendation, with each candidate and why it won or lost.
class NodeInspector : public InspectorPage {
 public:
  NodeInspector();

  void showNode(const PrecisionDocument& document, std::optional<NodeId> node);

 protected:
  QString html(const Theme& theme) const override;

 private:
  PrecisionDocument document_;
  std::optional<NodeId> node_;
};

}  // namespace assay::gui
