#pragma once

#include <QByteArray>
#include <QImage>
#include <QRect>
#include <QString>
#include <functional>
#include <vector>

#include "gui/figures/plot.h"

class QCPPainter;

namespace assay::gui {

/// A figure for a vector format. Qt's SVG writer ignores a painter's clipping, so the figure comes
/// in layers, each with its clip given apart.
struct Drawing {
  struct Layer {
    QRect clip;
    std::function<void(QCPPainter&)> paint;
  };

  /// One svg element, for a page or a file, with text measured at `dpi`.
  QString svg(const QString& title, int dpi) const;

  /// With its top left corner at the painter's origin.
  void paint(QCPPainter& painter) const;

  QSize size;
  std::vector<Layer> layers;  ///< From the back.
};

/// A widget that shows the drawing at its own size.
QWidget* newDrawingBox(Drawing drawing);

/// Sets a painter up to draw a chart's lines and text as such.
void paintAsVectors(QCPPainter& painter);

// A chart as it is on screen, with its zoom and its hidden series. Call these on the UI thread.

/// With twice the chart's pixels each way, which is enough for a slide.
QImage plotImage(const Plot& plot);
/// With no background. The plot must outlive it.
Drawing plotDrawing(const Plot& plot);
QByteArray plotSvg(const Plot& plot);
/// One page of the chart's size.
QByteArray plotPdf(const Plot& plot);

}  // namespace assay::gui
