#pragma once

#include <QRect>
#include <QString>
#include <span>

#include "gui/figures/palette.h"

class QPainter;

namespace assay::gui {

/// Rings `target`, and joins it to a box of plain text. The box goes where in `room` it hides the
/// fewest of `obstacles`, and otherwise near the target. All places are in pixels.
void paintCallout(QPainter& painter, const QString& text, QPointF target, const QRect& room,
                  std::span<const QPointF> obstacles, const Theme& theme);

}  // namespace assay::gui
