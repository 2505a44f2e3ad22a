#pragma once

#include <QBuffer>
#include <QColor>
#include <QFont>
#include <QPdfWriter>
#include <QStringList>
#include <memory>

class QCPPainter;

namespace assay::gui {

struct PdfTextStyle {
  PdfTextStyle(int pixels, QColor ink, bool bold = false);

  int lineHeight() const;
  double widthOf(const QString& text) const;
  /// Breaks between words where it can, and at every newline.
  QStringList wrap(const QString& text, double width) const;

  QFont font;
  QColor color;
};

inline constexpr QColor kPdfInk(0x1a, 0x1a, 0x1a);
inline constexpr QColor kPdfMutedInk(0x59, 0x59, 0x59);
inline constexpr QColor kPdfRule(0xd8, 0xd8, 0xd8);

/// A4 pages that are filled from the top, each with the title and its number at the foot.
class PdfPages {
 public:
  explicit PdfPages(const QString& title);
  ~PdfPages();

  QCPPainter& painter() { return *painter_; }
  /// Where the next thing goes.
  double top() const { return top_; }
  void advance(double height) { top_ += height; }
  /// Turns the page unless `height` fits on it or it is empty. Returns whether it did.
  bool makeRoom(double height);

  /// Draws `lines` from the top of `box`, without advancing.
  void drawLines(const QStringList& lines, const PdfTextStyle& style, QRectF box,
                 Qt::Alignment side = Qt::AlignLeft);
  /// Draws a line across, at top().
  void drawRule(double width, const QColor& color);

  QByteArray finish();

 private:
  void drawFoot();

  QString title_;
  QBuffer bytes_;
  QPdfWriter writer_;
  std::unique_ptr<QCPPainter> painter_;
  int page_ = 1;
  double top_ = 0;
};

}  // namespace assay::gui
