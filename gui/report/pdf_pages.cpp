#include "gui/report/pdf_pages.h"

#include <qcustomplot.h>

#include <QTextLayout>

#include "gui/figures/drawing.h"
#include "gui/report/report.h"

namespace assay::gui {
namespace {

// Of A4's 794 by 1123 pixels.
constexpr QPointF kPageMargin(52, 52);
constexpr double kPageBodyHeight = 1000;
constexpr double kPageFootTop = 1022;
constexpr double kLineSpacing = 1.42;

}  // namespace

PdfTextStyle::PdfTextStyle(int pixels, QColor ink, bool bold) : color(ink) {
  font.setPixelSize(pixels);
  font.setBold(bold);
}

int PdfTextStyle::lineHeight() const { return qRound(font.pixelSize() * kLineSpacing); }

double PdfTextStyle::widthOf(const QString& text) const {
  return QFontMetricsF(font).horizontalAdvance(text);
}

QStringList PdfTextStyle::wrap(const QString& text, double width) const {
  QTextOption option;
  option.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
  QStringList lines;
  for (const QString& paragraph : text.split('\n')) {
    QTextLayout layout(paragraph, font);
    layout.setTextOption(option);
    layout.beginLayout();
    for (QTextLine line = layout.createLine(); line.isValid(); line = layout.createLine()) {
      line.setLineWidth(width);
      lines << paragraph.mid(line.textStart(), line.textLength());
    }
    layout.endLayout();
  }
  return lines;
}

PdfPages::PdfPages(const QString& title) : title_(title), writer_(&bytes_) {
  bytes_.open(QIODevice::WriteOnly);
  writer_.setTitle(title);
  writer_.setCreator("Assay");
  writer_.setResolution(kReportDpi);
  writer_.setPageSize(QPageSize::A4);
  writer_.setPageMargins({});
  painter_ = std::make_unique<QCPPainter>(&writer_);
  paintAsVectors(*painter_);
  painter_->translate(kPageMargin);
}

PdfPages::~PdfPages() = default;

bool PdfPages::makeRoom(double height) {
  if (top_ == 0 || top_ + height <= kPageBodyHeight) return false;
  drawFoot();
  writer_.newPage();
  ++page_;
  top_ = 0;
  return true;
}

void PdfPages::drawLines(const QStringList& lines, const PdfTextStyle& style, QRectF box,
                         Qt::Alignment side) {
  painter_->setFont(style.font);
  painter_->setPen(style.color);
  box.setHeight(style.lineHeight());
  const int flags =
      static_cast<int>(side | Qt::AlignVCenter) | Qt::TextSingleLine | Qt::TextDontClip;
  for (const QString& line : lines) {
    painter_->drawText(box, flags, side == Qt::AlignLeft ? line : line.trimmed());
    box.translate(0, box.height());
  }
}

void PdfPages::drawRule(double width, const QColor& color) {
  constexpr double kThickness = 0.7;
  painter_->fillRect(QRectF(0, top_ - kThickness, width, kThickness), color);
}

QByteArray PdfPages::finish() {
  drawFoot();
  painter_->end();
  return bytes_.data();
}

void PdfPages::drawFoot() {
  const PdfTextStyle style(9, kPdfMutedInk);
  const QRectF line(0, kPageFootTop, kReportRoom.width(), 0);
  drawLines({QFontMetrics(style.font).elidedText(title_, Qt::ElideRight, kReportRoom.width() - 60)},
            style, line);
  drawLines({QString::number(page_)}, style, line, Qt::AlignRight);
}

}  // namespace assay::gui
