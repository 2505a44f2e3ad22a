#include "gui/figures/plot_export.h"

#include <qcustomplot.h>

#include <QBuffer>
#include <QPdfWriter>
#include <QSvgGenerator>

namespace assay::gui {
namespace {

constexpr double kExportedImageScale = 2;

void paintAsVectors(QCustomPlot& canvas, QPaintDevice& device) {
  QCPPainter painter(&device);
  painter.setModes(QCPPainter::pmVectorized | QCPPainter::pmNoCaching | QCPPainter::pmNonCosmetic);
  canvas.toPainter(&painter);
}

}  // namespace

QImage plotImage(const Plot& plot) {
  return plot.canvas().toPixmap(0, 0, kExportedImageScale).toImage();
}

QByteArray plotSvg(const Plot& plot) {
  QBuffer bytes;
  QSvgGenerator drawing;
  drawing.setOutputDevice(&bytes);
  drawing.setTitle(plot.accessibleName().toHtmlEscaped());
  drawing.setResolution(plot.logicalDpiX());
  drawing.setSize(plot.canvas().size());
  drawing.setViewBox(plot.canvas().rect());
  paintAsVectors(plot.canvas(), drawing);
  return bytes.data();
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
  paintAsVectors(plot.canvas(), page);
  return bytes.data();
}

}  // namespace assay::gui
