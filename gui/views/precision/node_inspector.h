#pragma once

#include <optional>

#include "gui/views/inspector_page.h"
#include "gui/views/precision/precision_scene.h"

namespace assay::gui {

/// One node's recommendation, with each candidate and why it won or lost, and its neighbours.
class NodeInspector : public InspectorPage {
  Q_OBJECT

 public:
  NodeInspector();

  void showNode(const PrecisionScene& scene, std::optional<NodeId> node);

 signals:
  /// By a link to a node that this one reads or feeds.
  void nodePicked(assay::NodeId node);

 private:
  std::optional<NodeId> node_;
};

}  // namespace assay::gui
