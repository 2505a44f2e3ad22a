#pragma once

#include <QByteArray>
#include <QImage>

#include "gui/figures/drawing.h"
#include "gui/figures/plot.h"

// A chart as it is on screen, with its zoom and its hidden series. Call these on the UI thread.

namespace assay::gui {

/// With twice the chart's pixels each way, which is enough for a slide.
QImage plotImage(const Plot& plot);
/// With no background. The plot must outlive it.
Drawing plotDrawing(const Plot& plot);
QByteArray plotSvg(const Plot& plot);
/// One page of the chart's size.
QByteArray plotPdf(const Plot& plot);

}  // namespace assay::gui
