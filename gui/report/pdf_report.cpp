#include "gui/report/pdf_report.h"

#include <qcustomplot.h>

#include <QBuffer>
#include <QColor>
#include <QFont>
#include <QPdfWriter>
#include <QStringList>
#include <QTextLayout>
#include <algorithm>
#include <memory>
#include <numeric>
#include <span>

#include "experiments/document/render.h"
#include "gui/figures/document_figures.h"
#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

// Of A4's 794 by 1123 pixels.
constexpr QPointF kPageMargin(52, 52);
constexpr double kPageBodyHeight = 1000;
constexpr double kPageFootTop = 1022;
constexpr double kLineSpacing = 1.42;

struct PdfTextStyle {
  PdfTextStyle(int pixels, QColor ink, bool bold = false) : color(ink) {
    font.setPixelSize(pixels);
    font.setBold(bold);
  }

  int lineHeight() const { return qRound(font.pixelSize() * kLineSpacing); }

  double widthOf(const QString& text) const { return QFontMetricsF(font).horizontalAdvance(text); }

  /// Breaks between words where it can, and at every newline.
  QStringList wrap(const QString& text, double width) const {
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

  QFont font;
  QColor color;
};

constexpr QColor kPdfInk(0x1a, 0x1a, 0x1a);
constexpr QColor kPdfMutedInk(0x59, 0x59, 0x59);
constexpr QColor kPdfRule(0xd8, 0xd8, 0xd8);

/// A4 pages that are filled from the top, each with the title and its number at the foot.
class PdfPages {
 public:
  explicit PdfPages(const QString& title) : title_(title), writer_(&bytes_) {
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

  QCPPainter& painter() { return *painter_; }
  /// Where the next thing goes.
  double top() const { return top_; }
  void advance(double height) { top_ += height; }

  /// Turns the page unless `height` fits on it or it is empty. Returns whether it did.
  bool makeRoom(double height) {
    if (top_ == 0 || top_ + height <= kPageBodyHeight) return false;
    drawFoot();
    writer_.newPage();
    ++page_;
    top_ = 0;
    return true;
  }

  /// Draws `lines` from the top of `box`, without advancing.
  void drawLines(const QStringList& lines, const PdfTextStyle& style, QRectF box,
                 Qt::Alignment side = Qt::AlignLeft) {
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

  /// Draws a line across, at top().
  void drawRule(double width, const QColor& color) {
    constexpr double kThickness = 0.7;
    painter_->fillRect(QRectF(0, top_ - kThickness, width, kThickness), color);
  }

  QByteArray finish() {
    drawFoot();
    painter_->end();
    return bytes_.data();
  }

 private:
  void drawFoot() {
    const PdfTextStyle style(9, kPdfMutedInk);
    const QRectF line(0, kPageFootTop, kReportRoom.width(), 0);
    drawLines(
        {QFontMetrics(style.font).elidedText(title_, Qt::ElideRight, kReportRoom.width() - 60)},
        style, line);
    drawLines({QString::number(page_)}, style, line, Qt::AlignRight);
  }

  QString title_;
  QBuffer bytes_;
  QPdfWriter writer_;
  std::unique_ptr<QCPPainter> painter_;
  int page_ = 1;
  double top_ = 0;
};

constexpr double kCellPadding = 5;
constexpr double kGapAfterNumbers = 7;  // Before text, which would else seem to belong to them.
constexpr double kRowPadding = 2.5;
constexpr double kWidestUnbrokenCell = 115;
constexpr double kNarrowestTable = 0.6 * kReportRoom.width();
constexpr qsizetype kMostCellLines = 40;  // So that any row fits on a page.

double sumOf(const std::vector<double>& widths) {
  return std::accumulate(widths.begin(), widths.end(), 0.0);
}

/// Fits the columns to the page, keeps each row whole, and repeats the headings on every page.
class PdfTable {
 public:
  PdfTable(PdfPages& pages, const Table& table) : pages_(pages), table_(table) {
    for (size_t column = 0; column < table.headings.size(); ++column)
      headings_.emplace_back(table.heading(column));
    fitColumns();
  }

  void draw() {
    const Row headings = wrapRow(headings_, headingStyle_);
    for (const Table::Row& cells : table_.rows) {
      const Row row = wrapRow(cells, cellStyle_);
      const bool first = &cells == table_.rows.data();
      if (pages_.makeRoom(row.height + (first ? headings.height : 0)) || first) {
        drawRow(headings, headingStyle_, kPdfMutedInk);
      }
      drawRow(row, cellStyle_, kPdfRule);
    }
  }

 private:
  struct Row {
    std::vector<QStringList> cells;
    double height = 0;
  };

  double indentOf(size_t column) const {
    const bool afterNumbers =
        column > 0 && table_.is_numeric(column - 1) && !table_.is_numeric(column);
    return kCellPadding + (afterNumbers ? kGapAfterNumbers : 0);
  }
  double textWidthOf(size_t column) const {
    return widths_[column] - indentOf(column) - kCellPadding;
  }

  // Each column gets what its short cells and its heading's words need. What is left goes to those
  // that would otherwise wrap.
  void fitColumns() {
    std::vector<double> wanted;
    for (size_t column = 0; column < headings_.size(); ++column) {
      const QString heading = toText(headings_[column].text);
      double widest = 0;
      for (const auto& row : table_.rows) {
        widest = std::max(widest, cellStyle_.widthOf(toText(row[column].text)));
      }
      double least = std::min(widest, kWidestUnbrokenCell);
      for (const QString& word : heading.split(' ')) {
        least = std::max(least, headingStyle_.widthOf(word));
      }
      const double padding = indentOf(column) + kCellPadding + 1;
      widths_.push_back(least + padding);
      wanted.push_back(std::max(widest, headingStyle_.widthOf(heading)) + padding);
    }
    const double needed = sumOf(widths_);
    const double spare = kReportRoom.width() - needed;
    const double share = std::min(1.0, spare / std::max(1.0, sumOf(wanted) - needed));
    const double stretch = std::max(0.0, kNarrowestTable - sumOf(wanted)) / std::ssize(wanted);
    for (size_t column = 0; column < widths_.size(); ++column) {
      double& width = widths_[column];
      width += spare < 0 ? spare * width / needed : share * (wanted[column] - width) + stretch;
    }
  }

  Row wrapRow(const Table::Row& cells, const PdfTextStyle& style) const {
    Row row;
    for (size_t column = 0; column < cells.size(); ++column) {
      QStringList lines = style.wrap(toText(cells[column].text), textWidthOf(column));
      if (lines.size() > kMostCellLines) lines = lines.first(kMostCellLines) << "…";
      row.height = std::max(row.height, lines.size() * style.lineHeight() + 2 * kRowPadding);
      row.cells.push_back(lines);
    }
    return row;
  }

  void drawRow(const Row& row, const PdfTextStyle& style, const QColor& rule) {
    double left = 0;
    for (size_t column = 0; column < row.cells.size(); ++column) {
      pages_.drawLines(
          row.cells[column], style,
          {left + indentOf(column), pages_.top() + kRowPadding, textWidthOf(column), 0},
          table_.is_numeric(column) ? Qt::AlignRight : Qt::AlignLeft);
      left += widths_[column];
    }
    pages_.advance(row.height);
    pages_.drawRule(left, rule);
  }

  PdfPages& pages_;
  const Table& table_;
  const PdfTextStyle headingStyle_{9, kPdfInk, true};
  const PdfTextStyle cellStyle_{9, kPdfInk};
  Table::Row headings_;
  std::vector<double> widths_;
};

constexpr double kBlockGap = 12;
constexpr double kShadeInset = 9;
constexpr double kLeastAfterHeading = 90;
constexpr QColor kShade(0xf4, 0xf5, 0xf7);

using PdfBlock = std::variant<Document::Heading, Document::Paragraph, Document::Code, Table,
                              std::vector<Document::KeyFigure>, FigureRow>;

/// Its figures are drawn first, since their heights decide where the pages break.
std::vector<PdfBlock> blocksOf(const Document& document) {
  std::vector<PdfBlock> blocks;

  if (!document.finding.empty()) blocks.emplace_back(Document::Paragraph{document.finding});
  if (!document.key_figures.empty()) blocks.emplace_back(document.key_figures);
  const auto add = [&]<class Block>(const Block& block) {
    if constexpr (std::is_same_v<Block, Document::Figures>) {
      for (FigureRow& row : figuresOf(block)) {
        for (Figure& figure : row) figure.drawing = figure.onPaper();
        blocks.emplace_back(std::move(row));
      }
    } else {
      blocks.emplace_back(block);
    }
  };
  for (const Document::Block& block : document.blocks) std::visit(add, block);
  return blocks;
}

class PdfOfBlocks {
 public:
  explicit PdfOfBlocks(const Document& document) : pages_(toText(document.title)) {
    drawParagraph(toText(document.title), {21, kPdfInk, true});
    drawParagraph(toText(document.subtitle), mutedStyle_);
    const std::vector<PdfBlock> blocks = blocksOf(document);
    for (auto block = blocks.begin(); block != blocks.end(); ++block) {
      pages_.makeRoom(heightKeptTogether({block, blocks.end()}));
      if (pages_.top() > 0) pages_.advance(kBlockGap);
      std::visit(*this, *block);
    }
  }

  QByteArray finish() { return pages_.finish(); }

  void operator()(const Document::Heading& heading) {
    if (pages_.top() > 0) pages_.advance(kBlockGap);
    drawParagraph(toText(heading.text), {heading.is_minor ? 12 : 15, kPdfInk, true});
    pages_.advance(heading.is_minor ? -4 : 2);
    if (!heading.is_minor) pages_.drawRule(kReportRoom.width(), kPdfRule);
  }

  void operator()(const Document::Paragraph& paragraph) {
    drawParagraph(toText(paragraph.text), paragraph.is_muted ? mutedStyle_ : bodyStyle_);
  }

  void operator()(const Document::Code& code) {
    PdfTextStyle style(9, kPdfInk);
    style.font.setFamily("DejaVu Sans Mono");
    const double width = kReportRoom.width() - 2 * kShadeInset;
    const QStringList lines = style.wrap(toText(code.text), width);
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

  void operator()(const std::vector<Document::KeyFigure>& figures) {
    const PdfTextStyle large(17, kPdfInk, true);
    const double pitch = (kReportRoom.width() + kShadeInset) / std::ssize(figures);
    const double width = pitch - 3 * kShadeInset;
    qsizetype lines = 1;
    for (const auto& figure : figures) {
      lines = std::max(lines, mutedStyle_.wrap(toText(figure.caption), width).size());
    }
    const double height = large.lineHeight() + lines * mutedStyle_.lineHeight() + 2 * kShadeInset;
    pages_.makeRoom(height);
    QRectF card(0, pages_.top(), pitch - kShadeInset, height);
    for (const auto& [value, caption] : figures) {
      pages_.painter().fillRect(card, kShade);
      const QRectF text = card.adjusted(kShadeInset, kShadeInset - 1, 0, 0);
      pages_.drawLines({toText(value)}, large, text);
      pages_.drawLines(mutedStyle_.wrap(toText(caption), width), mutedStyle_,
                       text.translated(0, large.lineHeight()));
      card.translate(pitch, 0);
    }
    pages_.advance(height);
  }

  void operator()(const FigureRow& figures) {
    const double height = heightOf(figures);
    double left = 0;
    for (const Figure& figure : figures) {
      const QStringList title = titleStyle_.wrap(figure.title, figure.drawing.size.width());
      const QRectF box(left, pages_.top(), figure.drawing.size.width(), 0);
      pages_.drawLines(title, titleStyle_, box);
      pages_.drawLines(mutedStyle_.wrap(figure.caption, box.width()), mutedStyle_,
                       box.translated(0, title.size() * titleStyle_.lineHeight()));
      QCPPainter& painter = pages_.painter();
      painter.save();
      painter.translate(left, std::round(pages_.top() + height - figure.drawing.size.height()));
      painter.setFont(QFont());
      figure.drawing.paint(painter);
      painter.restore();
      left += 1.0 * kReportRoom.width() / std::ssize(figures);
    }
    pages_.advance(height);
  }

  void operator()(const Table& table) { PdfTable(pages_, table).draw(); }

 private:
  double heightOf(const FigureRow& figures) const {
    double height = 0;
    for (const auto& [title, caption, drawing, chart] : figures) {
      const QSize size = drawing.size;
      const auto text = titleStyle_.wrap(title, size.width()).size() * titleStyle_.lineHeight() +
                        mutedStyle_.wrap(caption, size.width()).size() * mutedStyle_.lineHeight();
      height = std::max<double>(height, text + 4 + size.height());
    }
    return height;
  }

  // A figure stays whole, and a heading with the start of what it heads.
  double heightKeptTogether(std::span<const PdfBlock> blocks) const {
    constexpr double kHeadingHeight = 46;
    if (blocks.empty()) return 0;
    if (std::holds_alternative<Document::Heading>(blocks.front())) {
      const auto* text = blocks.size() > 1 ? std::get_if<Document::Paragraph>(&blocks[1]) : nullptr;
      double height = heightKeptTogether(blocks.subspan(text == nullptr ? 1 : 2));
      if (text != nullptr) {
        height += kBlockGap + bodyStyle_.wrap(toText(text->text), kReportRoom.width()).size() *
                                  bodyStyle_.lineHeight();
      }
      return kHeadingHeight + std::max(kLeastAfterHeading, height);
    }
    const auto* figures = std::get_if<FigureRow>(blocks.data());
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

QByteArray pdfOf(const Document& document) { return PdfOfBlocks(shortened(document)).finish(); }

}  // namespace assay::gui
