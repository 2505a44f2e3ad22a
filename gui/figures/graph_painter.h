#pragma once

#include "gui/figures/graph_picture.h"

class QPainter;

namespace assay::gui {

inline constexpr int kKeySwatch = 11;  ///< The side of a colour's square in a key, in pixels.

enum class EdgeLook { Curved, Plain };

/// Plain, which is far quicker to draw, where many edges are in view.
EdgeLook edgeLookFor(const GraphLayout& layout, const QRectF& visible);

/// Paints the part of the picture in `visible`, in the layout's coordinates, on any device.
/// `zoom` is the painter's scale: the smaller it is, the less text is drawn.
void paintGraph(QPainter& painter, const GraphPicture& picture, const Theme& theme,
                const QRectF& visible, double zoom, EdgeLook edges = EdgeLook::Curved);

/// One line that says how many kernels have each tag, whether or not they are folded into a group.
/// `untagged` names those with none, or is empty to leave them out.
void paintTagKey(QPainter& painter, const GraphPicture& picture, const Theme& theme,
                 const QRect& line, const QString& untagged);

/// Paints plain blocks and lines, which stay visible however far `toDevice` shrinks them.
void paintGraphOutline(QPainter& painter, const GraphPicture& picture, const Theme& theme,
                       const QTransform& toDevice, const QRectF& visible);

/// What lies behind the boxes of an integer region whose scheme has the colour `scheme`.
QColor regionShade(const Theme& theme, const QColor& scheme);

}  // namespace assay::gui
