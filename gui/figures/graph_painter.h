#pragma once

#include "gui/figures/graph_picture.h"

class QPainter;

namespace assay::gui {

/// Below this zoom, a graph is only its outline.
inline constexpr double kAnyTextZoom = 0.3;

/// Paints the part of the picture in `visible`, in the layout's coordinates, on any device.
/// `zoom` is the painter's scale: the smaller it is, the less text is drawn.
void paintGraph(QPainter& painter, const GraphPicture& picture, const Theme& theme,
                const QRectF& visible, double zoom);

/// Paints plain blocks and lines, which stay visible however far `toDevice` shrinks them.
void paintGraphOutline(QPainter& painter, const GraphPicture& picture, const Theme& theme,
                       const QTransform& toDevice, const QRectF& visible);

}  // namespace assay::gui
