#include "gui/figures/drawing.h"

#include <fmt/core.h>
#include <qcustomplot.h>

#include <QBuffer>
#include <QRegularExpression>
#include <QSvgGenerator>

#include "gui/figures/figure_text.h"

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

void paintAsVectors(QCPPainter& painter) {
  painter.setModes(QCPPainter::pmVectorized | QCPPainter::pmNoCaching | QCPPainter::pmNonCosmetic);
}

}  // namespace assay::gui
