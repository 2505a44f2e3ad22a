#pragma once

#include <QFont>
#include <map>
#include <memory>
#include <optional>

#include "gui/figures/graph_diagram.h"
#include "gui/figures/palette.h"

class QPainter;

namespace assay::gui {

/// A diagram, with what a study has to say about it.
struct GraphPicture {
  /// What a box is marked with, as text and as a Theme style. Empty for a neutral box.
  QString tagOf(int box) const;

  std::shared_ptr<const GraphDiagram> diagram;
  std::map<NodeId, QString> tags;  ///< Such as each node's scheme.
  std::optional<int> selectedBox;
};

/// Paints the part of the picture in `visible`, in the layout's coordinates, on any device.
/// `zoom` is the painter's scale: the smaller it is, the less text is drawn.
void paintGraph(QPainter& painter, const GraphPicture& picture, const Theme& theme,
                const QRectF& visible, double zoom);

/// Paints plain blocks and lines, which stay visible however far `toDevice` shrinks them.
void paintGraphOutline(QPainter& painter, const GraphPicture& picture, const Theme& theme,
                       const QTransform& toDevice, const QRectF& visible);

}  // namespace assay::gui
