#include "gui/figures/plot_export.h"

#include <qcustomplot.h>

#include <QBuffer>
#include <QPdfWriter>

#include "gui/figures/palette.h"

namespace assay::gui {
namespace {

constexpr double kExportedImageScale = 2;

/// Paints the data, which the axes clip, or else all the rest.
void paintPart(const Plot& plot, QCPPainter& painter, bool inside) {
  QCustomPlot& canvas = plot.canvas();
  const auto show = [&canvas](bool data, bool frame) {
    canvas.layer("main")->setVisible(data);
    for (const char* name : {"grid", "axes", "legend"}) canvas.layer(name)->setVisible(frame);
  };
  show(inside, !inside);
  canvas.setBackground(QBrush());
  canvas.toPainter(&painter);
  canvas.setBackground(Theme(plot.palette()).background);
  show(true, true);
}

}  // namespace

QImage plotImage(const Plot& plot) {
  return plot.canvas().toPixmap(0, 0, kExportedImageScale).toImage();
}

Drawing plotDrawing(const Plot& plot) {
  QCustomPlot& canvas = plot.canvas();
  canvas.replot();
  canvas.plotLayout()->setLayer("background");  // So that it stays when the data are hidden.
  return {canvas.size(),
          {{canvas.rect(), [&plot](QCPPainter& painter) { paintPart(plot, painter, false); }},
           {canvas.axisRect()->rect(),
            [&plot](QCPPainter& painter) { paintPart(plot, painter, true); }}}};
}

QByteArray plotSvg(const Plot& plot) {
  Drawing drawing = plotDrawing(plot);
  const QRect all({}, drawing.size);
  const QColor background = Theme(plot.palette()).background;
  drawing.layers.insert(drawing.layers.begin(),
                        {all, [&](QCPPainter& painter) { painter.fillRect(all, background); }});
  return drawing.svg(plot.accessibleName(), plot.logicalDpiX()).toUtf8();
}

QByteArray plotPdf(const Plot& plot) {
  QBuffer bytes;
  bytes.open(QIODevice::WriteOnly);
  QPdfWriter page(&bytes);
  page.setTitle(plot.accessibleName());
  page.setResolution(plot.logicalDpiX());
  const QSizeF inches = QSizeF(plot.canvas().size()) / plot.logicalDpiX();
  page.setPageSize(QPageSize(inches, QPageSize::Inch, {}, QPageSize::ExactMatch));
  page.setPageMargins({});
  QCPPainter painter(&page);
  paintAsVectors(painter);
  plot.canvas().toPainter(&painter);
  painter.end();
  return bytes.data();
}

}  // namespace assay::gui
