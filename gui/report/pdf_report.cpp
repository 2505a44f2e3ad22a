#include "gui/report/pdf_report.h"

#include <qcustomplot.h>

#include <span>

#include "gui/report/pdf_table.h"

namespace assay::gui {
namespace {

constexpr double kBlockGap = 12;
constexpr double kShadeInset = 9;
constexpr double kLeastAfterHeading = 90;
constexpr QColor kShade(0xf4, 0xf5, 0xf7);

class PdfOfBlocks {
 public:
  explicit PdfOfBlocks(const Report& report) : pages_(report.title) {
    drawParagraph(report.title, {21, kPdfInk, true});
    (*this)(Report::Paragraph{report.subtitle, true});
    for (auto block = report.blocks.begin(); block != report.blocks.end(); ++block) {
      pages_.makeRoom(heightKeptTogether({block, report.blocks.end()}));
      if (pages_.top() > 0) pages_.advance(kBlockGap);
      std::visit(*this, *block);
    }
  }

  QByteArray finish() { return pages_.finish(); }

  void operator()(const Report::Heading& heading) {
    if (pages_.top() > 0) pages_.advance(kBlockGap);
    drawParagraph(heading.text, {heading.minor ? 12 : 15, kPdfInk, true});
    pages_.advance(heading.minor ? -4 : 2);
    if (!heading.minor) pages_.drawRule(kReportRoom.width(), kPdfRule);
  }

  void operator()(const Report::Paragraph& paragraph) {
    drawParagraph(paragraph.text, paragraph.muted ? mutedStyle_ : bodyStyle_);
  }

  void operator()(const Report::Code& code) {
    PdfTextStyle style(9, kPdfInk);
    style.font.setFamily("DejaVu Sans Mono");
    const double width = kReportRoom.width() - 2 * kShadeInset;
    const QStringList lines = style.wrap(code.text, width);
    for (qsizetype first = 0; first < lines.size();) {
      const QStringList part = lines.mid(first, kReportRoom.height() / style.lineHeight());
      const double height = part.size() * style.lineHeight() + 2 * kShadeInset;
      pages_.makeRoom(height);
      pages_.painter().fillRect(QRectF(0, pages_.top(), kReportRoom.width(), height), kShade);
      pages_.drawLines(part, style, {kShadeInset, pages_.top() + kShadeInset, width, 0});
      pages_.advance(height);
      first += part.size();
    }
  }

  void operator()(const std::vector<Report::KeyFigure>& figures) {
    const PdfTextStyle large(17, kPdfInk, true);
    const double pitch = (kReportRoom.width() + kShadeInset) / std::ssize(figures);
    const double width = pitch - 3 * kShadeInset;
    qsizetype lines = 1;
    for (const auto& figure : figures) {
      lines = std::max(lines, mutedStyle_.wrap(figure.caption, width).size());
    }
    const double height = large.lineHeight() + lines * mutedStyle_.lineHeight() + 2 * kShadeInset;
    pages_.makeRoom(height);
    QRectF card(0, pages_.top(), pitch - kShadeInset, height);
    for (const auto& [value, caption] : figures) {
      pages_.painter().fillRect(card, kShade);
      const QRectF text = card.adjusted(kShadeInset, kShadeInset - 1, 0, 0);
      pages_.drawLines({value}, large, text);
      pages_.drawLines(mutedStyle_.wrap(caption, width), mutedStyle_,
                       text.translated(0, large.lineHeight()));
      card.translate(pitch, 0);
    }
    pages_.advance(height);
  }

  void operator()(const std::vector<Report::Figure>& figures) {
    const double height = heightOf(figures);
    double left = 0;
    for (const Report::Figure& figure : figures) {
      const QStringList title = titleStyle_.wrap(figure.title, figure.drawing.size.width());
      const QRectF box(left, pages_.top(), figure.drawing.size.width(), 0);
      pages_.drawLines(title, titleStyle_, box);
      pages_.drawLines(mutedStyle_.wrap(figure.caption, box.width()), mutedStyle_,
                       box.translated(0, title.size() * titleStyle_.lineHeight()));
      QCPPainter& painter = pages_.painter();
      painter.save();
      painter.translate(left, std::round(pages_.top() + height - figure.drawing.size.height()));
      painter.setFont(QFont());
      for (const Drawing::Layer& layer : figure.drawing.layers) {
        painter.save();
        painter.setClipRect(layer.clip);
        layer.paint(painter);
        painter.restore();
      }
      painter.restore();
      left += 1.0 * kReportRoom.width() / std::ssize(figures);
    }
    pages_.advance(height);
  }

  void operator()(const ShownTable& table) { drawPdfTable(pages_, table); }

 private:
  double heightOf(const std::vector<Report::Figure>& figures) const {
    double height = 0;
    for (const auto& [title, caption, drawing] : figures) {
      const QSize size = drawing.size;
      const auto text = titleStyle_.wrap(title, size.width()).size() * titleStyle_.lineHeight() +
                        mutedStyle_.wrap(caption, size.width()).size() * mutedStyle_.lineHeight();
      height = std::max<double>(height, text + 4 + size.height());
    }
    return height;
  }

  // A figure stays whole, and a heading with the start of what it heads.
  double heightKeptTogether(std::span<const Report::Block> blocks) const {
    constexpr double kHeadingHeight = 46;
    if (blocks.empty()) return 0;
    if (std::holds_alternative<Report::Heading>(blocks.front())) {
      const auto* text = blocks.size() > 1 ? std::get_if<Report::Paragraph>(&blocks[1]) : nullptr;
      double height = heightKeptTogether(blocks.subspan(text == nullptr ? 1 : 2));
      if (text != nullptr) {
        height += kBlockGap +
                  bodyStyle_.wrap(text->text, kReportRoom.width()).size() * bodyStyle_.lineHeight();
      }
      return kHeadingHeight + std::max(kLeastAfterHeading, height);
    }
    const auto* figures = std::get_if<std::vector<Report::Figure>>(blocks.data());
    return figures == nullptr ? 0 : kBlockGap + heightOf(*figures);
  }

  void drawParagraph(const QString& text, const PdfTextStyle& style) {
    for (const QString& line : style.wrap(text, kReportRoom.width())) {
      pages_.makeRoom(style.lineHeight());
      pages_.drawLines({line}, style, QRectF(0, pages_.top(), kReportRoom.width(), 0));
      pages_.advance(style.lineHeight());
    }
  }

  PdfPages pages_;
  const PdfTextStyle bodyStyle_{12, kPdfInk};
  const PdfTextStyle titleStyle_{11, kPdfInk, true};
  const PdfTextStyle mutedStyle_{10, kPdfMutedInk};
};

}  // namespace

QByteArray pdfOf(const Report& report) { return PdfOfBlocks(report).finish(); }

}  // namespace assay::gui
