#include "gui/figures/drawing.h"

#include <fmt/core.h>
#include <qcustomplot.h>

#include <QBuffer>
#include <QPdfWriter>
#include <QRegularExpression>
#include <QSvgGenerator>

#include "gui/figures/figure_text.h"
#include "gui/figures/palette.h"

namespace assay::gui {
namespace {

QString svgOfLayer(const Drawing::Layer& layer, QSize size, int dpi) {
  QBuffer bytes;
  QSvgGenerator generator;
  generator.setOutputDevice(&bytes);
  generator.setResolution(dpi);
  generator.setSize(size);
  {
    QCPPainter painter(&generator);
    paintAsVectors(painter);
    layer.paint(painter);
  }
  // Qt opens a group at every change of pen or brush, and most stay empty.
  static const QRegularExpression emptyGroup(R"(<g [^>]*>\s*</g>\s*)");
  QString body = QString::fromUtf8(bytes.data());
  body = body.left(body.lastIndexOf("</svg>")).mid(body.indexOf("<defs>")).remove(emptyGroup);
  // A page holds many drawings, so the clip is named after what it clips.
  const QRect& clip = layer.clip;
  return toText(fmt::format(
             R"svg(<clipPath id="clip-{0:x}"><rect x="{1}" y="{2}" width="{3}" height="{4}"/>)svg"
             R"svg(</clipPath><g clip-path="url(#clip-{0:x})">)svg",
             qHashMulti(0, body, clip), clip.x(), clip.y(), clip.width(), clip.height())) +
         body + "</g>";
}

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

QString Drawing::svg(const QString& title, int dpi) const {
  QString text =
      toText(fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {} {}" )",
                         size.width(), size.height())) +
      R"(xmlns:xlink="http://www.w3.org/1999/xlink" role="img" aria-label=")" +
      title.toHtmlEscaped() + "\">";
  for (const Layer& layer : layers) text += svgOfLayer(layer, size, dpi);
  // A name may hold characters that XML forbids.
  static const QRegularExpression forbidden(R"([\x00-\x08\x0B-\x1F])");
  return text.replace(forbidden, QChar(QChar::ReplacementCharacter)) + "</svg>";
}

void Drawing::paint(QCPPainter& painter) const {
  for (const Layer& layer : layers) {
    painter.save();
    painter.setClipRect(layer.clip);
    layer.paint(painter);
    painter.restore();
  }
}

QWidget* newDrawingBox(Drawing drawing) {
  struct Box : QWidget {
    void paintEvent(QPaintEvent* /*event*/) override {
      QCPPainter painter(this);
      shown.paint(painter);
    }
    Drawing shown;
  };
  auto* box = new Box;
  box->setFixedSize(drawing.size);
  box->shown = std::move(drawing);
  return box;
}

void paintAsVectors(QCPPainter& painter) {
  painter.setModes(QCPPainter::pmVectorized | QCPPainter::pmNoCaching | QCPPainter::pmNonCosmetic);
}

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
