#pragma once

#include <QColor>
#include <span>

class QCPGraph;
class QCustomPlot;

namespace assay::gui {

/// Lists the series under the chart, in as few rows as `width` allows. Hidden ones are struck out.
void layOutLegend(QCustomPlot& canvas, std::span<QCPGraph* const> listed, int width,
                  const QColor& hiddenColor);

}  // namespace assay::gui
