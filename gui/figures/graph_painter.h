#pragma once

#include "gui/figures/graph_picture.h"

class QPainter;

namespace assay::gui {

enum class EdgeLook { Curved, Plain };

/// Plain, which is far quicker to draw, where many edges are in view.
EdgeLook edgeLookFor(const GraphLayout& layout, const QRectF& visible);

/// Paints the part of the picture in `visible`, in the layout's coordinates, on any device.
/// `zoom` is the painter's scale: the smaller it is, the less text is drawn.
void paintGraph(QPainter& painter, const GraphPicture& picture, const Theme& theme,
                const QRectF& visible, double zoom, EdgeLook edges = EdgeLook::Curved);

/// Paints plain blocks and lines, which stay visible however far `toDevice` shrinks them.
void paintGraphOutline(QPainter& painter, const GraphPicture& picture, const Theme& theme,
                       const QTransform& toDevice, const QRectF& visible);

}  // namespace assay::gui
